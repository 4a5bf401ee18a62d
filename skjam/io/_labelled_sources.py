"""The recordings of a labelled set, and the labelled stretches in each."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from skjam.io._errors import listing, naming
from skjam.io._raw import UNTYPED
from skjam.io._read import format_by_name, format_of, read_archive, read_recording
from skjam.io._recording import Recording
from skjam.io._sigmf import META, dataset_name, is_archive
from skjam.io._windows import Span, annotated_spans, block_powers, find_bursts

FOLDER = "folder"
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}
_NOTES = (
    ".txt",
    ".md",
    ".json",
    ".png",
    ".jpg",
    ".pdf",
    ".py",
    ".m",
    ".log",
    ".ini",
    ".db",
    ".hdr",
)
_FORMS = (
    "Give SigMF recordings with labelled annotations, a folder that holds only a folder for each "
    "class, or one .npz, .mat or HDF5 file with records and labels."
)

Spans = list[tuple[Recording, Span]]


class Source(NamedTuple):
    """A recording in its unbroken parts. ``label`` is its folder's, or None for annotations."""

    path: Path
    parts: list[Recording]
    label: str | None

    def spans(self) -> Spans:
        if self.label is None:
            return [(part, span) for part in self.parts for span in annotated_spans(part)]
        return [(part, self.span(part, 0, len(part))) for part in self.parts]

    def span(self, part: Recording, start: int, stop: int) -> Span:
        return Span(start, stop, 0, len(part), frozenset([str(self.label)]))

    def rooms(self) -> list[int]:
        """Return the longest window that each labelled stretch has room for."""
        labelled = [span for _, span in self.spans() if span.labels]
        return [
            span.high - span.low for span in [s for s in labelled if not s.is_sliver] or labelled
        ]


def find_sources(paths: list[Path], field: str | None, options: dict[str, Any]) -> list[Source]:
    """Open every recording under ``paths``, without reading its samples."""
    sources: list[Source] = []
    for path in paths:
        if not path.is_dir():
            is_filed = field == FOLDER
            sources += _open(
                path, path.absolute().parent.name if is_filed else None, field, options
            )
            continue
        files = _recordings_in(path, options)
        loose = [file for file in files if file.parent == path]
        # A table beside the class folders is their index, not a recording.
        if field == FOLDER or (field is None and all(format_by_name(f) == "csv" for f in loose)):
            by_folder = defaultdict(list)
            for file in files:
                by_folder[file.relative_to(path).parts[0]].append(file)
            for folder in sorted(filter(_is_visible_folder, path.iterdir())):
                own = by_folder[folder.name]
                if not own:
                    raise ValueError(
                        f"the class folder {folder.name!r} holds no recording. Remove it, or pass "
                        "format= or dtype= if its files have an unusual extension."
                    )
                sources += [s for file in own for s in _open(file, folder.name, None, options)]
        else:
            sources += [source for file in files for source in _open(file, None, field, options)]
    if len({source.label is None for source in sources}) > 1:
        raise ValueError(f"mixes class folders with annotated recordings. {_FORMS}")
    folders = {source.label for source in sources} - {None}
    marked = {mark.label for s in sources for part in s.parts for mark in part.annotations} - {None}
    if field is None and folders and len(marked) > 1 and not marked & folders:
        raise ValueError(
            f"either its folders ({listing(sorted(map(str, folders)))}) or its annotations "
            f"({listing(sorted(map(str, marked)))}) could be the classes. Pass labels='{FOLDER}' "
            "or labels='core:label'."
        )
    if field is None and folders and {str(name).lower() for name in folders} <= _SPLITS:
        raise ValueError(
            f"its folders ({listing(sorted(map(str, folders)))}) are named like parts of a split, "
            f"not classes. Name one of them, or pass labels='{FOLDER}' if they are the classes."
        )
    if not any(source.rooms() for source in sources):
        raise ValueError(
            f"holds no class folders and no annotation with {field or 'core:label'} (labels= "
            f"chooses another field). {_FORMS}"
        )
    return sources


def spans_of(sources: list[Source], n_samples: int, bursts: bool) -> list[Spans]:
    """Return the labelled stretches of each source: only its bursts, if it has any."""
    if sources[0].label is None or not bursts:
        return [source.spans() for source in sources]
    found, levels = zip(*(_bursts(source, n_samples) for source in sources), strict=True)
    floors: dict[str | None, list[float]] = defaultdict(list)
    sizes = Counter(source.label for source in sources)
    for source, own, level in zip(sources, found, levels, strict=True):
        floors[source.label] += [level] if own else []
    # Among recordings of bursts, one that never leaves their noise floor missed the signal.
    limits = {k: 2 * np.median(floor) for k, floor in floors.items() if 2 * len(floor) > sizes[k]}
    spans, silent = [], []
    for source, own, level in zip(sources, found, levels, strict=True):
        is_long = any(len(part) >= 4 * n_samples for part in source.parts)
        missed = is_long and level <= limits.get(source.label, -np.inf)
        spans.append(own or ([] if missed else source.spans()))
        silent += [] if spans[-1] else [source.path]
    if silent:
        warnings.warn(
            f"{listing(silent)}: left out as silent, since the rest of the class holds bursts. "
            "bursts=False keeps everything.",
            stacklevel=4,
        )
    return spans


def _bursts(source: Source, n_samples: int) -> tuple[Spans, float]:
    """Return a source's bursts, and the power of its quietest quarter."""
    spans, levels = [], []
    for part in source.parts:
        powers = block_powers(part)
        levels += [np.quantile(powers, 0.25)] if powers.size else []
        marked = [mark[:2] for mark in part.annotations if mark.label == source.label]
        found = sorted(marked) or list(find_bursts(powers, n_samples))
        if len(source.parts) > 1 and not found:  # A file of records: each was cut to hold a signal.
            found = [(0, len(part))]
        spans += [(part, source.span(part, start, stop)) for start, stop in found]
    return spans, float(min(levels, default=np.inf))


def _is_visible_folder(path: Path) -> bool:
    return path.is_dir() and not path.name.startswith((".", "__MACOSX", "__pycache__"))


def _files(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yield the visible files under a folder, through links that do not lead back up."""
    above |= {folder.resolve()}
    for path in sorted(folder.iterdir()):
        if _is_visible_folder(path) and path.resolve() not in above:
            yield from _files(path, above)
        elif not path.is_dir() and not path.name.startswith("."):
            yield path


def _recordings_in(folder: Path, options: dict[str, Any]) -> list[Path]:
    """Return the files that are recordings. A SigMF pair counts once."""
    files = list(_files(folder))
    described = {
        str(file.with_name(dataset_name(file))).lower()
        for file in files
        if file.suffix.lower() == META
    }

    def is_recording(file: Path) -> bool:
        suffix = file.suffix.lower()
        if str(file).lower() in described or file.name.upper().startswith(("README", "LICENSE")):
            return False
        if suffix in _NOTES:
            return suffix == ".txt" and options.get("format") == "csv"
        return bool(
            format_by_name(file) or suffix[1:] in UNTYPED or {"format", "dtype"} & {*options}
        )

    return list(filter(is_recording, files))


def _open(
    path: Path, label: str | None, field: str | None, options: dict[str, Any]
) -> list[Source]:
    with naming(path):
        is_sigmf = format_of(path, options.get("format")) == "sigmf"
        if label is None and not is_sigmf:
            raise ValueError(f"has no labels. {_FORMS}")
        options = {**options, "label_field": field if label is None else None}
        if is_sigmf and is_archive(path) and "key" not in options:
            recordings = read_archive(path, **options)
        else:
            recordings = [read_recording(path, **options)]
        return [Source(path, recording.split(), label) for recording in recordings]
