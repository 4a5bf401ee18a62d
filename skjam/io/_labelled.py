"""Labelled sets for training and cross-validation."""

import math
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skjam._validation import check_label_matrix, check_no_missing, check_number
from skjam.io._arrays import OPENERS, ArrayFile
from skjam.io._errors import check_size, listing, naming
from skjam.io._labelled_sources import Source, find_sources, spans_of
from skjam.io._read import distinct_recordings, existing_file, expanded, format_of, options_for
from skjam.io._recording import Recording
from skjam.io._windows import Span

DEFAULT_LENGTH = 2048


@dataclass(frozen=True, eq=False)
class LabelledSet:
    """Records with their labels. Unpacks as ``X, y, groups``.

    Attributes
    ----------
    X : complex64 array of shape (n_records, n_samples)
    y : array of shape (n_records,), or a 0/1 matrix of shape (n_records, n_labels)
        Classes are given by name wherever the source names them.
    groups : integer array of shape (n_records,)
        Records that share a number must stay on one side of a split.
    sample_rate, center_frequency : float or None
        In hertz. The centre frequency is also None if the recordings differ in it.
    label_names : tuple of str or None
        The columns of a matrix ``y``, or else the sorted classes; None if they have no names.
    """

    X: NDArray[np.complex64]
    y: NDArray[Any]
    groups: NDArray[np.intp]
    sample_rate: float | None
    center_frequency: float | None
    label_names: tuple[str, ...] | None

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter((self.X, self.y, self.groups))


def read_labelled(
    path: str | PathLike[str] | Iterable[str | PathLike[str]],
    *,
    n_samples: int | None = None,
    labels: str | None = None,
    groups: str | None = None,
    multilabel: bool | None = None,
    bursts: bool = True,
    max_windows: int | None = None,
    sample_rate: float | None = None,
    center_frequency: float | None = None,
    **options: Any,
) -> LabelledSet:
    """Load a labelled set as ``X, y, groups``.

    Parameters
    ----------
    path : path or list of paths
        Annotated SigMF recordings or a folder of them; a folder with a folder of recordings for
        each class; or one .npz, .mat or HDF5 file with arrays of records and labels.
    n_samples : int or None, default=None
        The length of a record. None keeps an array's records whole, and cuts recordings into
        windows of 2,048 samples, or shorter if most labelled stretches have less room.
    labels : str or None, default=None
        The array of labels, or the annotation field to use instead of ``core:label``, or
        ``"folder"`` to name each recording's class after its folder.
    groups : str or None, default=None
        The array of groups, if it is not named so.
    multilabel : bool or None, default=None
        Whether ``y`` is a 0/1 matrix. None makes it one when some record has several labels.
        Only a matrix can hold stretches without annotation, as rows of zeros.
    bursts : bool, default=True
        In a folder per class, keep only the bursts of a recording that is otherwise quiet.
    max_windows : int or None, default=None
        The most windows to take from one recording, evenly spread.
    sample_rate : float or None, default=None
        The rate in hertz of files that state none. Different rates are refused.
    center_frequency : float or None, default=None
        Replaces what the files state.
    **options
        For each file, as in ``read_recording``: format, dtype, key, channel, layout and so on.

    Returns
    -------
    LabelledSet
    """
    for name, value in ("n_samples", n_samples), ("max_windows", max_windows):
        if value is not None:
            check_number(name, value, at_least=1, integer=True)
    stated = Recording([], sample_rate, center_frequency)
    options = {name: value for name, value in options.items() if value is not None}
    paths = [expanded(p) for p in ([path] if isinstance(path, str | PathLike) else path)]
    if not paths:
        raise ValueError("path is an empty list. Name at least one file or folder.")
    paths = distinct_recordings(p if p.is_dir() else existing_file(p) for p in paths)
    with naming(paths[0]):
        format = None if paths[0].is_dir() else format_of(paths[0], options.get("format"))
        if format in OPENERS and len(paths) == 1:
            known = options_for(format, options)
            file = ArrayFile(paths[0], format, labels=labels, stack_cells=True, **known)
            X, y, group, names = _from_arrays(file, labels, groups, n_samples, max_windows)
            rates = {paths[0]: file.sample_rate()}
            tunings = {file.center_frequency()}
        else:
            if groups is not None:
                raise ValueError("groups= names an array, but these are recordings. Leave it out.")
            sources = find_sources(paths, labels, options)
            rates = {source.path: source.parts[0].sample_rate for source in sources}
            tunings = {part.center_frequency for source in sources for part in source.parts}
            _common_rate(rates, stated.sample_rate)
            X, y, group, names = _from_recordings(
                sources, n_samples, multilabel, bursts, max_windows
            )
        y, label_names = _shape_labels(y, names, multilabel)
        if center_frequency is not None:
            tunings = {stated.center_frequency}
        tuning = tunings.pop() if len(tunings) == 1 else None
        group = np.unique(group, return_inverse=True)[1]
        return LabelledSet(
            X, y, group, _common_rate(rates, stated.sample_rate), tuning, label_names
        )


_Loaded = tuple[NDArray[np.complex64], NDArray[Any], NDArray[Any], list[str] | None]


def _common_rate(rates: dict[Path, float | None], stated: float | None) -> float | None:
    known = [rate for rate in (stated, *rates.values()) if rate is not None]
    if not known:
        return None
    examples = {rate: file.name for file, rate in rates.items()}
    found = listing(
        f"{f'{hz:.10g} Hz' if hz else 'none'} in {name}" for hz, name in examples.items()
    )
    if not math.isclose(min(known), max(known), rel_tol=1e-4):
        asked = f", and sample_rate={stated:.10g}" if stated else ""
        raise ValueError(
            f"the sample rates differ: {found}{asked}. Resample the recordings to one rate, or "
            "load each rate as a set of its own."
        )
    if None in examples and stated is None:
        raise ValueError(
            f"only some files state their sample rate: {found}. If all share it, say so with "
            "sample_rate=."
        )
    return known[0]


def _spread(count: int, limit: int | None) -> NDArray[np.intp]:
    """Return at most ``limit`` evenly spread indices below ``count``."""
    kept = count if limit is None else min(count, limit)
    return ((np.arange(kept) + 0.5) * count / max(kept, 1)).astype(np.intp)


def _from_arrays(
    file: ArrayFile,
    labels: str | None,
    groups: str | None,
    n_samples: int | None,
    limit: int | None,
) -> _Loaded:
    signal = file.signal
    if not len(signal):
        raise ValueError("holds no samples. Save it again.")
    check_size(8 * len(signal), "Save a part of the records in a smaller file.", file.path)
    labels, y = file.per_record([labels] if labels else file.label_keys(), "labels")
    group = np.arange(signal.n_records)
    if group_keys := [groups] if groups else file.group_keys():
        group = file.per_record(group_keys, "groups")[1]
    length = n_samples or signal.n_samples
    if length > signal.n_samples:
        raise ValueError(f"its records have {signal.n_samples} samples. Lower n_samples={length}.")
    X = signal[:].reshape(signal.n_records, -1)
    if length < signal.n_samples:
        kept = _spread(signal.n_samples // length, limit)
        windows = X[:, : signal.n_samples // length * length].reshape(len(X), -1, length)
        X = windows[:, kept].reshape(-1, length)
        y, group = np.repeat(y, len(kept), axis=0), np.repeat(group, len(kept))

    lists = file.class_names(labels)
    if y.ndim > 1:
        y = check_label_matrix(y, f"array {labels!r}")
        lists = [names for names in lists if len(names) == y.shape[1]]
        return X, y, group, lists[0] if len(lists) == 1 else None
    check_no_missing(y, f"Array {labels!r}")
    if y.dtype.kind in "fiu" and (y == y.round()).all():
        y = y.astype(np.intp)
        # Codes count from zero in Python and from one in MATLAB; only their range tells which.
        lists = [
            n
            for n in lists
            if (y.min() == 0 and y.max() < len(n)) or (y.min() > 0 and y.max() == len(n))
        ]
        if len(lists) == 1 and len(set(lists[0])) == len(lists[0]):
            y = np.array(lists[0])[y - (y.min() > 0)]
    return X, y, group, None


class _Window(NamedTuple):
    part: Recording
    start: int
    span: Span
    group: int


def _from_recordings(
    sources: list[Source],
    n_samples: int | None,
    multilabel: bool | None,
    bursts: bool,
    limit: int | None,
) -> _Loaded:
    if n_samples is None:
        rooms = sorted(room for source in sources for room in source.rooms())
        n_samples = min(DEFAULT_LENGTH, rooms[(len(rooms) - 1) // 2])
    spans = spans_of(sources, n_samples, bursts)
    if multilabel is None:
        multilabel = any(len(span.labels) > 1 for found in spans for _, span in found)
    windows: list[_Window] = []
    for number, found in enumerate(spans):
        own = _choose_windows(found, n_samples, multilabel, limit)
        windows += own if len(sources) == 1 else [w._replace(group=number) for w in own]
        check_size(8 * len(windows) * n_samples, "Take fewer windows with max_windows=.")

    X = np.zeros((len(windows), n_samples), np.complex64)
    for row, (part, start, span, _) in zip(X, windows, strict=True):
        samples = part[start : min(start + n_samples, span.high)]
        row[: len(samples)] = samples
    finite = np.array([np.isfinite(row).all() for row in X], bool)
    if not finite.all():
        spoilt = {windows[k].part.path for k in np.flatnonzero(~finite)}
        warnings.warn(
            f"{listing(spoilt)}: left out {np.sum(~finite)} window(s) with NaN or infinity.",
            stacklevel=3,
        )
        X, windows = X[finite], [window for window, ok in zip(windows, finite, strict=True) if ok]
    if not windows:
        raise ValueError("no labelled stretch gives a usable window. Check the samples and labels.")
    names = sorted({label for window in windows for label in window.span.labels})
    y = np.array([[name in window.span.labels for name in names] for window in windows], np.intp)
    return X, y, np.array([window.group for window in windows]), names


def _choose_windows(
    spans: list[tuple[Recording, Span]], n_samples: int, with_background: bool, limit: int | None
) -> list[_Window]:
    """Place one recording's windows, with a group for each run of spans whose windows overlap."""
    labelled: list[_Window] = []
    background: list[_Window] = []
    group, reached, last = 0, 0, None
    for part, span in spans:
        starts = span.window_starts(n_samples)
        if not span.labels:
            if with_background and span.stop - span.start >= n_samples:
                background += [_Window(part, start, span, -1 - len(background)) for start in starts]
        elif starts:
            is_near = last is not None and last.part is part and starts[0] < reached
            if is_near and span.stop <= reached and last and last.span.labels == span.labels:
                continue
            group += not is_near
            labelled += [_Window(part, start, span, group) for start in starts]
            last, reached = labelled[-1], min(starts[-1] + n_samples, span.high)
    background = _clear_of(background, labelled, n_samples)
    # Most of a long recording is background, which would swamp the labels.
    quota = max(len(labelled), 16)
    windows = labelled + [background[k] for k in _spread(len(background), quota)]
    return [windows[k] for k in _spread(len(windows), limit)]


def _clear_of(windows: list[_Window], others: list[_Window], n_samples: int) -> list[_Window]:
    """Drop the windows that share samples with any of ``others``."""
    taken: dict[tuple[Recording, int], list[int]] = {}
    for other in others:
        taken.setdefault((other.part, other.start // n_samples), []).append(other.start)
    return [
        window
        for window in windows
        if all(
            abs(start - window.start) >= n_samples
            for step in (-1, 0, 1)
            for start in taken.get((window.part, window.start // n_samples + step), ())
        )
    ]


def _shape_labels(
    y: NDArray[Any], names: list[str] | None, multilabel: bool | None
) -> tuple[NDArray[Any], tuple[str, ...] | None]:
    """Return ``y`` as classes or as a matrix, with its names."""
    if y.ndim == 1 and multilabel:
        classes = np.unique(y)
        return (y[:, None] == classes).astype(np.intp), tuple(map(str, classes))
    if y.ndim > 1 and not multilabel and (y.sum(axis=1) == 1).all():
        y = np.array(names)[y.argmax(axis=1)] if names else y.argmax(axis=1)
    if y.ndim == 1:
        return y, tuple(np.unique(y).tolist()) if y.dtype.kind == "U" else None
    if multilabel is not None and not multilabel:
        raise ValueError("some records have several labels or none. Leave out multilabel=False.")
    return y, tuple(names) if names else None
