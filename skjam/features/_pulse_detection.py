"""Find roughly where, in time and frequency, each record's strongest signal lies."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

Floats = NDArray[np.floating]
Signals = NDArray[np.complexfloating]
Indices = NDArray[np.intp]

# Noise is never taken as weaker than this share of a record's power, so SNRs stay finite.
LEAST_NOISE = 1e-9


class Detection(NamedTuple):
    """A time-frequency box per record, in samples and cycles per sample, and the noise power."""

    start: Floats
    stop: Floats
    center: Floats
    span: Floats
    noise: Floats


def power_of(signals: Signals) -> Floats:
    """Return the squared magnitude."""
    magnitude = np.abs(signals)
    return np.square(magnitude, out=magnitude)


def power_of_two(at_least: Floats | float) -> Indices:
    """Return the next power of two."""
    return 2 ** np.ceil(np.log2(at_least)).astype(np.intp)


def is_real(records: Signals) -> NDArray[np.bool_]:
    """Tell which records have no imaginary part, and hence a mirrored spectrum."""
    return ~np.asarray(records.imag.any(axis=-1))


def window_length(n_samples: int) -> int:
    """Return a frame length that resolves time and frequency about equally well."""
    return max(8, int(power_of_two(2 * np.sqrt(n_samples))))


def frames_of(records: Signals, length: int, hop: int) -> Signals:
    """Return (n_records, n_frames, length) frames; frame i is centred on sample ``i * hop``."""
    n_records, n_samples = records.shape
    padded = np.zeros((n_records, -(-n_samples // hop) * hop + length), records.dtype)
    padded[:, length // 2 : length // 2 + n_samples] = records
    return sliding_window_view(padded, length, axis=1)[:, ::hop]


def spectrogram(records: Signals, length: int) -> Floats:
    """Return the power in half-overlapping frames, where white noise keeps its power per cell."""
    window = np.sqrt(2 / length) * np.sin(np.pi * (np.arange(length) + 0.5) / length)
    frames = frames_of(records, length, length // 2) * window.astype(np.complex64)
    return power_of(fft.fft(frames, overwrite_x=True))


def noise_power(records: Signals, cells: Floats) -> Floats:
    """Return the power of the white noise in records of unit power, given their spectrogram."""
    # The outer frames are half padding, and every other frame is enough.
    inner = cells[:, 1:-1:2] if cells.shape[1] > 2 else cells
    noise = _quantile_of_positive(inner.reshape(len(cells), -1), 0.5) / np.log(2)
    # A strong signal's sidelobes lift the median. Two other upper bounds escape that: the quiet
    # frames around a pulse, and the ripple on a continuous constant envelope. They scatter more,
    # so they count only when clearly lower.
    quiet = _quantile_of_positive(inner.mean(axis=2), 0.1)
    ripple = power_of(records) - 1
    variance = np.vecdot(ripple, ripple) / records.shape[1]
    bound = np.minimum(quiet, 1 - np.sqrt(np.maximum(1 - variance, 0)))
    return np.maximum(np.where(bound < 0.6 * noise, bound, noise), LEAST_NOISE)


def _quantile_of_positive(values: Floats, share: float) -> Floats:
    """Return a quantile of each row, leaving out the exact zeros of padding or dropouts."""
    ordered = np.sort(values, axis=1)
    n_zeros = (ordered == 0).sum(axis=1)
    index = n_zeros + share * (values.shape[1] - 1 - n_zeros)
    return ordered[np.arange(len(values)), index.astype(np.intp)].astype(float)


def best_run(gains: Floats) -> tuple[Indices, Indices]:
    """Return the start and stop of the non-empty run with the greatest sum in each row."""
    totals = np.zeros((len(gains), gains.shape[1] + 1), gains.dtype)
    np.cumsum(gains, axis=1, out=totals[:, 1:])
    lowest = np.minimum.accumulate(totals[:, :-1], axis=1)
    last = (totals[:, 1:] - lowest).argmax(axis=1)
    start = (totals == lowest[np.arange(len(gains)), last][:, None]).argmax(axis=1)
    return start, last + 1


def inside(start: NDArray, stop: NDArray, size: int) -> NDArray[np.bool_]:
    """Return a (n_records, size) mask of the indices in each ``[start, stop)``."""
    index = np.arange(size, dtype=np.float32)
    return (index >= start.astype(np.float32)[:, None]) & (index < stop.astype(np.float32)[:, None])


def mean_inside(values: Floats, mask: NDArray[np.bool_]) -> Floats:
    """Return each row's mean under its mask."""
    weights = mask.astype(values.dtype)
    return np.vecdot(values, weights) / np.maximum(weights.sum(axis=1), 1)


def raised_run(levels: Floats, start: NDArray, stop: NDArray) -> tuple[Indices, Indices]:
    """Refine a guess at the run of ``levels`` (powers over the noise power) that holds signal."""
    level = np.maximum(mean_inside(levels, inside(start, stop, levels.shape[1])), 1.05)
    # Here a cell is as likely to be noise as to be signal and noise, both being Gaussian.
    threshold = level * np.log(level) / (level - 1)
    return best_run(levels - threshold[:, None])


def _boxes(sums: Floats, *, circular: bool) -> Iterator[tuple[int, Floats]]:
    """Yield each box length 1, 2, 4, ... with the sums of half-overlapping boxes along axis 0."""
    yield 1, sums
    length = 1
    while len(sums) > 1:
        length *= 2
        pairs = np.empty_like(sums)
        np.add(sums[:-1], sums[1:], out=pairs[:-1])
        pairs[-1] = sums[-1] + sums[0] if circular else sums[-1]
        yield length, pairs
        sums = pairs[::2]


def _likeliest_box(levels: Floats) -> Indices:
    """Return the (first frame, frames, first bin, bins) of the box least like noise."""
    n_records, n_frames, _ = levels.shape
    best_score = np.full(n_records, -np.inf)
    best = np.zeros((4, n_records), np.intp)
    # With records last, each sum and maximum below runs over contiguous memory.
    by_bin = np.ascontiguousarray(levels.transpose(2, 1, 0))
    for n_bins, bands in _boxes(by_bin, circular=True):
        for length, sums in _boxes(bands.swapaxes(0, 1), circular=False):
            frames = min(length, n_frames)
            peaks = sums.max(axis=1)
            level = np.maximum(peaks.max(axis=0) / (frames * n_bins), 1)
            # The log-likelihood ratio, less what the best of so many boxes reaches by chance.
            independent_cells = (frames + 1) / 2 * n_bins
            chance = np.log(sums.size / n_records)
            score = independent_cells * (level - 1 - np.log(level)) - chance
            rows = np.flatnonzero(score > best_score)
            if len(rows):
                frame = peaks[:, rows].argmax(axis=0)
                best_score[rows] = score[rows]
                best[0, rows] = frame * max(length // 2, 1)
                best[1, rows] = frames
                best[2, rows] = sums[frame, :, rows].argmax(axis=1) * max(n_bins // 2, 1)
                best[3, rows] = n_bins
    return best


def detect(records: Signals) -> Detection:
    """Return a box around the strongest signal of each unit-power record."""
    n_records, n_samples = records.shape
    length = window_length(n_samples)
    levels = np.empty((n_records, -(-2 * n_samples // length) + 1, length), np.float32)
    noise = np.empty(n_records)
    step = max(1, 2**15 // n_samples)  # Blocks that stay in the processor's cache.
    for first in range(0, n_records, step):
        rows = slice(first, first + step)
        cells = spectrogram(records[rows], length)
        noise[rows] = noise_power(records[rows], cells)
        # Against very little noise, the box would grow to take in every sidelobe.
        floor = np.maximum(noise[rows], 0.1).astype(np.float32)
        np.divide(cells, floor[:, None, None], out=levels[rows])
    levels[is_real(records), :, length // 2 + 1 :] = 0

    start, n_frames, first_bin, n_bins = _likeliest_box(levels)
    stop = start + n_frames
    # Frequency is circular, so turn each spectrum until its box is in the middle.
    turn = first_bin + n_bins // 2 - length // 2
    bins = (np.arange(length) + turn[:, None]) % length
    low, high = first_bin - turn, first_bin - turn + n_bins
    for _ in range(2):
        during = inside(start, stop, levels.shape[1]).astype(np.float32)
        spectrum = np.vecmat(during / during.sum(axis=1, keepdims=True), levels)
        low, high = raised_run(np.take_along_axis(spectrum, bins, axis=1), low, high)
        band = np.empty_like(spectrum)
        np.put_along_axis(band, bins, inside(low, high, length) / (high - low)[:, None], axis=1)
        start, stop = raised_run(np.matvec(levels, band), start, stop)
    return Detection(
        start=np.maximum((start - 0.5) * length / 2, 0),
        stop=np.minimum((stop - 0.5) * length / 2, n_samples),
        center=(turn + (low + high - 1) / 2) / length,
        span=(high - low) / length,
        noise=noise,
    )
