"""``skjam train``."""

import sys
from argparse import Namespace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from skjam.classifiers import ThresholdCalibrator
from skjam.cli._inputs import label_matrix, open_set
from skjam.cli._messages import printable
from skjam.cli._paths import check_outputs
from skjam.cli._tables import counted, receiver, table
from skjam.io import LabelledSet
from skjam.persistence import save
from skjam.pipelines import make_emitter_pipeline, make_jamming_pipeline


def run(arguments: Namespace) -> int:
    is_jamming = arguments.task == "jamming"
    if not is_jamming and (arguments.epochs or arguments.fine_tune or arguments.multilabel):
        raise ValueError("--epochs, --fine-tune and --multilabel are only for --task jamming.")
    if arguments.fine_tune and arguments.method == "paper":
        raise ValueError("--fine-tune is only for the default method.")
    check_outputs([arguments.output], arguments.files, arguments.overwrite)
    labelled = open_set(arguments, arguments.n_samples, with_background=is_jamming)
    matrix, names = label_matrix(labelled)
    y = _targets(matrix, names, arguments.multilabel)
    if not is_jamming and y.ndim == 2:
        raise ValueError("--task emitter needs one label a record, but some have several or none.")

    model = _pipeline(arguments, labelled)
    last_name, last = model.steps[-1]
    has_groups = isinstance(last, ThresholdCalibrator) and len(np.unique(labelled.groups)) > 1
    X = labelled.X if labelled.X.imag.any() else labelled.X.real
    model.fit(X, y, **({f"{last_name}__groups": labelled.groups} if has_groups else {}))
    if y.ndim == 2:
        # What a DataFrame's columns would have set, without needing pandas.
        last.label_names_ = np.array(names, dtype=object)
    save(model, arguments.output)

    tuning = receiver(labelled.sample_rate, labelled.center_frequency)
    print(
        f"Wrote {printable(str(arguments.output))}, trained on {counted(len(X), 'record')} of "
        f"{counted(X.shape[1], 'sample')} {tuning}"
    )
    counts = [*zip(names, matrix.sum(axis=0), strict=True), ("(none)", np.sum(~matrix.any(axis=1)))]
    print(table(["label", "records"], [(name, str(n)) for name, n in counts if n]), end="")
    return 0


def _targets(matrix: NDArray[np.bool_], names: list[str], multilabel: bool) -> NDArray[Any]:
    """Return the 0/1 matrix, or class names where the labels exclude each other."""
    if len(names) == 1:  # Classifiers take one column for classes, and a scan ignores "none".
        return np.where(matrix[:, 0], names[0], "none")
    if not multilabel and np.all(matrix.sum(axis=1) == 1):
        return np.array(names)[matrix.argmax(axis=1)]
    return matrix.astype(int)


def _pipeline(arguments: Namespace, labelled: LabelledSet) -> Pipeline:
    make = make_jamming_pipeline if arguments.task == "jamming" else make_emitter_pipeline
    model = make(
        arguments.method,
        sample_rate=labelled.sample_rate,
        center_frequency=labelled.center_frequency if labelled.sample_rate else None,
        random_state=arguments.seed,
    )
    if arguments.task == "jamming":
        network = model[-1].estimator if arguments.method == "paper" else model[-1]
        network.set_params(verbose=int(not arguments.quiet and sys.stderr.isatty()))
        if arguments.epochs:
            network.set_params(max_epochs=arguments.epochs)
        if arguments.fine_tune:
            network.set_params(init="pretrained")
    return model
