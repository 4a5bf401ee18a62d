"""One result file per cell of an experiment, so that an interrupted run loses one cell at most."""

import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np


def run_cell(path, measure, *arguments):
    """Save the dictionary of arrays that ``measure`` returns, unless it is saved already."""
    if path.exists():
        return
    start = process_time()
    arrays = measure(*arguments)
    path.parent.mkdir(parents=True, exist_ok=True)
    # Renamed when whole, so that half a file never counts as a result.
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        np.savez_compressed(file, **arrays)
    partial.replace(path)
    print(f"{path.stem}: {process_time() - start:.0f} s of CPU", file=sys.stderr, flush=True)


def read_cell(path):
    """Return a cell's arrays, or None if it has not been run."""
    if not path.exists():
        return None
    with np.load(path) as file:
        return dict(file)


def add_cell_arguments(parser):
    parser.add_argument("--folder", type=Path, default="build/reproduction", help="for the cells")
    parser.add_argument("--report", action="store_true", help="train nothing, only report")
    parser.add_argument("--pictures", type=Path, metavar="FOLDER", help="draw the pictures there")
    parser.add_argument("--quick", action="store_true", help="a tiny run that keeps no cells")


@contextmanager
def cell_folder(arguments):
    """Yield where the cells go. Those of a quick run must never pass for results."""
    with TemporaryDirectory() as temporary:
        yield Path(temporary) if arguments.quick else arguments.folder
