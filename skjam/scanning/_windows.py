"""Label overlapping windows, and merge the labels into events."""

from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from itertools import accumulate, pairwise, starmap

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from skjam._validation import Indices
from skjam.features._arrays import Floats, Signals, power_of
from skjam.io._samples import Samples
from skjam.scanning._bursts import Bursts
from skjam.scanning._events import Event
from skjam.scanning._model import Scorer
from skjam.scanning._noise import is_plain_noise, padded_with_noise, white_noise
from skjam.scanning._stretches import split_at_gaps

# A label that lasts this many windows is believed. A briefer one must also show in the samples.
LASTING_WINDOWS = 4
# A label given to so many of so many windows of white noise could last by chance.
_PROBE_HITS, _N_PROBES = 4, 128

# One label given to one window.
_HIT = np.dtype([("column", np.int32), ("start", np.int64), ("score", np.float32)])
Hits = NDArray[np.void]


class WindowScanner:
    """Finds the events of a model that labels whole windows, such as a jamming recogniser."""

    # With more of its band missing, wideband jamming would look like another kind.
    least_coverage = 0.9

    def __init__(
        self, scorer: Scorer, real: bool, ignored: Collection[str], overlap: float, chunk_size: int
    ) -> None:
        self._scorer, self._real, self._window = scorer, real, scorer.window
        self._hop = max(1, round(scorer.window * (1 - overlap)))
        self._n_per_call = max(1, chunk_size // scorer.window)
        self._wanted = np.array([label not in ignored for label in scorer.labels])
        self._wanted[0] &= not scorer.is_yes_or_no

    def __call__(self, samples: Samples, reach: Callable[[int], object]) -> Iterator[Event]:
        """Yield the events in finite samples, and tell ``reach`` how far the scan has come."""
        if len(samples) < self._window:
            yield from self._short_events(samples[:])
            return
        bursts = Bursts(samples, self._window, self._hop)
        hits = self._second_look(samples, bursts, self._first_look(samples, reach))
        for rows in self._runs(hits):
            start, stop = bursts.span(hits["start"][rows])
            label, score = self._scorer.labels[hits["column"][rows.start]], hits["score"][rows]
            yield Event(start, stop, label, float(score.mean(dtype=float)))

    def _short_events(self, samples: Signals) -> Iterator[Event]:
        """Yield the labels of samples that fill less than a window."""
        record = padded_with_noise(samples, min(self._scorer.shortest_window, self._window))[None]
        if not record.any():
            return
        (chosen,), (scores,) = self._label(record)
        if chosen.any() and is_plain_noise(record, np.inf)[0]:
            chosen &= ~self._labels_of_noise
        for column in np.flatnonzero(chosen):
            yield Event(0, len(samples), self._scorer.labels[column], float(scores[column]))

    def _label(self, windows: Signals) -> tuple[NDArray[np.bool_], Floats]:
        chosen, scores = self._scorer(windows)
        return chosen & self._wanted, scores

    def _runs(self, hits: Hits) -> Iterator[slice]:
        """Yield the rows of each run of touching windows with one label, in ordered hits."""
        bounds = np.searchsorted(hits["column"], range(len(self._scorer.labels) + 1))
        for low, high in pairwise(bounds):
            starts = hits["start"][low:high]
            for first, end in pairwise(split_at_gaps(starts, starts + self._window, 1)):
                yield slice(low + first, low + end)

    def _batches(self, samples: Samples) -> Iterator[tuple[Indices, Signals]]:
        """Yield the starts of windows and views of them. The last ends with the samples."""
        last, step = len(samples) - self._window, self._n_per_call * self._hop
        for first in range(0, last + 1, step):
            starts = np.arange(first, min(first + step, last + 1), self._hop)
            chunk = samples[first : int(starts[-1]) + self._window]
            yield starts, sliding_window_view(chunk, self._window)[:: self._hop]
        if last % self._hop:
            yield np.array([last]), samples[last:][None]

    def _first_look(self, samples: Samples, reach: Callable[[int], object]) -> Hits:
        """Return the labels that the model gives to the windows, less those of plain noise."""
        found, floor = [np.empty(0, _HIT)], None
        for starts, windows in self._batches(samples):
            reach(int(starts[0]))
            if not windows[:, 0].all():
                sounding = windows.any(axis=1)
                starts, windows = starts[sounding], windows[sounding]
            if not len(starts):
                continue
            chosen, scores = self._label(windows)
            if chosen.any() and len(doubtful := np.flatnonzero(chosen @ self._labels_of_noise)):
                floor = self._noise_floor(samples) if floor is None else floor
                plain = doubtful[is_plain_noise(windows[doubtful], floor)]
                chosen[plain] &= ~self._labels_of_noise
            found.append(_hits(starts, chosen, scores))
        return _ordered(found)

    def _second_look(self, samples: Samples, bursts: Bursts, hits: Hits) -> Hits:
        """Drop the brief runs that are false alarms, and relabel those that misread an edge.

        However sure a model is of a false alarm, the noise there is like the noise beside it. And
        a window half filled by a burst is unlike any in training, so the model is asked again
        with windows aligned to the burst.
        """
        kept, brief = np.ones(len(hits), bool), []
        for rows in self._runs(hits):
            run = hits["start"][rows]
            if np.minimum(np.diff(run), self._window).sum() < (LASTING_WINDOWS - 1) * self._window:
                kept[rows] = stands_out = bursts.stands_out(run)
                if stands_out and (aligned := bursts.aligned_starts(run)):
                    brief.append((rows, aligned))
        replacements = []
        for first in range(0, len(brief), self._n_per_call):
            batch = brief[first : first + self._n_per_call]
            starts = np.concatenate([aligned for _, aligned in batch])
            chosen, scores = self._label(self._read(samples, starts))
            bounds = pairwise(accumulate((len(aligned) for _, aligned in batch), initial=0))
            for (rows, _), own in zip(batch, starmap(slice, bounds), strict=True):
                if chosen[own].any() and not chosen[own, hits["column"][rows.start]].any():
                    kept[rows] = False
                    replacements.append(_hits(starts[own], chosen[own], scores[own]))
        return _ordered([hits[kept], *replacements])

    @cached_property
    def _labels_of_noise(self) -> NDArray[np.bool_]:
        """Mark the labels that the model gives to white noise, as one with no clean class must."""
        chosen, _ = self._label(white_noise((_N_PROBES, self._window), self._real))
        return np.asarray(chosen.sum(axis=0) >= _PROBE_HITS)

    def _noise_floor(self, samples: Samples) -> float:
        """Return the power of the quieter windows, from a sample spread over them all."""
        starts = np.linspace(0, len(samples) - self._window, 64).astype(int)
        powers = power_of(self._read(samples, starts).astype(complex)).mean(axis=1)
        return float(np.quantile(powers[powers > 0], 0.1, method="lower")) if powers.any() else 0.0

    def _read(self, samples: Samples, starts: Indices) -> Signals:
        return np.array([samples[start : start + self._window] for start in starts.tolist()])


def _hits(starts: Indices, chosen: NDArray[np.bool_], scores: Floats) -> Hits:
    rows, columns = np.nonzero(chosen)
    return np.rec.fromarrays([columns, starts[rows], scores[rows, columns]], dtype=_HIT)


def _ordered(parts: list[Hits]) -> Hits:
    hits = np.concatenate(parts)
    return hits[np.lexsort((hits["start"], hits["column"]))]
