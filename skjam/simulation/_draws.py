"""Parameters that are one number, or a range to draw from for each record."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from skjam._validation import check_range

Draw: TypeAlias = Callable[[np.random.Generator], Any]


def uniform_drawer(name: str, limits: Any, **bounds: Any) -> Draw:
    """Check the limits as ``check_range`` does, and return what draws a value between them."""
    low, high = check_range(name, limits, **bounds)
    if bounds.get("integer"):
        return lambda rng: low + int(rng.random() * (high - low + 1))
    return lambda rng: low + rng.random() * (high - low)
