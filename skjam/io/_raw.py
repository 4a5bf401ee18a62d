"""Headerless samples, as GNU Radio, URH, rtl_sdr, hackrf_transfer and UHD write them."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from skjam.io._archives import members
from skjam.io._errors import check_complete
from skjam.io._recording import Recording
from skjam.io._samples import Frame, InterleavedSamples, Samples

# URH's names count the bits of a whole pair.
DATATYPES = {
    **dict.fromkeys(["cf32", "fc32", "cfile", "complex", "complex64", "coco"], "cf32"),
    **dict.fromkeys(["cf64", "fc64", "complex128"], "cf64"),
    **dict.fromkeys(["cs32", "sc32", "ci32"], "ci32"),
    **dict.fromkeys(["cs16", "sc16", "ci16", "c16", "complex32s"], "ci16"),
    **dict.fromkeys(["cu16", "complex32u"], "cu16"),
    **dict.fromkeys(["cs8", "sc8", "ci8", "c8", "complex16s"], "ci8"),
    **dict.fromkeys(["cu8", "uc8", "complex16u"], "cu8"),
}
# NumPy counts bytes where these extensions and SigMF count bits.
_TWO_MEANINGS = ("c8", "c16", "complex", "i8", "u8", "f16")
UNTYPED = ("bin", "dat", "iq", "raw")
DTYPE_HELP = (
    "dtype='cf32' (GNU Radio), 'cf64' (NumPy), 'cs16' (UHD), 'cs8' (HackRF) or 'cu8' (rtl_sdr)"
)


def parse_datatype(name: Any) -> Frame | None:
    """Return the frame that a SigMF datatype stands for: little-endian unless it says not."""
    match = re.fullmatch(r"([cr])(f16|f32|f64|[iu](?:8|16|32))(?:_([lb])e)?", str(name))
    if not match:
        return None
    order = ">" if match[3] == "b" else "<"
    return Frame(np.dtype(f"{order}{match[2][0]}{int(match[2][1:]) // 8}"), match[1] == "r")


def frame_of(dtype: Any) -> Frame:
    """Return the frame for a user's ``dtype``: an extension, a SigMF datatype or a NumPy type."""
    name = str(dtype).lower()
    if name in _TWO_MEANINGS:
        raise ValueError(
            f"dtype={dtype!r} means one type to NumPy and another to radio software. Pass, for "
            f"example, {DTYPE_HELP}."
        )
    name = name.lstrip(".")
    if frame := parse_datatype(DATATYPES.get(name, name)):
        return frame
    try:
        number = np.dtype(dtype)
    except TypeError:
        number = np.dtype(object)
    if number.kind == "c":
        return Frame(np.dtype(f"{number.str[0]}f{number.itemsize // 2}"), False)
    if number.kind not in "iuf":
        raise ValueError(f"dtype={dtype!r} is not a sample type. Pass, for example, {DTYPE_HELP}.")
    return Frame(number, False)


def read_raw(path: Path, *, dtype: Any = None, partial: bool = False) -> Recording:
    extension = path.suffix.lower()[1:]
    is_stated = dtype is not None
    if not is_stated:
        is_gqrx = re.fullmatch(r"gqrx_.*_fc\.raw", path.name, re.IGNORECASE)
        dtype = "cf32" if is_gqrx else DATATYPES.get(extension)
    if dtype is None:
        raise ValueError(
            f"nothing in its name or contents tells how the samples are stored. Pass {DTYPE_HELP}, "
            "or format= if it is not raw IQ."
        )
    frame = frame_of(dtype)
    source: Path | bytes = path
    offset, size = 0, path.stat().st_size
    if extension == "coco":
        inside = list(members(path).values())
        if len(inside) != 1:
            raise ValueError(f"holds {len(inside)} files, not one. Unpack it with tar.")
        source, offset, size = inside[0]
    check_complete(
        size % frame.n_bytes == 0,
        f"its {size:,} bytes are not a whole number of {frame.n_bytes}-byte samples, so it is "
        "cut short or needs another dtype=",
        partial,
    )
    samples = InterleavedSamples(source, frame, [(offset, size // frame.n_bytes)])
    if not is_stated and is_misread(samples):
        raise ValueError(
            f"does not hold {dtype} as its name says: read so, the values are absurd. Pass the "
            f"true type: {DTYPE_HELP}."
        )
    return Recording(samples)


def is_misread(samples: Samples) -> bool:
    """Whether floats look like the bits of another type, such as complex128 or small integers."""
    middle = len(samples) // 2
    with np.errstate(all="ignore"):
        values = np.abs(samples[middle : middle + 4096].view(np.float32))
    absurd = np.count_nonzero((values > 1e18) & np.isfinite(values))
    # Small positive integers read as denormal numbers, and small negative ones as NaN.
    denormal = np.count_nonzero((values > 0) & (values < np.finfo(np.float32).tiny))
    return bool(max(absurd, min(denormal, np.isnan(values).sum())) > max(3, 0.05 * len(values)))
