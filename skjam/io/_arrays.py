"""Files of named arrays: their samples, labels, sample rate and centre frequency."""

import math
import re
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
from skjam.io._stored import Arrays, gather_cells, leaf, load, rises_evenly, size_of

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
        self.path, self._format = path, format
        self.arrays = gather_cells(OPENERS[format](path), path, vectors=stack_cells)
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
        if layout is None and "iq" in axes and self.signal.n_records == 1:
            self._check_i_is_not_time(",".join(filter(None, axes)))

    def _check_i_is_not_time(self, layout: str) -> None:
        head = self.signal[:4096]
        wavers = {-1, 1} <= set(np.sign(np.diff(np.nan_to_num(head.imag).astype(float))))
        if len(head) >= 8 and wavers and rises_evenly(head.real):
            raise ValueError(
                f"the first of the two series in {self._key} rises evenly, so it may be time and "
                f"not I. Pass layout='{layout.replace('iq', 'channels')}' and channel=1 to read "
                f"the second as a real signal, or layout='{layout}'."
            )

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
        """Digital RF's fraction, a Keysight analyser's step, or the rate by a usual name."""
        nearness, rates = self._nearest(_RATES)
        nearness_of_step, steps = self._nearest(("sampleratedenominator", "xdelta"))
        if nearness_of_step > nearness:
            tops = self._nearest(("sampleratenumerator",))[1] or {1}
            rates = {top / step for top in tops for step in steps}
        if len(rates) > 1:
            raise ValueError(
                f"states several sample rates ({listing(sorted(rates))} Hz). Save a file for each."
            )
        return min(rates, default=None)

    def center_frequency(self) -> float | None:
        tunings = self._nearest(_TUNINGS)[1]
        return tunings.pop() if len(tunings) == 1 else None

    def label_keys(self) -> list[str]:
        """Return the arrays that are named like labels."""
        for tier in _LABEL_WORDS:
            if found := [
                name for name in self._named(tier) if not re.search("@|name", name.lower())
            ]:
                return found
        return []

    def group_keys(self) -> list[str]:
        return [name for name in self._named(_GROUP_WORDS) if "@" not in name]

    def per_record(self, names: list[str], argument: str) -> tuple[str, NDArray[Any]]:
        """Return the one array of ``names`` that has a value or a row for each record."""
        count = self.signal.n_records
        fitting = [n for n in names if n in self.arrays and count in (self.arrays[n].shape or [1])]
        if len(fitting) > 1:  # X_train goes with y_train, and X with y rather than y_coarse.
            own = set(leaf(self._key).split("_"))
            related = [name for name in fitting if own & set(leaf(name).split("_"))]
            fitting = related or [name for name in fitting if "_" not in leaf(name)] or fitting
        if len(fitting) != 1:
            objects = (
                " MATLAB's categorical and string arrays cannot be read: save cellstr(labels)."
            )
            raise ValueError(
                f"{'several arrays' if fitting else 'no array'} could be the {argument} of its "
                f"{count} record(s). Choose {argument}= from: "
                f"{describe(self.arrays, fitting or None)}; or correct the records with layout=."
                + (objects if self._format == "mat" and not fitting else "")
            )
        values = np.atleast_1d(self.values(fitting[0]).squeeze())
        if count == 1 and values.size > 1:
            values = values[None]
        return fitting[0], values if len(values) == count else values.T

    def class_names(self, labels: str) -> list[list[str]]:
        """Return each list of text that is named like the names of the classes."""
        named = self._named({"names", "classnames", "classes", "labels", "mods", "categories"})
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

    def _nearest(self, names: tuple[str, ...]) -> tuple[int, set[float]]:
        """Return the positive values stored nearest to the samples under any of ``names``."""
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
            if found := {value for value in values.tolist() if 0 < value < math.inf}:
                by_scope.setdefault(self._nearness(name), set()).update(found)
        by_scope[-1] = set()
        return max(by_scope), by_scope[max(by_scope)]

    def _nearness(self, name: str) -> int:
        """Rank a value by the groups that it shares with the samples; -1 if it is another's."""
        own, other = (re.split("[/.,]", text) for text in (self._key, name))
        shared = [a == b for a, b in zip(own, other[:-1], strict=False)]
        depth = (*shared, False).index(False)
        encloses = depth == len(other) - 1
        is_anothers = not encloses and name.rpartition("/@")[0] in self.arrays
        return -1 if is_anothers else 2 * depth + encloses
