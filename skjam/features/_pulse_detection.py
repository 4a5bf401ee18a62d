"""Find roughly where, in time and frequency, each record's strongest signal lies."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from skjam._validation import Indices
from skjam.features._arrays import Floats, Signals, groups, inside, is_real, power_of, power_of_two

# Noise is never taken as weaker than this share of a record's power, so SNRs stay finite.
LEAST_NOISE = 1e-9
# What lies this far below a peak counts as noise, so that bands do not widen with the SNR.
_SIDELOBE_FLOOR = 0.015


class Detection(NamedTuple):
    """A time-frequency box per record, in samples and cycles per sample, and the noise power."""

    start: Floats
    stop: Floats
    center: Floats
    span: Floats
    noise: Floats
    mirrored: NDArray[np.bool_]  # whether the record is real


def window_length(n_samples: int) -> int:
    """Return a frame length that resolves time and frequency about equally well."""
    return max(8, int(power_of_two(2 * np.sqrt(n_samples))))


def spectrogram(records: Signals, length: int) -> Floats:
    """Return the power in back-to-back frames, (n_records, n_frames, length).

    Without a taper or overlap no energy is lost, and the cells of white noise are independent and
    keep its power. The sidelobes are no worse than those of a pulse's own edges.
    """
    if shortfall := -records.shape[1] % length:
        records = np.pad(records, ((0, 0), (0, shortfall)))
    return power_of(fft.fft(records.reshape(len(records), -1, length), norm="ortho"))


def noise_power(records: Signals, cells: Floats) -> Floats:
    """Return the power of the white noise in records of unit power.

    ``cells`` is their spectrogram, less the frames that hold padding.
    """
    noise = noise_in_cells(cells.reshape(len(cells), -1))
    # A strong signal's sidelobes lift that estimate. Two other upper bounds escape them: the quiet
    # frames around a pulse, and the ripple on a continuous constant envelope above the noise.
    frames = np.einsum("ijk->ij", cells) / cells.shape[2]
    limit = _quantile_of_positive(frames, 0.1) * (1 + 6 / np.sqrt(cells.shape[2]))
    quiet = mean_inside(frames, (frames > 0) & (frames < limit[:, None]))
    power = power_of(records)
    duty = np.ones(len(records))
    # Exact zeros are no part of the envelope: they surround a noise-free pulse.
    gapped = np.flatnonzero((frames == 0).any(axis=1) & frames.any(axis=1))
    sounding = power[gapped] > 0
    duty[gapped] = sounding.mean(axis=1)
    power[gapped] = np.where(sounding, power[gapped] * duty[gapped, None], 1)
    power -= 1
    ripple = 1 - np.sqrt(np.maximum(1 - np.vecdot(power, power) / (duty * records.shape[1]), 0))
    bound = np.where(ripple < 0.5, np.minimum(quiet, ripple / duty), quiet)
    return np.maximum(np.minimum(noise, bound), LEAST_NOISE)


def noise_in_cells(cells: Floats) -> Floats:
    """Return the mean of the exponentially distributed values that fill most of each row."""
    # A rough median of a few cells sets a limit, and the likeliest mean of all cells cut off at
    # that limit follows. This is both quicker and steadier than the median of them all.
    step = cells.shape[1] // 256 | 1
    limit = 2 * _quantile_of_positive(cells[:, ::step], 0.5).astype(np.float32)[:, None]
    n_below = np.bitwise_count(np.packbits((cells < limit) & (cells > 0), axis=1)).sum(axis=1)
    return np.einsum("ij->i", np.minimum(cells, limit)) / np.maximum(n_below, 1)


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


def mean_inside(values: Floats, mask: NDArray[np.bool_]) -> Floats:
    """Return each row's mean under its mask."""
    weights = mask.astype(values.dtype)
    return np.vecdot(values, weights) / np.maximum(weights.sum(axis=1), 1)


def run_at_level(levels: Floats, level: Floats) -> tuple[Indices, Indices]:
    """Return the run of ``levels`` (powers over the noise power) likeliest to be at ``level``."""
    level = np.maximum(level, 1.05)
    # Here a cell is as likely to be noise as to be signal and noise, both being Gaussian.
    threshold = level * np.log(level) / (level - 1)
    return best_run(levels - threshold.astype(levels.dtype)[:, None])


def raised_run(levels: Floats, start: NDArray, stop: NDArray) -> tuple[Indices, Indices]:
    """Refine a guess at the run of ``levels`` that holds a signal, leaving out its sidelobes."""
    levels = levels / np.maximum(_SIDELOBE_FLOOR * levels.max(axis=1, keepdims=True), 1)
    return run_at_level(levels, mean_inside(levels, inside(start, stop, levels.shape[1])))


def _boxes(sums: Floats, *, circular: bool) -> Iterator[tuple[int, Floats]]:
    """Yield each box length 1, 2, 4, ... with the sums of half-overlapping boxes along axis 0."""
    length = 1
    yield length, sums
    while len(sums) > 1:
        length *= 2
        pairs = np.empty_like(sums)
        np.add(sums[:-1], sums[1:], out=pairs[:-1])
        pairs[-1] = sums[-1] + sums[0] if circular else sums[-1]
        yield length, pairs
        sums = pairs[::2]


def _likeliest_box(levels: Floats) -> Floats:
    """Return the first bin, the number of bins and the mean level of the box least like noise."""
    n_records, n_frames, _ = levels.shape
    # With records last, each sum and maximum runs over contiguous memory.
    by_frame = np.ascontiguousarray(levels.transpose(1, 2, 0))
    shapes, peaks = [], []
    for length, runs in _boxes(by_frame, circular=False):
        for n_bins, sums in _boxes(runs.swapaxes(0, 1), circular=True):
            shapes.append((min(length, n_frames), n_bins, sums.size // n_records))
            peaks.append(sums.max(axis=1))
    frames, bins, n_boxes = np.array(shapes).T[..., None]
    level = np.maximum(np.array([peak.max(axis=0) for peak in peaks]) / (frames * bins), 1)
    # The log-likelihood ratio, less what the best of so many boxes reaches by chance.
    scores = frames * bins * (level - 1 - np.log(level)) - np.log(n_boxes)
    boxes = np.empty((3, n_records))
    for shape, rows in groups(scores.argmax(axis=0)):
        boxes[0, rows] = peaks[shape][:, rows].argmax(axis=0) * max(shapes[shape][1] // 2, 1)
        boxes[1, rows] = bins[shape]
        boxes[2, rows] = level[shape, rows]
    return boxes


def _level_in_band(levels: Floats, low: Indices, high: Indices) -> Floats:
    """Return each frame's mean level in the bins ``[low, high)``, which may wrap around."""
    length, n_bins = levels.shape[2], (high - low)[:, None]
    band = (np.arange(length) - low[:, None]) % length < n_bins
    return np.matvec(levels, band / n_bins.astype(np.float32))


def detect(records: Signals) -> Detection:
    """Return a box around the strongest signal of each unit-power record."""
    n_records, n_samples = records.shape
    length = window_length(n_samples)
    levels = np.empty((n_records, -(-n_samples // length), length), np.float32)
    noise = np.empty(n_records)
    mirrored = is_real(records)
    boxes = np.empty((3, n_records))
    step = max(1, 2**18 // n_samples)  # Blocks that stay in the processor's cache.
    for first in range(0, n_records, step):
        rows = slice(first, first + step)
        cells = spectrogram(records[rows], length)
        noise[rows] = noise_power(records[rows], cells[:, : max(n_samples // length, 1)])
        # Against very little noise, the box would grow to take in every sidelobe.
        floor = np.maximum(noise[rows], 0.1).astype(np.float32)
        np.divide(cells, floor[:, None, None], out=levels[rows])
        levels[rows][mirrored[rows], :, length // 2 + 1 :] = 0
        boxes[:, rows] = _likeliest_box(levels[rows])

    first_bin, n_bins = boxes[:2].astype(np.intp)
    # Frequency is circular, so each spectrum is turned until its band is in the middle.
    turn = first_bin + n_bins // 2 - length // 2
    low, high = first_bin - turn, first_bin - turn + n_bins
    start, stop = run_at_level(_level_in_band(levels, low + turn, high + turn), boxes[2])
    during = inside(start, stop, levels.shape[1]).astype(np.float32)
    spectrum = np.vecmat(during / during.sum(axis=1, keepdims=True), levels)
    # The ends of a very wide band say little about its middle; its circular mean does.
    wide = np.flatnonzero(high - low >= length // 2)
    phase = np.angle(fft.ifft(spectrum[wide])[:, 1])
    turn[wide] = np.rint(phase / (2 * np.pi) * length) - length // 2
    bins = (np.arange(length) + turn[:, None]) % length
    low, high = raised_run(np.take_along_axis(spectrum, bins, axis=1), low, high)
    start, stop = raised_run(_level_in_band(levels, low + turn, high + turn), start, stop)
    span = (high - low) / length
    return Detection(
        start=start * float(length),
        stop=np.minimum(stop * float(length), n_samples),
        # A signal that fills the band is taken to lie within it, not to wrap around.
        center=np.where(span > 0.95, 0, (turn + (low + high - 1) / 2) / length),
        span=span,
        noise=noise,
        mirrored=mirrored,
    )
