"""``skjam evaluate``."""

import json
import warnings
from argparse import Namespace
from functools import partial
from inspect import signature
from math import isclose
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import precision_recall_fscore_support

from skjam._validation import Records
from skjam.cli._inputs import label_matrix, open_model, open_set
from skjam.cli._tables import counted, receiver, table
from skjam.io import LabelledSet
from skjam.scanning import scan
from skjam.scanning._model import Scorer

_NOTHING = signature(scan).parameters["ignore"].default
_SCORES = ("precision", "recall", "f1")

Columns = dict[str, NDArray[np.bool_]]


def run(arguments: Namespace) -> int:
    model, window = open_model(arguments), arguments.n_samples
    make_scorer = partial(Scorer, model, window=window, threshold=None, labels=None)
    scorer = make_scorer(real=True)  # Every model takes real records, and the set is not read yet.
    can_say_nothing = scorer.multilabel or any(n.casefold() in _NOTHING for n in scorer.labels)
    labelled = open_set(arguments, scorer.window, with_background=can_say_nothing)
    is_real = not labelled.X.imag.any()
    _check_receiver(scorer, labelled, is_real)
    scorer = make_scorer(real=is_real)
    matrix, names = label_matrix(labelled)
    if labelled.label_names is None and matrix.shape[1] == len(scorer.labels) and scorer.multilabel:
        if names != scorer.labels:
            warnings.warn(
                f"the set's columns have no names: taken as {scorer.labels}", stacklevel=1
            )
        names = scorer.labels
    truth = _by_name(matrix, names)
    if unknown := [name for name in truth if name not in scorer.labels]:
        if len(unknown) == len(truth):
            raise ValueError(f"the set's labels {names} are not among the model's {scorer.labels}.")
        warnings.warn(f"the model lacks {unknown}, so those records count as wrong", stacklevel=1)

    batches = Records(labelled.X).batches(2**22)
    chosen = np.vstack([scorer(labelled.X[rows])[0] for rows in batches])
    scores = _scores(truth, _by_name(chosen, scorer.labels), len(chosen))
    print(json.dumps(scores) if arguments.output_format == "json" else _as_table(scores))
    return 0


def _check_receiver(scorer: Scorer, labelled: LabelledSet, is_real: bool) -> None:
    if scorer.tuning.real not in (None, is_real):
        kinds = ("complex", "real") if is_real else ("real", "complex")
        raise ValueError("the model was trained on {} records, but the set is {}.".format(*kinds))
    trained, given = scorer.tuning[:2], (labelled.sample_rate, labelled.center_frequency)
    slack = 1e-4 * (trained[0] or 0)
    pairs = [(a, b) for a, b in zip(trained, given, strict=True) if None not in (a, b)]
    if not all(isclose(a or 0, b or 0, abs_tol=slack) for a, b in pairs):
        raise ValueError(
            f"the model was trained {receiver(*trained)}, but the set is {receiver(*given)}. "
            "Evaluate on records from the same receiver; only scan converts recordings."
        )


def _by_name(matrix: NDArray[np.bool_], names: list[str]) -> Columns:
    """Return the columns by name. A class that means that nothing is there is no label."""
    columns = zip(names, matrix.T, strict=True)
    return {name: column for name, column in columns if name.casefold() not in _NOTHING}


def _scores(truth: Columns, predicted: Columns, n_records: int) -> dict[str, Any]:
    absent, right, labels = np.zeros(n_records, bool), np.ones(n_records, bool), {}
    for name in truth | predicted:
        present, given = truth.get(name, absent), predicted.get(name, absent)
        right &= present == given
        if present.any() or given.any():
            *shares, _ = precision_recall_fscore_support(
                present, given, average="binary", zero_division=np.nan
            )
            known = [None if np.isnan(share) else float(share) for share in shares]
            counts = {"records": int(present.sum()), "reported": int(given.sum())}
            labels[name] = counts | dict(zip(_SCORES, known, strict=True))
    return {"records": n_records, "accuracy": float(right.mean()), "labels": labels}


def _as_table(scores: dict[str, Any]) -> str:
    rows = [
        [name, str(row["records"]), str(row["reported"])]
        + ["-" if row[score] is None else f"{row[score]:.3f}" for score in _SCORES]
        for name, row in scores["labels"].items()
    ]
    heading = f"Accuracy {scores['accuracy']:.3f} on {counted(scores['records'], 'record')}"
    body = table(["label", "records", "reported", *_SCORES], rows).rstrip()
    return f"{heading} (every label right)\n{body}"
