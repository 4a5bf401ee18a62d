"""Fixed views of unit-power records, as channels-last images (batch, channels, height, width).

None depends on a record's overall phase. Every step keeps the batch as its first axis, so that each
core stays with the records that are in its cache.
"""

from functools import cached_property

import torch
from torch import Tensor, fft
from torch.nn import functional

from skjam.nn._view_parts import as_image, as_row, max_runs, parts, power_of, power_of_, sum_runs

_WINDOW = 64
_HOP = 32
_SPECTRUM_BINS = 512
# Samples per step of the views along time.
_TIME_STEP = 4
_MIN_SAMPLES = 128
# 70 dB under the record's mean power: nothing weaker is told from silence.
_SILENCE = 1e-7
_SILENT_BITS = torch.tensor(_WINDOW * _SILENCE, dtype=torch.float32).view(torch.int32).item()
# Levels are near linear up to this multiple of the floor, which suits weak signals.
_KNEE = 3
# Compressed samples of this power are copies of the pulse; noise gets there 1% of the time.
_PULSE_POWER = 4.5
# Alternating signs put zero frequency in the middle; each value serves I and Q.
_SIGNS = (-1) ** torch.arange(_WINDOW)
_TAPER = (torch.hann_window(_WINDOW).float() ** 0.7 * _SIGNS).repeat_interleave(2)
_FREQUENCY = torch.linspace(-2, 2, _SPECTRUM_BINS, dtype=torch.float32)


def view_channels(has_pulse: bool) -> dict[str, int]:
    """Return the number of channels of each view, by the name of its method."""
    channels = {"spectrogram": 2, "spectrum": 5, "waveform": 4}
    return channels | {"spectrogram": 3, "compressed": 4} if has_pulse else channels


class Views:
    """The views of one batch. ``pulse`` is the radar's waveform, or empty."""

    def __init__(self, records: Tensor, pulse: Tensor) -> None:
        n_samples = records.shape[1]
        self._length = max(_MIN_SAMPLES, n_samples + -n_samples % _HOP)
        self._pulse = pulse
        self._record = functional.pad(records, (0, -n_samples % _SPECTRUM_BINS))
        self._power = power_of(self._record).add_(_SILENCE)
        inverse = self._power.rsqrt()
        self._direction = self._record * inverse
        mean_envelope = inverse.mul_(self._power).sum(dim=1, keepdim=True) / n_samples
        self._residual = torch.addcmul(
            parts(self._record), parts(self._direction), mean_envelope, value=-1
        ).view(records.dtype)

    def spectrogram(self) -> Tensor:
        """Of the record, of its residual and, given a pulse, of the record without its copies.

        The residual is what is left once the mean envelope is taken off. That cancels a dominant
        constant-envelope signal, and bares the weak ones under it.
        """
        levels = self._frame_levels(self._record, _HOP)
        # The residual matters only well above the noise, where every other frame is enough.
        residual = self._frame_levels(self._residual, 2 * _HOP)
        nearest = torch.arange(levels.shape[1], device=levels.device) // 2
        channels = [levels, residual.index_select(1, nearest)]
        if len(self._pulse):
            channels.append(self._frame_levels(self._without_pulses(), _HOP))
        return as_image(channels)

    def spectrum(self) -> Tensor:
        """Of the record, its square and its fourth power, beside the frequency itself.

        Two- and four-phase codes collapse into lines in those powers. Only the phase is raised.
        """
        run = self._record.shape[1] // _SPECTRUM_BINS
        square = self._record * self._direction
        fourth = (self._direction * self._direction).mul_(square)
        power, *others = (power_of_(fft.fft(signal)) for signal in (self._record, square, fourth))
        pooled = [sum_runs(power, run), *(max_runs(p, run) for p in (power, *others))]
        levels = _levels_(fft.fftshift(torch.stack(pooled, dim=1), dim=-1)).unbind(1)
        frequency = _FREQUENCY.to(power.device).expand_as(levels[0])
        return as_row([*levels, frequency])

    def waveform(self) -> Tensor:
        """The envelope and the lag product.

        The product's phase is the frequency's offset from the record's mean, so it does not depend
        on the carrier, and it jumps at each step of a phase code.
        """
        record = self._record[:, : self._length]
        lags = sum_runs(record.roll(1, 1).conj_physical_().mul_(record), _TIME_STEP)
        lags *= lags.sum(dim=1, keepdim=True).conj().sgn()
        energy = sum_runs(self._power[:, : self._length], _TIME_STEP)
        scale = (energy + 0.1 * _TIME_STEP).reciprocal_()
        amplitude = (energy / _TIME_STEP).sqrt_()
        return as_row([_levels_(energy), amplitude, lags.real * scale, lags.imag * scale])

    def compressed(self) -> Tensor:
        """The matched filter's output, for the record and for its residual."""
        pooled = []
        for signal in (self._record, self._residual):
            power = power_of_(fft.ifft(fft.fft(signal) * self._pulse_spectrum.conj()))
            pooled += [max_runs(power, _TIME_STEP), sum_runs(power, _TIME_STEP)]
        return as_row([_levels_(power) for power in pooled])

    @cached_property
    def _pulse_spectrum(self) -> Tensor:
        spectrum: Tensor = fft.fft(self._pulse, n=self._record.shape[1])
        return spectrum

    def _without_pulses(self) -> Tensor:
        # The pulse's phase alone compresses it too, and can be undone without loss.
        phase = self._pulse_spectrum.sgn()
        compressed = fft.ifft(fft.fft(self._record) * phase.conj())
        rest: Tensor = fft.ifft(fft.fft(compressed * (power_of(compressed) < _PULSE_POWER)) * phase)
        return rest

    def _frame_levels(self, signal: Tensor, hop: int) -> Tensor:
        frames = parts(signal[:, : self._length]).unfold(1, 2 * _WINDOW, 2 * hop)
        tapered = (frames * _TAPER.to(signal.device)).contiguous().view(signal.dtype)
        power = power_of_(fft.fft(tapered))
        return _levels_(power.flatten(1)).view(power.shape)


def _levels_(power: Tensor) -> Tensor:
    """Overwrite powers with log(1 + power / knee), the knee being set by their geometric mean."""
    # A float's bits, read as an integer, are its logarithm to within 6%, and cost no time.
    excess = power.view(torch.int32).float().sub_(_SILENT_BITS).clamp_min_(0)
    # Silent cells are padding, and would drag the mean down until noise looked like a signal.
    mean = excess.sum(-1, keepdim=True) / excess.clamp_max_(1).sum(-1, keepdim=True).clamp_min_(1)
    floor = mean.add_(_SILENT_BITS).int().view(torch.float32)
    return power.div_(_KNEE * floor).add_(1).log_()
