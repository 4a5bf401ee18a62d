"""The variables of a MATLAB file up to -v7, with the sizes that they claim checked.

SciPy allocates an array, however deep in cells and structures, before it reads the contents.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from skjam.io._errors import Refusal, check_size, decoding

_USE_HDF5 = "Save it with -v7.3, which is read in slices."
_HEADER, _TAG = 128, 8
_MATRIX, _COMPRESSED = 14, 15
_STRUCT, _OBJECT, _SPARSE, _OPAQUE = 2, 3, 5, 17
# Blank text and structures without fields take no room in the file.
_FREE_VALUES = 2**20


def checked_variables(path: Path) -> Iterator[BytesIO]:
    """Yield uncompressed files that together hold the variables, and are safe to load."""
    from scipy.io import matlab

    check_size(path.stat().st_size, _USE_HDF5)
    with decoding("a MATLAB file"), path.open("rb") as file:
        if matlab.matfile_version(file)[0] == 0:
            listed = matlab.whosmat(file)
            claimed = sum(math.prod(shape) for _, shape, kind in listed if kind != "sparse")
            check_size(8 * claimed, _USE_HDF5, path)
            yield BytesIO(path.read_bytes())
            return
        file.seek(0)
        header, total = file.read(_HEADER), 0
        order = "<" if header.endswith(b"IM") else ">"
        while tag := file.read(_TAG):
            kind, size = struct.unpack(f"{order}II", tag)
            if size > path.stat().st_size - file.tell():
                raise EOFError("it is cut short")
            is_packed = kind == _COMPRESSED
            data = _inflated(file.read(size), order) if is_packed else tag + file.read(size)
            # SciPy cannot list a file that holds an object, such as a string or a datetime.
            if _class(data, 0, order) != _OPAQUE:
                check_size(8 * (total := total + _count_values(data, order)), _USE_HDF5)
                data = header + data
                yield BytesIO(data)


def _inflated(packed: bytes, order: str) -> bytes:
    _, size = struct.unpack(f"{order}II", zlib.decompressobj().decompress(packed, _TAG))
    # The margin lets zlib reach its checksum.
    return zlib.decompressobj().decompress(packed, size + 1024)


def _class(data: bytes, at: int, order: str) -> int:
    return int(struct.unpack_from(f"{order}I", data, at + 2 * _TAG)[0] & 0xFF)


def _element(data: bytes, at: int, order: str) -> tuple[memoryview, int]:
    """Return the contents of the element that starts at ``at``, and the start of the next."""
    kind, size = struct.unpack_from(f"{order}II", data, at)
    if kind >> 16:  # Up to four bytes lie within the tag.
        return memoryview(data)[at + 4 :][: kind >> 16], at + _TAG
    _check_claim(size, len(data) - at - _TAG, "bytes")
    return memoryview(data)[at + _TAG :][:size], at + _TAG + size + -size % _TAG


def _count_values(data: bytes, order: str) -> int:
    """Return the number of values, cells and fields. An array's contents follow its heading."""
    at, count = 0, 0
    while at + _TAG <= len(data):
        kind, size = struct.unpack_from(f"{order}II", data, at)
        if kind != _MATRIX:
            at = _element(data, at, order)[1]
        elif not size:
            at += _TAG
        else:
            matlab_class, at = _class(data, at, order), at + 3 * _TAG
            if matlab_class in (_SPARSE, _OPAQUE):
                continue
            shape, at = _element(data, at, order)
            n_values = math.prod(n for (n,) in struct.iter_unpack(f"{order}I", shape))
            if matlab_class in (_STRUCT, _OBJECT):
                for _ in range(1 + (matlab_class == _OBJECT)):  # Its name, and an object's class.
                    at = _element(data, at, order)[1]
                name_length, at = _element(data, at, order)
                names, at = _element(data, at, order)
                n_values *= len(names) // max(*struct.unpack(f"{order}I", name_length), 1) or 1
            _check_claim(count := count + n_values, len(data) + _FREE_VALUES, "values")
    return count


def _check_claim(claimed: int, room: int, unit: str) -> None:
    if claimed > room:
        raise Refusal(
            f"is damaged or cut short: a variable claims {claimed:,} {unit}, more than it holds. "
            "Copy or save it again."
        )
