"""What the samples themselves say about a run of labelled windows."""

from functools import cache, lru_cache

import numpy as np
from scipy import special

from skjam._validation import Indices
from skjam.features._arrays import Floats, Signals
from skjam.io._samples import Samples
from skjam.scanning._noise import CHANCE, band_powers, whole_frames

_LEAST_REFERENCE = 64


class Bursts:
    """Judges runs of windows, each given by the starts of its first and last window."""

    def __init__(self, samples: Samples, window: int, hop: int) -> None:
        self._samples, self._window, self._hop = samples, window, hop
        self._edges = lru_cache(2**12)(self._find_edges)

    def stands_out(self, run: Indices) -> bool:
        """Tell whether some window has more power, in some band, than those on each side."""
        window = self._window
        starts = np.concatenate(
            [run, run[0] - [window, 2 * window], run[-1] + [window, 2 * window]]
        )
        starts = starts[(starts >= 0) & (starts + window <= len(self._samples))]
        origin = int(starts.min())
        nearby = self._samples[origin : int(starts.max()) + window]
        cells = whole_frames(np.array([nearby[at : at + window] for at in starts - origin]))
        powers, counts = band_powers(cells)
        # Each cell of a real signal has a mirror image, which brings no new evidence.
        limits = _ratios_beyond_chance(tuple((counts * (2 - self._samples.is_real)).tolist()))
        own = powers[: len(run)].max(axis=0)
        sides = powers[starts < run[0]], powers[starts > run[-1]]
        return all((own > limits * side.min(axis=0)).any() for side in sides if len(side))

    def aligned_starts(self, run: Indices) -> list[int]:
        """Return the starts of the windows that hold most of the burst at each edge of a run."""
        rise, fall = self._edges(int(run[0]), int(run[-1]) + self._window)
        starts = ([] if rise is None else [rise]) + ([] if fall is None else [fall - self._window])
        if len(starts) == 2 and starts[0] > starts[1]:
            starts = [sum(starts) // 2]
        return [max(min(start, len(self._samples) - self._window), 0) for start in starts]

    def span(self, run: Indices) -> tuple[int, int]:
        """Return a run's edges, or else the span that its windows stand for."""
        first, end = int(run[0]), int(run[-1]) + self._window
        rise, fall = self._edges(first, end)
        margin = (self._window - self._hop) // 2
        start = (first + margin if first else 0) if rise is None else rise
        stop = (end - margin if end < len(self._samples) else end) if fall is None else fall
        return (start, stop) if start < stop else (first, end)

    def _find_edges(self, first: int, end: int) -> tuple[int | None, int | None]:
        """Return where the power rises near ``first`` and falls near ``end``, if it does."""
        window, samples = self._window, self._samples
        # The model may have missed the part of the burst that lies in the next window.
        outside, inside = max(self._hop, window // 2), min(2 * window, end - first)
        low, high = max(first - outside, 0), min(end + outside, len(samples))
        n_before, n_after = min(window, low), min(window, len(samples) - high)
        rise = _onset(samples[low - n_before : first + inside], n_before)
        fall = _onset(samples[end - inside : high + n_after][::-1], n_after)
        if rise is not None and fall is not None and low + rise >= high - fall:
            return None, None
        return None if rise is None else low + rise, None if fall is None else high - fall


@cache
def _ratios_beyond_chance(freedoms: tuple[float, ...]) -> Floats:
    """Return the ratios that two powers of the same noise, so many degrees free, seldom reach."""
    return special.fdtri(freedoms, freedoms, 1 - CHANCE)


def _onset(samples: Signals, n_reference: int) -> int | None:
    """Return how long after the first ``n_reference`` samples the power clearly rises."""
    power = np.square(np.abs(samples), dtype=float)
    if n_reference < _LEAST_REFERENCE or not (peak := power.max()):
        return None
    floor = max(power[:n_reference].mean(), 1e-9 * peak)
    # The log-likelihood ratio of twice the power, capped so that a click is not an onset.
    totals = np.cumsum(np.minimum(power[n_reference:] / (2 * floor), 5) - np.log(2))
    is_clear = totals - np.minimum.accumulate(np.minimum(totals, 0)) > -2 * np.log(CHANCE)
    return int(np.append(0, totals[: is_clear.argmax()]).argmin()) if is_clear.any() else None
