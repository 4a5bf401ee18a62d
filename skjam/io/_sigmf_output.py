"""SigMF metadata and files, written."""

import hashlib
import json
import math
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from skjam.io._recording import Recording
from skjam.io._samples import BLOCK, InterleavedSamples
from skjam.io._sigmf import DATA, META


def sigmf_metadata(
    recording: Recording, annotations: Iterable[Any] | None = None
) -> dict[str, Any]:
    """Return SigMF metadata for a recording, ready for ``json.dump``.

    Parameters
    ----------
    recording : Recording
    annotations : iterable or None, default=None
        Objects with ``start``, ``stop``, ``label`` and perhaps ``score``, such as the events of
        a scan, or tuples in that order. None takes the recording's own. A score is stored as
        ``skjam:score``.

    Examples
    --------
    >>> metadata = sigmf_metadata(Recording([1j, 2j, 3j]), [(1, 3, "tone", 0.5)])
    >>> metadata["annotations"]
    [{'core:sample_start': 1, 'core:sample_count': 2, 'core:label': 'tone', 'skjam:score': 0.5}]
    """
    marks = [
        _mark(item) for item in (recording.annotations if annotations is None else annotations)
    ]
    info = {
        "core:datatype": "rf32_le" if recording.is_real else "cf32_le",
        "core:version": "1.2.0",
        "core:sample_rate": recording.sample_rate,
    }
    captures = [
        {"core:sample_start": start, "core:frequency": tuning}
        for start, _, tuning in recording.segments
    ]
    metadata: dict[str, Any] = {
        "global": _known(info),
        "captures": [_known(capture) for capture in captures],
        "annotations": sorted(marks, key=lambda mark: mark["core:sample_start"]),
    }
    if any("skjam:score" in mark for mark in marks):
        extension = {"name": "skjam", "version": "1.0.0", "optional": True}
        metadata["global"]["core:extensions"] = [extension]
    return metadata


def write_sigmf(path: str | PathLike[str], recording: Recording, overwrite: bool = False) -> Path:
    """Write a recording as a SigMF pair of 32-bit floats, and return the metadata file's path.

    ``path`` may end in ``.sigmf-meta``, ``.sigmf-data`` or neither. An existing file is kept,
    with a FileExistsError, unless ``overwrite`` is true. Both files are written in full before
    either takes its name, so a failure while writing leaves the old ones as they were.
    """
    path = Path(path)
    stem = path.stem if path.suffix.lower() in (META, DATA, ".sigmf") else path.name
    meta, data = path.with_name(stem + META), path.with_name(stem + DATA)
    for target in meta, data:
        if target.exists() and not overwrite:
            raise FileExistsError(f"{target}: exists already. Choose another name or overwrite it.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"{path}: the folder {path.parent} does not exist. Create it.")
    metadata, digest = sigmf_metadata(recording), hashlib.sha512()
    with TemporaryDirectory(dir=path.parent, prefix=".skjam-") as folder:
        new_meta, new_data = Path(folder, "meta"), Path(folder, "data")
        with new_data.open("wb") as file:
            for start in range(0, len(recording), BLOCK):
                block = recording[start : start + BLOCK].astype("<c8", copy=False)
                stored = (block.real if recording.is_real else block).tobytes()
                digest.update(stored)
                file.write(stored)
        metadata["global"]["core:sha512"] = digest.hexdigest()
        new_meta.write_text(json.dumps(metadata, indent=2) + "\n", encoding="utf-8")
        new_data.replace(data)
        new_meta.replace(meta)
    return meta


def fields_of_source(recording: Recording, meta: Path | None) -> dict[str, Any]:
    """Return global fields that describe a recording's own file truly, or else claim no file.

    ``meta`` is where the metadata will lie: it can name only a file beside it.
    """
    samples = recording.samples
    if isinstance(samples, InterleavedSamples) and isinstance(data := samples.source, Path):
        frame = samples.frame
        number = f"{frame.number.kind}{8 * frame.number.itemsize}"
        holds_nothing_else = data.stat().st_size == len(samples) * frame.n_bytes
        if holds_nothing_else and number in ("f32", "f64", "i8", "i16", "i32", "u8", "u16", "u32"):
            order = {"<": "_le", ">": "_be", "|": ""}[frame.number.str[0]]
            is_beside = meta is not None and meta.resolve().parent == data.parent.resolve()
            return _known(
                {
                    "core:datatype": f"{'r' if frame.is_real else 'c'}{number}{order}",
                    "core:num_channels": frame.n_channels,
                    "core:dataset": data.name if is_beside else None,
                }
            )
    return {"core:metadata_only": True}


def _mark(item: Any) -> dict[str, Any]:
    if hasattr(item, "start"):
        item = item.start, item.stop, item.label, getattr(item, "score", None)
    start, stop, label, *rest = item
    score = rest[0] if rest else None
    return _known(
        {
            "core:sample_start": int(start),
            "core:sample_count": int(stop - start),
            "core:label": None if label is None else str(label),
            "skjam:score": float(score) if score is not None and math.isfinite(score) else None,
        }
    )


def _known(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
