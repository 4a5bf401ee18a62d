"""Multi-label scores beyond scikit-learn's exact match (``accuracy_score``) and ``hamming_loss``.

Use them in a search through ``make_scorer(partial_accuracy, at_least=3)`` or
``make_scorer(label_accuracy, label=0)``.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skjam._validation import check_label_matrix, check_number

__all__ = ["label_accuracy", "partial_accuracy"]


def partial_accuracy(y_true: ArrayLike, y_pred: ArrayLike, *, at_least: int | None = None) -> float:
    """Return the share of records with ``at_least`` labels right, absences included.

    The default is all labels but one; all of them is the exact match.

    Examples
    --------
    >>> partial_accuracy([[1, 0, 0], [1, 1, 0]], [[1, 0, 1], [0, 0, 0]], at_least=2)
    0.5
    """
    matches = _matches(y_true, y_pred)
    n_labels = matches.shape[1]
    at_least = max(1, n_labels - 1) if at_least is None else at_least
    check_number("at_least", at_least, at_least=1, at_most=n_labels, integer=True)
    return float(np.mean(matches.sum(axis=1) >= at_least))


def label_accuracy(y_true: ArrayLike, y_pred: ArrayLike, *, label: int | str | None = None) -> Any:
    """Return the share of records in which each label is right, as an array.

    ``label``, a column's number or its name in ``y_true``, gives that one share as a float, which
    is what a scorer needs.

    Examples
    --------
    >>> label_accuracy([[1, 0], [1, 1]], [[1, 0], [1, 0]])
    array([1. , 0.5])
    """
    shares = _matches(y_true, y_pred).mean(axis=0)
    if label is None:
        return shares
    names = list(getattr(y_true, "columns", ()))
    if isinstance(label, str):
        if label not in names:
            raise ValueError(f"label={label!r} is not among the column names of y_true: {names}.")
        label = names.index(label)
    check_number("label", label, at_least=0, below=len(shares), integer=True)
    return float(shares[label])


def _matches(y_true: ArrayLike, y_pred: ArrayLike) -> NDArray[np.bool_]:
    if np.ndim(y_pred) == 1 and np.shape(y_true)[1:] == (1,):
        y_pred = np.reshape(y_pred, (-1, 1))  # Classifiers predict a single column as 1-D labels.
    truth, predicted = check_label_matrix(y_true, "y_true"), check_label_matrix(y_pred, "y_pred")
    if truth.shape != predicted.shape:
        raise ValueError(f"y_true has shape {truth.shape}, but y_pred has {predicted.shape}.")
    return truth == predicted
