"""SigMF recordings: a pair of files, or an archive of pairs.

The metadata is plain JSON and is followed here, since the sigmf package ignores ``core:offset``
and later ``core:header_bytes`` when it reads samples, and mixes up the pairs of an archive.
"""

import hashlib
import json
import warnings
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import partial as bind
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import Any

from skjam._validation import check_number
from skjam.io._archives import Extent, members
from skjam.io._errors import check_complete, choose_channel, listing, naming
from skjam.io._raw import DTYPE_HELP, is_misread, parse_datatype
from skjam.io._recording import Annotation, Recording, Segment
from skjam.io._samples import Frame, InterleavedSamples, open_bytes

META, DATA = ".sigmf-meta", ".sigmf-data"
ALWAYS_HASHED_BYTES = 2**24
_AS_RAW = f"Correct it, or read the data file with format='raw' and {DTYPE_HELP}."

Fields = dict[str, Any]
# A metadata file's name, and a function that finds a file beside it by name.
_Pair = tuple[str, Callable[[str], Extent]]


def read_sigmf(path: Path, *, key: str | None = None, **options: Any) -> Recording:
    if not is_archive(path):
        return _read_pair(path, _on_disk(path), **options)
    pairs = _in_archive(path)
    chosen = [name for name in pairs if key in (None, name, PurePosixPath(name).name)]
    if len(chosen) != 1:
        raise ValueError(
            f"holds {len(pairs)} SigMF recordings ({listing(pairs)}). Choose one with key=."
        )
    return _read_pair(path, pairs[chosen[0]], **options)


def read_sigmf_archive(path: Path, **options: Any) -> list[Recording]:
    """Return every recording in an archive, which is opened only once."""
    return [_read_pair(path, pair, **options) for pair in _in_archive(path).values()]


def _read_pair(
    path: Path,
    pair: _Pair,
    channel: int | None = None,
    partial: bool = False,
    label_field: str = "core:label",
) -> Recording:
    meta_name, find = pair
    info, captures, annotations = _parse(find(meta_name).read())
    frame = _frame(info)
    data = find(_dataset(info, meta_name))

    offset = _count(info, "core:offset", 0)
    starts = [_count(capture, "core:sample_start", 0) for capture in captures]
    marks = [_count(annotation, "core:sample_start") for annotation in annotations]
    # Indices should count from core:offset's origin, but some writers count from the file's.
    if starts and starts[0] >= offset:
        starts = [start - offset for start in starts]
    elif min(marks, default=offset) < offset:
        offset = 0
    runs = _runs(data, frame, info, captures, starts, partial)
    samples = InterleavedSamples(
        data.source, frame, runs, choose_channel(channel, frame.n_channels)
    )
    if is_misread(samples):
        raise ValueError(
            f"core:datatype {info['core:datatype']!r} is wrong: read so, the values are absurd. "
            f"{_AS_RAW}"
        )

    size, found = len(samples), []
    for mark, annotation in zip(marks, annotations, strict=True):
        start = mark - offset
        following = bisect_right(starts, start)
        capture_end = starts[following] if following < len(starts) else max(size, start)
        stop = start + _count(annotation, "core:sample_count", capture_end - start)
        found.append(Annotation(start, stop, _label(annotation.get(label_field))))
    described = max([*starts, *(annotation.stop for annotation in found)], default=0)
    if not partial:
        _check_intact(data, info, size, described, path)
    return Recording(
        samples,
        _hertz(info, "core:sample_rate", at_least=0) or None,
        annotations=[
            (max(start, 0), min(stop, size), label)
            for start, stop, label in found
            if start < size and (start >= 0 or stop > 0)
        ],
        segments=_segments(captures, starts, size),
    )


def files_of_pair(path: Path) -> Iterator[Path]:
    """Yield the metadata file and then the data file of the pair that ``path`` is half of."""
    meta = _beside(path, path.stem + META) if path.suffix.lower() == DATA else path
    yield meta
    yield _beside(path, dataset_name(meta))


def dataset_name(meta: Path) -> str:
    """Return the name of the file that a metadata file describes."""
    with naming(meta):
        return _dataset(_parse(Extent.of_file(meta).read())[0], meta.name)


def _dataset(info: Fields, meta_name: str) -> str:
    dataset = info.get("core:dataset")
    if dataset is None and info.get("core:metadata_only"):
        raise ValueError("holds metadata only (core:metadata_only). Open the recording itself.")
    if dataset is not None and (not isinstance(dataset, str) or set(dataset) & set("/\\")):
        raise ValueError(f"core:dataset must name a file beside it, not {dataset!r}. {_AS_RAW}")
    return dataset or meta_name[: -len(META)] + DATA


def is_archive(path: Path) -> bool:
    return path.suffix.lower() not in (META, DATA, ".json")


def _on_disk(path: Path) -> _Pair:
    name = path.name if path.suffix.lower() == META else path.stem + META
    is_meta = path.suffix.lower() != DATA
    return name, lambda n: Extent.of_file(path if is_meta and n == name else _beside(path, n))


def _in_archive(path: Path) -> dict[str, _Pair]:
    found = members(path)
    inside = {PurePosixPath(name.lower()): extent for name, extent in found.items()}

    def find(folder: PurePosixPath, name: str) -> Extent:
        member = PurePosixPath(str(folder / name).lower())
        if member not in inside:
            raise ValueError(f"lacks {folder / name}. Pack the archive again.")
        return inside[member]

    metas = {n[: -len(META)]: PurePosixPath(n) for n in found if n.lower().endswith(META)}
    if not metas:
        raise ValueError(f"holds no {META} file. Pack the archive again.")
    return {key: (meta.name, bind(find, meta.parent)) for key, meta in metas.items()}


def _beside(path: Path, name: str) -> Path:
    wanted = path.parent / name
    if not wanted.is_file():
        twins = [other for other in path.parent.iterdir() if other.name.lower() == name.lower()]
        if len(twins) != 1:
            raise FileNotFoundError(
                f"{path}: its other half, {name}, is missing. Put it in the same folder; samples "
                "alone can be read with format='raw' and dtype=."
            )
        wanted = twins[0]
    return wanted


def _parse(text: bytes) -> tuple[Fields, list[Fields], list[Fields]]:
    try:
        metadata = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"its metadata is not valid JSON ({error}). {_AS_RAW}") from error
    if not isinstance(metadata, dict) or not isinstance(metadata.get("global"), dict):
        top = listing(metadata) if isinstance(metadata, dict) else type(metadata).__name__
        raise ValueError(
            f"is not valid SigMF: the metadata has no 'global' object at its top level (found: "
            f"{top}), so its datatype cannot be trusted. {_AS_RAW}"
        )
    captures, annotations = metadata.get("captures") or [], metadata.get("annotations") or []
    for name, items in ("captures", captures), ("annotations", annotations):
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise ValueError(f"is not valid SigMF: '{name}' must be a list of objects. {_AS_RAW}")
    captures.sort(key=lambda capture: _count(capture, "core:sample_start", 0))
    # sigmf's own examples leave an empty object in the list.
    return metadata["global"], captures, [item for item in annotations if item]


def _frame(info: Fields) -> Frame:
    datatype = info.get("core:datatype")
    frame = parse_datatype(datatype)
    if frame is None:
        raise ValueError(f"core:datatype is {datatype!r}, not one such as 'cf32_le'. {_AS_RAW}")
    return frame._replace(n_channels=_count(info, "core:num_channels", 1, at_least=1))


def _number(fields: Fields, name: str, default: int | None, **bounds: Any) -> Any:
    value: Any = default if fields.get(name) is None else fields[name]
    try:
        # Published data sets quote their numbers, and MATLAB's jsonencode writes 1.0E+6.
        value = float(value) if isinstance(value, str) else value
        value = int(value) if isinstance(value, float) and value.is_integer() else value
        check_number(name, value, **bounds)
    except ValueError as error:
        raise ValueError(f"{name} cannot be {value!r}. {_AS_RAW}") from error
    return value


def _count(fields: Fields, name: str, default: int | None = None, at_least: int = 0) -> int:
    return _number(fields, name, default, at_least=at_least, below=2**63, integer=True)


def _hertz(fields: Fields, name: str, at_least: float = -1e15) -> float | None:
    if fields.get(name) is None:
        return None
    return float(_number(fields, name, None, at_least=at_least, below=1e15))


def _label(value: Any) -> str | None:
    return None if value is None else str(value).strip(" \t\r\n\0") or None


def _runs(
    data: Extent,
    frame: Frame,
    info: Fields,
    captures: list[Fields],
    starts: list[int],
    partial: bool,
) -> list[tuple[int, int]]:
    """Return the byte offset and the number of frames between one header and the next."""
    end = data.offset + data.size - _count(info, "core:trailing_bytes", 0)
    runs, at, done = [], data.offset, 0
    for start, capture in zip(starts, captures, strict=True):
        header = _count(capture, "core:header_bytes", 0)
        header_at = at + (start - done) * frame.n_bytes
        if header and header_at < end:
            runs.append((at, start - done))
            at, done = header_at + header, start
    count, left_over = divmod(end - at, frame.n_bytes)
    check_complete(
        count >= 0 and not left_over,
        f"its {data.size:,} bytes of data are not a whole number of {frame.n_bytes}-byte samples, "
        "so it is cut short or core:datatype is wrong",
        partial,
    )
    return [*runs, (at, max(count, 0))]


def _check_intact(data: Extent, info: Fields, size: int, described: int, path: Path) -> None:
    """Compare the checksum where that is cheap, or where samples seem to be missing."""
    expected = info.get("core:sha512")
    shortfall = f"the metadata describes {described:,} samples but the data holds {size:,}"
    if expected and (described > size or data.size <= ALWAYS_HASHED_BYTES):
        digest = hashlib.sha512()
        with open_bytes(data.source) as file:
            file.seek(data.offset)
            for left in range(data.size, 0, -(2**20)):
                digest.update(file.read(min(left, 2**20)))
        cause = f": {shortfall}" if described > size else ", so it was cut short or changed"
        intact = digest.hexdigest() == str(expected).lower()
        check_complete(intact, f"the data does not match its core:sha512{cause}", False)
    if described > size:
        warnings.warn(f"{path}: {shortfall}. Annotations end with the data.", stacklevel=2)


def _segments(captures: list[Fields], starts: list[int], size: int) -> list[Segment]:
    """Start a segment wherever the receiver retuned or lost samples."""
    breaks: dict[int, float | None] = {}
    previous: tuple[float | None, int] = (None, 0)
    for start, capture in zip(starts, captures, strict=True):
        tuning = _hertz(capture, "core:frequency")
        lost = _count(capture, "core:global_index", max(start + previous[1], 0)) - start
        # Recorders add a capture for a new time stamp without repeating the frequency.
        state = (previous[0] if tuning is None else tuning, lost)
        if start < size and (not breaks or state != previous):
            breaks[start if breaks else 0] = state[0]
        previous = state
    return [Segment(start, stop, breaks[start]) for start, stop in pairwise([*breaks, size])]
