"""HDF5, including what MATLAB (-v7.3) and Digital RF write."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skjam.io._errors import decoding, naming, require
from skjam.io._stored import Arrays, load

OCTAVE_REFUSAL = "is in one of Octave's own formats. Save it with: save -v7"


@dataclass
class _Dataset:
    """Opens its file for each read, so that it can be pickled and holds no lock."""

    path: Path
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    transposed: bool

    def __getitem__(self, index: Any) -> NDArray[Any]:
        h5py = require("h5py")
        with naming(self.path), decoding("HDF5"), h5py.File(self.path, "r") as file:
            values = file[self.name][index[::-1] if self.transposed else index]
        values = np.asarray(values, self.dtype if self.dtype.kind == "S" else None)
        return values.T if self.transposed else values


def open_hdf5(path: Path) -> Arrays:
    """Return the datasets by path, and the attributes that may hold a rate or class names."""
    h5py = require("h5py")
    arrays: Arrays = {}
    visited = set()

    def visit(name: str, node: Any, transposed: bool) -> None:
        attributes = node.attrs
        transposed |= "MATLAB_class" in attributes
        if {"MATLAB_empty", "MATLAB_object_decode", "MATLAB_sparse"} & set(attributes):
            return
        for attribute in [] if transposed else attributes:
            arrays[f"{name}/@{attribute}".lstrip("/")] = np.asarray(attributes[attribute])
        if isinstance(node, h5py.Dataset) and not h5py.check_ref_dtype(node.dtype):
            if node.shape is not None:
                arrays[name] = _describe(path, node, transposed)
        elif node.id not in visited:  # Links and references may form a loop.
            visited.add(node.id)
            for child_name, child in _children(name, node):
                visit(child_name, child, transposed)

    with decoding("HDF5"), h5py.File(path, "r") as file:
        visit("", file, False)
    if any(name.endswith("@OCTAVE_NEW_FORMAT") for name in arrays):
        raise ValueError(OCTAVE_REFUSAL)
    return arrays


def _children(name: str, node: Any) -> list[tuple[str, Any]]:
    h5py = require("h5py")
    if isinstance(node, h5py.Dataset):
        references = enumerate(load(node, Path(node.file.filename)).ravel(), 1)
        return [(f"{name}{{{k}}}", node.file[item]) for k, item in references if item]
    if not isinstance(node, h5py.Group):
        return []
    separator = "." if "MATLAB_class" in node.attrs else "/"
    return [
        (f"{name}{separator}{key}" if name else key, node[key])
        for key in node
        if not key.startswith("#") and isinstance(node.get(key, getlink=True), h5py.HardLink)
    ]


def _describe(path: Path, node: Any, transposed: bool) -> Any:
    shape = node.shape[::-1] if transposed else node.shape
    kind = node.attrs.get("MATLAB_class")
    dtype = np.dtype("S") if require("h5py").check_string_dtype(node.dtype) else node.dtype
    dataset = _Dataset(path.absolute(), node.name, shape, dtype, transposed)
    if kind in (b"char", "char"):
        rows = np.atleast_2d(load(node, path).T).astype("<u2")
        return np.array([row.tobytes().decode("utf-16-le").rstrip() for row in rows])
    return dataset
