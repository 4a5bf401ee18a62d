"""Pictures of what a fitted model has learnt."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import precision_recall_curve, precision_recall_fscore_support
from sklearn.pipeline import Pipeline
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted

from skjam._validation import check_label_matrix, label_columns
from skjam.plot._style import add_legend, colour, new_axes

_BESIDE = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "borderaxespad": 0, "frameon": False}
_LOSSES = {"train_loss": ("training set", ".-"), "valid_loss": ("validation set", ".--")}


def precision_recall(model: Any, X: ArrayLike, y: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw each label's precision-recall curve, with a dot where the model's decisions put it.

    The legend gives the thresholds: a :class:`~skjam.ThresholdCalibrator`'s, or else the 0.5 of
    a multi-label model. Labels that never occur in ``y`` have no curve.

    Parameters
    ----------
    model : fitted classifier, pipeline or search with ``predict_proba``
    X, y : array-like
        Records that it was not trained on, and their 1-D labels or 0/1 matrix.
    ax : matplotlib Axes, default=None

    Examples
    --------
    >>> from sklearn.datasets import make_multilabel_classification
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from skjam import ThresholdCalibrator
    >>> X, Y = make_multilabel_classification(200, n_classes=3, random_state=0)
    >>> model = ThresholdCalibrator(KNeighborsClassifier()).fit(X[:100], Y[:100])
    >>> len(precision_recall(model, X[100:], Y[100:]).get_legend().get_texts())
    3
    """
    check_is_fitted(model)
    check_consistent_length(X, y)
    scores = label_columns(model, model.predict_proba(X))
    predicted = np.asarray(model.predict(X))
    truth, names = _label_matrix(model, y, predicted)
    decisions, _ = _label_matrix(model, predicted, predicted)
    thresholds = _find(model, "thresholds_")
    if thresholds is None and predicted.ndim == 2:
        thresholds = np.full(len(names), 0.5)

    ax = new_axes() if ax is None else ax
    for index in np.flatnonzero(truth.any(axis=0)).tolist():
        precisions, recalls, _ = precision_recall_curve(truth[:, index], scores[:, index])
        name = names[index] + ("" if thresholds is None else f", threshold {thresholds[index]:.3g}")
        ax.plot(recalls, precisions, drawstyle="steps-post", color=colour(index), label=name)
        precision, recall, *_ = precision_recall_fscore_support(
            truth[:, index], decisions[:, index], average="binary", zero_division=1
        )
        ax.scatter(recall, precision, 50, color=colour(index), edgecolors="black", zorder=3)
    ax.set(xlabel="Recall", ylabel="Precision", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    ax.grid(alpha=0.3)
    add_legend(ax, **_BESIDE)
    return ax


def embeddings(model: Any, X: ArrayLike, y: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw the records' embeddings on their two principal axes, with a star at each prototype.

    The stars are ``prototypes_`` for an :class:`~skjam.LVQClassifier` or a multi-class
    :class:`~skjam.MLCRCVCNNClassifier`. Other networks have no prototypes among their final
    embeddings, so a star is the mean of the records that hold that label alone.

    Parameters
    ----------
    model : fitted neural classifier or LVQClassifier, or a pipeline or search that ends in one
    X, y : array-like
        Records, and their 1-D labels or 0/1 matrix.
    ax : matplotlib Axes, default=None

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skjam import LVQClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> embeddings(LVQClassifier().fit(X, y), X, y).get_legend().get_texts()[-1].get_text()
    'prototype'
    """
    check_is_fitted(model)
    check_consistent_length(X, y)
    *wrappers, core = _nested(model)
    if not (hasattr(core, "embed") or hasattr(core, "prototypes_")):
        raise ValueError(
            f"{type(core).__name__} has no embeddings: use a neural classifier or LVQClassifier."
        )
    inputs = X
    for wrapper in wrappers:
        if isinstance(wrapper, Pipeline) and len(wrapper) > 1:
            inputs = wrapper[:-1].transform(inputs)
        elif getattr(wrapper, "transformer_", None) is not None:
            inputs = wrapper.transformer_.transform(inputs)
    points = np.asarray(core.embed(inputs) if hasattr(core, "embed") else inputs)
    if min(points.shape) < 2:
        raise ValueError(f"A plane needs two records and two features; got {points.shape}.")
    truth, names = _label_matrix(model, y, np.asarray(core.predict(inputs[:1])))  # type: ignore[index]
    n_labels = truth.sum(axis=1)
    alone = truth & (n_labels == 1)[:, None]
    shown = np.flatnonzero(alone.any(axis=0)).tolist()
    if hasattr(core, "prototypes_") and not core.multilabel_:
        stars, star_name = core.prototypes_[shown], "prototype"
    else:
        stars = alone[:, shown].T @ points / alone[:, shown].sum(axis=0)[:, None]
        star_name = "label's mean"
    projection = PCA(2, random_state=0).fit(points)
    across, up = projection.transform(points).T

    ax = new_axes() if ax is None else ax
    for index in shown:
        rows = alone[:, index]
        ax.scatter(across[rows], up[rows], 14, color=colour(index), label=names[index], zorder=2)
    for rows, name, marker in ((n_labels > 1, "several labels", "+"), (n_labels == 0, "none", "x")):
        if rows.any():
            ax.scatter(
                across[rows], up[rows], 14, "0.65", marker=marker, linewidths=0.7, label=name
            )
    if shown:
        star: dict[str, Any] = {"s": 240, "marker": "*", "edgecolors": "black", "zorder": 3}
        ax.scatter(*projection.transform(stars).T, color=[colour(i) for i in shown], **star)
        ax.scatter([], [], color="white", label=star_name, **star)
    for axis, number, share in zip(
        (ax.xaxis, ax.yaxis), (1, 2), projection.explained_variance_ratio_, strict=True
    ):
        axis.set_label_text(f"Principal axis {number} ({share:.0%} of the variance)")
    add_legend(ax, **_BESIDE)
    return ax


def history(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a network's training loss, and its validation loss if it has one, by epoch.

    Stages (pretraining, then training) follow each other as separate curves.

    Parameters
    ----------
    model : fitted neural classifier, or a pipeline or search that ends in one
    ax : matplotlib Axes, default=None

    Examples
    --------
    >>> from skjam import SpectrogramCNNClassifier, datasets
    >>> X, Y = datasets.make_jamming(1, random_state=0)
    >>> history(SpectrogramCNNClassifier(max_epochs=2).fit(X, Y)).lines[0].get_xdata().tolist()
    [1, 2]
    """
    check_is_fitted(model)
    epochs = _find(model, "history_")
    if not epochs:
        raise ValueError("The model has no training history: only networks that were fitted do.")
    ax = new_axes() if ax is None else ax
    n_earlier = 0
    for index, (stage, group) in enumerate(groupby(epochs, lambda epoch: epoch["stage"])):
        rows = list(group)
        numbers = n_earlier + np.arange(1, len(rows) + 1)
        n_earlier += len(rows)
        prefix = "" if len(rows) == len(epochs) else f"{stage} stage, "
        for key, (name, style) in _LOSSES.items():
            if key in rows[0]:
                losses = [row[key] for row in rows]
                ax.plot(numbers, losses, style, color=colour(index), label=prefix + name)
    ax.set(xlabel="Epoch", ylabel="Cross-entropy (nats)", ylim=(0, None))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.grid(alpha=0.3)
    add_legend(ax)
    return ax


def _nested(model: Any) -> Iterator[Any]:
    """Yield the model, then each one that makes its predictions for it."""
    while model is not None:
        yield model
        if isinstance(model, FrozenEstimator):
            model = model.estimator
        elif isinstance(model, Pipeline):
            model = model[-1]
        else:
            model = getattr(model, "best_estimator_", getattr(model, "estimator_", None))


def _find(model: Any, attribute: str) -> Any:
    return next((getattr(m, attribute) for m in _nested(model) if hasattr(m, attribute)), None)


def _label_matrix(
    model: Any, y: Any, predicted: NDArray[Any]
) -> tuple[NDArray[np.bool_], list[str]]:
    """Return ``y`` as a column for each of the model's labels or classes, and their names."""
    if predicted.ndim == 1:
        labels = column_or_1d(y)
        if unknown := set(labels.tolist()) - set(model.classes_.tolist()):
            raise ValueError(f"y holds classes that the model lacks: {unknown}.")
        return labels[:, None] == model.classes_, [str(name) for name in model.classes_]
    names = _find(model, "label_names_")
    if names is None:
        names = getattr(y, "columns", [f"label {i}" for i in range(predicted.shape[1])])
    elif list(getattr(y, "columns", names)) != list(names):
        raise ValueError(f"y must have the model's columns, in order: {list(names)}.")
    matrix = check_label_matrix(y, "y")
    if matrix.shape[1] != predicted.shape[1]:
        raise ValueError(f"y has {matrix.shape[1]} labels, but the model has {predicted.shape[1]}.")
    return matrix == 1, [str(name) for name in names]
