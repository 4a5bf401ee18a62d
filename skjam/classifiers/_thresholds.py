"""Per-label decision thresholds that maximise F1 on held-out scores."""

from collections.abc import Iterable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GroupKFold, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, _safe_indexing, column_or_1d, get_tags, indexable
from sklearn.utils.validation import check_is_fitted

from skjam._validation import (
    Indices,
    LabelsMixin,
    Seed,
    check_no_missing,
    check_number,
    label_columns,
    make_rng,
)


def best_f1_threshold(truth: NDArray[np.bool_], scores: NDArray[np.floating]) -> float:
    """Return the middle of the gap between scores where ``scores >= threshold`` has the best F1.

    Among equally good gaps the widest wins. Without a positive above zero the answer is 0.5.
    """
    if not scores[truth].any():
        return 0.5
    order = np.argsort(-scores)
    upper = scores[order].astype(float)
    lower = np.append(upper[1:], 0)
    f1 = 2 * np.cumsum(truth[order]) / (np.arange(1, len(upper) + 1) + truth.sum())
    # No threshold parts equal scores, and one of zero would report the label in every record.
    f1[upper == lower] = -1
    best = np.argmax(np.where(f1 == f1.max(), upper - lower, -1))
    middle = (upper[best] + lower[best]) / 2
    # Between neighbouring floats, the middle may round down onto the score that must stay out.
    return float(middle if middle > lower[best] else upper[best])


class ThresholdCalibrator(LabelsMixin, MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Give each label of a probabilistic classifier the threshold with the best held-out F1.

    A multi-label model reports each label whose probability reaches its threshold. With 1-D
    labels, the class with the largest probability relative to its threshold wins.

    Parameters
    ----------
    estimator : classifier with ``predict_proba``
    cv : float, int, splitter, iterable of splits or "prefit", default=0.2
        A float holds out that share once, since networks are slow to fit; an int is k-fold. Both
        shuffle, and keep each of ``groups`` whole or else balance the label combinations.
        ``"prefit"`` or a ``FrozenEstimator`` takes the estimator as fitted, and all of ``X`` as
        held out from it.
    refit : bool, default=False
        True fits the estimator again on all rows. False keeps the models that the thresholds
        were found for; with several folds, their probabilities are averaged.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the split. It is fixed by default, so that a seeded estimator repeats its result.

    Attributes
    ----------
    thresholds_ : ndarray of shape (n_labels,)
        0.5 for a label with no held-out positives.
    estimators_ : list
        The fitted models. ``estimator_`` is the first, and usually the only one.
    classes_ : ndarray
    label_names_ : ndarray
        The column names, if ``y`` was a multi-label DataFrame.

    Examples
    --------
    >>> from sklearn.datasets import make_multilabel_classification
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> X, Y = make_multilabel_classification(n_classes=3, random_state=0)
    >>> ThresholdCalibrator(KNeighborsClassifier()).fit(X, Y).thresholds_.shape
    (3,)
    """

    # With metadata routing on, the groups of an outer search arrive here unasked.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self, estimator: Any, cv: Any = 0.2, *, refit: bool = False, random_state: Seed = 0
    ) -> None:
        self.estimator = estimator
        self.cv = cv
        self.refit = refit
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: ArrayLike | None = None) -> Self:
        """Fit the estimator and the thresholds. Rows of one of ``groups`` are never split.

        In a pipeline, pass them as ``thresholdcalibrator__groups``: a search keeps its own
        ``groups`` to itself.
        """
        if not hasattr(self.estimator, "predict_proba"):
            raise ValueError(f"estimator must have predict_proba; {self.estimator!r} has none.")
        self.__dict__.pop("estimators_", None)
        is_prefit = isinstance(self.estimator, FrozenEstimator) or (
            isinstance(self.cv, str) and self.cv == "prefit"
        )
        if get_tags(self.estimator).input_tags.pairwise and not (self.refit or is_prefit):
            raise ValueError("A precomputed kernel spans all training rows: use refit=True.")
        X, groups = indexable(X, None if groups is None else _group_numbers(groups))
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        if n_rows == 0:
            raise ValueError("X is empty.")
        labels = self._encode_labels(y, n_rows)
        if not self.multilabel_:
            y = self.classes_[labels]
        else:
            # A DataFrame stays one, for its names, but dense and of integers.
            y = type(y)(labels, columns=y.columns) if hasattr(y, "iloc") else labels

        if is_prefit:
            if self.refit:
                raise ValueError("refit=True would discard the fitted estimator: use refit=False.")
            check_is_fitted(self.estimator)
            models, held_out = [self.estimator], [np.arange(n_rows)]
            self._adopt_labels(self.estimator, y)
            scores = [self._probabilities(self.estimator, X)]
        else:
            models, held_out, scores = [], [], []
            for train, test in self._splits(X, labels, groups):
                X_train, X_test = _safe_indexing(X, train), _safe_indexing(X, test)
                if get_tags(self.estimator).input_tags.pairwise:
                    X_train, X_test = (_safe_indexing(K, train, axis=1) for K in (X_train, X_test))
                model = clone(self.estimator).fit(X_train, _safe_indexing(y, train))
                models.append(model)
                held_out.append(test)
                scores.append(self._probabilities(model, X_test))

        truth = labels == 1 if self.multilabel_ else y[:, None] == self.classes_
        columns = zip(truth[np.concatenate(held_out)].T, np.vstack(scores).T, strict=True)
        self.thresholds_ = np.array([best_f1_threshold(*column) for column in columns])
        self.estimators_ = [clone(self.estimator).fit(X, y)] if self.refit else models
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return the estimator's probabilities, unchanged, of shape (n_rows, n_labels)."""
        check_is_fitted(self)
        return np.mean([self._probabilities(model, X) for model in self.estimators_], axis=0)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the labels that the thresholds select."""
        probabilities = self.predict_proba(X)
        if self.multilabel_:
            return (probabilities >= self.thresholds_).astype(int)
        relative = probabilities / np.maximum(self.thresholds_, np.finfo(float).tiny)
        return self.classes_[relative.argmax(axis=1)]

    @property
    def estimator_(self) -> Any:
        return self.estimators_[0]

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        return self.estimator_.feature_names_in_

    def _adopt_labels(self, model: Any, y: Any) -> None:
        """Take the classes and label names of a fitted model, which may know more than y shows."""
        while isinstance(model, Pipeline | FrozenEstimator):
            model = model[-1] if isinstance(model, Pipeline) else model.estimator
        if getattr(model, "multilabel_", self.multilabel_) != self.multilabel_:
            kind = "a 0/1 matrix" if model.multilabel_ else "1-D labels"
            raise ValueError(f"The estimator was fitted on {kind}, so y must be too.")
        if not self.multilabel_:
            unknown = set(y.tolist()) - set(np.ravel(model.classes_).tolist())
            if unknown:
                raise ValueError(f"y holds classes that the fitted estimator lacks: {unknown}.")
            self.classes_ = np.asarray(model.classes_)
        elif hasattr(model, "label_names_"):
            names = list(model.label_names_)
            if list(getattr(y, "columns", names)) != names:
                raise ValueError(f"y must have the fitted estimator's columns, in order: {names}.")
            self.label_names_ = model.label_names_

    def _splits(self, X: Any, labels: Indices, groups: Any) -> Iterable[tuple[Indices, Indices]]:
        rng = make_rng(self.random_state)
        n_rows = len(labels)
        if isinstance(self.cv, float | np.floating):
            check_number("cv, as a share of the rows,", self.cv, above=0, below=1)
            held_out = _hold_out(labels, groups, float(self.cv), rng)
            if held_out.all() or not held_out.any():
                raise ValueError(f"Too few rows or groups to hold out cv={self.cv} of {n_rows}.")
            return [(np.flatnonzero(~held_out), np.flatnonzero(held_out))]
        if hasattr(self.cv, "split") or np.iterable(self.cv):
            return check_cv(self.cv, labels, classifier=True).split(X, labels, groups)
        check_number("cv, as a number of folds,", self.cv, at_least=2, at_most=n_rows, integer=True)
        if groups is not None:
            splitter = GroupKFold(self.cv, shuffle=True, random_state=int(rng.integers(2**32)))
            return splitter.split(labels, groups=groups)
        folds = np.argsort(_by_combination(labels, rng)) % self.cv
        return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(self.cv)]

    def _probabilities(self, model: Any, X: Any) -> NDArray[np.float64]:
        """Return one column per label or class, whichever layout the model uses."""
        raw = label_columns(model, model.predict_proba(X))
        if not self.multilabel_:
            table = np.zeros((len(raw), len(self.classes_)))
            table[:, np.argmax(np.c_[model.classes_] == self.classes_, axis=1)] = raw
            return table
        if raw.shape[1] != len(self.classes_):
            raise ValueError(
                f"y has {len(self.classes_)} labels, but the estimator scores {raw.shape[1]}."
            )
        return np.asarray(raw, dtype=float)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimators_")

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = inner.input_tags
        if inner.classifier_tags is not None:
            tags.classifier_tags = inner.classifier_tags
        return tags


def _group_numbers(groups: ArrayLike) -> Indices:
    names = column_or_1d(groups, input_name="groups")
    check_no_missing(names, "groups")
    return np.unique(names, return_inverse=True)[1]


def _by_combination(labels: Indices, rng: np.random.Generator) -> Indices:
    """Return the rows with equal labels side by side, and otherwise in random order."""
    combination = np.unique(labels, axis=0, return_inverse=True)[1].ravel()
    return np.lexsort((rng.random(len(labels)), combination))


def _hold_out(
    labels: Indices, groups: Any, share: float, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Choose rows or groups evenly over the labels, but never a label's last ones."""
    units = np.arange(len(labels)) if groups is None else groups
    present = labels if labels.ndim == 2 else labels[:, None] == np.unique(labels)
    contents = np.zeros((units.max() + 1, present.shape[1]), np.intp)
    np.maximum.at(contents, units, present)
    n_chosen = max(1, round(share * len(contents)))
    evenly = ((np.arange(n_chosen) + 0.5) * len(contents) / n_chosen).astype(int)
    chosen = np.zeros(len(contents), bool)
    chosen[_by_combination(contents, rng)[evenly]] = True
    for has_label in contents.T == 1:
        if has_label.any() and chosen[has_label].all():
            chosen[has_label.argmax()] = False
    return chosen[units]
