"""Text for people to read."""

from collections.abc import Iterable, Sequence

from skjam._units import si_unit
from skjam.cli._messages import printable


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return aligned lines, with the ``label`` column set left and the numbers right."""
    cells = [list(map(printable, row)) for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    specs = [
        f"{'<' if name == 'label' else '>'}{n}" for name, n in zip(header, widths, strict=True)
    ]
    return "".join(f"  {'  '.join(map(format, row, specs))}".rstrip() + "\n" for row in cells)


def unit_of(value: float, unit: str) -> tuple[float, str]:
    """Return a fitting unit's size, and its name in ASCII."""
    size, name = si_unit(abs(value) or 1, unit)
    return size, name.replace("µ", "u")


def quantity(value: float, unit: str) -> str:
    size, name = unit_of(value, unit)
    return f"{value / size:.7g} {name}"


def receiver(sample_rate: float | None, center_frequency: float | None) -> str:
    if sample_rate is None:
        return "at an unknown sample rate"
    around = f" around {quantity(center_frequency, 'Hz')}" if center_frequency else ""
    return f"at {quantity(sample_rate, 'Hz')}{around}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
