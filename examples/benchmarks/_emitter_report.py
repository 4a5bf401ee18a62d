"""Tables and a picture of the emitter cells, given as ``{sweep: {setting: [a cell per seed]}}``."""

import numpy as np
from _reporting import print_table, save_picture

RIVALS = {
    "chain": "paper's chain",
    "default": "default",
    "svm": "SVM",
    "mahalanobis": "Mahalanobis",
}
ABLATIONS = {
    "no_target": "chain without target data",
    "no_shla": "chain without SHLA",
    "no_counts": "chain without the 251 counts",
    "no_scale": "chain without duration and bandwidth",
}
VARIED = {
    "training_accuracy": "chain, on its training records",
    "chain": "chain",
    "counts_only": "the 251 counts alone",
}
SECONDS = {f"{key}_seconds": name for key, name in RIVALS.items()}
TABLES = (
    ("Accuracy by SNR (dB)", "snr", RIVALS | ABLATIONS),
    ("Accuracy by grid step", "step", VARIED),
    ("Accuracy by hidden units", "hidden", VARIED),
    ("Accuracy by training records per emitter", "size", RIVALS),
    ("CPU seconds to fit, by training records per emitter", "size", SECONDS),
)


def mean_over_seeds(runs, key):
    """Return the mean of a stored number, or the accuracy of stored predictions."""
    return np.mean([run[key] == run["truth"] if run[key].ndim else run[key] for run in runs])


def print_tables(sweeps):
    for title, sweep, names in TABLES:
        if cells := sweeps.get(sweep):
            rows = [
                [name, *(f"{mean_over_seeds(runs, key):.3f}" for runs in cells.values())]
                for key, name in names.items()
            ]
            rows.append(["seeds", *(str(len(runs)) for runs in cells.values())])
            print_table(["", *map(str, cells)], rows, title)


def draw_picture(sweeps, folder):
    # Imported here, so that the tables need no matplotlib.
    from matplotlib.figure import Figure

    from skjam import plot

    figure = Figure((10, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    runs = [(snr_db, run) for snr_db, cells in sweeps.get("snr", {}).items() for run in cells]
    levels = [snr_db for snr_db, run in runs for _ in run["truth"]]
    for key, name in RIVALS.items():
        if runs:
            labels = (np.concatenate([run[each] for _, run in runs]) for each in ("truth", key))
            plot.accuracy(levels, *labels, level_name="SNR", label=name, ax=left)
        if sizes := sweeps.get("size"):
            accuracies = [mean_over_seeds(cells, key) for cells in sizes.values()]
            right.plot(list(sizes), accuracies, "o-", markersize=4)
    left.autoscale(axis="y")
    right.set(xlabel="Training records per emitter", ylabel="Accuracy, -5 to 30 dB")
    right.grid(alpha=0.3)
    save_picture(figure, folder, "emitters")
