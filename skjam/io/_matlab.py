"""MATLAB's files up to -v7 through SciPy. Those saved with -v7.3 are HDF5."""

import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.exceptions import ComplexWarning
from numpy.typing import NDArray

from skjam.io._errors import check_size, decoding
from skjam.io._hdf5 import open_hdf5
from skjam.io._stored import Arrays

_NUMBERS = {"double": "f8", "single": "f4", "logical": "?"}


def open_mat(path: Path) -> Arrays:
    """Return every array, with cells named ``c{1}`` and fields ``s.field``."""
    from scipy.io import loadmat, whosmat

    with path.open("rb") as file:
        head = file.read(128)
    if head.startswith((b"MATLAB 7.3", b"\x89HDF")):
        return open_hdf5(path)
    if head.startswith((b"# Created by Octave", b"Octave-1-")):
        raise ValueError("is in Octave's own format, not MATLAB's. Save it with: save -v7")
    with decoding("a MATLAB file"):
        contents = whosmat(path, appendmat=False)
    claimed = sum(math.prod(shape) for _, shape, kind in contents if kind != "sparse")
    check_size(8 * claimed, "Save it with -v7.3, which is read in slices.", path)

    # MATLAB packs whole doubles into small integers, and SciPy widens complex integers, so the
    # values do not tell whether to scale them. The classes do, but loading by class drops Q.
    classes = {name: np.dtype(_NUMBERS[kind]) for name, _, kind in contents if kind in _NUMBERS}
    others = [name for name, _, _ in contents if name not in classes]
    with decoding("a MATLAB file"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ComplexWarning)
        by_class = loadmat(path, appendmat=False, mat_dtype=True, variable_names=others)
        classes |= {name: array.dtype for name, array in _flatten_all(by_class)}
        del by_class
        values = loadmat(path, appendmat=False)
    return {name: _as_class(array, classes.get(name)) for name, array in _flatten_all(values)}


def _flatten_all(variables: dict[str, Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    for name, value in variables.items():
        if not name.startswith("__"):
            yield from _flatten(name, value)


def _flatten(name: str, value: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    if type(value) is not np.ndarray:  # Sparse matrices, objects and function handles.
        return
    if not value.dtype.hasobject:
        yield name, np.char.rstrip(value) if value.dtype.kind == "U" else value
        return
    for k, item in enumerate(value.ravel("F"), 1):
        if not value.dtype.names:
            yield from _flatten(f"{name}{{{k}}}", item)
        for field in value.dtype.names or ():
            prefix = name if value.size == 1 else f"{name}{{{k}}}"
            yield from _flatten(f"{prefix}.{field}", item[field])


def _as_class(array: NDArray[Any], number: np.dtype[Any] | None) -> NDArray[Any]:
    if number is None or array.dtype.kind not in "iufc":
        return array
    if array.dtype.kind != "c":
        return array.astype(number, copy=False)
    if number.kind not in "iu":
        return array
    pairs = np.empty(array.shape, [("real", number), ("imag", number)])
    pairs["real"], pairs["imag"] = array.real, array.imag
    return pairs
