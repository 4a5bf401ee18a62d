"""Members of tar and zip archives, read in place unless they are compressed."""

import struct
import tarfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from skjam.io._errors import check_size, decoding
from skjam.io._samples import open_bytes

_UNPACK = "Unpack it first, or save it without compression."


class Extent(NamedTuple):
    """Where some bytes lie: in a file, or in memory after unpacking."""

    source: Path | bytes
    offset: int
    size: int

    @classmethod
    def of_file(cls, path: Path) -> "Extent":
        return cls(path, 0, path.stat().st_size)

    def read(self) -> bytes:
        check_size(self.size, "Check that it is the right file.")
        with open_bytes(self.source) as file:
            file.seek(self.offset)
            return file.read(self.size)


def members(path: Path) -> dict[str, Callable[[], Extent]]:
    """Return a function that locates each file in an archive. Nothing is written to disk."""
    with path.open("rb") as file:
        is_zip = file.read(2) == b"PK" and not tarfile.is_tarfile(path)
    found: dict[str, Callable[[], Extent]]
    with decoding("a tar or zip archive"):
        if is_zip:
            with zipfile.ZipFile(path) as zipped:
                found = {m.filename: partial(_in_zip, path, m) for m in zipped.infolist()}
        else:
            with tarfile.open(path) as tar:
                packed = not hasattr(tar.fileobj, "raw")
                found = {m.name: partial(_in_tar, path, m, packed) for m in tar if m.isfile()}
    # macOS adds a "._name" twin of every file.
    return {n: f for n, f in found.items() if not PurePosixPath(n).name.startswith("._")}


def _in_tar(path: Path, member: tarfile.TarInfo, packed: bool) -> Extent:
    if not packed and not member.issparse():
        return Extent(path, member.offset_data, member.size)
    check_size(member.size, _UNPACK)
    with decoding("a tar archive"), tarfile.open(path) as tar:
        file = tar.extractfile(member)
        assert file is not None
        return Extent(file.read(), 0, member.size)


def _in_zip(path: Path, member: zipfile.ZipInfo) -> Extent:
    if member.compress_type == zipfile.ZIP_STORED and not member.flag_bits & 1:
        with decoding("a zip archive"), path.open("rb") as file:
            file.seek(member.header_offset + 26)
            name_and_extra = sum(struct.unpack("<HH", file.read(4)))
            offset = file.tell() + name_and_extra
        return Extent(path, offset, min(member.file_size, path.stat().st_size - offset))
    check_size(member.file_size, _UNPACK, path)
    with decoding("a zip archive"), zipfile.ZipFile(path) as zipped:
        data = zipped.read(member)
    return Extent(data, 0, len(data))
