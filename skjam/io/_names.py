"""The sample rate and centre frequency that recording programs put in a file's name."""

import re
from pathlib import Path

_NUMBER = r"\d+(?:\.\d+)?"
_PREFIXES = {"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}
# Whole conventions only: a lone "20MHz" could be a tuning, a bandwidth or a rate.
_CONVENTIONS = {
    "Gqrx": r"gqrx_\d{8}_\d{6}_(?P<tuning>\d+)_(?P<rate>\d+)_fc",
    "rtl_433": rf".*_(?P<tuning>{_NUMBER}M)_(?P<rate>{_NUMBER}k)",
    "URH": r".*-(?P<tuning>\d+(?:_\d+)?[KkMG]?)Hz-(?P<rate>\d+(?:_\d+)?[KkMG]?)Sps.*",
    "SDR#, HDSDR, SDRuno": rf".*_\d{{8}}_\d{{6}}Z?_(?P<tuning>{_NUMBER}k?)Hz(?:_IQ|_RF)?(?:_\d+)?",
    "SDR++": r"baseband_(?P<tuning>\d+)Hz_.*",
    "KiwiSDR": r"\d{8}T\d{6}Z_(?P<tuning>\d+)_.*iq",
}


def settings_in_name(path: Path) -> tuple[float | None, float | None]:
    """Return the sample rate and the centre frequency, each None unless the name states it."""
    for pattern in _CONVENTIONS.values():
        if match := re.fullmatch(pattern, path.stem):
            return _hertz(match.groupdict().get("rate")), _hertz(match["tuning"])
    return None, None


def _hertz(text: str | None) -> float | None:
    if text is None:
        return None
    digits = text.rstrip("kKMG")
    return round(float(digits.replace("_", ".")) * _PREFIXES[text[len(digits) :]], 3) or None
