"""A small classifier for tables of measurements, whose fitted state is plain arrays."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from skjam._validation import LabelsMixin, Seed, check_number, make_rng

Floats = NDArray[np.floating]

_BATCH_SIZE = 256
_LEARNING_RATE = 0.02
_MIN_EPOCHS = 10


class Weights(NamedTuple):
    """The network's parameters, or their gradients."""

    ramps: Floats  # (n_features * n_ramps, n_classes)
    hidden: Floats  # (n_features, n_hidden)
    hidden_bias: Floats  # (n_hidden,)
    output: Floats  # (n_hidden, n_classes)
    bias: Floats  # (n_classes,)


def place_knots(table: Floats, n_ramps: int) -> Floats:
    """Return each column's quantiles, (n_features, n_ramps + 1)."""
    knots = np.quantile(table, np.linspace(0, 1, n_ramps + 1), axis=0).T.copy()
    # Where values pile up, a ramp could be steep enough to classify by rounding errors.
    for places, (low, high) in zip(knots, np.quantile(table, [0.25, 0.75], axis=0).T, strict=True):
        if step := 5e-4 * (high - low):
            places[:] = low + step * np.rint((places - low) / step)
    return knots


def rank(table: Floats, knots: Floats) -> Floats:
    """Map each column to 0..1, linearly between its ``knots``, (n_features, n_ramps + 1)."""
    shares = np.linspace(0, 1, knots.shape[1])
    ranks = np.empty(table.shape, np.float32)
    for column, places in enumerate(knots):
        # Tied knots share their mean rank, so a common value is not pushed to one end.
        distinct, index, counts = np.unique(places, return_inverse=True, return_counts=True)
        ranks[:, column] = np.interp(
            table[:, column], distinct, np.bincount(index, shares) / counts
        )
    return ranks


def forward(weights: Weights, ranks: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the scores, and the ramps, inputs and hidden values that gave them."""
    n_ramps = len(weights.ramps) // ranks.shape[1]
    ramps = (ranks * n_ramps).repeat(n_ramps, axis=1)
    ramps -= np.tile(np.arange(n_ramps, dtype=ranks.dtype) + 0.5, ranks.shape[1])
    np.clip(ramps, -0.5, 0.5, out=ramps)
    inputs = 4 * ranks - 2
    hidden = np.maximum(inputs @ weights.hidden + weights.hidden_bias, 0)
    return ramps @ weights.ramps + hidden @ weights.output + weights.bias, ramps, inputs, hidden


def probabilities(scores: Floats, multilabel: bool) -> Floats:
    """Return independent probabilities for labels, or ones that sum to one for classes."""
    return expit(scores) if multilabel else softmax(scores, axis=1)


def gradients(weights: Weights, ranks: Floats, targets: Floats, multilabel: bool) -> Weights:
    """Return the gradients of the mean cross-entropy."""
    scores, ramps, inputs, hidden = forward(weights, ranks)
    error = (probabilities(scores, multilabel) - targets) / len(ranks)
    hidden_error = (error @ weights.output.T) * (hidden > 0)
    return Weights(
        ramps=ramps.T @ error,
        hidden=inputs.T @ hidden_error,
        hidden_bias=hidden_error.sum(axis=0),
        output=hidden.T @ error,
        bias=error.sum(axis=0),
    )


def _minibatches(n_rows: int, rng: np.random.Generator) -> Iterator[NDArray[np.intp]]:
    while True:
        yield from np.array_split(rng.permutation(n_rows), -(-n_rows // _BATCH_SIZE))


def train(
    weights: Weights,
    ranks: Floats,
    targets: Floats,
    multilabel: bool,
    alpha: float,
    n_steps: int,
    rng: np.random.Generator,
) -> None:
    """Minimise cross-entropy plus an L1 penalty by proximal Adam, changing ``weights`` in place."""
    means = [np.zeros_like(weight) for weight in weights]
    squares = [np.zeros_like(weight) for weight in weights]
    # Each class pulls on the weights in proportion to its share of the rows.
    penalty = alpha / targets.shape[1]
    penalties = (penalty, 2 * penalty, 0, 2 * penalty, 0)
    for step, rows in enumerate(islice(_minibatches(len(ranks), rng), n_steps)):
        rate = _LEARNING_RATE * min(1, 2 * (1 - step / n_steps))
        slopes = gradients(weights, ranks[rows], targets[rows], multilabel)
        for weight, slope, mean, square, shrink in zip(
            weights, slopes, means, squares, penalties, strict=True
        ):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            stride = rate / (np.sqrt(square / (1 - 0.99 ** (step + 1))) + 1e-4)
            weight -= stride * mean
            weight -= np.clip(weight, -shrink * stride, shrink * stride)


class RampNetworkClassifier(LabelsMixin, ClassifierMixin, BaseEstimator):
    """Classify rows of measurements by a sparse sum of ramps, plus one hidden layer.

    Emitters are defined by ranges: a carrier in these bands, a width between those limits. Each
    class therefore gets a piecewise-linear score in each measurement, and an L1 penalty keeps that
    score flat except at real boundaries. The hidden layer adds what a sum cannot express, such as
    an emitter whose width depends on its band. Only ranks are used, so units and outliers do not
    matter and no scaler is needed.

    Parameters
    ----------
    n_ramps : int, default=48
        Ramps per measurement, between its quantiles. More give sharper boundaries, more slowly.
    n_hidden : int, default=64
        Hidden units, most of which the penalty switches off. With 0 the model is additive.
    alpha : float, default=0.003
        The L1 penalty, which is divided by the number of classes. Accuracy on pulse measurements
        changes little between half and twice the default.
    n_steps : int, default=1000
        Training steps of 256 rows. A large table gets more, so that each row is seen ten times.
    random_state : int, RandomState or Generator, default=None
        Seeds the starting weights and the order of the rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, or the column indices of a multi-label ``y``.
    knots_ : ndarray of shape (n_features, n_ramps + 1)
        Where the ramps start and end.
    weights_ : dict of ndarray
        The weights by name. ``ramps`` has a row per ramp, ordered by measurement.

    Examples
    --------
    >>> carriers = [[1e9], [2e9], [3e9], [4e9], [5e9], [6e9]]
    >>> model = RampNetworkClassifier(random_state=0).fit(carriers, list("aabbaa"))
    >>> model.predict([[1.5e9], [3.5e9], [5.5e9]]).tolist()
    ['a', 'b', 'a']
    """

    def __init__(
        self,
        *,
        n_ramps: int = 48,
        n_hidden: int = 64,
        alpha: float = 0.003,
        n_steps: int = 1000,
        random_state: Seed = None,
    ) -> None:
        self.n_ramps = n_ramps
        self.n_hidden = n_hidden
        self.alpha = alpha
        self.n_steps = n_steps
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit on a table, (n_rows, n_features), with 1-D labels or a 0/1 matrix."""
        check_number("n_ramps", self.n_ramps, at_least=1, integer=True)
        check_number("n_hidden", self.n_hidden, at_least=0, integer=True)
        check_number("alpha", self.alpha, at_least=0)
        check_number("n_steps", self.n_steps, at_least=1, integer=True)
        rng = make_rng(self.random_state)
        table = validate_data(self, X, dtype=np.float64)
        labels = self._encode_labels(y, len(table))
        n_features, n_classes = table.shape[1], len(self.classes_)
        targets = labels if self.multilabel_ else labels[:, None] == np.arange(n_classes)
        self.knots_ = place_knots(table, self.n_ramps)
        weights = Weights(
            ramps=np.zeros((n_features * self.n_ramps, n_classes), np.float32),
            hidden=rng.standard_normal((n_features, self.n_hidden), np.float32) / n_features**0.5,
            hidden_bias=np.zeros(self.n_hidden, np.float32),
            output=rng.standard_normal((self.n_hidden, n_classes), np.float32) / 10,
            bias=np.zeros(n_classes, np.float32),
        )
        n_steps = max(self.n_steps, _MIN_EPOCHS * -(-len(table) // _BATCH_SIZE))
        ranks, targets = rank(table, self.knots_), targets.astype(np.float32)
        train(weights, ranks, targets, self.multilabel_, self.alpha, n_steps, rng)
        self.weights_ = weights._asdict()
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return the probabilities, of shape (n_rows, n_classes)."""
        check_is_fitted(self)
        table = validate_data(self, X, dtype=np.float64, reset=False)
        # In double precision, the order of the sums cannot make a row depend on its batch.
        weights = Weights(**{name: array.astype(float) for name, array in self.weights_.items()})
        ranks = rank(table, self.knots_).astype(float)
        blocks = np.array_split(ranks, -(-len(ranks) // 64))
        scores = np.concatenate([forward(weights, block)[0] for block in blocks])
        return probabilities(scores, self.multilabel_).astype(np.float64, copy=False)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return a label for each row, or a 0/1 matrix after a multi-label fit."""
        return self._decode_labels(self.predict_proba(X))
