"""The Recording that every reader returns."""

from collections.abc import Iterable
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skjam._validation import check_number
from skjam.io._samples import MemorySamples, PartOfSamples, Samples


class Annotation(NamedTuple):
    """A marked stretch ``[start, stop)`` in samples. ``label`` is None if it has none."""

    start: int
    stop: int
    label: str | None = None


class Segment(NamedTuple):
    """A stretch ``[start, stop)`` that was recorded without a break, at one tuning."""

    start: int
    stop: int
    center_frequency: float | None = None


class Recording:
    """One channel of samples, with what is known about them.

    ``len(recording)`` counts samples, and ``recording[a:b]`` reads a new complex64 array.

    Parameters
    ----------
    samples : 1-D array
        Complex, or real for a real signal. Integers of up to 32 bits are scaled to [-1, 1).
    sample_rate, center_frequency : float or None, default=None
        In hertz; None when unknown.
    annotations : iterable of ``(start, stop, label)``, default=()
        In samples.
    segments : iterable of ``(start, stop, center_frequency)``, default=()
        Only for a recording with breaks or retunings; they must cover it in order. A
        ``center_frequency`` given above replaces theirs.
    path : path or None, default=None
        The file that it came from.

    Attributes
    ----------
    samples : lazy 1-D array of complex64
        Slice it, or load it whole with ``np.asarray``.
    center_frequency : float or None
        Also None when the segments differ in it.
    segments : tuple of Segment
        One for most recordings. There are several where the receiver retuned or dropped
        samples, or the file holds separate records: analyse those apart, with ``split``.
    is_real : bool
        Whether the source has no Q part.

    Examples
    --------
    >>> recording = Recording(np.arange(8) * 1j, sample_rate=1e6, annotations=[(2, 4, "tone")])
    >>> len(recording), recording[2:4]
    (8, array([0.+2.j, 0.+3.j], dtype=complex64))
    """

    def __init__(
        self,
        samples: ArrayLike | Samples,
        sample_rate: float | None = None,
        center_frequency: float | None = None,
        annotations: Iterable[tuple[int, int, str | None]] = (),
        *,
        segments: Iterable[tuple[int, int, float | None]] = (),
        path: str | PathLike[str] | None = None,
    ) -> None:
        self.samples = samples if isinstance(samples, Samples) else _wrap(samples)
        self.path = None if path is None else Path(path)
        self.sample_rate = _hertz("sample_rate", sample_rate, above=0)
        self.annotations = tuple(self._annotation(*item) for item in annotations)
        center = _hertz("center_frequency", center_frequency)
        self.segments = tuple(
            Segment(int(start), int(stop), own if center is None else center)
            for start, stop, own in list(segments) or [(0, len(self), None)]
        )
        if (self.segments[0].start, self.segments[-1].stop) != (0, len(self)) or not all(
            a.start < a.stop == b.start < b.stop for a, b in pairwise(self.segments)
        ):
            raise ValueError("segments must cover the recording in order, without gaps.")
        tunings = {segment.center_frequency for segment in self.segments}
        self.center_frequency = tunings.pop() if len(tunings) == 1 else None

    @property
    def is_real(self) -> bool:
        return self.samples.is_real

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: slice | int) -> NDArray[np.complex64]:
        return self.samples[index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return self.samples.__array__(dtype, copy)

    def __repr__(self) -> str:
        return (
            f"Recording({self.samples!r}, sample_rate={self.sample_rate}, center_frequency="
            f"{self.center_frequency}, annotations=<{len(self.annotations)}>)"
        )

    def split(self) -> list["Recording"]:
        """Return a lazy Recording for each of ``segments``, with its own tuning and annotations."""
        starts = [segment.start for segment in self.segments]
        marks: list[list[Annotation]] = [[] for _ in starts]
        for start, stop, label in self.annotations:
            first, last = np.searchsorted(starts, [start, max(start, stop - 1)], "right") - 1
            for index in range(first, last + 1):
                low, high, _ = self.segments[index]
                marks[index].append(Annotation(max(start, low) - low, min(stop, high) - low, label))
        return [
            Recording(
                PartOfSamples(self.samples, low, high), self.sample_rate, hz, own, path=self.path
            )
            for (low, high, hz), own in zip(self.segments, marks, strict=True)
        ]

    def _annotation(self, start: int, stop: int, label: Any = None) -> Annotation:
        check_number("An annotation's start", start, at_least=0, integer=True)
        check_number("An annotation's stop", stop, at_least=start, at_most=len(self), integer=True)
        return Annotation(int(start), int(stop), None if label is None else str(label))


def _wrap(samples: ArrayLike) -> Samples:
    array = np.asarray(samples)
    if array.ndim != 1 or array.dtype.kind not in "iufc":
        raise ValueError(
            f"samples must be a 1-D array of numbers; got {array.dtype} of shape {array.shape}. "
            "Combine I and Q as I + 1j * Q, and open a file with read_recording."
        )
    return MemorySamples(array)


def _hertz(name: str, value: float | None, **bounds: Any) -> float | None:
    if value is None:
        return None
    check_number(name, value, **bounds)
    return float(value)
