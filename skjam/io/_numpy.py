"""NumPy's .npy and .npz. Pickled contents are never loaded."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from skjam.io._archives import Extent, members
from skjam.io._errors import decoding, naming
from skjam.io._samples import open_bytes
from skjam.io._stored import Arrays, Stored


@dataclass
class _MappedArray:
    """Maps its file anew for each read, since the pages of a lasting map stay resident."""

    path: Path
    dtype: np.dtype[Any]
    offset: int
    shape: tuple[int, ...]
    order: Literal["C", "F"]

    def __getitem__(self, index: Any) -> NDArray[Any]:
        with naming(self.path), decoding("a NumPy file"):
            mapped = np.memmap(self.path, self.dtype, "r", self.offset, self.shape, self.order)
        return np.asarray(mapped[index])


def open_npy(path: Path) -> Arrays:
    return {"array": _open(Extent.of_file(path))}


def open_npz(path: Path) -> Arrays:
    found = members(path).items()
    return {name.removesuffix(".npy"): _open(place) for name, place in found if name[-4:] == ".npy"}


def _open(extent: Extent) -> Stored:
    with open_bytes(extent.source) as file:
        with decoding("a NumPy file"):
            file.seek(extent.offset)
            is_first_version = npy.read_magic(file) == (1, 0)
            read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
            shape, is_fortran, dtype = read(file)
        offset = file.tell()
        if dtype.hasobject:
            return np.broadcast_to(np.array(None), shape)
        claimed, held = math.prod(shape) * dtype.itemsize, extent.offset + extent.size - offset
        if claimed != held or min(shape, default=0) < 0:
            cause = "cut short" if claimed > held else "more than one array, or was appended to"
            raise ValueError(
                f"is {cause}: its header claims shape {shape}, {claimed:,} bytes, but {held:,} "
                "follow. Copy or save it again."
            )
    order: Literal["C", "F"] = "F" if is_fortran else "C"
    if not claimed:
        return np.empty(shape, dtype)
    if isinstance(extent.source, bytes):
        return np.ndarray(shape, dtype, extent.source, offset, order=order)
    return _MappedArray(extent.source.absolute(), dtype, offset, shape, order)
