"""``skjam scan``."""

import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs
from tqdm.auto import tqdm

from skjam._files import replacing
from skjam.cli import _formats
from skjam.cli._inputs import given, open_model
from skjam.cli._messages import describe, printable, report
from skjam.cli._parser import READER_OPTIONS
from skjam.cli._paths import check_outputs, path_for_each
from skjam.io import Recording, read_recording
from skjam.io._read import distinct_recordings
from skjam.scanning import Event, scan

_FORMAT_OF_ENDING = {".json": "json", ".jsonl": "json", ".csv": "csv", ".sigmf-meta": "sigmf"}


@dataclass
class _Result:
    """What became of one file. ``text`` is None if it could not be scanned."""

    text: str | None = None
    messages: list[tuple[str, str]] = field(default_factory=list)


def run(arguments: Namespace) -> int:
    files, output = distinct_recordings(arguments.files), arguments.output
    arguments.files = files
    if arguments.output_format is None:
        arguments.output_format = _FORMAT_OF_ENDING.get(output and output.suffix.lower(), "table")
    # A SigMF document is about one recording, so each has its own file.
    documents: Sequence[Path | None] = [None] * len(files)
    pictures = documents
    if output and arguments.output_format == "sigmf":
        documents, output = path_for_each(output, files, ".sigmf-meta"), None
    if arguments.plot:
        pictures = _picture_paths(arguments.plot, files)
    outputs = filter(None, [output, *documents, *pictures])
    check_outputs(outputs, [*files, arguments.model], arguments.overwrite)
    model = open_model(arguments)

    n_jobs = min(effective_n_jobs(arguments.jobs), len(files))
    shows_progress = not arguments.quiet and sys.stderr.isatty()
    results = Parallel(n_jobs, return_as="generator")(
        delayed(_process)(file, model, arguments, document, picture, shows_progress and n_jobs == 1)
        for file, document, picture in zip(files, documents, pictures, strict=True)
    )
    hidden = n_jobs == 1 or not shows_progress
    failed, n_scanned, kept = False, 0, []
    try:
        for result in tqdm(results, total=len(files), unit="file", leave=False, disable=hidden):
            with tqdm.external_write_mode():
                for level, message in result.messages:
                    report(level, message)
                    failed |= level == "error"
                if result.text is not None:
                    text = _lead_in(arguments.output_format, n_scanned) + result.text
                    n_scanned += 1
                    if output:
                        kept.append(text)
                    else:
                        print(text, end="", flush=True)
    finally:
        # An interruption keeps the files that were done, unless that would replace an old result.
        if kept and (sys.exception() is None or not output.exists()):
            _write(output, "".join(kept))
    return int(failed)


def _lead_in(output_format: str, n_before: int) -> str:
    if output_format == "csv" and not n_before:
        return _formats.as_csv([_formats.FIELDS])
    return "\n" if output_format == "table" and n_before else ""


def _process(
    file: str,
    model: Any,
    arguments: Namespace,
    document: Path | None,
    picture: Path | None,
    progress: bool,
) -> _Result:
    """Scan one file, perhaps in another process. Nothing that goes wrong with it escapes."""
    result = _Result()
    with _noting_problems(file, result.messages):
        recording = read_recording(file, **given(arguments, READER_OPTIONS))
        options = given(arguments, ("threshold", "overlap", "window"))
        events = scan(recording, model, progress=progress, **options)
        text = _render(file, recording, events, arguments, document)
        if document is not None:
            _write(document, text)
        result.text = "" if document else text
        if picture is not None:
            _draw(file, recording, events, picture)
    return result


@contextmanager
def _noting_problems(file: str, messages: list[tuple[str, str]]) -> Iterator[None]:
    def note(level: str, text: str) -> None:
        messages.append((level, text if text.startswith(f"{Path(file)}:") else f"{file}: {text}"))

    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: note("warning", str(message))
        try:
            yield
        except Exception as error:
            note("error", describe(error))


def _render(
    file: str, recording: Recording, events: list[Event], arguments: Namespace, to: Path | None
) -> str:
    match arguments.output_format:
        case "json":
            return _formats.as_json(file, events)
        case "csv":
            return _formats.as_csv((file, *event) for event in events)
        case "sigmf":
            is_alone = to is not None or len(arguments.files) == 1
            return _formats.as_sigmf(recording, events, to, indent=2 if is_alone else None)
    return _formats.as_table(file, recording, events)


def _write(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, "utf-8", errors="backslashreplace", newline="")


def _picture_paths(path: Path, files: list[str]) -> list[Path]:
    """Return each file's picture. Fail before the scan, not after it, if none can be drawn."""
    import_module("skjam.plot")
    from matplotlib.backend_bases import FigureCanvasBase

    paths = path_for_each(path, files, ".png")
    if paths[0].suffix.lower()[1:] not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"--plot {path} must be a folder, or end in .png, .pdf, .svg or the like.")
    return paths


def _draw(file: str, recording: Recording, events: list[Event], path: Path) -> None:
    from matplotlib.figure import Figure

    from skjam.plot import spectrogram

    n_lanes = len({event.label for event in events})
    figure = Figure((11, 4 + 0.25 * min(n_lanes, 20)), dpi=130, layout="constrained")
    spectrogram(recording, events, title=printable(Path(file).name), ax=figure.subplots())
    with replacing(path) as temporary:
        figure.savefig(temporary)
