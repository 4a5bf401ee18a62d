"""WAV and RF64 files, with I on the left and Q on the right.

The chunks are walked here because SDR recorders break the format in ways that audio libraries
answer with a silently shortened recording: many data chunks, and sizes left stale or wrapped.
Compressed encodings and other containers go to soundfile.
"""

import re
import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from skjam.io._errors import check_complete, choose_channel, decoding, naming, require
from skjam.io._recording import Recording
from skjam.io._samples import INT24, Frame, InterleavedSamples, Samples, to_complex

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_NUMBERS = {
    (_PCM, 1): "u1",
    (_PCM, 2): "<i2",
    (_PCM, 3): INT24.str,
    (_PCM, 4): "<i4",
    (_FLOAT, 4): "<f4",
    (_FLOAT, 8): "<f8",
}
# What arecord, SoX, FFmpeg and others leave in the size field when they cannot go back to it.
_UNSET_SIZES = (0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF)
_WRAP = 2**32
# Some recorders fill the last block of the disk with zeros.
_MAX_PADDING = 4096


def read_wav(path: Path, *, channel: int | None = None, partial: bool = False) -> Recording:
    with path.open("rb") as file:
        head = file.read(12)
        if head[:4] not in (b"RIFF", b"RF64", b"BW64") or head[8:] != b"WAVE":
            return _read_with_soundfile(path, channel, partial)
        chunks, runs = _walk(file, path.stat().st_size, partial)
    description = chunks.get(b"fmt ", b"")
    if len(description) < 16 or not runs:
        raise ValueError("is damaged: its format or data chunk is missing. Copy it again.")
    encoding, n_tracks, rate, _, frame_bytes, bits = struct.unpack_from("<HHIIHH", description)
    if encoding == _EXTENSIBLE:
        encoding = int.from_bytes(description[24:26], "little")
    width = -(-bits // 8)
    if (encoding, width) not in _NUMBERS:
        return _read_with_soundfile(path, channel, partial)
    if not 0 < frame_bytes == n_tracks * width:
        raise ValueError(
            f"is damaged: {n_tracks} track(s) of {bits} bits do not make frames of {frame_bytes} "
            "bytes. Save it again."
        )
    frame = Frame(np.dtype(_NUMBERS[encoding, width]), *_pairing(n_tracks))
    whole = all(size % frame_bytes == 0 for _, size in runs)
    check_complete(whole, "its data ends in the middle of a sample", partial)
    counts = [(offset, size // frame_bytes) for offset, size in runs]
    samples = InterleavedSamples(path, frame, counts, choose_channel(channel, frame.n_channels))
    return Recording(samples, rate or None, _tuning(chunks.get(b"auxi", b"")))


def _pairing(n_tracks: int) -> tuple[bool, int]:
    """Return whether the signal is real, and the number of channels: tracks pair up if they can."""
    return (True, n_tracks) if n_tracks % 2 else (False, n_tracks // 2)


def _walk(
    file: BinaryIO, end: int, partial: bool
) -> tuple[dict[bytes, bytes], list[tuple[int, int]]]:
    """Return the start of each other chunk, and the offset and size of each data chunk."""
    chunks: dict[bytes, bytes] = {}
    runs: list[tuple[int, int]] = []
    at = 12
    while not _is_end(file, at, end):
        name, size = _header(file, at)
        at += 8
        if name == b"data":
            if size == _WRAP - 1 and b"ds64" in chunks:
                size = int.from_bytes(chunks[b"ds64"][8:16], "little")
            size = _true_size(file, at, size, end, partial, is_first=not runs)
            runs.append((at, size))
        elif _is_chunk(file, at - 8, end):
            chunks.setdefault(name, file.read(min(size, 4096)))
        else:
            check_complete(False, f"is damaged or cut short at byte {at - 8:,}", partial)
            break
        at += size + size % 2
    return chunks, runs


def _true_size(
    file: BinaryIO, start: int, claimed: int, end: int, partial: bool, is_first: bool
) -> int:
    """Return a data chunk's size: the claimed one only if the file goes on properly after it."""
    left = end - start
    for size in reversed(range(claimed, left + 1, _WRAP)):
        after = start + size + size % 2
        if _is_end(file, after, end) or _is_chunk(file, after, end):
            return size
    if claimed <= left and not is_first:
        return claimed
    check_complete(
        claimed <= left or claimed in _UNSET_SIZES,
        f"is cut short: its header promises {claimed:,} bytes of samples, but {left:,} follow",
        partial,
    )
    return left


def _header(file: BinaryIO, at: int) -> tuple[bytes, int]:
    file.seek(at)
    return file.read(4), int.from_bytes(file.read(4), "little")


def _is_end(file: BinaryIO, at: int, end: int) -> bool:
    """Whether nothing follows but padding, or the ID3 tag that a media player appended."""
    name, size = _header(file, at)
    if end - at <= _MAX_PADDING and not (size or any(name + file.read())):
        return True
    return at > end - 4 or (name[:3] == b"TAG" and end - at == 128) or name in (b"ID3\3", b"ID3\4")


def _is_chunk(file: BinaryIO, at: int, end: int) -> bool:
    name, size = _header(file, at)
    fits = at + 8 + size <= end or name in (b"data", b"LIST", b"kiwi")
    return fits and re.fullmatch(rb"\w[\w ]{3}", name) is not None


def _tuning(auxi: bytes) -> float | None:
    """Return the centre frequency that SpectraVue, HDSDR, SDR# and SDRuno store after two dates."""
    if len(auxi) < 36 or int.from_bytes(auxi[2:4], "little") > 12:  # No month: SDR Console's XML.
        return None
    return int.from_bytes(auxi[32:36], "little") or None


class _SoundfileSamples(Samples):
    def __init__(self, path: Path, size: int, is_real: bool, channel: int) -> None:
        super().__init__(size, is_real)
        self._path = path.absolute()
        self._tracks = [channel] if is_real else [2 * channel, 2 * channel + 1]

    def _read(self, start: int, stop: int) -> NDArray[np.complex64]:
        soundfile = require("soundfile")
        with naming(self._path), decoding("a sound file"):
            frames, _ = soundfile.read(
                self._path, start=start, stop=stop, dtype="float32", always_2d=True
            )
            if len(frames) != stop - start:
                raise EOFError("it ends early")
        return to_complex(*frames.T[self._tracks])


def _read_with_soundfile(path: Path, channel: int | None, partial: bool) -> Recording:
    soundfile = require("soundfile")
    with decoding("a sound file"):
        info = soundfile.info(path)
    # libsndfile shortens a recording to fit the file, and says so only in its log.
    sizes = re.findall(r"(?im)^(?:riff|rifx|data) *: (\d+) \(should be (\d+)", info.extra_info)
    is_whole = all(
        int(claimed) <= int(held) or int(claimed) in _UNSET_SIZES for claimed, held in sizes
    )
    check_complete(is_whole, "is cut short: its header promises more samples than follow", partial)
    is_real, n_channels = _pairing(info.channels)
    samples = _SoundfileSamples(path, info.frames, is_real, choose_channel(channel, n_channels))
    samples[-1:]  # A file that is cut short fails now, not at the end of a long scan.
    return Recording(samples, info.samplerate)
