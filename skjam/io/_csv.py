"""Columns of I and Q in text, as programs and spreadsheets save them."""

import re
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skjam.io._csv_table import Table, read_table, roles
from skjam.io._errors import listing
from skjam.io._recording import Recording
from skjam.io._samples import to_complex
from skjam.io._stored import I_NAMES, Q_NAMES, are_i_and_q, rises_evenly, words

_TIME = {"t", "time", "times", "timestamp", "seconds", "second", "sec", "zeit"}
_NOT_IQ = {
    *("mag", "magnitude", "abs", "phase", "angle", "power", "db", "dbm"),
    *("ang", "arg", "theta", "phi", "deg", "degrees", "rad", "radians"),
    *("freq", "frequency", "hz", "fs", "fc", "rate", "label", "class"),
}
_COUNTERS = ("", "index", "idx", "n", "sample")
_SECONDS = {"s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "ps": 1e-12}


def read_csv(path: Path, *, key: str | None = None, decimal: str | None = None) -> Recording:
    table = read_table(path, decimal)
    times = [k for k in table.columns if _is_time(table.names[k])]
    chosen = _find_samples(table, times) if key is None else _look_up(table, key)
    parts = [table.numbers(k) for k in chosen]
    if len(parts) == 2 and any(part.dtype.kind == "c" for part in parts):
        raise _ambiguous(table, "holds several columns, some of them complex")
    times = [k for k in times if k not in chosen and table.is_numeric(k)]
    rate = _sample_rate(table, times[0]) if times else None
    is_real = len(parts) == 1 and parts[0].dtype.kind != "c"
    return Recording(parts[0].astype(np.float32) if is_real else to_complex(*parts), rate)


def _is_time(name: str) -> bool:
    found = set(words(name))
    return bool(found & _TIME) and not (found - {"r"}) & {*I_NAMES, *Q_NAMES}


def _find_samples(table: Table, times: list[int]) -> list[int]:
    columns, names = [k for k in table.columns if k not in times], table.names
    real, imaginary = ([k for k in role if k in columns] for role in roles(names))
    if len(real) > 1:  # A column called i may count the rows.
        real = [k for k in real if not rises_evenly(table.columns[k])]
    if len(real) == len(imaginary) == 1:
        return real + imaginary
    pairs = [[i, q] for i, q in permutations(columns, 2) if are_i_and_q(names[i], names[q])]
    if len(pairs) > 1 or (len(real) > 1 and len(imaginary) > 1):
        raise _ambiguous(table, "holds several pairs of I and Q")
    if pairs and not rises_evenly(table.columns[pairs[0][1]]):
        return pairs[0]

    columns = [k for k in columns if table.is_numeric(k)]
    is_complex = [k for k in columns if table.columns[k].dtype.kind == "c"]
    if len(is_complex) == 1:
        return is_complex
    while len(columns) > 2 and _rises(table.columns[columns[0]].real):
        del columns[0]
    if len(columns) == 2 and [_may_be_clock(table.columns[k]) for k in columns] == [True, False]:
        if table.has_header and "".join(words(names[columns[0]])) in _COUNTERS:
            del columns[0]
        elif len(table.columns[columns[0]]) >= 8:
            raise _ambiguous(table, "its first column only rises, so it may be time and not I")
    if any(_NOT_IQ & set(words(table.names[k])) for k in columns):
        raise _ambiguous(table, "its header names something other than I and Q")
    if len(columns) not in (1, 2):
        raise _ambiguous(table, "its header does not tell which columns are I and Q")
    swapped = columns[0] not in real and (columns[0] in imaginary or columns[-1] in real)
    return columns[::-1] if swapped else columns


def _look_up(table: Table, key: str) -> list[int]:
    by_name = {str(k): k for k in table.columns}
    by_name |= {table.names[k].lower(): k for k in table.columns if table.names[k]}
    wanted = [key.lower()] if key.lower() in by_name else key.lower().split(",")
    if len(wanted) > 2 or not all(name.strip() in by_name for name in wanted):
        raise _ambiguous(table, f"has no columns {key!r}")
    return [by_name[name.strip()] for name in wanted]


def _ambiguous(table: Table, cause: str) -> ValueError:
    names = listing(f"{k} {table.names[k]!r}" if table.names[k] else k for k in table.columns)
    return ValueError(
        f"{cause}. Choose I and Q by name or position, as in key='1,2', or one column for a real "
        f"or complex signal; the columns are {names}."
    )


def _rises(values: NDArray[Any]) -> bool:
    return len(values) > 2 and values[0] < values[-1] and bool((np.diff(values) >= 0).all())


def _may_be_clock(values: NDArray[Any]) -> bool:
    """Whether values rise evenly, or with gaps for longer than a signal would."""
    return rises_evenly(values) or (len(values) >= 64 and _rises(values.real))


def _sample_rate(table: Table, column: int) -> float | None:
    name, times = table.names[column], table.numbers(column).real
    if (falls := np.flatnonzero(np.diff(times) < 0)).size:
        raise ValueError(
            f"line {table.lines[falls[0] + 1]}: {name!r} goes backwards. Sort the rows by time, "
            "or save each record in a file of its own."
        )
    # U+FFFD is what becomes of a micro sign that was not saved as UTF-8.
    units = set(words(re.sub("[\u00b5\u03bc\ufffd]", "u", name))) - (_TIME - set(_SECONDS))
    if not rises_evenly(times, tolerance=0.25) or len(units) > 1 or not units <= set(_SECONDS):
        return None
    step = (times[-1] - times[0]) / (len(times) - 1)
    if not units and step >= 1:  # A counter, or a unit that only the author knows.
        return None
    return float(f"{1 / (step * _SECONDS[units.pop() if units else 's']):.7g}")
