"""A table of numbers in text: where it starts, how it is punctuated, and its columns."""

import csv
import re
import warnings
from collections import Counter
from dataclasses import dataclass, field
from io import StringIO
from itertools import islice, permutations, zip_longest
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from skjam._validation import check_choice
from skjam.io._errors import check_size, require
from skjam.io._stored import I_NAMES, Q_NAMES, are_i_and_q, words

_HEAD_LINES = 2000
_MAX_COLUMNS = 128
# What spreadsheets and data frames put in place of a number.
_PLACEHOLDER = r"(?i:#[A-Z/0]+[!?]|#{3,}$|#?N/?A$|null$|none$)"
_COMMENT = rf"\s*(?!{_PLACEHOLDER})(?:#|%|//)"
_TIDY = str.maketrans({"\u2212": "-", "\u00a0": " ", "'": None})
_AS_COLUMNS = "Save I and Q as two columns of plain numbers, with one sample a row."

Row = list[str]


@dataclass
class Table:
    """The columns that are not empty, by position. Cells that are not numbers are NaN."""

    names: list[str]
    has_header: bool
    lines: NDArray[np.intp]
    columns: dict[int, NDArray[Any]]
    faults: dict[int, str] = field(default_factory=dict)

    def is_numeric(self, column: int) -> bool:
        return column not in self.faults or not np.isnan(self.columns[column]).all()

    def numbers(self, column: int) -> NDArray[Any]:
        """Return a column, which must have a number in every row."""
        if column in self.faults:
            raise ValueError(self.faults[column])
        return self.columns[column]


def read_table(path: Path, decimal: str | None) -> Table:
    check_choice("decimal", decimal, (None, ".", ","))
    check_size(path.stat().st_size, "Convert it to a binary format.")
    file: TextIO
    # Numbers are ASCII, so a title in another encoding does no harm.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        head = [line.rstrip("\n") for line in islice(file, _HEAD_LINES)]
        if any("\0" in line for line in head):
            raise ValueError(
                "is UTF-16, or not text. Save it as CSV UTF-8, or name its format with format=."
            )
        separator = _separator(head, decimal)
        rows, n_wide = [], 0
        for line in head:
            rows.append(_split(line, separator))
            n_wide += sum(map(bool, rows[-1])) > _MAX_COLUMNS
            if n_wide > 2:
                raise ValueError(f"has over {_MAX_COLUMNS} columns. {_AS_COLUMNS}")
        file.seek(0)
        filled = [row for row in rows if any(row)]
        if 0 < len(filled) <= 2 and all(len(_shape(row[:9])) > 3 for row in filled):
            rows, file = _transposed(filled)
            separator = "\t"
        first, names = _find_start(rows)
        body = [row for row in rows[first:] if _shape(row)]
        decimal = decimal or _decimal(body, separator)
        width = max(len(names), Counter(map(len, body)).most_common(1)[0][0])
        for _ in range(first):
            file.readline()
        table = Table(names + [""] * (width + 1 - len(names)), bool(names), np.empty(0, int), {})
        _read_columns(table, file, first, width, separator, decimal)
        if (np.diff(table.lines) > 1).any():
            _note_emptied_rows(path, file, table.lines)
    return table


def _note_emptied_rows(path: Path, file: TextIO, lines: NDArray[np.intp]) -> None:
    """Warn of rows of empty cells among the samples: that is also how pandas writes NaN."""
    file.seek(0)
    within = islice(enumerate(file, 1), lines[0], lines[-1])
    if emptied := [n for n, line in within if re.fullmatch(r'[,;|\t"]+\n', line)]:
        warnings.warn(
            f"{path}: skipped {len(emptied):,} row(s) of empty cells, the first on line "
            f"{emptied[0]}. If they are missing samples, write them as nan.",
            stacklevel=2,
        )


def _number(cell: str, decimal: str | None) -> complex:
    """Parse a real or complex number, with either decimal mark if ``decimal`` is None."""
    text = cell.translate(_TIDY).strip()
    if "_" in text or text.strip("+-()") in ("i", "j", "I", "J"):
        raise ValueError(cell)
    if decimal == "," and "." in text:
        raise ValueError(cell)
    if re.fullmatch(r"\([\d.,]+\)", text):  # A spreadsheet's accounting format.
        text = f"-{text[1:-1]}"
    if decimal != ".":
        text = text.replace(",", ".")
    text = re.sub(r"\s*([+-])\s*", r"\1", text).replace("+-", "-")
    return complex(re.sub(r"\*?(?:i|I|im)(\)?)$", r"j\1", text))


def _is_number(cell: str) -> bool:
    try:
        _number(cell, None)
    except ValueError:
        return False
    return True


def _shape(row: Row) -> tuple[int, ...]:
    """Return the positions of a row's numbers."""
    return tuple(k for k, cell in enumerate(row) if cell and _is_number(cell))


def _split(line: str, separator: str) -> Row:
    if separator == " ":
        # A comment's mark, and a unit in brackets, belong to the word beside them.
        return [
            cell.strip('"') for cell in re.findall(r"(?:^[#%]\s*)?\S+(?: [(\[]\D+?[)\]])?", line)
        ]
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]
    return [cell.strip() for cell in cells]


def _separator(head: list[str], decimal: str | None) -> str:
    """Return the first separator that yields numbers in most of the last lines of the head."""
    lines = [line for line in head if re.search(r"\d", line) and not re.match(_COMMENT, line)]
    lines = lines[len(lines) // 2 :][-200:]

    def mostly(test: Any) -> bool:
        return 2 * sum(map(test, lines)) > len(lines)

    for separator in ";|\t":
        if mostly(lambda line, s=separator: s in line.strip(" ") and ",\t" not in line):
            return separator
    if mostly(lambda line: bool(re.fullmatch(r"\s*[^\s,]+\s+[+-]\s+[^\s,]+[ij]\s*", line))):
        return ";"
    if mostly(lambda line: bool(re.fullmatch(r"\s*-?\d+,\d+ ?[+-] ?\d+,\d+[ij]\s*", line))):
        return ";"
    spaced = r"\s*[^\s,]+(,\d[^\s,]*)?(\s+[^\s,]+(,\d[^\s,]*)?)+\s*"
    if mostly(lambda line: bool(re.fullmatch(spaced, line)) and len(_shape(line.split())) > 1):
        return " "
    # One column with decimal commas: no integer is written as -0 or 065.
    halves = [re.fullmatch(r"\s*(-?\d+)(?:,(\d+(?:[eE][+-]?\d+)?))?\s*", line) for line in lines]
    if all(halves) and (
        decimal == ","
        or any(m and m[2] and (m[1] == "-0" or re.match(r"0\d|\d+[eE]", m[2])) for m in halves)
    ):
        return ";"
    return ","


def _transposed(rows: list[Row]) -> tuple[list[Row], TextIO]:
    """Stand a row vector, or a row of I above a row of Q, upright."""
    if len({len(row) for row in rows}) > 1:
        raise ValueError(f"its two rows differ in length. {_AS_COLUMNS}")
    upright = [list(cells) for cells in zip(*rows, strict=True)]
    return upright[:_HEAD_LINES], StringIO("\n".join(map("\t".join, upright)))


def _find_start(rows: list[Row]) -> tuple[int, Row]:
    """Return the index of the first row of data, and the header above it if there is one."""
    shapes = [() if row and re.match(_COMMENT, row[0]) else _shape(row) for row in rows]
    counts = Counter(shape for shape in reversed(shapes[len(shapes) // 2 :]) if shape)
    counts = counts or Counter(shape for shape in reversed(shapes) if shape)
    if not counts:
        raise ValueError(
            f"has no rows of numbers in its first {_HEAD_LINES:,} lines. {_AS_COLUMNS}"
        )
    usual = counts.most_common(1)[0][0]
    first = next(k for k, shape in enumerate(shapes) if set(shape) >= set(usual))
    # A row that is damaged must fail as data, not pass as a title.
    is_data = [bool(s) or _has_placeholder(row) for s, row in zip(shapes, rows, strict=True)]
    for k in reversed(range(first)):
        row = rows[k]
        is_title = any(row) and re.match(r"[^\W\d]", row[0]) and not _has_placeholder(row[:1])
        if is_data[k] and not is_title and not _is_numbered_header(row):
            first = k
        elif any(row):
            break
    above = [(k, _uncommented(rows[k])) for k in reversed(range(first)) if any(rows[k])]
    for distance, (k, row) in enumerate(above):
        if header := _as_iq_header(
            row, usual[-1] + 1, [r[0] for r in rows[first : first + 3] if r]
        ):
            return next(n for n in range(k + 1, first + 1) if n == first or is_data[n]), header
        if distance >= 2 and any(is_data[k:first]):  # What lies above is an instrument's settings.
            break
    if above:
        _, row = above[0]
        if len(row) > usual[-1] and all(row[k] for k in usual[1:]):
            if row[0] == "" or not _shape(row):
                return first, row
        elif len(row) > 1 and not _shape(row) and all(row) and "".join(row).isalpha():
            _check_header_width(row, usual)
    _check_first_row(rows[first:], first)
    return first, []


def roles(names: Row) -> tuple[list[int], list[int]]:
    """Return the positions of the names that say I, and of those that say Q. "I/Q" is neither."""
    real, imaginary = (
        {k for k, name in enumerate(names) if set(words(name)) & set(role)}
        for role in (I_NAMES, Q_NAMES)
    )
    return sorted(real - imaginary), sorted(imaginary - real)


def _as_iq_header(row: Row, width: int, first_cells: Row) -> Row:
    """Return a row as a header of ``width`` columns if it names I and Q, or else nothing."""
    if len(row) == width - 1 > 1 and first_cells in (["0", "1", "2"], ["1", "2", "3"]):
        row = ["", *row]  # R gives its row numbers no heading.
    elif len(row) == 1:  # A typed header, as for numpy.savetxt, may have its own separator.
        cells = re.split(r"\s*[,;|\t]\s*" + r"|\s+" * (width == 2), row[0])
        row = cells if len(cells) == width else row
    names_both = all(roles(row)) or any(
        are_i_and_q(*pair) for pair in permutations(filter(None, row[:_MAX_COLUMNS]), 2)
    )
    return row if names_both and len(row) >= width else []


def _has_placeholder(row: Row) -> bool:
    return any(re.match(_PLACEHOLDER, cell) for cell in row) and set("".join(row)) != {"#"}


def _is_numbered_header(row: Row) -> bool:
    """Whether a row is the ``,0,1`` that pandas writes above an index and unnamed columns."""
    return row == ["", *map(str, range(len(row) - 1))]


def _uncommented(row: Row) -> Row:
    """Drop the mark before a header such as ``# I,Q``, which numpy.savetxt writes."""
    return [row[0].lstrip("#%/ "), *row[1:]]


def _check_header_width(header: Row, usual: tuple[int, ...]) -> None:
    if any(set(words(cell)) & set(Q_NAMES) for cell in header):
        raise ValueError(
            f"its header has {len(header)} columns but its rows have {usual[-1] + 1}; commas may "
            "serve as both separator and decimal mark. Save it with semicolons or decimal points."
        )


def _check_first_row(rows: list[Row], first: int) -> None:
    rest = [cell for row in rows[1:] for cell in row if cell]
    if rows[0] == ["0", "1"] and len(rest) > 8 and not any(c.lstrip("-").isdigit() for c in rest):
        raise ValueError(
            f"line {first + 1}: '0,1' may be a sample or the header that pandas gives unnamed "
            "columns. Replace it with I,Q if it is the header, or put I,Q above it."
        )


def _decimal(body: list[Row], separator: str) -> str | None:
    """Return the decimal mark, or None if the head holds only whole numbers."""
    marks: Counter[str] = Counter()
    for column in zip_longest(*body, fillvalue=""):
        marked = [cell for cell in column if re.search("[.,]", cell) and _is_number(cell)]
        marks.update("," if "," in cell else "." for cell in marked)
        if (
            marked
            and (separator != "," or "," in marked[0])
            and all(re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", cell) for cell in marked)
            and any(re.fullmatch(r"[+-]?\d{1,3}", cell) for cell in column)
        ):
            raise ValueError(
                f"{marked[0]!r} may have a decimal mark or a thousands separator. Save it without "
                "digit grouping, or pass the decimal mark as decimal=."
            )
    return marks.most_common(1)[0][0] if marks else None


def _read_columns(
    table: Table, file: TextIO, n_above: int, width: int, separator: str, decimal: str | None
) -> None:
    pandas = require("pandas")
    blocks: dict[int, list[NDArray[Any]]] = {k: [] for k in range(width + 1)}
    lines, used = [], set()
    try:
        # A spare column catches a trailing separator, or a cell too many.
        for chunk in pandas.read_csv(
            file,
            sep=r"\s+" if separator == " " else separator,
            decimal=decimal or ".",
            header=None,
            names=range(width + 1),
            index_col=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
            chunksize=2**18,
        ):
            rows = chunk.dropna(how="all")
            if rows[0].dtype.kind not in "iuf":
                text = rows[0].astype(str).str
                is_blank = text.isspace() & (rows.count(axis=1) == 1)
                rows = rows[~(text.match(_COMMENT) | is_blank)]
            lines.append(rows.index.to_numpy() + n_above + 1)
            for k in blocks:
                blocks[k].append(_convert(table, k, rows[k], lines[-1], decimal))
                if rows[k].notna().any():
                    used.add(k)
            if width in used:
                line = lines[-1][rows[width].notna().to_numpy()][0]
                raise ValueError(f"line {line} has more than {width} cells. {_AS_COLUMNS}")
    except pandas.errors.ParserError as error:
        cause = re.sub(r"(?<=line )\d+", lambda line: str(int(line[0]) + n_above), str(error))
        raise ValueError(f"its rows are uneven ({cause.strip()}). {_AS_COLUMNS}") from error
    table.lines = np.concatenate(lines)
    kept = [k for k in range(width) if k in used or table.names[k]]
    table.columns = {k: np.concatenate(blocks.pop(k)) for k in kept}


def _convert(table: Table, k: int, cells: Any, lines: NDArray[np.intp], decimal: str | None) -> Any:
    """Return a block of a column as numbers, noting the column's first bad cell in the table."""

    def note(row: int, problem: str) -> None:
        table.faults.setdefault(
            k,
            f"line {lines[row]}, column {table.names[k] or k}: {problem}. Correct or delete the "
            "row; a missing sample may be written as nan.",
        )

    if (empty := cells.isna().to_numpy()).any():
        note(empty.argmax(), "the cell is empty")
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(float)
    values = np.full(len(cells), np.nan, complex)
    for row, cell in zip(np.flatnonzero(~empty), cells[~empty].tolist(), strict=True):
        try:
            values[row] = _number(str(cell), decimal)
        except ValueError:
            note(int(row), f"{str(cell)[:40]!r} is not a number")
    is_complex = cells[~empty].astype(str).str.contains(r"[\d.*](?:[ijIJ]|im)\)?\s*$").any()
    return values if is_complex or values.imag.any() else values.real
