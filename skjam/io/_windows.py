"""Where to cut training windows from a recording: at its annotations, or at its bursts."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skjam.io._recording import Recording
from skjam.io._samples import BLOCK

_POWER_BLOCK = 32


class Span(NamedTuple):
    """A stretch with constant labels, whose windows may reach from ``low`` to ``high``."""

    start: int
    stop: int
    low: int
    high: int
    labels: frozenset[str]
    is_sliver: bool = False

    def window_starts(self, n_samples: int) -> range:
        """Fill a long span with windows, or centre one on a short span as far as there is room."""
        length = self.stop - self.start
        if self.is_sliver and 2 * length < n_samples:
            return range(0)
        covered = max(1, length // n_samples) * n_samples
        first = self.start + (length - covered) // 2
        first = max(self.low, min(first, self.high - covered))
        return range(first, first + covered, n_samples)


def annotated_spans(recording: Recording) -> list[Span]:
    """Divide a recording wherever its labels change. Stretches with no annotation have none."""
    opening, closing = defaultdict(list), defaultdict(list)
    for mark in recording.annotations:
        opening[mark.start].append(mark)
        closing[mark.stop].append(mark)
    active: Counter[tuple[int, int, str | None]] = Counter()
    pieces: list[tuple[int, int, frozenset[str], bool]] = []
    for start, stop in pairwise(sorted({0, len(recording), *opening, *closing})):
        active = active + Counter(opening[start]) - Counter(closing[start])
        labels = frozenset(label for _, _, label in active if label is not None)
        lengths = [end - begin for begin, end, label in active if label is not None]
        # An annotation without a label marks something, but not what: it is no background.
        if labels or not active:
            is_sliver = 2 * (stop - start) < min(lengths, default=np.inf)
            if pieces and pieces[-1][1:3] == (start, labels) and not opening[start]:
                start, _, _, was_sliver = pieces.pop()
                is_sliver &= was_sliver
            pieces.append((start, stop, labels, is_sliver))
    lows = _reach([(start, stop, labels) for start, stop, labels, _ in pieces])
    highs = _reach([(stop, start, labels) for start, stop, labels, _ in pieces[::-1]])[::-1]
    return [
        Span(start, stop, low, high, labels, is_sliver)
        for (start, stop, labels, is_sliver), low, high in zip(pieces, lows, highs, strict=True)
    ]


def _reach(pieces: list[tuple[int, int, frozenset[str]]]) -> list[int]:
    """Return how far back each piece extends over neighbours that carry no label it lacks."""
    firsts: list[int] = []
    for first, (_, _, labels) in enumerate(pieces):
        while first and pieces[first - 1][1] == pieces[first][0] and pieces[first - 1][2] <= labels:
            first = firsts[first - 1]
        firsts.append(first)
    return [pieces[first][0] for first in firsts]


def block_powers(recording: Recording) -> NDArray[np.float64]:
    """Return the power of each short block, without the receiver's DC offset."""
    powers = [np.empty(0)]
    for start in range(0, len(recording) - _POWER_BLOCK + 1, BLOCK):
        samples = recording[start : start + BLOCK]
        blocks = samples[: len(samples) // _POWER_BLOCK * _POWER_BLOCK].reshape(-1, _POWER_BLOCK)
        parts = np.nan_to_num(blocks.view(np.float32).astype(float), posinf=0, neginf=0)
        means = parts.reshape(len(parts), -1, 2).mean(axis=1)
        parts -= np.tile(np.median(means, axis=0), _POWER_BLOCK)
        powers.append(np.vecdot(parts, parts) / _POWER_BLOCK)
    return np.concatenate(powers)


def find_bursts(powers: NDArray[np.float64], n_samples: int) -> Iterator[tuple[int, int]]:
    """Yield the stretches that stand out from the quietest quarter of a recording.

    Short blocks find strong pulses, and averages over a quarter of a window find weak ones.
    A signal that is on for over three quarters of the time has no bursts.
    """
    if not powers.any():
        return
    quarter = max(1, min(n_samples // 4 // _POWER_BLOCK, len(powers) // 8))
    loud = _stands_out(powers, _POWER_BLOCK)
    averages = np.convolve(np.pad(powers, quarter // 2, "reflect"), np.ones(quarter), "valid")
    loud |= _stands_out(averages[: len(powers)], quarter * _POWER_BLOCK)
    blocks = np.flatnonzero(loud)
    for burst in np.split(blocks, np.flatnonzero(np.diff(blocks) > quarter) + 1):
        if burst.size:
            yield int(burst[0]) * _POWER_BLOCK, int(burst[-1] + 1) * _POWER_BLOCK


def _stands_out(powers: NDArray[np.float64], n_averaged: int) -> NDArray[np.bool_]:
    quietest, quiet = np.quantile(powers, [0.05, 0.25]) + 1e-9 * powers.max()
    # About nine deviations of white noise, or six of the noise as it is, if that is more.
    ratio = max(1 + 11 / np.sqrt(n_averaged), (quiet / quietest) ** 7)
    return powers > quiet * ratio
