"""Find the pulses in samples of any length, and cut each out as a record of its own."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, ndimage
from scipy.sparse.csgraph import connected_components

from skjam._validation import Indices
from skjam.features import _separation as separation
from skjam.features._arrays import Floats, Signals, groups, power_of
from skjam.features._pulse_detection import window_length
from skjam.io._samples import Samples

# The chance that a time-frequency cell of noise is taken for a pulse. A sample has four cells.
_FALSE_ALARM = 1e-10
# Samples with no cell this far above the noise cannot pass that test, and are not looked into.
_GATE = 14.0
# The noise in a bin is judged by this quantile over time, so pulses may fill most of it.
_QUIET_SHARE = 0.15
_TILE_RECORDS, _BLOCK_TILES = 4, 32
_MAX_COMPONENTS = 256


class Sighting(NamedTuple):
    """Roughly where a pulse is, and a record that starts at ``origin`` and holds it alone.

    ``crowd`` is that record as it was received, if other signals had to be taken out of it.
    """

    start: int
    stop: int
    origin: int
    record: Signals
    crowd: Signals | None


class PulseSearch:
    """Searches overlapping tiles on a fixed grid, so that every pulse lies whole in one."""

    def __init__(self, n_samples: int, real: bool) -> None:
        self._n_samples, self._real = n_samples, real
        self._frame = 2 * window_length(n_samples)
        self._hop = self._frame // 2
        record = -(-n_samples // self._hop) * self._hop
        self._shared = record + 2 * self._frame
        self._step = max((_TILE_RECORDS - 1) * record, 16 * self._frame)
        self._taper = separation._taper(self._frame).astype(np.float32)

    def __call__(self, samples: Samples, reach: Callable[[int], object]) -> Iterator[Sighting]:
        """Yield each pulse. One near the border of two tiles may come twice."""
        block_step, last = _BLOCK_TILES * self._step, max(len(samples) - self._shared, 1)
        for first in range(0, last, block_step):
            reach(first)
            # A short last block borrows earlier samples, to judge the noise as well as the others.
            origin = max(min(first, (last - block_step) // self._hop * self._hop), 0)
            block = samples[origin : first + block_step + self._shared]
            if not (peak := np.abs(block.view(np.float32)).max()):
                continue
            unit = block / peak
            floor, loud = self._survey(unit)
            loud += origin
            for start in range(first, min(first + block_step, last), self._step):
                stop = min(start + self._step + self._shared, len(samples))
                if not len(inside := loud[(loud >= start) & (loud <= stop)]):
                    continue
                low = max(int(inside[0]) - self._shared, start)
                tile = unit[low - origin : min(int(inside[-1]) + self._shared, stop) - origin]
                for begin, end, alone in self._pulses(tile, floor):
                    if self._owns(start, low + begin, low + end, len(samples)):
                        cut, record, crowd = self._cut(tile, alone, (begin + end) // 2, peak)
                        yield Sighting(low + begin, low + end, low + cut, record, crowd)

    def _survey(self, block: Signals) -> tuple[Floats, Indices]:
        """Return the noise floor, and the middles of the frames that may hold a pulse."""
        padded = np.pad(block, (self._hop, self._frame - 1))
        frames = sliding_window_view(padded, self._frame)[:: self._hop]
        cells = power_of(fft.fft(frames * self._taper, overwrite_x=True))
        floor = self._noise_floor(cells)
        return floor, np.flatnonzero((cells > _GATE * floor).any(axis=1)) * self._hop

    def _cut(
        self, tile: Signals, alone: Signals, middle: int, gain: float
    ) -> tuple[int, Signals, Signals | None]:
        """Return the start of a record around ``middle``, the record, and its crowd."""
        start = max(min(middle - self._n_samples // 2, len(tile) - self._n_samples), 0)
        record, received = (samples[start : start + self._n_samples] for samples in (alone, tile))
        is_crowded = power_of(received - record).sum() > 0.01 * power_of(record).sum()
        return start, record * gain, received * gain if is_crowded else None

    def _owns(self, tile: int, start: int, stop: int, n_samples: int) -> bool:
        """Tell whether a pulse is this tile's to report, rather than a neighbour's."""
        is_last = tile + self._step + self._shared >= n_samples
        if start > tile + self._step + self._frame and not is_last:
            return False
        return tile == 0 or start >= tile + self._hop or stop > tile + self._shared - self._hop

    def _noise_floor(self, cells: Floats) -> Floats:
        """Return the power in each bin between pulses: noise of any colour, and steady signals."""
        least = np.full(self._frame, separation._LEAST_LEVEL * cells.max(), np.float32)
        # Silence says nothing of the noise, and what is briefly heard within it is a pulse.
        sounding = cells.max(axis=1) > 0
        if not sounding[1:-1].all():
            reach = self._shared // self._hop | 1
            sounding = ndimage.grey_opening(sounding, size=reach, mode="nearest")
        by_bin = np.sort(np.ascontiguousarray(cells[sounding].T), axis=1)
        if not (n_frames := by_bin.shape[1]):
            return least
        scale = -np.log1p(-_QUIET_SHARE)
        if n_frames * self._hop < 4 * self._step:
            # Too short to tell a steady signal from a long pulse.
            level = np.quantile(by_bin, _QUIET_SHARE) / scale
            return np.maximum(least, level * (1 + 8 / np.sqrt(by_bin.size)))
        levels = by_bin[:, int(_QUIET_SHARE * n_frames)] / scale * (1 + 3 / np.sqrt(n_frames))
        return np.maximum(np.maximum(levels, np.median(levels)), least)

    def _pulses(self, tile: Signals, floor: Floats) -> Iterator[tuple[int, int, Signals]]:
        """Yield each pulse's start and stop, and the tile with everything else taken out."""
        cells = power_of(separation._analyse(tile[None], self._frame))
        if not cells.any():
            return
        levels = cells / floor
        # Where the samples break off, what is steady splashes over the whole band.
        silent = np.pad(tile == 0, self._frame, constant_values=True)
        broken = ndimage.maximum_filter1d(ndimage.minimum_filter1d(silent, 4), self._frame)
        rows = broken[self._frame :: self._frame // separation._OVERLAP][: len(cells)]
        levels[rows] = cells[rows] / np.maximum(floor, floor.mean())
        # The noise may have risen since the floor was taken.
        levels /= max(np.quantile(levels[cells.max(axis=1) > 0, ::3], 0.25) / -np.log1p(-0.25), 1)
        try:
            footprints = separation._find_components(
                levels, self._real, _FALSE_ALARM * levels.size, _MAX_COMPONENTS
            )
        except ValueError:
            yield 0, len(tile), tile
            return
        if not footprints:
            return
        everywhere, nothing = slice(None), np.zeros(1)
        lines = floor / ndimage.median_filter(floor, 17, mode="wrap")
        steady = separation._Footprint(everywhere, np.where(lines > 4, lines, 0))
        # What is left beside a pulse with no power is the noise alone.
        others = [separation._Footprint(everywhere, nothing), steady]
        *records, noise, _ = separation._extract(tile[None], footprints + others, self._frame)
        signals = np.array(records) - noise
        envelopes = ndimage.uniform_filter1d(power_of(signals), max(self._frame // 8, 1), axis=1)
        for _, rows in groups(self._same_pulse(tile, signals, envelopes)):
            heard = np.flatnonzero(_is_on(envelopes[rows].sum(axis=0)))
            record = signals[rows].sum(axis=0) + noise
            yield int(heard[0]), int(heard[-1]) + 1, record.real + 0j if self._real else record

    def _same_pulse(self, tile: Signals, signals: Signals, envelopes: Floats) -> Indices:
        """Number the components so that the pieces of one pulse share a number.

        A pulse that jumps in frequency has pieces of like power that take turns without a pause,
        and any other piece of a pulse is needed to keep its envelope even.
        """
        slack = max(self._frame // 8, 1)
        on = _is_on(envelopes)
        near = ndimage.maximum_filter1d(on, 2 * slack + 1, axis=1).astype(np.float32)
        core = ndimage.minimum_filter1d(on, slack + 1, axis=1).astype(np.float32)
        peaks = envelopes.max(axis=1)
        alike = np.maximum.outer(peaks, peaks) < 4 * np.minimum.outer(peaks, peaks)
        touch = near @ on.T > 0
        linked = alike & touch & (core @ core.T == 0)
        company = near @ envelopes.T
        np.fill_diagonal(company, 0)
        for piece in np.flatnonzero(touch.sum(axis=1) > 1):
            during = np.flatnonzero(near[piece])
            span = slice(during[0], during[-1] + 1)
            own = signals[piece, span]
            if _cancels_ripple(own, tile[span] - own, slack):
                linked[piece, company[piece].argmax()] = True
        return connected_components(linked, directed=False)[1]


def _cancels_ripple(one: Signals, other: Signals, length: int) -> bool:
    """Tell whether the beat of two signals evens out their envelope, as in parts of one pulse."""
    terms = np.array([power_of(one) + power_of(other), 2 * (one * other.conj()).real], float)
    ripple, beat = terms - ndimage.uniform_filter1d(terms, length, axis=1)
    # Pieces cancel all of the beat, or less in noise, and separate pulses none.
    return bool(-(ripple @ beat) > 0.15 * (beat @ beat))


def _is_on(envelopes: Floats) -> NDArray[np.bool_]:
    """Mark where power envelopes reach half of their peak amplitude."""
    return envelopes >= envelopes.max(axis=-1, keepdims=True) / 4
