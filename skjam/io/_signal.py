"""Which of a file's arrays holds the samples, and along which axes they run."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skjam.io._errors import choose_channel, listing
from skjam.io._samples import Samples, to_complex
from skjam.io._stored import I_NAMES, Q_NAMES, Arrays, Stored, iq_fields, leaf, size_of, words

_AXES = ("records", "channels", "samples", "iq")
# Real arrays whose names end in one of these words describe the samples.
_DESCRIPTIVE = {
    *("label", "labels", "class", "classes", "group", "groups", "index", "idx", "snr", "jnr"),
    *("t", "time", "times", "timestamp", "timestamps", "freq", "frequency", "fs", "fc", "rate"),
}
_QUALIFIERS = {"db", "hz", "s", "train", "test", "val", "axis", "vec"}
_SHORTEST_RECORD, _MOST_CHANNELS = 16, 64


class Signal(Samples):
    """The records of a stored array (or of an I and a Q array), laid end to end."""

    def __init__(self, parts: list[Stored], axes: list[str], channel: int | None) -> None:
        self._parts, self._axes = parts, axes
        lengths = dict(zip(axes, parts[0].shape, strict=True))
        self.n_records, self.n_samples = lengths.get("records", 1), lengths.get("samples", 1)
        if channel is not None and "channels" not in axes:
            self._axes = ["channels" if axis == "records" else axis for axis in axes]
            lengths["channels"], self.n_records = self.n_records, 1
        is_real = len(parts) == 1 and "iq" not in axes and parts[0].dtype.kind in "iuf"
        other = "layout= if the rows are records"
        if is_real:
            other += " ('samples,iq' if I and Q come first)"
        self._channel = choose_channel(channel, lengths.get("channels", 1), f", or pass {other}")
        super().__init__(self.n_records * self.n_samples, is_real)

    def _read(self, start: int, stop: int) -> NDArray[np.complex64]:
        pieces = []
        while start < stop:
            row, column = divmod(start, self.n_samples)
            n_rows = 1 if column else max(1, (stop - start) // self.n_samples)
            columns = slice(column, min(self.n_samples, column + stop - start))
            pieces.append(self._block(slice(row, row + n_rows), columns).ravel())
            start += len(pieces[-1])
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)

    def _block(self, rows: slice, columns: slice) -> NDArray[np.complex64]:
        by_axis = {"records": rows, "samples": columns, "iq": slice(2), "channels": self._channel}
        index = tuple(by_axis.get(axis, 0) for axis in self._axes)
        kept = [axis for axis in self._axes if axis in ("iq", "records", "samples")]
        planes = [np.asarray(part[index]).transpose(np.argsort(kept)) for part in self._parts]
        if fields := iq_fields(planes[0].dtype):
            return to_complex(*(planes[0][field] for field in fields))
        return to_complex(*(planes[0] if "iq" in kept else planes))


def choose_signal(arrays: Arrays, key: str | None) -> str:
    """Return the key of the samples: one array's name, or ``"I,Q"`` for a pair."""
    if key is not None:
        names = [key] if key in arrays else key.split(",")
        names = [name if name in arrays else name.strip().lstrip("/") for name in names]
        if len(names) > 2 or not all(name in arrays for name in names):
            raise ValueError(f"has no array {key!r}. Choose key= from: {describe(arrays)}.")
        return ",".join(names)
    numeric = {name: array for name, array in arrays.items() if _may_be_samples(name, array)}
    if not numeric and len(arrays) == 1:
        return next(iter(arrays))
    sizes = {name: size_of(array) for name, array in numeric.items()}
    largest, certain = max(sizes.values(), default=0), {}
    counts = {n for name in sizes if sizes[name] == largest for n in numeric[name].shape} - {1}
    for name, array in numeric.items():
        if array.dtype.kind not in "iuf":
            certain[name] = sizes[name]
        elif leaf(name).split("_")[0] == "y" and sizes[name] < largest and counts & {*array.shape}:
            del sizes[name]  # Labels, one for each record of the largest array.
        elif 2 in array.shape and sizes[name] > 4:
            certain[name] = sizes[name] // 2
    for real, imaginary in _pairs(numeric):
        certain[f"{real},{imaginary}"] = size_of(numeric[real])
        for name in real, imaginary:
            certain.pop(name, None)
            sizes.pop(name, None)
    # A real array beside IQ data is its axis or its labels, unless it is the larger.
    floor = max(certain.values(), default=0)
    rivals = [name for name in sizes if name not in certain and sizes[name] > floor]
    candidates = [*certain, *rivals]
    if len(candidates) > 1:
        raise ValueError(
            f"several arrays could be the samples: {describe(arrays, candidates)}. Choose one "
            "with key=, or I and Q with key='a,b'."
        )
    if not candidates:
        raise ValueError(f"no array looks like samples. Choose key= from: {describe(arrays)}.")
    return candidates[0]


def parts_of(arrays: Arrays, key: str) -> list[Stored]:
    """Return the one or two arrays behind a key, checked to be samples."""
    parts = [arrays[name] for name in ([key] if key in arrays else key.split(","))]
    kinds = "iufc" if len(parts) == 1 else "iuf"
    if len(parts) == 1 and iq_fields(parts[0].dtype):
        return parts
    if any(part.dtype.kind not in kinds or part.shape != parts[0].shape for part in parts):
        raise ValueError(
            f"{describe(arrays, key.split(','))} cannot be samples. Give key= one array of "
            "numbers, or two real arrays of one shape."
        )
    return parts


def name_axes(
    parts: list[Stored], key: str, layout: str | None, n_labels: set[int], from_matlab: bool
) -> list[str]:
    """Name each axis; those of length one get no name. ``n_labels`` may settle the records'."""
    shape = parts[0].shape
    is_real = len(parts) == 1 and parts[0].dtype.kind in "iuf"
    if layout is not None:
        return _parse_layout(layout, shape, is_real)
    axes = [""] * len(shape)
    long = [axis for axis, length in enumerate(shape) if length != 1]
    twos = [axis for axis in long if shape[axis] == 2]
    # A leading two beside a short axis, as in (2, 2000, 3), may as well count the records.
    if len(long) > 2 and twos == long[:1] and min(shape[k] for k in long[1:]) < _SHORTEST_RECORD:
        twos = []
    if is_real and twos and len(long) > 1:
        axes[twos[-1]] = "iq"
        long.remove(twos[-1])
    if len(long) == 1:
        axes[long[0]] = "samples"
    elif len(long) == 2:
        rows, columns = (shape[axis] for axis in long)
        if rows in n_labels:
            names = "records", "samples"
        elif columns in n_labels:
            names = "samples", "records"
        elif columns < rows and columns <= _MOST_CHANNELS:
            names = "samples", "channels"
        elif from_matlab and rows >= columns:
            raise ValueError(
                f"{key} of shape {shape} is ambiguous: a record may be a row or a column. "
                "Pass layout='records,samples' or 'samples,records' (with 'iq' for that axis)."
            )
        else:
            names = "records", "samples"
        axes[long[0]], axes[long[1]] = names
    elif long:
        raise ValueError(
            f"{key} of shape {shape} is ambiguous: its axes could mean several things. Name them "
            "with layout=, such as 'records,samples,iq' (I and Q are the first two along 'iq') "
            "or 'records,channels,samples'."
        )
    return axes


def describe(arrays: Arrays, names: list[str] | None = None) -> str:
    """List arrays with their types and shapes, for a message."""

    def one(name: str) -> str:
        array = arrays.get(name)
        if array is None:
            return f"'{name}'"
        kind = "pickled objects, never loaded" if array.dtype.hasobject else array.dtype.name
        return f"'{name}' ({'I/Q' if iq_fields(array.dtype) else kind}, shape {array.shape})"

    return listing(map(one, [n for n in arrays if "@" not in n] if names is None else names))


def _may_be_samples(name: str, array: Stored) -> bool:
    if "@" in name or size_of(array) < 2:
        return False
    if array.dtype.kind in "iuf":
        subject = [word for word in leaf(name).split("_") if word not in _QUALIFIERS]
        return len(array.shape) > 2 or not _DESCRIPTIVE & set(subject[-1:])
    return array.dtype.kind == "c" or iq_fields(array.dtype) is not None


def _pairs(arrays: Arrays) -> list[tuple[str, str]]:
    """Find real arrays of one shape whose names differ only as I and Q do."""

    def by_stem(role: tuple[str, ...]) -> dict[Any, str]:
        return {
            (array.shape, *("*" if word in role else word for word in words(name))): name
            for name, array in arrays.items()
            if array.dtype.kind in "iuf" and set(words(name)) & set(role)
        }

    imaginary = by_stem(Q_NAMES)
    return [(name, imaginary[stem]) for stem, name in by_stem(I_NAMES).items() if stem in imaginary]


def _parse_layout(layout: str, shape: tuple[int, ...], is_real: bool) -> list[str]:
    names = [name.strip().lower() for name in str(layout).split(",")]
    axes = names
    if len(names) != len(shape):  # MATLAB pads shapes with ones, which users need not name.
        rest = iter(names)
        axes = ["" if length == 1 else next(rest, "?") for length in shape] + list(rest)
    if (
        len(axes) != len(shape)
        or "?" in axes
        or "samples" not in names
        or len(set(names) & set(_AXES)) != len(names)
    ):
        raise ValueError(
            f"layout={layout!r} does not fit shape {shape}. Name each axis once, from "
            f"{listing(_AXES)}, with 'samples' among them."
        )
    if "iq" in axes and not (is_real and shape[axes.index("iq")] >= 2):
        raise ValueError(f"layout={layout!r} needs real numbers and two along 'iq'. Drop 'iq'.")
    return axes
