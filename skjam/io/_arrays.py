"""Files of named arrays: their samples, labels, sample rate and centre frequency."""

import math
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skjam.io._errors import check_size, listing
from skjam.io._hdf5 import open_hdf5
from skjam.io._matlab import open_mat
from skjam.io._numpy import open_npy, open_npz
from skjam.io._recording import Recording
from skjam.io._signal import Signal, choose_signal, describe, name_axes, parts_of
from skjam.io._stored import Arrays, gather_cells, leaf, load, size_of

OPENERS: dict[str, Callable[[Path], Arrays]] = {
    "npy": open_npy,
    "npz": open_npz,
    "mat": open_mat,
    "hdf5": open_hdf5,
}
# Names are compared without case or underscores.
_RATES = ("fs", "samplerate", "samplingrate", "samprate", "samplingfrequency", "samplefrequency")
_TUNINGS = ("fc", "centerfrequency", "centrefrequency", "centerfreq", "centrefreq", "inputcenter")
_UNITS = {"": 1.0, "hz": 1.0, "khz": 1e3, "mhz": 1e6, "ghz": 1e9}
_LABEL_WORDS = ({"y", "label", "labels"}, {"class", "classes", "target", "targets", "modulation"})
_GROUP_WORDS = {"group", "groups"}


class ArrayFile:
    """The samples in a file of arrays, with access to the arrays that describe them."""

    def __init__(
        self,
        path: Path,
        format: str,
        *,
        key: str | None = None,
        channel: int | None = None,
        layout: str | None = None,
        labels: str | None = None,
        stack_cells: bool = False,
    ) -> None:
        self.path = path
        self.arrays = gather_cells(OPENERS[format](path), vectors=stack_cells)
        if labels is not None and labels not in self.arrays:
            raise ValueError(
                f"has no array {labels!r}. Choose labels= from: {describe(self.arrays)}."
            )
        others = {name: array for name, array in self.arrays.items() if name != labels}
        self._key = choose_signal(others, key)
        parts = parts_of(self.arrays, self._key)
        shapes = [self.arrays[name].shape for name in ([labels] if labels else self.label_keys())]
        n_labels = {max(shape) for shape in shapes if shape}
        axes = name_axes(parts, self._key, layout, n_labels, from_matlab=format == "mat")
        self.signal = Signal(parts, axes, channel)

    def recording(self, sample_rate: float | None) -> Recording:
        signal = self.signal
        # Each record costs a segment, so their number must be one that the file can hold.
        if signal.n_records > 1:
            check_size(8 * min(len(signal), 32 * signal.n_records), "Split the file.", self.path)
        edges = range(0, len(signal) + 1, max(signal.n_samples, 1))
        segments = [(start, stop, None) for start, stop in pairwise(edges)]
        rate = sample_rate or self.sample_rate()
        return Recording(signal, rate, self.center_frequency(), segments=segments)

    def sample_rate(self) -> float | None:
        """The rate by its usual names, Digital RF's fraction or a Keysight analyser's step."""
        if rate := self._hertz(_RATES):
            return rate
        top = self._hertz(("sampleratenumerator",))
        bottom = self._hertz(("sampleratedenominator", "xdelta"))
        return (top or 1) / bottom if bottom else None

    def center_frequency(self) -> float | None:
        return self._hertz(_TUNINGS)

    def label_keys(self) -> list[str]:
        """Return the arrays that are named like labels."""
        for tier in _LABEL_WORDS:
            if found := [name for name in self._named(tier) if "name" not in leaf(name)]:
                return found
        return []

    def group_keys(self) -> list[str]:
        return self._named(_GROUP_WORDS)

    def per_record(self, names: list[str], argument: str) -> tuple[str, NDArray[Any]]:
        """Return the one array of ``names`` that has a value or a row for each record."""
        count = self.signal.n_records
        fitting = [n for n in names if n in self.arrays and count in (self.arrays[n].shape or [1])]
        if len(fitting) > 1:  # X_train goes with y_train.
            own = set(leaf(self._key).split("_"))
            fitting = [name for name in fitting if own & set(leaf(name).split("_"))] or fitting
        if len(fitting) != 1:
            raise ValueError(
                f"{'several arrays' if fitting else 'no array'} could be the {argument} of its "
                f"{count} record(s). Choose {argument}= from: "
                f"{describe(self.arrays, fitting or None)}; or correct the records with layout=."
            )
        values = np.atleast_1d(self.values(fitting[0]).squeeze())
        if count == 1 and values.size > 1:
            values = values[None]
        return fitting[0], values if len(values) == count else values.T

    def class_names(self, labels: str) -> list[list[str]]:
        """Return each list of text that is named like the names of the classes."""
        named = self._named({"names", "classnames", "classes", "mods", "categories"})
        return [
            self.values(name).ravel().tolist()
            for name in named
            if name != labels and self.arrays[name].dtype.kind in "US"
        ]

    def values(self, name: str) -> NDArray[Any]:
        if self.arrays[name].dtype.hasobject:
            raise ValueError(
                f"{name!r} holds pickled objects, which are never loaded because they can run "
                "code. Save it as numbers or text, such as y.astype(str)."
            )
        values = load(self.arrays[name], self.path)
        return np.char.decode(values, "utf-8", "replace") if values.dtype.kind == "S" else values

    def _named(self, wanted: set[str]) -> list[str]:
        return [n for n in self.arrays if n != self._key and wanted & set(leaf(n).split("_"))]

    def _hertz(self, names: tuple[str, ...]) -> float | None:
        """Return the positive value stored nearest to the samples under one of ``names``."""
        factors = {name + unit: factor for name in names for unit, factor in _UNITS.items()}
        by_scope: dict[int, set[float]] = {}
        for name, array in self.arrays.items():
            factor = factors.get(leaf(name).replace("_", ""))
            if factor is None or array.dtype.kind not in "iufUS" or size_of(array) > 2**24:
                continue
            try:
                values = np.unique(self.values(name)).astype(float) * factor
            except ValueError:  # Text such as "20 MHz".
                continue
            found = {value for value in values.tolist() if 0 < value < math.inf}
            by_scope.setdefault(self._nearness(name), set()).update(found)
        nearest = by_scope[max(by_scope)] if by_scope else set()
        if len(nearest) > 1 and names is _RATES:
            raise ValueError(
                f"states several sample rates ({listing(sorted(nearest))} Hz). Save one file for "
                "each, or pass the true one as sample_rate=."
            )
        return nearest.pop() if len(nearest) == 1 else None

    def _nearness(self, name: str) -> int:
        own, other = (text.replace(".", "/").split("/") for text in (self._key, name))
        shared = [a == b for a, b in zip(own, other[:-1], strict=False)]
        depth = (*shared, False).index(False)
        return 2 * depth + (depth == len(other) - 1)
