"""HDF5, including what MATLAB (-v7.3) and Digital RF write."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skjam.io._errors import Refusal, decoding, naming, require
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

    def visit(name: str, place: str, node: Any, transposed: bool) -> None:
        attributes = node.attrs
        transposed |= "MATLAB_class" in attributes
        if {"MATLAB_empty", "MATLAB_object_decode", "MATLAB_sparse"} & set(attributes):
            return
        for attribute in [] if transposed else attributes:
            value = np.asarray(attributes[attribute])
            is_text = h5py.check_string_dtype(value.dtype) and value.dtype.hasobject
            arrays[f"{name}/@{attribute}".lstrip("/")] = value.astype(str) if is_text else value
        if isinstance(node, h5py.Dataset) and not h5py.check_ref_dtype(node.dtype):
            if node.shape is not None:
                _check_sources(name, node)
                arrays[name] = _describe(path, place, node, transposed)
        elif node.id not in visited:  # Links and references may form a loop.
            visited.add(node.id)
            for child in _children(name, place, node, places):
                visit(*child, transposed)

    with decoding("HDF5"), h5py.File(path, "r") as file:
        # Asked for the path of one of MATLAB's cells, HDF5 searches the whole file.
        places = {cell.id: f"/#refs#/{key}" for key, cell in file.get("#refs#", {}).items()}
        visit("", "", file, False)
    if any(name.endswith("@OCTAVE_NEW_FORMAT") for name in arrays):
        raise ValueError(OCTAVE_REFUSAL)
    return arrays


def _children(
    name: str, place: str, node: Any, places: dict[Any, str]
) -> Iterator[tuple[str, str, Any]]:
    """Yield each child's name for users, its path in the file, and the child itself."""
    h5py = require("h5py")
    if isinstance(node, h5py.Dataset):
        file = node.file
        for k, reference in enumerate(load(node, Path(file.filename)).ravel(), 1):
            if reference:
                child = file[reference]
                yield f"{name}{{{k}}}", places.get(child.id) or child.name, child
    elif isinstance(node, h5py.Group):
        prefix = name and name + ("." if "MATLAB_class" in node.attrs else "/")
        for key in node:
            link = node.get(key, getlink=True)
            if key.startswith("#") or isinstance(link, h5py.SoftLink):
                continue
            if isinstance(link, h5py.ExternalLink) and node.get(key) is None:
                raise _missing(prefix + key, link.filename)
            yield prefix + key, f"{place}/{key}", node[key]


def _check_sources(name: str, node: Any) -> None:
    """Refuse a virtual dataset that has lost a file, for which HDF5 would give zeros."""
    for source in node.virtual_sources() if node.is_virtual else ():
        folder, file = Path(node.file.filename).parent, Path(source.file_name)
        if not any(place.exists() for place in (folder / file, folder / file.name, file)):
            raise _missing(name, source.file_name)


def _missing(name: str, file: str) -> Refusal:
    return Refusal(f"{name!r} is kept in {file}, which is missing. Put it in the same folder.")


def _describe(path: Path, place: str, node: Any, transposed: bool) -> Any:
    shape = node.shape[::-1] if transposed else node.shape
    kind = node.attrs.get("MATLAB_class")
    dtype = np.dtype("S") if require("h5py").check_string_dtype(node.dtype) else node.dtype
    dataset = _Dataset(path.absolute(), place, shape, dtype, transposed)
    if kind in (b"char", "char"):
        rows = np.atleast_2d(load(node, path).T).astype("<u2")
        return np.array([row.tobytes().decode("utf-16-le").rstrip() for row in rows])
    return dataset
