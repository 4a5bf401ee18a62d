"""MATLAB's files up to -v7 through SciPy. Those saved with -v7.3 are HDF5."""

import warnings
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.exceptions import ComplexWarning
from numpy.typing import NDArray

from skjam.io._errors import decoding
from skjam.io._hdf5 import OCTAVE_REFUSAL, open_hdf5
from skjam.io._matlab_sizes import checked_variables
from skjam.io._stored import Arrays

_NUMBERS = {"double": "f8", "single": "f4", "logical": "?"}


def open_mat(path: Path) -> Arrays:
    """Return every array, with cells named ``c{1}`` and fields ``s.field``."""
    from scipy.io import matlab

    with path.open("rb") as file:
        head = file.read(128)
    if head[124:] in (b"\0\2IM", b"\2\0MI") or head.startswith((b"MATLAB 7.3", b"\x89HDF")):
        return open_hdf5(path)
    if head.startswith((b"# Created by Octave", b"Octave-1-")):
        raise ValueError(OCTAVE_REFUSAL)

    arrays: Arrays = {}
    for variable in checked_variables(path):
        with decoding("a MATLAB file"):
            listed = matlab.whosmat(variable)
        # MATLAB packs whole doubles into small integers, and SciPy widens complex integers, so
        # values do not tell whether to scale them. Classes do, but loading by class drops Q.
        classes = {name: np.dtype(_NUMBERS[kind]) for name, _, kind in listed if kind in _NUMBERS}
        with decoding("a MATLAB file"), warnings.catch_warnings(), variable:
            warnings.simplefilter("ignore", ComplexWarning)
            if len(classes) < len(listed):
                classes = {name: array.dtype for name, array in _load(variable, by_class=True)}
            for name, array in _load(variable, by_class=False):
                arrays[name] = _as_class(array, classes.get(name))
    return arrays


def _load(file: BytesIO, by_class: bool) -> Iterator[tuple[str, NDArray[Any]]]:
    from scipy.io import loadmat

    for name, value in loadmat(file, mat_dtype=by_class).items():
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
