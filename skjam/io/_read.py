"""Choose the reader for a file."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from skjam.io._errors import naming
from skjam.io._raw import read_raw
from skjam.io._recording import Recording
from skjam.io._sigmf import read_sigmf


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
    partial: bool = False,
) -> Recording:
    """Open a recording without loading it."""
    path = Path(path)
    with naming(path):
        if ".sigmf" in path.name.lower() and format != "raw":
            found = read_sigmf(path, key=key, channel=channel, partial=partial)
        elif path.suffix == ".npy":
            found = Recording(np.load(path, mmap_mode="r"))
        else:
            found = read_raw(path, dtype=dtype, partial=partial)
        return Recording(
            found.samples,
            found.sample_rate if sample_rate is None else sample_rate,
            center_frequency,
            found.annotations,
            segments=found.segments,
            path=path,
        )
