"""The shared-hidden-layer autoencoder (SHLA)."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import optimize
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from skjam._validation import Seed, check_number, make_rng
from skjam.features._feature_names import input_feature_names

Matrix = NDArray[np.float64]

# Each step solves a system of this order, so a mistyped size would run for hours.
_MOST_COMPONENTS = 2048


def encode(encoder: Matrix, inputs: Matrix) -> Matrix:
    """Return the hidden values. The last row of ``encoder`` holds the biases."""
    return np.tanh(inputs @ encoder[:-1] + encoder[-1])


def best_decoder(hidden: Matrix, inputs: Matrix, weight_decay: float) -> Matrix:
    """Return the linear decoder of least penalised error. Its last row holds the biases."""
    hidden_mean = hidden.mean(axis=0)
    centred = hidden - hidden_mean
    gram = centred.T @ centred + len(hidden) * weight_decay * np.eye(hidden.shape[1])
    weights = np.linalg.solve(gram, centred.T @ inputs)
    return np.vstack([weights, inputs.mean(axis=0) - hidden_mean @ weights])


def shla_loss(
    encoder: Matrix, domains: Sequence[tuple[Matrix, float]], weight_decay: float
) -> tuple[float, Matrix]:
    """Return the loss with each domain's best decoder, and its gradient by the encoder.

    ``domains`` holds pairs of inputs and the weight of their mean squared error. The decoders have
    a closed form, so only the encoder is searched. The loss is stationary in them, so they count
    as constants in the gradient.
    """
    loss = weight_decay * np.vdot(encoder[:-1], encoder[:-1])
    gradient = 2 * weight_decay * encoder
    gradient[-1] = 0
    for inputs, weight in domains:
        hidden = encode(encoder, inputs)
        decoder = best_decoder(hidden, inputs, weight_decay / weight)
        weights, biases = decoder[:-1], decoder[-1]
        residual = hidden @ weights
        residual += biases
        residual -= inputs
        share = weight / len(inputs)
        loss += share * np.vdot(residual, residual) + weight_decay * np.vdot(weights, weights)
        by_activation = 2 * share * (residual @ weights.T) * (1 - hidden**2)
        gradient[:-1] += inputs.T @ by_activation
        gradient[-1] += by_activation.sum(axis=0)
    return float(loss), gradient


class SHLAReducer(TransformerMixin, BaseEstimator):
    """Reduce features with a shared-hidden-layer autoencoder.

    One tanh encoder feeds two linear decoders, one for the source data and one for unlabelled
    target data, such as records at other SNRs. The loss is the source's mean squared error, plus
    ``target_weight`` times the target's, plus ``weight_decay`` times the squared weights. Without
    target data this is a plain autoencoder.

    The inputs are centred and divided by one common scale, and the hidden values are multiplied by
    it. So, as with PCA, the columns keep their relative weights and the output has their units.
    Standardise first if the columns' units are unrelated.

    Parameters
    ----------
    n_components : int, default=25
        Hidden units, up to 2,048. The default is the paper's.
    target_weight : float, default=1.0
        Weight of the target's error. The default treats both domains alike, whatever their sizes.
    passthrough : sequence of int or str, optional
        Columns that bypass the autoencoder and follow the hidden values unchanged, in the order
        given. Names need a DataFrame as input. By default every column is reduced.
    weight_decay : float, default=3e-3
        Positive penalty on the squared weights. Directions that hold less than about this share
        of the total variance are dropped, so the default drops only traces, which noise upsets.
    max_iter : int, default=500
        Limit on L-BFGS iterations, far above what the defaults need. Reaching it gives a
        ``ConvergenceWarning``.
    tol : float, default=1e-6
        Training stops when an iteration lowers the loss by less. The source's variance is one.
    random_state : int, Generator or RandomState, optional
        Seed of the initial weights.

    Attributes
    ----------
    encoder_ : ndarray of shape (n_reduced + 1, n_components)
        Weights, then a row of biases. ``n_reduced`` counts the columns that are not passed through.
    source_decoder_ : ndarray of shape (n_components + 1, n_reduced)
        Weights, then a row of biases.
    target_decoder_ : ndarray of the same shape, or None
        None without target data.
    mean_ : ndarray of shape (n_reduced,)
    scale_ : float
        The source's mean, and its root-mean-square distance from it.
    passthrough_ : ndarray of int
        Indices of the passthrough columns.
    loss_ : float
    n_iter_ : int

    Notes
    -----
    Cross-validation splits any fit parameter that has as many rows as ``X``, ``X_target`` included.
    ``make_emitter_pipeline(method="paper", X_target=...)`` is free of that fault.

    Examples
    --------
    >>> import numpy as np
    >>> from skjam.features import SHLAReducer
    >>> source, target = np.random.default_rng(0).normal(size=(2, 50, 8))
    >>> reducer = SHLAReducer(3, passthrough=[7], random_state=0).fit(source, X_target=target)
    >>> reducer.transform(source).shape
    (50, 4)
    >>> list(reducer.get_feature_names_out())
    ['shla0', 'shla1', 'shla2', 'x7']
    """

    def __init__(
        self,
        n_components: int = 25,
        *,
        target_weight: float = 1.0,
        passthrough: Sequence[int] | Sequence[str] | None = None,
        weight_decay: float = 3e-3,
        max_iter: int = 500,
        tol: float = 1e-6,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.target_weight = target_weight
        self.passthrough = passthrough
        self.weight_decay = weight_decay
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: Any = None, X_target: ArrayLike | None = None) -> Self:
        """Train the encoder and the decoders.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Source data.
        y : ignored
        X_target : array-like of shape (n_target_rows, n_features), optional
            Unlabelled rows from the conditions of use, with the same columns as ``X``.
        """
        self._check_parameters()
        rng = make_rng(self.random_state)
        source = validate_data(self, X, dtype=np.float64)
        target = None if X_target is None else self._validate_target(X_target)
        self.passthrough_ = self._find_passthrough()
        reduced = np.delete(source, self.passthrough_, axis=1)
        self.mean_ = reduced.mean(axis=0)
        self.scale_ = _spread(reduced, self.mean_)
        domains = [(self._inputs(source), 1.0)]
        if target is not None and self.target_weight > 0:
            domains.append((self._inputs(target), float(self.target_weight)))

        shape = (len(self.mean_) + 1, self.n_components)
        start = rng.normal(scale=1 / np.sqrt(max(shape)), size=shape)
        start[-1] = 0

        def objective(flat: Matrix) -> tuple[float, Matrix]:
            loss, gradient = shla_loss(flat.reshape(shape), domains, self.weight_decay)
            return loss, gradient.ravel()

        options = {"maxiter": self.max_iter, "ftol": self.tol, "gtol": 1e-10}
        result = optimize.minimize(
            objective, start.ravel(), jac=True, method="L-BFGS-B", options=options
        )
        if result.status == 1:
            warnings.warn(
                f"SHLAReducer did not converge in max_iter={self.max_iter} iterations. "
                "Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=2,
            )
        self.encoder_ = result.x.reshape(shape)
        decoders = [
            best_decoder(encode(self.encoder_, inputs), inputs, self.weight_decay / weight)
            for inputs, weight in domains
        ]
        self.source_decoder_ = decoders[0]
        self.target_decoder_ = decoders[1] if len(decoders) > 1 else None
        self.loss_ = float(result.fun)
        self.n_iter_ = int(result.nit)
        return self

    def transform(self, X: ArrayLike) -> Matrix:
        """Return the hidden values, then the passthrough columns, one row for each of ``X``."""
        check_is_fitted(self, "encoder_")
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        hidden = self.scale_ * encode(self.encoder_, self._inputs(rows))
        return np.hstack([hidden, rows[:, self.passthrough_]])

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Return ``shla0``, ``shla1``, ..., then the names of the passthrough columns."""
        kept = input_feature_names(self, input_features)[self.passthrough_]
        hidden = (f"shla{index}" for index in range(self.encoder_.shape[1]))
        return np.array([*hidden, *kept], dtype=object)

    def _inputs(self, rows: Matrix) -> Matrix:
        return (np.delete(rows, self.passthrough_, axis=1) - self.mean_) / self.scale_

    def _check_parameters(self) -> None:
        check_number(
            "n_components", self.n_components, at_least=1, at_most=_MOST_COMPONENTS, integer=True
        )
        check_number("target_weight", self.target_weight, at_least=0)
        check_number("weight_decay", self.weight_decay, above=0)
        check_number("max_iter", self.max_iter, at_least=1, integer=True)
        check_number("tol", self.tol, at_least=0)

    def _validate_target(self, X_target: ArrayLike) -> Matrix:
        if np.iscomplexobj(X_target):
            raise ValueError(
                "X_target is complex, but must hold the same features as X. To give raw target "
                'records, use make_emitter_pipeline(method="paper", X_target=...).'
            )
        target = check_array(X_target, dtype=np.float64, input_name="X_target")
        if target.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X_target has {target.shape[1]} features, but X has {self.n_features_in_}."
            )
        names = getattr(self, "feature_names_in_", None)
        if names is not None and list(getattr(X_target, "columns", names)) != list(names):
            raise ValueError("X_target must have the same column names as X, in the same order.")
        return target

    def _find_passthrough(self) -> NDArray[np.intp]:
        if self.passthrough is not None and np.ndim(self.passthrough) != 1:
            raise ValueError(
                f"passthrough must be a list of column names or indices; got {self.passthrough!r}."
            )
        columns = () if self.passthrough is None else self.passthrough
        indices = [self._column_index(column) for column in columns]
        if len(set(indices)) < len(indices):
            raise ValueError(f"passthrough names a column twice: {self.passthrough!r}.")
        if len(indices) == self.n_features_in_:
            raise ValueError(
                f"passthrough leaves nothing to reduce: it names all {len(indices)} feature(s)."
            )
        return np.array(indices, dtype=np.intp)

    def _column_index(self, column: Any) -> int:
        n_columns = self.n_features_in_
        if isinstance(column, str):
            if not hasattr(self, "feature_names_in_"):
                raise ValueError(
                    f"passthrough names {column!r}, but X has no column names. Give indices, or "
                    'call set_output(transform="pandas") on the pipeline.'
                )
            if column not in self.feature_names_in_:
                raise ValueError(f"passthrough names {column!r}, which is not a column of X.")
            return list(self.feature_names_in_).index(column)
        check_number(
            "An index in passthrough", column, at_least=-n_columns, below=n_columns, integer=True
        )
        return int(column) % n_columns


def _spread(rows: Matrix, mean: Matrix) -> float:
    """Return the rows' root-mean-square distance from their mean, or one if they are all alike."""
    if np.all(rows == rows[0]):
        return 1.0
    deviations = rows - mean
    largest = np.abs(deviations).max()
    # Dividing first keeps the squares of extreme units within range.
    return float(largest * np.linalg.norm(deviations / largest) / np.sqrt(len(rows)))
