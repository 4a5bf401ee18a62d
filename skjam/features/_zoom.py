"""Finding the part of the time-frequency plane that a record's signal occupies."""

from functools import lru_cache
from math import ceil, floor, log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

_SHORTEST_WINDOW = 32
# Thresholds, in units of the noise floor. Noise exceeds log(n_cells) + m somewhere in a
# spectrogram with probability exp(-m). The strongest component is accepted more readily than
# further ones, because one false component far away would ruin the zoom.
_FIRST_COMPONENT_MARGIN = 2.0
_FURTHER_COMPONENT_MARGIN = 8.0
_OUTLINE_THRESHOLD = 4.0
# Ignoring what lies this far below the peak keeps sidelobes from widening the zoom as SNR rises.
_DYNAMIC_RANGE = 300.0
# Room around the measured extents. Spectra have longer tails than envelopes.
_TIME_MARGIN = 1.6
_FREQUENCY_MARGIN = 2.0
_TOUCHING = np.ones((3, 3), bool)


class Zoom(NamedTuple):
    """A rectangle of the time-frequency plane, in samples and cycles per sample."""

    time: float
    duration: float
    frequency: float
    bandwidth: float


def find_zoom(record: NDArray[np.complex64], tail: float) -> tuple[Zoom, float]:
    """Return the rectangle around the signal, and the noise power per sample.

    Parameters
    ----------
    record : ndarray of shape (n_samples,)
        Of unit power, so not all zero.
    tail : float
        Share of the signal's energy ignored on each side when its extents are measured.
    """
    outline, noise_power = _detect(record)
    return _tighten(record, outline, noise_power, tail), noise_power


def excerpt(record: NDArray[np.complex64], start: int, length: int) -> NDArray[np.complex64]:
    """Return ``length`` samples from ``start``, with silence outside the record."""
    samples = np.zeros(length, np.complex64)
    first, stop = max(start, 0), min(start + length, len(record))
    samples[first - start : stop - start] = record[first:stop]
    return samples


def sliding(samples: NDArray[np.complex64], length: int, hop: int = 1) -> NDArray[np.complex64]:
    """View contiguous samples as overlapping frames, without sliding_window_view's call cost."""
    shape = ((len(samples) - length) // hop + 1, length)
    return np.ndarray(shape, samples.dtype, samples, 0, (hop * samples.itemsize, samples.itemsize))


def power(values: NDArray[np.complex64]) -> NDArray[np.float32]:
    """Return squared magnitudes."""
    return np.square(np.abs(values))


def _detect(record: NDArray[np.complex64]) -> tuple[Zoom, float]:
    """Outline everything that stands out from the noise, and estimate the noise power."""
    spectrogram = _sharpest_spectrogram(record)
    n_frames, n_bins = spectrogram.shape
    ranked = np.sort(spectrogram, axis=None)
    # Exact silence is padding, and says nothing about the noise.
    ranked = ranked[ranked.searchsorted(np.float32(0), "right") :]
    peak, noise_peak = float(ranked[-1]), log(len(ranked))
    # Noise cells are exponentially distributed, so any quantile gives their mean.
    noise_power = float(ranked[len(ranked) // 2]) / log(2)
    upper_level = float(ranked[len(ranked) * 9 // 10]) / log(10)
    if peak < upper_level * (noise_peak + _FIRST_COMPONENT_MARGIN):
        # Noise alone, or a signal as wide as noise: all of the energy counts as signal.
        return Zoom(len(record) / 2, len(record), 0.0, 1.0), 0.0

    outline_level = max(noise_power * _OUTLINE_THRESHOLD, peak / _DYNAMIC_RANGE)
    component_level = max(noise_power * (noise_peak + _FURTHER_COMPONENT_MARGIN), outline_level)
    outlined = spectrogram >= min(outline_level, peak)
    regions, n_regions = ndimage.label(outlined, _TOUCHING)
    cells = np.flatnonzero(outlined)
    region_of_cell = regions.ravel()[cells]
    is_component = np.zeros(n_regions + 1, bool)
    is_component[region_of_cell[spectrogram.ravel()[cells] >= min(component_level, peak)]] = True
    frames, bins = np.divmod(cells[is_component[region_of_cell]], n_bins)

    first_frame, last_frame, hop = int(frames[0]), int(frames[-1]), n_bins // 2
    low, high = _occupied_bins(bins, n_bins)
    outline = Zoom(
        time=(first_frame + last_frame) / 2 * hop,
        duration=(last_frame - first_frame + 2) * hop,
        frequency=(low + high) / 2 / n_bins - 0.5,
        bandwidth=min((high - low + 3) / n_bins, 1.0),
    )
    return outline, noise_power


def _sharpest_spectrogram(record: NDArray[np.complex64]) -> NDArray[np.float32]:
    """Try windows a factor of four apart, and return the most concentrated spectrogram."""
    lengths = [_SHORTEST_WINDOW]
    while lengths[-1] * 8 <= len(record):
        lengths.append(lengths[-1] * 4)
    spectrograms = (_spectrogram(record, length) for length in lengths)
    return max(spectrograms, key=lambda cells: float(np.vdot(cells, cells)))


def _spectrogram(record: NDArray[np.complex64], length: int) -> NDArray[np.float32]:
    """Return frames centred on multiples of half a window, with bins ascending from -0.5."""
    hop = length // 2
    padded = excerpt(record, -hop, (ceil(len(record) / hop) + 2) * hop)
    return power(fft.fft(sliding(padded, length, hop) * _window(length), overwrite_x=True))


@lru_cache(maxsize=16)
def _window(length: int) -> NDArray[np.complex64]:
    """Return a sine window of unit energy, whose alternating sign centres the spectrum."""
    index = np.arange(length)
    window = np.sin(np.pi * (index + 0.5) / length) * np.sqrt(2 / length)
    return np.where(index % 2, -window, window).astype(np.complex64)


def _occupied_bins(bins: NDArray[np.intp], n_bins: int) -> tuple[int, int]:
    """Return the lowest and highest bin, counting past the band edge if the signal crosses it."""
    low, high = int(bins.min()), int(bins.max())
    if low == 0 and high == n_bins - 1:
        occupied = np.unique(bins)
        gaps = np.diff(occupied)
        if gaps.max() > n_bins // 2:
            widest = gaps.argmax()
            return int(occupied[widest + 1]), int(occupied[widest]) + n_bins
    return low, high


def _tighten(record: NDArray[np.complex64], outline: Zoom, noise_power: float, tail: float) -> Zoom:
    """Measure the signal's extents inside its outline, from quantiles of its energy.

    With the noise subtracted these hardly depend on SNR, whereas the outline grows with it.
    """
    start = max(floor(outline.time - outline.duration / 2), 0)
    length = min(ceil(outline.time + outline.duration / 2), len(record)) - start
    n_fft = fft.next_fast_len(max(2 * length, _SHORTEST_WINDOW))
    n_bins = ceil(outline.bandwidth * n_fft)
    first_bin = round(outline.frequency * n_fft - n_bins / 2)
    spectrum = fft.fft(record[start : start + length], n_fft)
    band = spectrum.take(np.arange(first_bin, first_bin + n_bins), mode="wrap")
    low, high = _central_interval(power(band), noise_power * length, tail)

    n_instants = fft.next_fast_len(2 * n_bins)
    spacing = n_fft / n_instants
    envelope = fft.ifft(band, n_instants, norm="forward")[: ceil(length / spacing)]
    early, late = _central_interval(power(envelope), noise_power * n_bins * n_fft, tail)
    return Zoom(
        time=start + (early + late) / 2 * spacing,
        duration=max((late - early) * spacing * _TIME_MARGIN, 2.0),
        frequency=((first_bin + (low + high) / 2) / n_fft + 0.5) % 1 - 0.5,
        bandwidth=min((high - low) / n_fft * _FREQUENCY_MARGIN, 1.0),
    )


def _central_interval(
    energy: NDArray[np.float32], noise_level: float, tail: float
) -> tuple[float, float]:
    """Return the fractional indices that leave the share ``tail`` of the signal on each side."""
    cumulative = np.zeros(len(energy) + 1)
    # The cap leaves some energy to measure even if the noise is overestimated.
    noise_level = min(noise_level, 0.9 * float(energy.sum()) / len(energy))
    np.cumsum(energy - noise_level, dtype=float, out=cumulative[1:])
    total = cumulative[-1]
    # Subtracting noise lets the sum dip; sorted, it rises and crosses each level once.
    cumulative.sort()
    edges = np.arange(-0.5, len(energy))
    low, high = np.interp((tail * total, (1 - tail) * total), cumulative, edges)
    return float(low), float(high)
