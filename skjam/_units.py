"""SI prefixes for tables and axes."""

from math import floor, log10

_PREFIXES = {-9: "n", -6: "µ", -3: "m", 0: "", 3: "k", 6: "M", 9: "G"}


def si_unit(value: float, unit: str) -> tuple[float, str]:
    """Return the size and name of the unit in which a positive value is from 1 to 1,000."""
    exponent = min(max(3 * floor(log10(value) / 3), -9), 0 if unit == "s" else 9)
    return 10.0**exponent, _PREFIXES[exponent] + unit
