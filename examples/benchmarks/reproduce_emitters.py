"""Do the emitter paper's results hold, and how do other recognisers compare?

Each setting of each sweep is measured for each seed, and the result is kept in a file of its own.
Run the command again to resume.
"""

import argparse

from _cells import add_cell_arguments, cell_folder, read_cell, run_cell
from _emitter_report import draw_picture, print_tables
from _emitter_sweeps import Sweeps
from threadpoolctl import threadpool_limits

GRID = {
    "snr": (-10, -5, 0, 5, 10, 20, 30),
    "step": (1, 2, 3, 4, 6, 8, 12),
    "hidden": (1, 2, 5, 10, 25, 50),
    "size": (10, 25, 50, 100, 200, 300),
}
QUICK_GRID = {"snr": (10,), "step": (2,), "hidden": (5,), "size": (4,)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweeps", nargs="+", choices=GRID, default=list(GRID))
    parser.add_argument("--seeds", type=int, nargs="+", default=[11, 12, 13])
    add_cell_arguments(parser)
    arguments = parser.parse_args()
    grid, sizes = (QUICK_GRID, (5, 5)) if arguments.quick else (GRID, (200, 500))

    results = {}
    # Idle threads of a pool would be counted in the CPU times.
    with cell_folder(arguments) as folder, threadpool_limits(1):
        for seed in arguments.seeds[: 1 if arguments.quick else None]:
            sweeps = Sweeps(seed, *sizes)
            for sweep, setting in ((name, x) for name in arguments.sweeps for x in grid[name]):
                path = folder / "emitters" / f"seed{seed}_{sweep}{setting}.npz"
                if not arguments.report:
                    run_cell(path, getattr(sweeps, sweep), setting)
                if cell := read_cell(path):
                    results.setdefault(sweep, {}).setdefault(setting, []).append(cell)
    if not results:
        raise SystemExit(f"{arguments.folder} holds no cell with these settings.")
    print_tables(results)
    if arguments.pictures:
        draw_picture(results, arguments.pictures)


if __name__ == "__main__":
    main()
