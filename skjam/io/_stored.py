"""What the readers of array files hand on: arrays by name, some of them still on disk."""

import math
import os
import re
from collections import defaultdict
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skjam.io._errors import check_size

I_NAMES = ("i", "r", "re", "real", "inphase")
Q_NAMES = ("q", "im", "imag", "imaginary", "quadrature")
_SPLIT = "Split it into smaller files."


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
    check_size(size_of(array) * array.dtype.itemsize, _SPLIT, file)
    return np.asarray(array[(slice(None),) * len(array.shape)])


def words(name: str) -> list[str]:
    """Split a name such as ``rxData_I1`` into lower-case words and numbers."""
    name = re.sub(r"(?i)in[-_ ]?phase", "Inphase", name)
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def leaf(name: str) -> str:
    """Return a name without the groups and structures around it, as words joined by ``_``."""
    return "_".join(words(re.split(r"[/.]", name)[-1]))


def are_i_and_q(first: str, second: str) -> bool:
    """Whether two names differ only as I and Q do, even within a word: ``rxi`` and ``rxq``."""
    names = [first.lower(), second.lower()]
    for _ in "prefix", "suffix":
        shared = len(os.path.commonprefix(names))  # noqa: RUF071 (These are not paths.)
        names = [name[shared:][::-1] for name in names]
    real, imaginary = names
    return names == ["r", "i"] or bool(
        re.fullmatch(r"i|re?|real|in[-_ ]?ph(ase)?", real)
        and re.fullmatch(r"q|quad(rature)?|im|imag\w*", imaginary)
    )


def iq_fields(dtype: np.dtype[Any]) -> tuple[str, str] | None:
    """Return the names of I and Q in a compound type, such as (r, i), (q, i) or (t, I, Q)."""
    names = [name for name in dtype.names or () if dtype[name].kind in "iuf"]
    if dtype.names == ("f0", "f1") and len(names) == 2:
        return "f0", "f1"
    real = [name for name in names if name.lower() in I_NAMES]
    imaginary = [name for name in names if name.lower() in Q_NAMES]
    if not imaginary and sorted(map(str.lower, real)) == ["i", "r"]:
        imaginary = [real.pop(real[1].lower() == "i")]
    return (real[0], imaginary[0]) if len(real) == len(imaginary) == 1 else None


def rises_evenly(values: NDArray[Any], tolerance: float | None = None) -> bool:
    """Whether values rise in equal steps, to within ``tolerance`` of a step.

    None allows for a clock or a counter that was coarsely rounded.
    """
    if len(values) < 2 or values.dtype.kind != "f" or not np.isfinite(values).all():
        return False
    tolerance = max(0.01, len(values) / 1000) if tolerance is None else tolerance
    line, step = np.linspace(values[0], values[-1], len(values), retstep=True)
    return bool(step > 0 and np.abs(values - line).max() <= tolerance * step)


def gather_cells(arrays: Arrays, file: Path, *, vectors: bool) -> Arrays:
    """Stack MATLAB's ``c{1}``, ``c{2}``... into ``c``, if they are single values or ``vectors``."""
    cells = defaultdict(list)
    for name in arrays:
        if "{" in name:
            cells[re.sub(r"\{\d+\}", "", name)].append(name)
    gathered = dict(arrays)
    for cell, names in cells.items():
        forms = {(arrays[name].shape, arrays[name].dtype.kind in "US") for name in names}
        if len(forms) == 1 and (size_of(arrays[names[0]]) == 1 or (vectors and len(names) > 1)):
            n_bytes = sum(size_of(arrays[name]) * arrays[name].dtype.itemsize for name in names)
            check_size(n_bytes, _SPLIT, file)
            gathered[cell] = np.stack([load(gathered.pop(name)).squeeze() for name in names])
    return gathered
