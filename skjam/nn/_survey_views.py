"""The pretrained networks' views of unit-power records, at every scale that jamming has.

Saved weights are only right for exactly these views: a change needs a new network name.
"""

from functools import cached_property
from math import log

import torch
from torch import Tensor, fft
from torch.nn import functional

from skjam.nn._view_parts import as_image, as_row, max_runs, parts, power_of, power_of_, sum_runs

_BINS = 512
# Half of the longest window. The three spectrograms meet on a grid of this many samples.
_CELL = 128
_TINY = 1e-9
_LOG_PER_BIT = log(2) / 2**23
_CHIRP_LAGS = (2, 6, 16, 48)


def _taper(length: int, exponent: float) -> Tensor:
    # Alternating signs put zero frequency in the middle; each value serves I and Q.
    window = torch.hann_window(length + 2, periodic=False, dtype=torch.float32)[1:-1] ** exponent
    return (window * (-1) ** torch.arange(length)).repeat_interleave(2)


_TAPERS = {16: _taper(16, 0.5), 64: _taper(64, 0.8), 256: _taper(256, 0.8)}
_FREQUENCY = torch.linspace(-1, 1, _BINS, dtype=torch.float32)
# Marks where the receiver leaves its own traces: DC and the band's edges.
_LANDMARKS = 2 * torch.exp(-((_FREQUENCY / 0.015) ** 2)) - _FREQUENCY**8

VIEW_CHANNELS = {
    "spectrogram": 1,
    "fine_in_time": 1,
    "fine_in_frequency": 1,
    "ambiguity": 1,
    "short_lags": 1,
    "long_lags": 1,
    "spectrum": 4,
    "whitened_spectrum": 7,
    "periodicity": 2,
    "whitened_periodicity": 4,
    "chirp_rates": len(_CHIRP_LAGS),
    "waveform": 4,
}


class SurveyViews:
    """The views of one batch, each made by the method of its name."""

    def __init__(self, records: Tensor) -> None:
        self._n_samples = n_samples = records.shape[1]
        self._length = max(_BINS, n_samples + -n_samples % _CELL)
        self._run = -(-n_samples // _BINS)
        margin = _CELL // 2
        self._padded = functional.pad(records, (margin, margin + self._run * _BINS - n_samples))
        self._record = self._padded[:, margin:-margin]
        self._spectrograms: dict[int, Tensor] = {}

    def spectrogram(self) -> Tensor:
        """With a window of 64 samples."""
        return as_image([self._spectrogram(64)])

    def fine_in_time(self) -> Tensor:
        """With a window of 16, for narrow slices, symbols and beats."""
        return as_image([self._spectrogram(16)])

    def fine_in_frequency(self) -> Tensor:
        """With a window of 256, for narrow and oversampled signals."""
        return as_image([self._spectrogram(256)])

    def ambiguity(self) -> Tensor:
        """The spectrogram's own spectrum, where a texture gathers wherever it lies."""
        return _texture(self._spectrogram(64))

    def short_lags(self) -> Tensor:
        """The same of ``fine_in_time``: symbol rates, slicing rates and steady envelopes."""
        return _texture(self._spectrogram(16).transpose(1, 2))

    def long_lags(self) -> Tensor:
        """The same of ``fine_in_frequency``: delays between copies."""
        return _texture(self._spectrogram(256))

    def spectrum(self) -> Tensor:
        """Of the record and of its square, where real modulation gathers into a line."""
        return self._spectra([])

    def whitened_spectrum(self) -> Tensor:
        """Adds the whitened record's second and fourth powers, and the residual's spectrum."""
        square = self._white * self._white
        fourth = (square * square).mul_((self._white_power + _TINY).reciprocal_())
        lines = [self._lines(square, 2), self._lines(fourth, 4), self._lines(self._residual, 1)]
        return self._spectra(lines)

    def periodicity(self) -> Tensor:
        """The cepstrum, with a peak at each copy's delay, and the envelope's spectrum."""
        return as_row(self._periodicities)

    def whitened_periodicity(self) -> Tensor:
        """Adds the whitened record's autocorrelation and envelope spectrum."""
        whitened = power_of(self._white_spectrum), self._white_power
        return as_row([*self._periodicities, *map(_periodicity, whitened)])

    def chirp_rates(self) -> Tensor:
        """Spectra of lag products, in which a chirp is a line at its rate."""
        products = (
            self._white.roll(lag, 1).conj_physical_().mul_(self._white) for lag in _CHIRP_LAGS
        )
        spectra = (_over_mean_(max_runs(power_of_(fft.fft(p)), 4)) for p in products)
        return as_row([fft.fftshift(spectrum, dim=1) for spectrum in spectra])

    def waveform(self) -> Tensor:
        """The envelope, its ripple and the change of frequency, every four samples."""
        record, steps = self._record, self._length // 4
        lags = sum_runs(record.roll(1, 1).conj_physical_().mul_(record), 4)
        turns = lags.roll(1, 1).conj_physical_().mul_(lags)
        turns *= power_of(turns).add_(0.01).rsqrt_()
        ripple = sum_runs(power_of(self._residual), 4).add_(4e-4).log_().div_(3)
        channels = [sum_runs(self._power, 4).div_(4).sqrt_(), ripple, turns.real, turns.imag]
        return as_row([channel[:, :steps] for channel in channels])

    def _spectrogram(self, window: int) -> Tensor:
        if window not in self._spectrograms:
            start = _CELL // 2 - window // 4
            signal = self._padded[:, start : start + self._length + window // 2]
            frames = parts(signal).unfold(1, 2 * window, window) * _TAPERS[window].to(signal.device)
            spectra = fft.fft(frames.contiguous().view(signal.dtype))
            self._spectrograms[window] = _levels_(power_of_(spectra))
        return self._spectrograms[window]

    def _spectra(self, more: list[Tensor]) -> Tensor:
        channels = [fft.fftshift(channel, dim=1) for channel in (*self._plain_spectra, *more)]
        return as_row([*channels, _LANDMARKS.to(channels[0].device).expand_as(channels[0])])

    def _lines(self, signal: Tensor, exponent: int) -> Tensor:
        """Return the spectrum of a power of the record, repeated to line up with its carriers."""
        power = max_runs(power_of_(fft.fft(signal)), exponent * self._run)
        return _over_mean_(power).repeat(1, exponent)

    @cached_property
    def _plain_spectra(self) -> list[Tensor]:
        mean = _levels_(sum_runs(self._spectral_power, self._run) / self._run, depth=1e-2)
        peak = max_runs(self._spectral_levels, self._run)
        return [mean, peak, self._lines(self._record * self._record, 2)]

    @cached_property
    def _periodicities(self) -> list[Tensor]:
        return [_periodicity(self._spectral_levels), _periodicity(self._power)]

    @cached_property
    def _power(self) -> Tensor:
        return power_of(self._record)

    @cached_property
    def _spectrum(self) -> Tensor:
        spectrum: Tensor = fft.fft(self._record)
        return spectrum

    @cached_property
    def _spectral_power(self) -> Tensor:
        return power_of(self._spectrum)

    @cached_property
    def _spectral_levels(self) -> Tensor:
        return _levels_(self._spectral_power.clone())

    @cached_property
    def _white_spectrum(self) -> Tensor:
        """The spectrum flattened down to 15 dB under its mean, so no jammer drowns another."""
        smooth = functional.avg_pool1d(self._spectral_power, 16).add_(0.03 * self._n_samples)
        return (self._spectrum.unflatten(1, (-1, 16)) * smooth.rsqrt_()[..., None]).flatten(1)

    @cached_property
    def _white(self) -> Tensor:
        white: Tensor = fft.ifft(self._white_spectrum, norm="ortho")
        return white

    @cached_property
    def _white_power(self) -> Tensor:
        return power_of(self._white)

    @cached_property
    def _residual(self) -> Tensor:
        """The record less its mean envelope, which cancels a dominant constant-envelope signal."""
        inverse = (self._power + _TINY).rsqrt_()
        envelope = (inverse * self._power).sum(dim=1, keepdim=True) / self._n_samples
        return self._record * inverse.mul_(-envelope).add_(1)


def _texture(spectrogram: Tensor) -> Tensor:
    spectrum = fft.rfft2(spectrogram)[..., : spectrogram.shape[2] // 2]
    power = power_of_(spectrum.contiguous())
    power[:, 0, 0] = 0
    return as_image([fft.fftshift(_levels_(power), dim=1)])


def _periodicity(values: Tensor) -> Tensor:
    return _over_mean_(max_runs(power_of_(fft.rfft(values))[:, 1:], 2))


def _levels_(power: Tensor, depth: float = 1e-3) -> Tensor:
    """Return levels over the floor, or over ``depth`` times the mean where the floor is lower."""
    cells = power.flatten(1)
    lowest = cells.mean(dim=1, keepdim=True).mul_(depth).add_(_TINY)
    floor = (cells[:, ::7] + lowest).log_().mean(dim=1, keepdim=True).exp_()
    return _log_over_(cells, 2 * floor).view(power.shape)


def _over_mean_(power: Tensor) -> Tensor:
    return _log_over_(power, power.mean(dim=1, keepdim=True).mul_(2).add_(_TINY))


def _log_over_(power: Tensor, knee: Tensor) -> Tensor:
    """Return about log(1 + power / knee), overwriting the power."""
    # A float's bits, read as an integer, are its logarithm to within 6%, in half the time.
    bits = power.add_(knee).view(torch.int32).sub_(knee.view(torch.int32))
    return bits.float().mul_(_LOG_PER_BIT)
