"""Tables and pictures of the jamming cells that have been run, keyed by model and condition."""

import _jamming_published as published
import numpy as np
from _jamming_grid import BY_JNR, BY_POWER_RATIO, BY_TYPES, UNSEEN, Condition
from _reporting import print_table, save_picture
from sklearn.metrics import accuracy_score, hamming_loss, precision_recall_curve

from skjam import LVQClassifier
from skjam.metrics import label_accuracy, partial_accuracy
from skjam.simulation import JAMMERS

NAMES = {
    "ml-cr-cv-cnn": "ML-CR-CV-CNN",
    "ml-cv-cnn": "ML-CV-CNN",
    "default": "default",
    "minirocket": "MiniRocket",
    "image-stand-in": "image stand-in",
    "1d-stand-in": "1-D stand-in",
}
_HUES = ("blue", "orange", "green", "red", "purple", "brown")
COLOURS = {model: f"tab:{hue}" for model, hue in zip(NAMES, _HUES, strict=True)}
BASE = Condition()


def exact_match(cell, _condition, rows=slice(None)):
    return f"{accuracy_score(cell['truth'][rows], cell['predicted'][rows]):.3f}"


def uncalibrated_match(cell, _condition):
    return f"{accuracy_score(cell['truth'], cell['probabilities'] >= 0.5):.3f}"


def hamming(cell, _condition):
    return f"{hamming_loss(cell['truth'], cell['predicted']):.4f}"


def last_loss(cell, _condition):
    return f"{cell['train_loss'][-1]:.3f}"


def unseen_match(cell, condition):
    return exact_match(cell, condition, cell["truth"].sum(axis=1) > condition.most_in_training)


def unseen_match_after_recalibration(cell, condition):
    """Score half the unseen records at thresholds from the other half. It is a diagnosis only."""
    is_unseen = cell["truth"].sum(axis=1) > condition.most_in_training
    truth, scores = cell["truth"][is_unseen], cell["probabilities"][is_unseen]
    thresholds = []
    for label in zip(truth[::2].T, scores[::2].T, strict=True):
        precision, recall, candidates = precision_recall_curve(*label)
        f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
        thresholds.append(candidates[f1[:-1].argmax()])
    return f"{accuracy_score(truth[1::2], scores[1::2] >= thresholds):.3f}"


def describe(condition):
    if condition.most_in_training:
        return f"trained on up to {condition.most_in_training}"
    if condition.power_ratio_db:
        return f"ratio {condition.power_ratio_db:+g} dB"
    types = f", {condition.n_types} types" if condition.n_types < len(JAMMERS) else ""
    return f"JNR {condition.jnr_db:g} dB{types}"


def beside(ours, theirs):
    return ours if theirs is None else f"{ours} ({theirs})"


def compare(title, cells, conditions, score, figures):
    """Print a row for each condition and a column for each model, as far as they have been run."""
    models = [model for model in NAMES if any((model, each) in cells for each in conditions)]

    def entry(key):
        return beside(score(cells[key], key[1]) if key in cells else "-", figures.get(key))

    rows = [
        [describe(condition), *(entry((model, condition)) for model in models)]
        for condition in conditions
        if any((model, condition) in cells for model in models)
    ]
    print_table(["", *map(NAMES.get, models)], rows, title)


def print_labels(cells):
    rows = []
    for key in ((model, each) for each in BY_JNR for model in NAMES if (model, each) in cells):
        labels = cells[key]["truth"], cells[key]["predicted"]
        theirs = published.LABEL_ACCURACY.get(key, [None] * len(JAMMERS))
        shares = (f"{share:.3f}" for share in label_accuracy(*labels))
        partial = (f"{partial_accuracy(*labels, at_least=n):.3f}" for n in (1, 2, 3))
        rows.append([describe(key[1]), NAMES[key[0]], *map(beside, shares, theirs), *partial])
    header = ["", "model", *JAMMERS, "1 or more right", "2 or more", "3 or more"]
    print_table(header, rows, "Per-label and partial accuracy")


def print_unseen_by_size(cells):
    rows = []
    for key in ((model, each) for each in UNSEEN for model in NAMES if (model, each) in cells):
        sizes = cells[key]["truth"].sum(axis=1)
        scores = (exact_match(cells[key], key[1], sizes == size) for size in (1, 2, 3, 4))
        rows.append([describe(key[1]), NAMES[key[0]], *scores])
    print_table(["", "model", "1", "2", "3", "4"], rows, "Exact match by number of components")


def print_convergence(cells):
    rows = [
        [describe(condition), NAMES[model], " ".join(f"{x:.2f}" for x in cell["exact_match"])]
        for (model, condition), cell in cells.items()
        if "exact_match" in cell
    ]
    print_table(["", "model", "exact match after each epoch"], rows, "Convergence")


def prototype_classifier(cell):
    """Return the network's own prototypes as a classifier, with fresh embeddings and labels."""
    embeddings, labels = cell["embeddings"], np.take(JAMMERS, cell["embedded_labels"])
    classifier = LVQClassifier(random_state=0).fit(embeddings, labels)
    classifier.prototypes_ = cell["prototypes"][list(map(JAMMERS.index, classifier.classes_))]
    return classifier, embeddings, labels


def nearest_prototype_accuracy(cell, _condition):
    classifier, *test = prototype_classifier(cell)
    return f"{classifier.score(*test):.3f}"


def print_tables(cells):
    def having(array):
        return {key: cell for key, cell in cells.items() if array in cell}

    print("The paper's figures are in brackets. A stand-in has those of the model it replaces.")
    for name, conditions in (("JNR", BY_JNR), ("power ratio", BY_POWER_RATIO), ("types", BY_TYPES)):
        compare(f"Exact match by {name}", cells, conditions, exact_match, published.EXACT_MATCH)
        compare(f"Hamming loss by {name}", cells, conditions, hamming, published.HAMMING_LOSS)
    print_labels(cells)
    compare("Unseen combinations", cells, UNSEEN, unseen_match, published.UNSEEN_EXACT_MATCH)
    print_unseen_by_size(cells)
    calibrated, conditions = having("thresholds"), dict.fromkeys(BY_JNR + BY_POWER_RATIO + BY_TYPES)
    compare("Exact match at thresholds of 0.5", calibrated, conditions, uncalibrated_match, {})
    compare("Training loss in the last epoch", calibrated, conditions, last_loss, {})
    title = "Trained on single types, with thresholds from labelled compounds (not the protocol)"
    compare(title, calibrated, UNSEEN[:1], unseen_match_after_recalibration, {})
    title = "Fresh single types nearest their own prototype"
    compare(title, having("prototypes"), BY_JNR, nearest_prototype_accuracy, {})
    print_convergence(cells)


def draw_pictures(cells, folder):
    # Imported here, so that the tables need no matplotlib.
    from matplotlib.figure import Figure

    from skjam import plot

    figure = Figure((10, 3.8), layout="constrained")
    sweeps = (BY_JNR, "jnr_db", "JNR"), (BY_POWER_RATIO, "power_ratio_db", "Power ratio")
    for ax, (conditions, field, name) in zip(figure.subplots(1, 2), sweeps, strict=True):
        for model in NAMES:
            runs = [(each, cells[model, each]) for each in conditions if (model, each) in cells]
            if runs:
                levels = [getattr(each, field) for each, cell in runs for _ in cell["truth"]]
                labels = (np.vstack([c[key] for _, c in runs]) for key in ("truth", "predicted"))
                ax.set_prop_cycle(color=[COLOURS[model]])
                plot.accuracy(levels, *labels, level_name=name, label=NAMES[model], ax=ax)
        ax.autoscale(axis="y")
    entries = {line.get_label(): line for ax in figure.axes for line in ax.lines}
    figure.legend(entries.values(), entries, loc="outside right upper", frameon=False)
    for ax in figure.axes:
        if ax.lines:
            ax.get_legend().remove()
    save_picture(figure, folder, "jamming")

    figure = Figure((10, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    for model in NAMES:
        if len(curve := cells.get((model, BASE), {}).get("exact_match", ())):
            left.plot(range(1, len(curve) + 1), curve, color=COLOURS[model], label=NAMES[model])
            left.legend()
    left.set(xlabel="Epoch", ylabel="Accuracy (all labels right)")
    left.grid(alpha=0.3)
    if ("ml-cr-cv-cnn", BASE) in cells:
        plot.embeddings(*prototype_classifier(cells["ml-cr-cv-cnn", BASE]), ax=right)
    save_picture(figure, folder, "training")
