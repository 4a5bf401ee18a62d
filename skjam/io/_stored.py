"""What the readers of array files hand on: arrays by name, some of them still on disk."""

import math
import re
from collections import defaultdict
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skjam.io._errors import check_size

I_NAMES = ("i", "r", "re", "real", "inphase")
Q_NAMES = ("q", "im", "imag", "imaginary", "quadrature")


class Stored(Protocol):
    """A NumPy array, or one on disk that takes a tuple of slices and integers."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, index: Any) -> Any: ...


Arrays: TypeAlias = dict[str, Stored]


def size_of(array: Stored) -> int:
    return math.prod(array.shape)


def load(array: Stored, file: Path | None = None) -> NDArray[Any]:
    """Read a stored array whole."""
    check_size(size_of(array) * array.dtype.itemsize, "Split it into smaller files.", file)
    return np.asarray(array[(slice(None),) * len(array.shape)])


def words(name: str) -> list[str]:
    """Split a name such as ``rxData_I1`` into lower-case words and numbers."""
    name = re.sub(r"(?i)in[-_ ]?phase", "Inphase", name)
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def leaf(name: str) -> str:
    """Return a name without the groups and structures around it, as words joined by ``_``."""
    return "_".join(words(re.split(r"[/.]", name)[-1]))


def iq_fields(dtype: np.dtype[Any]) -> tuple[str, str] | None:
    """Return the names of I and Q in a compound type, such as (r, i), (real, imag) or (q, i)."""
    names = dtype.names or ()
    if len(names) != 2 or any(dtype[name].kind not in "iuf" for name in names):
        return None
    for first, second in names, names[::-1]:
        real, imaginary = first.lower(), second.lower()
        if (real in I_NAMES and imaginary in Q_NAMES) or (real, imaginary) == ("r", "i"):
            return first, second
    return (names[0], names[1]) if names == ("f0", "f1") else None


def gather_cells(arrays: Arrays, *, vectors: bool) -> Arrays:
    """Stack MATLAB's ``c{1}``, ``c{2}``... into ``c``, if they are single values or ``vectors``."""
    cells = defaultdict(list)
    for name in arrays:
        if "{" in name:
            cells[re.sub(r"\{\d+\}", "", name)].append(name)
    gathered = dict(arrays)
    for cell, names in cells.items():
        forms = {(arrays[name].shape, arrays[name].dtype.kind in "US") for name in names}
        if len(forms) == 1 and (size_of(arrays[names[0]]) == 1 or (vectors and len(names) > 1)):
            gathered[cell] = np.stack([load(gathered.pop(name)).squeeze() for name in names])
    return gathered
