"""Choose the reader for a file."""

import os
from collections.abc import Iterable
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from skjam._validation import check_choice
from skjam.io._arrays import OPENERS, ArrayFile
from skjam.io._csv import read_csv
from skjam.io._errors import choose_channel, naming
from skjam.io._names import settings_in_name
from skjam.io._raw import DATATYPES, read_raw
from skjam.io._recording import Recording
from skjam.io._sigmf import DATA, META, files_of_pair, read_sigmf, read_sigmf_archive
from skjam.io._wav import read_wav

EXTENSIONS = {
    "sigmf": (META, DATA, ".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip", ".sigmf.tar"),
    "raw": tuple(f".{name}" for name in DATATYPES),
    "wav": (".wav", ".wave", ".rf64", ".w64", ".flac"),
    "npy": (".npy",),
    "npz": (".npz",),
    "mat": (".mat",),
    "hdf5": (".h5", ".hdf5", ".hdf", ".he5"),
    "csv": (".csv", ".tsv", ".txt"),
}
_SIGNATURES = {
    "wav": (b"RIFF", b"RF64", b"BW64"),
    "npy": (b"\x93NUMPY",),
    "mat": (b"MATLAB ", b"# Created by Octave"),
    "hdf5": (b"\x89HDF\r\n",),
}
_OPTIONS = {
    "sigmf": ("key", "label_field"),
    "raw": ("dtype",),
    "wav": (),
    "csv": ("key", "decimal"),
    **dict.fromkeys(OPENERS, ("key", "layout")),
}
_Name = TypeVar("_Name", str, Path)


def read_recording(
    path: str | PathLike[str],
    *,
    sample_rate: float | None = None,
    center_frequency: float | None = None,
    format: str | None = None,
    dtype: Any = None,
    key: str | None = None,
    channel: int | None = None,
    layout: str | None = None,
    decimal: str | None = None,
    label_field: str | None = None,
    partial: bool = False,
) -> Recording:
    """Open a recording. Its samples are read when it is sliced, where the format allows.

    Parameters
    ----------
    path : path
        SigMF (either file of a pair, or an archive), raw IQ, WAV, .npy, .npz, MATLAB, HDF5 or CSV.
    sample_rate, center_frequency : float or None, default=None
        In hertz. They replace what the file states.
    format : {"sigmf", "raw", "wav", "npy", "npz", "mat", "hdf5", "csv"} or None, default=None
        None goes by the file's signature and extension.
    dtype : str or NumPy type or None, default=None
        How raw samples are stored: an extension (``"cs16"``), a SigMF datatype (``"ri16_be"``),
        or the NumPy type of interleaved I and Q. None goes by the extension.
    key : str or None, default=None
        The array, CSV column or member of a SigMF archive to read, if several could be meant.
        ``"a,b"`` names I and Q.
    channel : int or None, default=None
        The channel to read, if there are several; in a matrix of records, the record.
    layout : str or None, default=None
        An array's axes where its shape is ambiguous, from ``records``, ``channels``, ``samples``
        and ``iq``: for example ``"records,samples,iq"``.
    decimal : {".", ","} or None, default=None
        The decimal mark of a CSV file, if that is ambiguous.
    label_field : str or None, default=None
        The field of a SigMF annotation that holds its label, if not ``core:label``.
    partial : bool, default=False
        Read what is left of a raw, SigMF or WAV file that was cut short, instead of refusing it.

    Returns
    -------
    Recording
        Integers are scaled to [-1, 1). A matrix of records is laid end to end, a segment each.

    Raises
    ------
    ValueError, OSError, ImportError
        With one line that gives the file, the cause and the remedy.
    """
    path = existing_file(path)
    with naming(path):
        format = format_of(path, format)
        stated = {"dtype": dtype, "key": key, "layout": layout, "decimal": decimal}
        stated["label_field"] = label_field
        options = options_for(format, stated)
        if format == "sigmf":
            found = read_sigmf(path, channel=channel, partial=partial, **options)
        elif format == "wav":
            found = read_wav(path, channel=channel, partial=partial)
        elif format in OPENERS:
            found = ArrayFile(path, format, channel=channel, **options).recording(sample_rate)
        else:
            choose_channel(channel, 1)
            is_raw = format == "raw"
            found = (
                read_raw(path, partial=partial, **options) if is_raw else read_csv(path, **options)
            )
        return _completed(found, path, sample_rate, center_frequency)


def read_archive(path: Path, **options: Any) -> list[Recording]:
    """Open every recording in a SigMF archive."""
    found = read_sigmf_archive(existing_file(path), **options_for("sigmf", options))
    return [_completed(recording, path, None, None) for recording in found]


def options_for(format: str, stated: dict[str, Any]) -> dict[str, Any]:
    """Return the options that have a value, for the format's reader. Refuse those it lacks."""
    options = {
        name: value
        for name, value in stated.items()
        if value is not None and name != "format" and (name != "partial" or format not in OPENERS)
    }
    for name in options.keys() - {*_OPTIONS[format], "channel", "partial"}:
        remedy = "Leave it out" + (", or pass format='raw'" if name == "dtype" else "")
        raise ValueError(f"{name}= does not apply to a {format} file. {remedy}.")
    return options


def _completed(
    found: Recording, path: Path, sample_rate: float | None, center_frequency: float | None
) -> Recording:
    """Add what the caller and the file's name say to what its contents do."""
    if not len(found):
        raise ValueError("holds no samples. Record or copy it again.")
    named_rate, named_tuning = settings_in_name(path)
    if center_frequency is None and all(s.center_frequency is None for s in found.segments):
        center_frequency = named_tuning
    return Recording(
        found.samples,
        (found.sample_rate or named_rate) if sample_rate is None else sample_rate,
        center_frequency,
        found.annotations,
        segments=found.segments,
        path=path,
    )


def distinct_recordings(names: Iterable[_Name]) -> list[_Name]:
    """Drop repeats, and the data file of a SigMF pair, as a wildcard gives it."""
    kept: dict[tuple[str, str], _Name] = {}
    for name in names:
        stem, suffix = os.path.splitext(os.path.abspath(name))
        key = stem, META if suffix.lower() in (META, DATA) else suffix
        kept[key] = kept.get(key, name) if suffix.lower() == DATA else name
    return list(kept.values())


def files_of(source: Path) -> list[Path]:
    """Return the files that make up an input. What is wrong with it is reported when it is read."""
    files = [source]
    with suppress(OSError, ValueError):
        source = existing_file(source)
        if source.suffix.lower() in (META, DATA):
            files += [source.with_suffix(end) for end in (DATA, DATA.upper())]
            files += files_of_pair(source)
    return [file for file in files if os.path.exists(file)]


def expanded(name: str | PathLike[str]) -> Path:
    """Expand ``~``. Unlike ``Path.expanduser``, keep a name such as ``~$lock.csv`` as it is."""
    return Path(os.path.expanduser(name))


def existing_file(name: str | PathLike[str]) -> Path:
    """Return the path of a file that has contents. A SigMF pair may be named by its stem."""
    path = expanded(name)
    if not path.exists():
        if Path(f"{path}{META}").is_file():
            return Path(f"{path}{META}")
        raise FileNotFoundError(f"{path}: there is no such file. Check its name and folder.")
    if path.is_dir():
        raise IsADirectoryError(f"{path}: is a folder. Name a recording in it.")
    if not path.is_file():
        raise OSError(f"{path}: is a pipe or a device. Save the samples to a file first.")
    if not path.stat().st_size:
        with naming(path):
            raise ValueError("is empty. Record or copy it again.")
    return path


def format_by_name(path: Path) -> str | None:
    name = path.name.lower()
    return next((format for format, ends in EXTENSIONS.items() if name.endswith(ends)), None)


def format_of(path: Path, stated: str | None) -> str:
    """Return the stated format, or else the one that the contents and the name show."""
    if stated is not None:
        check_choice("format", stated, EXTENSIONS)
        return stated
    named = format_by_name(path)
    if named in ("sigmf", "mat"):
        return named
    with path.open("rb") as file:
        head = file.read(256)
    for format, signatures in _SIGNATURES.items():
        if head.startswith(signatures):
            return format
    if head.startswith(b"PK\3\4") and b".npy" in head:
        return "npz"
    if b"rx_rate" in head and b"strt" in head:
        raise ValueError(
            "has GNU Radio's metadata headers among its samples. Write it with a plain File Sink "
            "or a SigMF Sink, or set the File Meta Sink's header to detached."
        )
    return named or "raw"
