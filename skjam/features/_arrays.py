"""Array types and elementary operations on batches of signals."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from skjam._validation import Indices

Floats = NDArray[np.floating]
Signals = NDArray[np.complexfloating]


def power_of(signals: Signals) -> Floats:
    """Return the squared magnitude."""
    magnitude = np.abs(signals)
    return np.square(magnitude, out=magnitude)


def power_of_two(at_least: Floats | float) -> Indices:
    """Return the next power of two."""
    return 2 ** np.ceil(np.log2(at_least)).astype(np.intp)


def groups(keys: Indices) -> Iterator[tuple[int, Indices]]:
    """Yield each distinct key with the rows that have it."""
    return ((int(key), np.flatnonzero(keys == key)) for key in np.unique(keys))


def is_real(records: Signals) -> NDArray[np.bool_]:
    """Tell which records have no imaginary part, and hence a mirrored spectrum."""
    return ~np.asarray(records.imag.any(axis=-1))


def inside(start: NDArray, stop: NDArray, size: int) -> NDArray[np.bool_]:
    """Return a (n_records, size) mask of the indices in each ``[start, stop)``."""
    index = np.arange(size, dtype=np.float32)
    return (index >= start.astype(np.float32)[:, None]) & (index < stop.astype(np.float32)[:, None])
