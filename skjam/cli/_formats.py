"""A recording's events as a table, JSON lines, CSV or SigMF metadata."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from io import StringIO
from math import ceil, log10
from pathlib import Path
from typing import Any

from skjam import __version__
from skjam.cli._messages import printable
from skjam.cli._tables import counted, quantity, receiver, table, unit_of
from skjam.io import Recording, sigmf_metadata
from skjam.io._sigmf_output import fields_of_source
from skjam.scanning import Event

FIELDS = ("file", "start", "stop", "label", "score")
# Spreadsheets in many languages also start a cell after a semicolon or a tab.
_FORMULA = re.compile(r'^(?=[\t\r])|(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+@-])')


def as_table(file: str, recording: Recording, events: Sequence[Event]) -> str:
    """Return a line on the recording and a row for each event, in seconds if the rate is known."""
    rate = recording.sample_rate
    length = quantity(len(recording) / rate, "s") if rate else counted(len(recording), "sample")
    tuning = receiver(rate, recording.center_frequency)
    heading = f"{printable(file)}: {length} {tuning}, {counted(len(events), 'event')}\n"
    if not events:
        return heading
    starts, stops, labels, scores = zip(*events, strict=True)
    durations = [event.stop - event.start for event in events]
    columns = [
        _times("start", starts, len(recording), min(durations), rate),
        _times("stop", stops, len(recording), min(durations), rate),
        _times("duration", durations, max(durations), min(durations), rate),
        ["label", *labels],
        ["score", *(f"{score:.2f}" for score in scores)],
    ]
    header, *rows = zip(*columns, strict=True)
    return heading + table(header, rows)


def _times(
    name: str, samples: Iterable[int], longest: int, shortest: int, rate: float | None
) -> list[str]:
    """Return a column in the unit of the longest time, with three figures of the shortest."""
    if rate is None:
        return [f"{name} (samples)", *map(str, samples)]
    size, unit = unit_of(longest / rate, "s")
    decimals = max(0, ceil(2 - log10(max(shortest, 1) / rate / size)))
    return [f"{name} ({unit})", *(f"{n / rate / size:.{decimals}f}" for n in samples)]


def as_json(file: str, events: Iterable[Event]) -> str:
    return "".join(json.dumps({"file": file, **event._asdict()}) + "\n" for event in events)


def as_csv(rows: Iterable[Sequence[Any]]) -> str:
    text = StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell


def as_sigmf(
    recording: Recording, events: Iterable[Event], destination: Path | None, indent: int | None
) -> str:
    metadata = sigmf_metadata(recording, events)
    for annotation in metadata["annotations"]:
        annotation["core:generator"] = f"skjam {__version__}"
    metadata["global"] |= fields_of_source(recording, destination)
    return json.dumps(metadata, indent=indent) + "\n"
