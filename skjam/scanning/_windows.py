"""Label overlapping windows, and merge the labels into events."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from skjam._validation import Indices
from skjam.features._arrays import Floats, Signals, power_of
from skjam.io._samples import MemorySamples, Samples
from skjam.scanning._events import Event
from skjam.scanning._model import Scorer
from skjam.scanning._noise import (
    is_plain_noise,
    onset,
    padded_with_noise,
    rises_above,
    white_noise,
)
from skjam.scanning._stretches import split_at_gaps

# A label that lasts this many windows is believed. A briefer one must also show in the samples.
LASTING_WINDOWS = 4
# A label given to so many of so many windows of white noise could last by chance.
_PROBE_HITS, _N_PROBES = 4, 128


class WindowScanner:
    """Finds the events of a model that labels whole windows, such as a jamming recogniser."""

    # With more of its band missing, wideband jamming would look like another kind.
    least_coverage = 0.9

    def __init__(self, scorer: Scorer, real: bool, overlap: float, chunk_size: int) -> None:
        self._scorer, self._real, self._window = scorer, real, scorer.window
        self._hop = max(1, round(scorer.window * (1 - overlap)))
        self._n_per_call = max(1, chunk_size // scorer.window)

    def __call__(self, samples: Samples, reach: Callable[[int], object]) -> Iterator[Event]:
        """Yield the events in finite samples, and tell ``reach`` how far the scan has come."""
        n_samples = len(samples)
        if n_samples < self._window:
            samples = MemorySamples(padded_with_noise(samples[:], self._window))
        starts, columns, scores = self._labelled_windows(samples, reach)
        for column in np.unique(columns):
            own_starts, own_scores = starts[columns == column], scores[columns == column]
            # Windows that touch are one run, which bridges a single miss at the default overlap.
            for first, end in pairwise(split_at_gaps(own_starts, own_starts + self._window, 1)):
                run = own_starts[first:end]
                if self._is_believed(samples, run):
                    start, stop = self._edges(samples, run)
                    score = float(own_scores[first:end].mean(dtype=float))
                    if start < n_samples:
                        yield Event(start, min(stop, n_samples), self._scorer.labels[column], score)

    def _batches(self, samples: Samples) -> Iterator[tuple[Indices, Signals]]:
        """Yield the starts of windows and views of them. The last ends with the samples."""
        last, step = len(samples) - self._window, self._n_per_call * self._hop
        for first in range(0, last + 1, step):
            starts = np.arange(first, min(first + step, last + 1), self._hop)
            chunk = samples[first : int(starts[-1]) + self._window]
            yield starts, sliding_window_view(chunk, self._window)[:: self._hop]
        if last % self._hop:
            yield np.array([last]), samples[last:][None]

    def _labelled_windows(
        self, samples: Samples, reach: Callable[[int], object]
    ) -> tuple[Indices, Indices, Floats]:
        """Return the window's start, the label's column and the score of each label given."""
        found = [(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0, np.float32))]
        floor = None
        for starts, windows in self._batches(samples):
            reach(int(starts[0]))
            if not windows[:, 0].all():
                sounding = windows.any(axis=1)
                starts, windows = starts[sounding], windows[sounding]
            if not len(starts):
                continue
            chosen, scores = self._scorer(windows)
            if chosen.any() and len(doubtful := np.flatnonzero(chosen @ self._labels_of_noise)):
                floor = self._noise_floor(samples) if floor is None else floor
                plain = doubtful[is_plain_noise(windows[doubtful], floor)]
                chosen[plain] &= ~self._labels_of_noise
            rows, columns = np.nonzero(chosen)
            found.append((starts[rows], columns, scores[rows, columns].astype(np.float32)))
        starts, columns, scores = map(np.concatenate, zip(*found, strict=True))
        return starts, columns, scores

    @cached_property
    def _labels_of_noise(self) -> NDArray[np.bool_]:
        """Mark the labels that the model gives to white noise, as one with no clean class must."""
        chosen, _ = self._scorer(white_noise((_N_PROBES, self._window), self._real))
        return np.asarray(chosen.sum(axis=0) >= _PROBE_HITS)

    def _noise_floor(self, samples: Samples) -> float:
        """Return the power of the quieter windows, from a sample spread over them all."""
        starts = np.linspace(0, len(samples) - self._window, 64).astype(int)
        powers = power_of(self._read(samples, starts).astype(complex)).mean(axis=1)
        return float(np.quantile(powers[powers > 0], 0.1, method="lower")) if powers.any() else 0.0

    def _read(self, samples: Samples, starts: Indices) -> Signals:
        """Return those of the windows that lie within the samples."""
        inside = starts[(starts >= 0) & (starts <= len(samples) - self._window)].tolist()
        windows = [samples[start : start + self._window] for start in inside]
        return np.array(windows, np.complex64).reshape(-1, self._window)

    def _is_believed(self, samples: Samples, run: Indices) -> bool:
        """Tell whether a run of labelled windows lasts, or stands out from both its sides.

        However sure a model is of a false alarm, the noise there is like the noise beside it.
        """
        window = self._window
        if np.minimum(np.diff(run), window).sum() >= (LASTING_WINDOWS - 1) * window:
            return True
        windows, steps = self._read(samples, run), window * np.arange(1, 3)
        sides = (self._read(samples, starts) for starts in (run[0] - steps, run[-1] + steps))
        return all(rises_above(windows, side) for side in sides if len(side))

    def _edges(self, samples: Samples, run: Indices) -> tuple[int, int]:
        """Return where the power rises and falls, or else the span that the windows stand for."""
        window, first, end = self._window, int(run[0]), int(run[-1]) + self._window
        margin = (window - self._hop) // 2
        start = first + margin if first else 0
        stop = end - margin if end < len(samples) else end
        # The model may have missed the part of the burst that lies in the next window.
        low, high = max(first - window // 2, 0), min(end + window // 2, len(samples))
        rise = fall = None
        if low >= window // 4:
            rise = onset(samples[low : first + window], samples[max(low - window, 0) : low])
        if len(samples) - high >= window // 4:
            fall = onset(samples[end - window : high][::-1], samples[high : high + window])
        found = (start if rise is None else low + rise, stop if fall is None else high - fall)
        return found if found[0] < found[1] else (start, stop)
