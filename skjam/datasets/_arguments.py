"""The kinds of argument that the data sets share: ranges to draw from, and lists of names."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from skjam._validation import check_choice, check_range
from skjam.simulation._jamming import Range


def draw_uniform(
    name: str, limits: Range, size: int, rng: np.random.Generator, **bounds: float
) -> NDArray[np.float64]:
    """Check one number or a ``(low, high)`` pair against ``bounds``, and draw from it."""
    low, high = check_range(name, limits, **bounds)
    return rng.uniform(low, high, size)


def check_names(name: str, chosen: Sequence[str], known: Collection[str]) -> None:
    """Raise a ValueError unless ``chosen`` lists some of the ``known`` names, each once."""
    if np.ndim(chosen) != 1 or not 0 < len(chosen) == len(set(chosen)):
        raise ValueError(f"{name} must be a list of distinct names; got {chosen!r}.")
    for choice in chosen:
        check_choice(f"Each of {name}", choice, known)
