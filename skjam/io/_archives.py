"""Members of tar and zip archives, read in place unless they are compressed."""

import struct
import tarfile
import zipfile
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


def members(path: Path) -> dict[str, Extent]:
    """Locate each file in an archive, in one pass. Nothing is written to disk."""
    with path.open("rb") as file:
        is_zip = file.read(2) == b"PK" and not tarfile.is_tarfile(path)
    found = _in_zip(path) if is_zip else _in_tar(path)
    # macOS adds a "._name" twin of every file.
    return {n: f for n, f in found.items() if not PurePosixPath(n).name.startswith("._")}


def _in_tar(path: Path) -> dict[str, Extent]:
    found, unpacked = {}, 0
    with decoding("a tar or zip archive"), tarfile.open(path) as tar:
        is_packed = not hasattr(tar.fileobj, "raw")
        for member in filter(tarfile.TarInfo.isfile, tar):
            if is_packed or member.issparse():
                check_size(unpacked := unpacked + member.size, _UNPACK)
                file = tar.extractfile(member)
                assert file is not None
                found[member.name] = Extent(file.read(), 0, member.size)
            else:
                found[member.name] = Extent(path, member.offset_data, member.size)
    return found


def _in_zip(path: Path) -> dict[str, Extent]:
    found, size = {}, path.stat().st_size
    with decoding("a zip archive"), path.open("rb") as file, zipfile.ZipFile(path) as zipped:
        packed = {m for m in zipped.infolist() if m.compress_type or m.flag_bits & 1}
        check_size(sum(member.file_size for member in packed), _UNPACK, path)
        for member in zipped.infolist():
            if member in packed:
                data = zipped.read(member)
                found[member.filename] = Extent(data, 0, len(data))
            else:
                file.seek(member.header_offset + 26)
                offset = sum(struct.unpack("<HH", file.read(4))) + file.tell()
                found[member.filename] = Extent(path, offset, min(member.file_size, size - offset))
    return found
