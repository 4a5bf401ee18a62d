"""Finding the part of the time-frequency plane that each record's signal occupies."""

from math import log
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, ndimage

from skjam._validation import Indices
from skjam.features._arrays import Floats, Signals, groups, inside, power_of, power_of_two

_SHORTEST_WINDOW = 32
# Thresholds, in units of the noise floor. Noise exceeds log(n_cells) + m somewhere in a
# spectrogram with probability exp(-m). The strongest component is accepted more readily than
# further ones, because one false component far away would ruin the zoom.
_FIRST_COMPONENT_MARGIN = 2.0
_FURTHER_COMPONENT_MARGIN = 8.0
_OUTLINE_THRESHOLD = 4.0
# Ignoring what lies this far below the peak keeps sidelobes from widening the zoom as SNR rises.
_DYNAMIC_RANGE = 300.0
# Size of the zoom over that of a signal of even density. Spectra have longer tails than envelopes.
_TIME_MARGIN = 1.28
_FREQUENCY_MARGIN = 1.8


class Zooms(NamedTuple):
    """A rectangle per record: its centre and size in samples, and in cycles per sample."""

    time: Floats
    duration: Floats
    frequency: Floats
    bandwidth: Floats

    def take(self, rows: Indices) -> "Zooms":
        return Zooms(*(field[rows] for field in self))


def find_zooms(records: Signals, tail: float) -> tuple[Zooms, Floats]:
    """Return the rectangle around each record's signal, and its noise power per sample.

    Parameters
    ----------
    records : ndarray of shape (n_records, n_samples)
        Of unit power, so none is all zero.
    tail : float
        Share of the signal's energy ignored on each side when its extents are measured.
    """
    # Windows a factor of four apart suit anything from a short pulse to a steady tone.
    lengths = [_SHORTEST_WINDOW]
    while lengths[-1] * 8 <= records.shape[1]:
        lengths.append(lengths[-1] * 4)
    spectrograms = [_tapered_spectrogram(records, length) for length in lengths]
    flattened = (cells.reshape(len(records), -1) for cells in spectrograms)
    sharpest = np.argmax([np.vecdot(cells, cells) for cells in flattened], axis=0)

    outlines, noise_power = np.empty((4, len(records))), np.empty(len(records))
    for choice, rows in groups(sharpest):
        signal_cells, noise_power[rows] = _find_signal_cells(spectrograms[choice][rows])
        outlines[:, rows] = _enclose(signal_cells)
    return _tighten(records, Zooms(*outlines), noise_power, tail), noise_power


def _tapered_spectrogram(records: Signals, length: int) -> Floats:
    """Return frames centred on multiples of half a window, with bins ascending from -0.5.

    White noise keeps its power in each cell.
    """
    n_records, n_samples = records.shape
    hop, taps = length // 2, np.arange(length)
    padded = np.zeros((n_records, -(-n_samples // hop) * hop + length), np.complex64)
    padded[:, hop : hop + n_samples] = records
    # The alternating sign moves zero frequency to the middle bin.
    window = np.sqrt(2 / length) * np.sin(np.pi * (taps + 0.5) / length) * (-1) ** taps
    frames = sliding_window_view(padded, length, axis=1)[:, ::hop] * window.astype(np.complex64)
    return power_of(fft.fft(frames, overwrite_x=True))


def _find_signal_cells(cells: Floats) -> tuple[NDArray[np.bool_], Floats]:
    """Mark the regions of spectrograms that stand out from the noise, and estimate its power."""
    ranked = np.sort(cells.reshape(len(cells), -1), axis=1)
    # Exact silence is padding, and says nothing about the noise.
    n_sounding = np.array([len(row) - row.searchsorted(np.float32(0), "right") for row in ranked])
    peak, noise_peak, rows = ranked[:, -1], np.log(n_sounding), np.arange(len(cells))
    # Noise cells are exponentially distributed, so any quantile gives their mean.
    noise_power = ranked[rows, -1 - n_sounding // 2] / log(2)
    upper_level = ranked[rows, -1 - n_sounding // 10] / log(10)
    lower_level = ranked[rows, -1 - n_sounding * 19 // 20] / log(20 / 19)
    # A background with empty stretches may be a noise-like signal, so its peaks are trusted less.
    is_white = lower_level > 0.4 * noise_power
    margin = np.where(is_white, _FIRST_COMPONENT_MARGIN, _FURTHER_COMPONENT_MARGIN)
    # Where nothing stands out, all of the energy counts as signal.
    is_diffuse = peak < upper_level * (noise_peak + margin)
    noise_power[is_diffuse] = 0
    outline_level = np.clip(noise_power * _OUTLINE_THRESHOLD, peak / _DYNAMIC_RANGE, peak)
    component_level = np.minimum(noise_power * (noise_peak + _FURTHER_COMPONENT_MARGIN), peak)

    marked = cells >= outline_level[:, None, None]
    within_a_record = np.pad(np.ones((1, 3, 3), bool), ((1, 1), (0, 0), (0, 0)))
    regions, n_regions = ndimage.label(marked, within_a_record)
    places = np.flatnonzero(marked)
    region_of_place = regions.take(places)
    is_strong = cells.take(places) >= component_level[places // cells[0].size]
    is_component = np.zeros(n_regions + 1, bool)
    is_component[region_of_place[is_strong]] = True
    marked.put(places, is_component[region_of_place])
    return marked, noise_power


def _enclose(marked: NDArray[np.bool_]) -> Zooms:
    """Return rectangles around the marked cells of spectrograms, with a cell to spare."""
    n_bins = marked.shape[2]
    first_frame, last_frame = _first_and_last(np.any(marked, axis=2))
    marked_bins = np.any(marked, axis=1)
    low, high = _first_and_last(marked_bins)
    # A signal across the band edge is narrow when counted on past that edge.
    rolled_low, rolled_high = _first_and_last(fft.ifftshift(marked_bins, axes=1))
    crosses_edge = (high - low == n_bins - 1) & (rolled_high - rolled_low < n_bins // 2)
    low = np.where(crosses_edge, rolled_low + n_bins // 2, low)
    high = np.where(crosses_edge, rolled_high + n_bins // 2, high)
    hop = n_bins / 2
    return Zooms(
        time=(first_frame + last_frame) / 2 * hop,
        duration=(last_frame - first_frame + 2) * hop,
        frequency=(low + high) / 2 / n_bins - 0.5,
        bandwidth=np.minimum((high - low + 3) / n_bins, 1.0),
    )


def _first_and_last(marked: NDArray[np.bool_]) -> tuple[Indices, Indices]:
    return marked.argmax(axis=1), marked.shape[1] - 1 - marked[:, ::-1].argmax(axis=1)


def _tighten(records: Signals, outlines: Zooms, noise_power: Floats, tail: float) -> Zooms:
    """Measure each signal's extents inside its outline, from quantiles of its energy.

    With the noise subtracted these hardly depend on SNR, whereas the outline grows with it.
    """
    n_records, n_samples = records.shape
    start = np.maximum(outlines.time - outlines.duration / 2, 0)
    stop = np.minimum(outlines.time + outlines.duration / 2, n_samples)
    n_fft = fft.next_fast_len(max(2 * n_samples, _SHORTEST_WINDOW))
    gated = np.zeros((n_records, n_fft), np.complex64)
    np.copyto(gated[:, :n_samples], records, where=inside(start, stop, n_samples))
    spectra = fft.fft(gated, overwrite_x=True)
    n_bins = np.ceil(outlines.bandwidth * n_fft)
    first_bin = np.rint(outlines.frequency * n_fft - n_bins / 2).astype(np.intp)

    times, bins = np.empty((2, n_records)), np.empty((2, n_records))
    for size, rows in groups(power_of_two(n_bins)):
        in_band = np.arange(size) < n_bins[rows, None]
        bands = in_band * spectra[rows[:, None], (first_bin[rows, None] + np.arange(size)) % n_fft]
        noise_per_bin = (noise_power * (stop - start))[rows]
        bins[:, rows] = _central_interval(power_of(bands), in_band, noise_per_bin, tail)

        spacing = n_fft / (2 * size)
        envelopes = power_of(fft.ifft(bands, 2 * size, norm="forward")[:, :size])
        in_gate = inside(start[rows] / spacing, stop[rows] / spacing, size)
        noise_per_instant = (noise_power * n_bins * n_fft)[rows]
        times[:, rows] = spacing * _central_interval(envelopes, in_gate, noise_per_instant, tail)
    measured_share = 1 - 2 * tail
    return Zooms(
        time=times.mean(axis=0),
        duration=np.maximum((times[1] - times[0]) / measured_share * _TIME_MARGIN, 2.0),
        frequency=((first_bin + bins.mean(axis=0)) / n_fft + 0.5) % 1 - 0.5,
        bandwidth=np.minimum((bins[1] - bins[0]) / n_fft / measured_share * _FREQUENCY_MARGIN, 1.0),
    )


def _central_interval(
    energy: Floats, counted: NDArray[np.bool_], noise_level: Floats, tail: float
) -> Floats:
    """Return the (2, n_rows) fractional indices with the share ``tail`` of the signal outside."""
    energy = energy * counted
    # The cap leaves some energy to measure even if the noise is overestimated.
    noise_level = np.minimum(noise_level, 0.9 * energy.sum(axis=1) / counted.sum(axis=1))
    cumulative = np.zeros((len(energy), energy.shape[1] + 1))
    np.cumsum(energy - noise_level[:, None] * counted, axis=1, out=cumulative[:, 1:])
    levels = np.array([[tail], [1 - tail]]) * cumulative[:, -1]
    # Subtracting noise lets the sum dip; sorted, it rises and crosses each level once.
    cumulative.sort(axis=1)
    after = (cumulative < levels[:, :, None]).sum(axis=2)
    rows = np.arange(len(energy))
    below, above = cumulative[rows, after - 1], cumulative[rows, after]
    return after - 1.5 + (levels - below) / (above - below)
