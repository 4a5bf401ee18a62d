"""The stretches of a recording that hold numbers, and those that NaN has spoilt."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from skjam._validation import Indices
from skjam.io._samples import Samples


def split_at_gaps(starts: NDArray[np.integer], stops: NDArray[np.integer], gap: int) -> Indices:
    """Return the bounds, as indices, of the groups of ordered spans under ``gap`` apart."""
    breaks = np.flatnonzero(starts[1:] - stops[:-1] >= gap) + 1
    return np.r_[0, breaks, len(starts)] if len(starts) else breaks


def spoilt_spans(
    samples: Samples, window: int, chunk_size: int, advance: Callable[[int], object]
) -> list[tuple[int, int]]:
    """Return the spans of NaN and infinity, joined where no window fits between them."""
    spans: list[tuple[int, int]] = []
    for offset in range(0, len(samples), chunk_size):
        chunk = np.ascontiguousarray(samples[offset : offset + chunk_size])
        advance(len(chunk))
        if np.isfinite(chunk.view(chunk.real.dtype)).all():
            continue
        bad = offset + np.flatnonzero(~np.isfinite(chunk))
        bounds = split_at_gaps(bad, bad + 1, window)
        for start, last in zip(bad[bounds[:-1]], bad[bounds[1:] - 1], strict=True):
            if spans and start - spans[-1][1] < window:
                start = spans.pop()[0]
            spans.append((int(start), int(last) + 1))
    return spans
