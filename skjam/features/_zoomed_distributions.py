"""The Wigner-Ville distribution and the superimposed spectrograms on the cells of a zoom.

Cells are averages rather than samples, so a thin line cannot fall between them however wide the
zoom is. Time and memory are linear in the zoom's time-bandwidth product. Array sizes are rounded
up to a few values so that records can be worked on together, but depend on no other record.
"""

from math import ceil, pi
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from skjam._validation import Indices
from skjam.features._arrays import Floats, Signals, groups, power_of
from skjam.features._auto_term_rows import cell_centres
from skjam.features._zoom import Zooms

# Gaussian windows are cut off at this many standard deviations or more.
_WINDOW_REACH = 3.0
_SIZE_STEP = 16


class Basebands(NamedTuple):
    """The contents of zooms, shifted to zero frequency and resampled to one length.

    Attributes
    ----------
    samples : ndarray of shape (n_records, 2 * length)
        The middle ``length`` of them cover the zoom, a whole number to each time cell.
    rate : ndarray of shape (n_records,)
        New samples per sample of the record.
    frequencies : ndarray of shape (n_records, n_frequencies)
        Centres of the frequency cells, in cycles per new sample.
    frequency_step : ndarray of shape (n_records,)
        Their spacing.
    """

    samples: Signals
    rate: Floats
    frequencies: Floats
    frequency_step: Floats


def fit_to_fft(zooms: Zooms) -> Zooms:
    """Lengthen zooms by the few per cent that give them a whole and fast FFT length."""
    lengths = [fft.next_fast_len(ceil(duration)) for duration in zooms.duration]
    return zooms._replace(duration=np.array(lengths, float))


def zoomed_distributions(
    records: Signals, zooms: Zooms, grid_shape: tuple[int, int], window_scales: Floats
) -> tuple[Floats, Floats]:
    """Return the Wigner-Ville distributions and the superimposed spectrograms of fitted zooms.

    Both have shape (n_records, n_times, n_frequencies). The first is known up to a positive factor.
    In the second, white noise gives its power per sample in each cell.
    """
    n_times, n_frequencies = grid_shape
    distributions, spectrograms = np.empty((2, len(records), *grid_shape), np.float32)
    # At twice the bandwidth or more, the distribution cannot alias.
    lengths = _round_up(2 * zooms.duration * zooms.bandwidth, n_times)
    for length, rows in groups(lengths):
        basebands = _to_basebands(records[rows], zooms.take(rows), length, n_frequencies)
        distributions[rows] = _wigner_ville(basebands, n_times)
        spectrograms[rows] = _superimposed_spectrograms(basebands, n_times, window_scales)
    return distributions, spectrograms


def _to_basebands(records: Signals, zooms: Zooms, length: int, n_frequencies: int) -> Basebands:
    # A signal's tails outside the zoom shape its distribution inside, so twice the duration is
    # kept, and twice the bandwidth as far as that cannot alias into the zoom.
    n_fft = 2 * zooms.duration.astype(np.intp)
    start = np.rint(zooms.time - zooms.duration).astype(np.intp)
    centre_bin = np.rint(zooms.frequency * n_fft).astype(np.intp)
    offsets = fft.ifftshift(np.arange(-length, length))
    bands = np.empty((len(records), 2 * length), np.complex64)
    for record, band, first, size, bins in zip(
        records, bands, start.tolist(), n_fft.tolist(), centre_bin[:, None] + offsets, strict=True
    ):
        excerpt, present = np.zeros(size, np.complex64), record[max(first, 0) : first + size]
        excerpt[max(-first, 0) :][: len(present)] = present
        band[:] = fft.fft(excerpt, overwrite_x=True)[bins % size]

    rate = length / zooms.duration
    passband = np.minimum(2 * zooms.bandwidth, rate - zooms.bandwidth).clip(max=1)
    half_width = (passband * zooms.duration)[:, None]
    # This delay centres the middle samples on the zoom.
    delay = zooms.time - start - (length // 2 + (length - 1) / 2) / rate
    bands *= np.exp(2j * pi * (delay / n_fft)[:, None] * offsets) * rate[:, None]
    bands *= (offsets >= -half_width) & (offsets < half_width)
    frequencies = zooms.bandwidth[:, None] * cell_centres(n_frequencies)
    frequencies += (zooms.frequency - centre_bin / n_fft)[:, None]
    return Basebands(
        samples=fft.ifft(bands, overwrite_x=True),
        rate=rate,
        frequencies=frequencies / rate[:, None],
        frequency_step=zooms.bandwidth / rate / n_frequencies,
    )


def _wigner_ville(basebands: Basebands, n_times: int) -> Floats:
    samples, _, frequencies, frequency_step = basebands
    # Tapering the lags averages over a frequency cell. One step here is a lag of two samples.
    taper_end = 0.5 / frequency_step
    lags_needed = np.minimum(_round_up(taper_end, _SIZE_STEP), samples.shape[1] // 2)
    cells = np.empty((len(samples), n_times, frequencies.shape[1]), np.float32)
    for n_lags, rows in groups(lags_needed):
        lags = np.arange(n_lags)
        weights = np.cos(pi / 2 * np.minimum(lags / taper_end[rows, None], 1)) ** 2
        weights[:, 0] = 0.5  # Every other lag also stands for its negative.
        frames = _centred_frames(samples[rows], n_lags - 1)
        frames = frames.reshape(len(rows), n_times, -1, 2 * n_lags - 1)
        earlier, later = frames[..., n_lags - 1 :: -1], frames[..., n_lags - 1 :]
        products = np.zeros((len(rows), n_times, n_lags), np.complex64)
        for instant in range(frames.shape[2]):
            products += later[:, :, instant] * earlier[:, :, instant].conj()
        products *= weights[:, None].astype(np.float32)
        cells[rows] = (products @ _fourier_matrices(2 * lags, frequencies[rows])).real
    return cells


def _superimposed_spectrograms(basebands: Basebands, n_times: int, window_scales: Floats) -> Floats:
    samples, rate, frequencies, frequency_step = basebands
    length, n_frequencies = samples.shape[1] // 2, frequencies.shape[1]
    # A window of scale one blurs the same share of the zoom's duration as of its bandwidth, unless
    # the longest would then resolve lines that fall between the frequency cells.
    balanced = np.sqrt(length / (2 * pi * frequency_step * n_frequencies))
    shares = window_scales / window_scales.max()
    widest = np.minimum(balanced * window_scales.max(), 0.25 / frequency_step)
    reaches = np.minimum(_round_up(_WINDOW_REACH * widest, _SIZE_STEP), length)

    cells = np.empty((len(samples), n_times, n_frequencies), np.float32)
    for reach, rows in groups(reaches):
        offsets = np.arange(-reach, reach + 1)
        fourier = _fourier_matrices(offsets, frequencies[rows])
        frames = _centred_frames(samples[rows], reach)
        total = np.zeros((len(rows), n_times, n_frequencies), np.float32)
        for share in shares:
            own_reach = ceil(reach * share)
            taps = slice(reach - own_reach, reach + own_reach + 1)
            # Enough frames are averaged in each time cell that they overlap by about two thirds.
            per_cell = ceil(1.5 * length / n_times / own_reach)
            centres = (
                (np.arange(n_times * per_cell) + 0.5) * length // (n_times * per_cell)
            ).astype(int)
            deviations = np.maximum(widest[rows, None] * share, 0.5)
            windows = np.exp(-0.5 * (offsets[taps] / deviations) ** 2)
            windows /= np.sqrt(np.vecdot(windows, windows) * rate[rows] * per_cell)[:, None]
            weighted = frames[:, centres, taps] * windows[:, None].astype(np.complex64)
            spectra = power_of(np.ascontiguousarray(weighted) @ fourier[:, taps])
            total += spectra.reshape(len(rows), n_times, per_cell, n_frequencies).sum(axis=2)
        cells[rows] = total / len(shares)
    return cells


def _centred_frames(samples: Signals, reach: int) -> Signals:
    """View the ``2 * reach + 1`` samples around each one in the zoom, padded with silence."""
    length = samples.shape[1] // 2
    padded = np.zeros((len(samples), 2 * (length + reach)), np.complex64)
    padded[:, reach : reach + 2 * length] = samples
    return sliding_window_view(padded, 2 * reach + 1, axis=1)[:, length // 2 :][:, :length]


def _fourier_matrices(instants: Indices, frequencies: Floats) -> Signals:
    """Return exp(-2j pi instant frequency), of shape (n_records, n_instants, n_frequencies)."""
    # NumPy vectorises the single-precision sine and cosine, but not the complex exponential.
    phases = (-2 * pi * instants[:, None]).astype(np.float32) * frequencies[:, None].astype(
        np.float32
    )
    matrices = np.empty(phases.shape, np.complex64)
    matrices.real, matrices.imag = np.cos(phases), np.sin(phases)
    return matrices


def _round_up(values: Floats, step: int) -> Indices:
    return step * np.ceil(values / step).astype(np.intp)
