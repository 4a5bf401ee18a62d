"""Do the compound-jamming paper's results hold, and how do other recognisers compare?

Each model is trained under each condition, and the result is kept in a file of its own. Run the
command again to resume. The whole grid at the paper's 120 epochs takes more than a day of CPU time.
MiniRocket comes from aeon: pip install ".[benchmarks]"
"""

import argparse
from itertools import product

from _cells import add_cell_arguments, cell_folder, read_cell, run_cell
from _jamming_grid import CONDITIONS
from _jamming_models import MODELS, measure
from _jamming_report import draw_pictures, print_tables


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=list(CONDITIONS))
    parser.add_argument("--epochs", type=int, default=120, help="of the paper's two networks")
    parser.add_argument("--pretrain-epochs", type=int, default=20, help="of ML-CR-CV-CNN")
    parser.add_argument("--n-train", type=int, default=100, help="records per combination")
    parser.add_argument("--n-test", type=int, default=100, help="records per combination")
    parser.add_argument("--seed", type=int, default=11)
    add_cell_arguments(parser)
    if parser.parse_args().quick:
        parser.set_defaults(
            # Compiling MiniRocket would take longer than all the rest.
            models=[model for model in MODELS if model != "minirocket"],
            conditions=["jnr15", "jnr15-upto1"],
            epochs=2,
            pretrain_epochs=1,
            n_train=2,
            n_test=2,
        )
    return parser.parse_args()


def cell_path(folder, model, condition, settings):
    """Return a path that names every setting on which the cell depends."""
    epochs = {
        "ml-cr-cv-cnn": f"-{settings.pretrain_epochs}+{settings.epochs}epochs",
        "ml-cv-cnn": f"-{settings.epochs}epochs",
    }.get(model, "")
    records = f"seed{settings.seed}-train{settings.n_train}-test{settings.n_test}"
    return folder / "jamming" / records / f"{model}{epochs}_{condition.name}.npz"


def main():
    settings = parse_arguments()
    cells = {}
    with cell_folder(settings) as folder:
        for model, condition in product(settings.models, map(CONDITIONS.get, settings.conditions)):
            path = cell_path(folder, model, condition, settings)
            if not settings.report:
                run_cell(path, measure, model, condition, settings)
            if cell := read_cell(path):
                cells[model, condition] = cell
    if not cells:
        raise SystemExit(f"{settings.folder} holds no cell with these settings.")
    print_tables(cells)
    if settings.pictures:
        draw_pictures(cells, settings.pictures)


if __name__ == "__main__":
    main()
