"""Present a recording as the model's own receiver would have made it."""

from fractions import Fraction
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from skjam.features._arrays import Floats, Signals
from skjam.features._pulse_detection import noise_in_cells
from skjam.io._samples import Samples
from skjam.scanning._model import Tuning
from skjam.scanning._noise import white_noise, whole_frames

MAX_DECIMATION = 500
_BLOCK = 2**15
# The filter falls to zero over this share of the band, and rings for less than the margin.
_TRANSITION = 1 / 256
_MARGIN = 1024
_FRAME = 256


class Conversion:
    """The change of rate and centre that takes a recording to a model's receiver.

    Raises a ValueError if that cannot be done, or the recording does not say what it needs.
    """

    def __init__(self, recording: Tuning, model: Tuning, least_coverage: float) -> None:
        self.ratio, self.real = Fraction(1), bool(recording.real)
        # The middle of the model's band from the recording's, in cycles per converted sample.
        self.offset = 0.0
        self.coverage = 1.0  # The share of the model's band that the recording holds.
        if model.real is not None and model.real != recording.real:
            kinds = ("complex IQ", "real")
            raise ValueError(
                f"The model was trained on {kinds[model.real]} records, but the recording is "
                f"{kinds[not model.real]}. Train a model on records of its kind."
            )
        if model.sample_rate is None:
            return
        if recording.sample_rate is None:
            raise ValueError(
                f"The model was trained at {model.sample_rate:.9g} samples a second, but the "
                "recording does not give its sample rate. Pass sample_rate=."
            )
        if model.center_frequency and recording.center_frequency is None:
            raise ValueError(
                f"The model was trained around {model.center_frequency:.9g} Hz, but the "
                "recording does not give its centre frequency. Pass center_frequency=."
            )
        if model.center_frequency is not None and recording.center_frequency is not None:
            self.offset = (model.center_frequency - recording.center_frequency) / model.sample_rate
        span = recording.sample_rate / model.sample_rate
        self.coverage = max(min(span / 2 - self.offset, 0.5) + min(span / 2 + self.offset, 0.5), 0)
        if self.coverage < least_coverage - 1e-9:
            problem = f"covers {self.coverage:.0%} of the model's band, under {least_coverage:.0%}"
        elif span > MAX_DECIMATION:
            problem = f"has over {MAX_DECIMATION} times the model's sample rate"
        elif self.real and self.offset:
            problem = "is real, so it cannot be shifted to the model's centre frequency"
        else:
            self.ratio = 1 / Fraction(span).limit_denominator(2000)
            return
        raise ValueError(
            f"The recording ({_describe(recording)}) {problem} ({_describe(model)}). Record "
            "with the model's settings, or train a model with the recording's."
        )

    def __call__(self, samples: Samples) -> Samples:
        """Return finite samples as the model's receiver would have made them."""
        is_same = self.ratio == 1 and abs(self.offset) < 0.5 / _BLOCK
        return samples if is_same else _Converted(samples, self)


def _describe(tuning: Tuning) -> str:
    around = "" if tuning.center_frequency is None else f" around {tuning.center_frequency:.9g} Hz"
    return f"sample rate {tuning.sample_rate:.9g} Hz{around}"


def _fade(distance: Floats) -> Floats:
    return np.sin(np.pi / 2 * np.clip(distance / _TRANSITION, 0, 1)) ** 2


class _Converted(Samples):
    """Samples that are filtered, shifted and resampled by FFT when sliced.

    The blocks lie on a fixed grid, so a sample does not depend on the slice that asked for it.
    """

    def __init__(self, samples: Samples, conversion: Conversion) -> None:
        self._samples, self._conversion = samples, conversion
        up, down = conversion.ratio.as_integer_ratio()
        super().__init__(-(-len(samples) * up // down), conversion.real)
        block = (
            _BLOCK if down < 64 * up else _BLOCK // 4
        )  # The block before decimation is held too.
        n_units, n_margin = fft.next_fast_len(-(-block // up)), -(-_MARGIN // up)
        self._size_in, self._size_out = n_units * down, n_units * up
        self._margin_in, self._margin_out = n_margin * down, n_margin * up
        self._step = self._size_out - 2 * self._margin_out
        self._shift = round(conversion.offset * self._size_out)
        frequency = fft.fftfreq(self._size_out)
        bins = np.rint(frequency * self._size_out).astype(np.intp) + self._shift
        self._bins = bins % self._size_in
        # Nothing outside either band may wrap around into the other.
        room = np.minimum(0.5 - np.abs(frequency), (self._size_in / 2 - np.abs(bins)) / len(bins))
        self._response = (_fade(room) * up / down).astype(np.float32)
        self._block = lru_cache(16)(self._convert)

    def _read(self, start: int, stop: int) -> NDArray[np.complex64]:
        blocks = [
            self._block(index)[max(start - index * self._step, 0) : stop - index * self._step]
            for index in range(start // self._step, -(-stop // self._step))
        ]
        return np.concatenate(blocks)

    def _convert(self, index: int) -> Signals:
        first = index * (self._size_in - 2 * self._margin_in) - self._margin_in
        source = self._samples[max(first, 0) : first + self._size_in]
        padded = np.zeros(self._size_in, np.complex64)
        padded[max(-first, 0) :][: len(source)] = source
        phase = np.exp(-2j * np.pi * (self._shift * first % self._size_in) / self._size_in)
        spectrum = fft.fft(padded)[self._bins] * self._response * np.complex64(phase)
        block = fft.ifft(spectrum, overwrite_x=True)[self._margin_out : -self._margin_out]
        block = block[: self.size - index * self._step]
        # Neither the filter's ringing nor added noise may turn silence into a faint signal.
        silent = np.zeros(len(block), bool)
        if not padded.all():
            places = self._margin_in + np.arange(len(block)) * self._size_in // self._size_out
            counts, reach = np.r_[0, np.cumsum(padded != 0)], self._margin_in // 16
            silent = counts[places + reach] == counts[places - reach]
        block[silent] = 0
        if self._conversion.coverage < 1 - _TRANSITION:
            block += self._missing_noise(block, index) * ~silent
        if self.is_real:
            block.imag = 0
        return block

    def _missing_noise(self, block: Signals, seed: int) -> Signals:
        """Return the noise that the model's receiver would have had where this one had none.

        That is beyond the recording's band, and under the slopes of its receiver's filter. The
        level is that of the rest of the band in the block's quiet frames.
        """
        cells = whole_frames(block[None], _FRAME, tapered=True)[0]
        if not (scale := cells.max()):
            return np.zeros_like(block)
        cells, length = cells[cells.max(axis=1) > 0] / scale, cells.shape[1]
        covered = self._response[np.arange(length) * self._size_out // length] > 0
        levels = noise_in_cells(cells[:, covered])
        quiet = levels <= 1.5 * np.quantile(levels, 0.1)
        level, present = np.median(levels[quiet]), cells[quiet].mean(axis=0)
        # A bin with more than this lacks only what its estimate does.
        missing = np.where(present < 0.7 * level, level - present, 0) * scale
        shape = np.interp(fft.fftfreq(len(block)), fft.fftfreq(length), missing, period=1)
        noise = fft.fft(white_noise(block.shape, self.is_real, seed))
        return fft.ifft(noise * np.sqrt(shape)).astype(np.complex64)
