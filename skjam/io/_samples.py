"""Lazy one-dimensional samples, and the one rule that turns stored numbers into complex64."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from skjam.io._errors import check_size

BLOCK = 2**20
INT24 = np.dtype("V3")


def to_float(values: NDArray[Any]) -> NDArray[np.float32]:
    """Scale integers of up to 32 bits to [-1, 1). Other numbers keep their value."""
    if values.dtype == INT24:
        wide = np.zeros((*values.shape, 4), np.uint8)
        wide[..., 1:] = np.ascontiguousarray(values)[..., None].view(np.uint8)
        values = wide.view("<i4")[..., 0]
    # 64-bit integers are NumPy's default for whole numbers, not a converter's word.
    if values.dtype.kind not in "iu" or values.itemsize == 8:
        return values.astype(np.float32, order="C", copy=False)
    half_range = 2 ** (8 * values.itemsize - 1)
    if values.dtype.kind == "u":
        values = (values ^ half_range).view(f"i{values.itemsize}")
    return np.multiply(values, np.float32(1 / half_range), dtype=np.float32, order="C")


def to_complex(real: NDArray[Any], imaginary: NDArray[Any] | None = None) -> NDArray[np.complex64]:
    """Return new complex64 samples from complex or real values, or from I and Q."""
    if real.dtype.kind == "c":
        return np.array(real, np.complex64, order="C")
    samples = to_float(real).astype(np.complex64)
    if imaginary is not None:
        samples.imag = to_float(imaginary)
    return samples


class Samples(ABC):
    """A read-only 1-D array of complex64 that is read only where it is indexed."""

    dtype = np.dtype(np.complex64)
    ndim = 1

    def __init__(self, size: int, is_real: bool) -> None:
        self.size, self.is_real = int(size), is_real

    @abstractmethod
    def _read(self, start: int, stop: int) -> NDArray[np.complex64]:
        """Return a new array of a range that is in bounds and not empty."""

    @property
    def shape(self) -> tuple[int]:
        return (self.size,)

    def __len__(self) -> int:
        return self.size

    def __repr__(self) -> str:
        return f"<{self.size:,} samples>"

    def __iter__(self) -> Iterator[np.complex64]:
        for start in range(0, self.size, BLOCK):
            yield from self[start : start + BLOCK]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("The samples of a recording cannot be had without a copy.")
        return np.asarray(self[:], dtype)

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, slice):
            position = range(self.size)[operator.index(index)]
            return self._read(position, position + 1)[0]
        wanted = range(self.size)[index]
        check_size(8 * len(wanted), "Read the recording in slices.")
        if wanted.step == 1 and 0 < len(wanted) <= 8 * BLOCK:
            return self._read(wanted.start, wanted.stop)
        samples = np.empty(len(wanted), np.complex64)
        count = max(1, BLOCK // abs(wanted.step))
        for at in range(0, len(wanted), count):
            part = wanted[at : at + count]
            low, high = sorted((part[0], part[-1]))
            samples[at : at + count] = self._read(low, high + 1)[:: wanted.step]
        return samples


class MemorySamples(Samples):
    """Samples of a 1-D array, which is not copied."""

    def __init__(self, array: NDArray[Any]) -> None:
        super().__init__(len(array), array.dtype.kind != "c")
        self._array = array

    def _read(self, start: int, stop: int) -> NDArray[np.complex64]:
        return to_complex(self._array[start:stop])


class PartOfSamples(Samples):
    """A stretch of other samples."""

    def __init__(self, whole: Samples, start: int, stop: int) -> None:
        super().__init__(stop - start, whole.is_real)
        self._whole, self._start = whole, start

    def _read(self, start: int, stop: int) -> NDArray[np.complex64]:
        return self._whole._read(self._start + start, self._start + stop)


class Frame(NamedTuple):
    """How one instant is stored: a number or an I/Q pair for each channel."""

    number: np.dtype[Any]
    is_real: bool
    n_channels: int = 1

    @property
    def n_bytes(self) -> int:
        return self.number.itemsize * (1 if self.is_real else 2) * self.n_channels


class InterleavedSamples(Samples):
    """Frames in a file or in bytes, as runs of ``(byte offset, number of frames)``.

    The file is opened for each read: nothing stays mapped or open, so resident memory stays
    small, threads share no position, and a pickle holds only the path.
    """

    def __init__(
        self, source: Path | bytes, frame: Frame, runs: Sequence[tuple[int, int]], channel: int = 0
    ) -> None:
        self._offsets, counts = np.array(runs, np.int64).reshape(-1, 2).T
        self._edges = np.concatenate([[0], np.cumsum(counts)])
        super().__init__(self._edges[-1], frame.is_real)
        self.source = source.absolute() if isinstance(source, Path) else source
        self.frame, self._channel = frame, channel

    def _read(self, start: int, stop: int) -> NDArray[np.complex64]:
        frame = self.frame
        stored = np.empty((stop - start, frame.n_bytes), np.uint8)
        with open_bytes(self.source) as file:
            run, at = int(np.searchsorted(self._edges, start, "right")) - 1, start
            while at < stop:
                end = min(stop, int(self._edges[run + 1]))
                file.seek(self._offsets[run] + (at - self._edges[run]) * frame.n_bytes)
                target = stored[at - start : end - start].reshape(-1)
                if file.readinto(target) != target.size:  # type: ignore[attr-defined]
                    raise OSError(f"{file.name}: has shrunk since it was opened. Open it again.")
                run, at = run + 1, end
        numbers = stored.view(frame.number).reshape(len(stored), frame.n_channels, -1)
        values = to_float(numbers[:, self._channel])
        return (values.astype(np.complex64) if frame.is_real else values.view(np.complex64))[:, 0]


def open_bytes(source: Path | bytes) -> BinaryIO:
    """Open a file, or the unpacked bytes of an archive's member, for reading."""
    return source.open("rb") if isinstance(source, Path) else BytesIO(source)
