"""The relevance vector machine as a scikit-learn classifier."""

import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, log_expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skjam._validation import LabelsMixin, check_choice, check_number
from skjam.classifiers._kernels import (
    Floats,
    Kernel,
    check_kernel_values,
    kernel_blocks,
    row_blocks,
)
from skjam.classifiers._sparse_bayes import ModelTooLargeError, SparseModel, fit_sparse_logistic

_BUILT_IN_KERNELS = ("rbf", "linear", "poly")
# The solver's arrays, in bytes for each training row and each basis function that it holds.
_WORKING_BYTES = 96
# A fit with room for fewer basis functions than this is not worth starting.
_MIN_FUNCTIONS = 128
_FEWER_ROWS = (
    "Memory grows with the square of the rows: fit on a subsample (sklearn.utils.resample with "
    "replace=False), or on several with BaggingClassifier(max_samples=..., bootstrap=False)"
)


class RVMClassifier(LabelsMixin, ClassifierMixin, BaseEstimator):
    """Relevance vector machine: a sparse kernel classifier with probabilities and no ``C``.

    Each training row offers one kernel function to a logistic model. Tipping and Faul's sequential
    algorithm adds, re-estimates or deletes the one that most raises the evidence (the marginal
    likelihood, in the Laplace approximation), and few remain. Two classes need one such binary
    model; more classes, or a label matrix, need one for each. Fitting uses no random numbers.

    Parameters
    ----------
    kernel : {"rbf", "linear", "poly", "precomputed"} or callable, default="rbf"
        ``exp(-gamma * |a - b|**2)``, ``a @ b`` or ``(gamma * a @ b + coef0) ** degree``. The
        default needs no knowledge of the boundary's shape. A callable takes two arrays of rows,
        ``A`` and ``B``, and returns a ``(len(A), len(B))`` matrix. A kernel need not be symmetric
        or positive definite.
    gamma : {"scale", "auto"} or float, default="scale"
        The scale of "rbf" and "poly". As in ``SVC``, "scale" is ``1 / (n_features * X.var())``,
        which makes the fit independent of the features' common unit, and "auto" is
        ``1 / n_features``.
    degree : int, default=3
        The degree of "poly", by default that of ``SVC``.
    coef0 : float, default=1.0
        The constant of "poly". Unlike ``SVC``'s zero, the default keeps the lower-order terms.
    tol : float, default=0.03
        The least gain in log evidence that is worth a step or a relevance vector. Smaller values
        cost time without improving test accuracy, and well above 0.1 accuracy starts to fall.
    max_iter : int, default=100_000
        The limit on the steps of each binary model; reaching it gives a ``ConvergenceWarning``.
        A relevance vector takes at most some tens of steps, so the default is a safety net.
    max_memory_gb : float, default=4.0
        The memory that ``fit`` may allocate, in units of 1e9 bytes; a problem that needs more
        gets a ``ValueError``. The kernel matrix takes ``8 * n_rows**2`` bytes, so the default,
        which suits a laptop, admits about 21,000 rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,) or (n_labels,)
        The class labels, or the column numbers of a label matrix.
    multilabel_ : bool
        Whether ``y`` was a label matrix.
    label_names_ : ndarray of shape (n_labels,)
        The column names of a label matrix, if it had any.
    relevance_ : ndarray of shape (n_relevance,)
        The training rows that any binary model uses, in increasing order.
    relevance_vectors_ : ndarray of shape (n_relevance, n_features)
        Those rows of ``X``. With a precomputed kernel it has no columns.
    n_relevance_ : ndarray of shape (n_models,)
        How many of them each binary model uses.
    dual_coef_ : ndarray of shape (n_models, n_relevance)
        The weights at the posterior mode; zero where a model does not use the vector.
    alpha_ : ndarray of shape (n_models, n_relevance)
        The weights' prior precisions; infinite where a model does not use the vector.
    intercept_, intercept_alpha_ : ndarray of shape (n_models,)
        Each model's bias, and its prior precision.
    log_evidence_ : ndarray of shape (n_models,)
        Each model's log marginal likelihood.
    n_iter_ : ndarray of shape (n_models,)
        Each model's additions, re-estimates and deletions, counted together.
    gamma_ : float
        The value of ``gamma`` in use.
    n_features_in_ : int
        The number of columns of ``X``.
    feature_names_in_ : ndarray of shape (n_features,)
        The column names of ``X``, if it had any.

    References
    ----------
    M. E. Tipping and A. C. Faul, "Fast marginal likelihood maximisation for sparse Bayesian
    models", 2003.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from skjam.classifiers import RVMClassifier
    >>> X, y = make_moons(400, noise=0.2, random_state=0)
    >>> model = RVMClassifier().fit(X[:200], y[:200])
    >>> model.score(X[200:], y[200:]) > 0.93
    True
    >>> len(model.relevance_vectors_) < 10
    True
    >>> model.predict_proba([[-1.0, 0.5]]).round(1)
    array([[1., 0.]])
    """

    def __init__(
        self,
        kernel: Kernel = "rbf",
        gamma: float | str = "scale",
        *,
        degree: int = 3,
        coef0: float = 1.0,
        tol: float = 0.03,
        max_iter: int = 100_000,
        max_memory_gb: float = 4.0,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.max_iter = max_iter
        self.max_memory_gb = max_memory_gb

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Choose the relevance vectors and their weights.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Real features, or the (n_rows, n_rows) kernel matrix if ``kernel="precomputed"``.
        y : array-like of shape (n_rows,) or (n_rows, n_labels)
            Class labels, or a 0/1 matrix for multi-label data.

        Returns
        -------
        self : RVMClassifier
            The fitted classifier.
        """
        self._check_parameters()
        # A refit that fails must not leave old weights beside new labels.
        self.__dict__.pop("dual_coef_", None)
        features = validate_data(self, X, dtype=[np.float64, np.float32])
        targets = self._binary_targets(y, len(features))
        if self.kernel == "precomputed" and features.shape[0] != features.shape[1]:
            raise ValueError(
                f"A precomputed kernel must be a square matrix; got shape {features.shape}."
            )
        max_functions = self._affordable_functions(features)
        self.gamma_ = self._resolve_gamma(features)
        kernel = self._training_kernel(features)
        try:
            models = [
                fit_sparse_logistic(
                    kernel,
                    target,
                    symmetric=self.kernel in _BUILT_IN_KERNELS,
                    tol=self.tol,
                    max_steps=self.max_iter,
                    max_functions=max_functions,
                )
                for target in targets
            ]
        except ModelTooLargeError:
            raise ValueError(
                f"The model keeps too many relevance vectors for max_memory_gb="
                f"{self.max_memory_gb:g}, which usually means that the kernel is too narrow. "
                "Lower gamma, fit on fewer rows, or raise max_memory_gb."
            ) from None
        self._store(models, features)
        if stopped := sum(not model.converged for model in models):
            warnings.warn(
                f"{stopped} of {len(models)} binary model(s) stopped at max_iter={self.max_iter} "
                "while the evidence was still rising. Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return the log-odds of each binary model.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Real features, or the kernel against all training rows if ``kernel="precomputed"``.

        Returns
        -------
        log_odds : ndarray of shape (n_rows, n_classes) or (n_rows, n_labels)
            For two classes the shape is (n_rows,), and positive means ``classes_[1]``.
        """
        check_is_fitted(self, "dual_coef_")
        features = validate_data(self, X, reset=False, dtype=[np.float64, np.float32])
        log_odds = np.tile(self.intercept_, (len(features), 1))
        if self.kernel == "precomputed":
            for rows in row_blocks(len(features), len(self.relevance_)):
                log_odds[rows] += features[rows, self.relevance_] @ self.dual_coef_.T
        elif len(self.relevance_):
            for rows, values in self._kernel_blocks(features, self.relevance_vectors_):
                log_odds[rows] += values @ self.dual_coef_.T
        return log_odds[:, 0] if len(self.intercept_) == 1 else log_odds

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return the probability of each class or label.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            As for :meth:`decision_function`.

        Returns
        -------
        probabilities : ndarray of shape (n_rows, n_classes) or (n_rows, n_labels)
            Rows sum to one, unless the classifier is multi-label.
        """
        log_odds = self.decision_function(X)
        if self.multilabel_:
            return expit(log_odds)
        if log_odds.ndim == 1:
            log_odds = np.column_stack([-log_odds, log_odds])
        probabilities = softmax(log_expit(log_odds), axis=1)
        # Different log-odds can round to one probability: keep the greater one ahead.
        winners = log_odds.argmax(axis=1)
        tied = np.flatnonzero(probabilities.argmax(axis=1) != winners)
        probabilities[tied, winners[tied]] = np.nextafter(probabilities[tied].max(axis=1), 1)
        return probabilities

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the likeliest class, or each label whose probability is 0.5 or more.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            As for :meth:`decision_function`.

        Returns
        -------
        labels : ndarray of shape (n_rows,) or (n_rows, n_labels)
            Class labels, or a 0/1 matrix.
        """
        return self._decode_labels(self.predict_proba(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _check_parameters(self) -> None:
        if not callable(self.kernel):
            check_choice("kernel", self.kernel, (*_BUILT_IN_KERNELS, "precomputed"))
        if isinstance(self.gamma, str):
            check_choice("gamma", self.gamma, ("scale", "auto"))
        else:
            check_number("gamma", self.gamma, above=0)
        check_number("degree", self.degree, at_least=1, integer=True)
        check_number("coef0", self.coef0)
        check_number("tol", self.tol, above=0)
        check_number("max_iter", self.max_iter, at_least=1, integer=True)
        check_number("max_memory_gb", self.max_memory_gb, above=0)

    def _binary_targets(self, y: ArrayLike, n_rows: int) -> NDArray[np.bool_]:
        """Return one row of yes-or-no targets for each binary model."""
        labels = self._encode_labels(y, n_rows)
        if self.multilabel_:
            return labels.T == 1
        n_classes = len(self.classes_)
        return labels == np.arange(1 if n_classes == 2 else 0, n_classes)[:, None]

    def _affordable_functions(self, features: Floats) -> int:
        """Return how many basis functions fit in memory beside the kernel, or refuse the data."""
        n_rows = len(features)
        is_ready = self.kernel == "precomputed" and features.dtype == np.float64
        kernel_bytes = 0 if is_ready else 8 * n_rows**2
        function_bytes = _WORKING_BYTES * n_rows
        needed = kernel_bytes + function_bytes * min(n_rows + 1, _MIN_FUNCTIONS)
        allowed = self.max_memory_gb * 1e9
        if needed > allowed:
            raise ValueError(
                f"Fitting {n_rows:,} rows needs {needed / 1e9:.3g} GB of memory, but "
                f"max_memory_gb={self.max_memory_gb:g}. {_FEWER_ROWS}, or raise max_memory_gb."
            )
        return int((allowed - kernel_bytes) // function_bytes)

    def _resolve_gamma(self, features: Floats) -> float:
        if not isinstance(self.gamma, str):
            return float(self.gamma)
        if self.gamma == "auto" or self.kernel not in ("rbf", "poly"):
            return 1 / features.shape[1]
        if features.min() == features.max():
            return 1.0
        with np.errstate(all="ignore"):
            gamma = 1 / (features.shape[1] * features.var(dtype=np.float64))
        if not 0 < gamma < np.inf:
            raise ValueError(
                'The variance of X is too large or too small for gamma="scale". Scale the features.'
            )
        return float(gamma)

    def _kernel_blocks(self, X: Floats, centres: Floats) -> Iterator[tuple[slice, Floats]]:
        return kernel_blocks(
            X, centres, self.kernel, gamma=self.gamma_, degree=self.degree, coef0=self.coef0
        )

    def _training_kernel(self, features: Floats) -> Floats:
        features = features.astype(np.float64, copy=False)
        if self.kernel == "precomputed":
            check_kernel_values(features)
            return features
        try:
            kernel = np.empty((len(features), len(features)))
        except MemoryError as error:
            raise ValueError(
                f"The kernel matrix of {len(features):,} rows does not fit in this machine's "
                f"memory. {_FEWER_ROWS}."
            ) from error
        for rows, values in self._kernel_blocks(features, features):
            kernel[rows] = values
        return kernel

    def _store(self, models: list[SparseModel], features: Floats) -> None:
        """Merge the binary models, so that predicting evaluates a shared vector only once."""
        self.relevance_ = np.unique(np.concatenate([model.columns for model in models]))
        self.relevance_vectors_ = features[self.relevance_].astype(np.float64)
        if self.kernel == "precomputed":
            self.relevance_vectors_ = np.empty((len(self.relevance_), 0))
        self.dual_coef_ = np.zeros((len(models), len(self.relevance_)))
        self.alpha_ = np.full(self.dual_coef_.shape, np.inf)
        for row, model in enumerate(models):
            places = np.searchsorted(self.relevance_, model.columns)
            self.dual_coef_[row, places] = model.weights
            self.alpha_[row, places] = model.precisions
        self.intercept_ = np.array([model.bias for model in models])
        self.intercept_alpha_ = np.array([model.bias_precision for model in models])
        self.n_relevance_ = np.array([len(model.columns) for model in models])
        self.log_evidence_ = np.array([model.log_evidence for model in models])
        self.n_iter_ = np.array([model.n_steps for model in models])
