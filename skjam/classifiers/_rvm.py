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
from skjam.classifiers._sparse_bayes import SparseModel, fit_sparse_logistic


class RVMClassifier(LabelsMixin, ClassifierMixin, BaseEstimator):
    """Relevance vector machine: a sparse kernel classifier with probabilities and no ``C``."""

    def __init__(
        self,
        kernel: Kernel = "rbf",
        gamma: float | str = "scale",
        *,
        degree: int = 3,
        coef0: float = 1.0,
        tol: float = 1e-2,
        max_iter: int = 10_000,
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
        features = validate_data(self, X, dtype=[np.float64, np.float32])
        targets = self._binary_targets(y, len(features))
        self.gamma_ = self._resolve_gamma(features)
        kernel = self._training_kernel(features)
        models = [
            fit_sparse_logistic(
                kernel,
                target,
                symmetric=self.kernel in _BUILT_IN_KERNELS,
                tol=self.tol,
                max_steps=self.max_iter,
            )
            for target in targets
        ]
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

    def _resolve_gamma(self, features: Floats) -> float:
        if not isinstance(self.gamma, str):
            return float(self.gamma)
        variance = 1.0
        if self.gamma == "scale" and self.kernel in ("rbf", "poly"):
            variance = float(features.var(dtype=np.float64)) or 1.0
        return 1 / (features.shape[1] * variance)

    def _kernel_blocks(self, X: Floats, centres: Floats) -> Iterator[tuple[slice, Floats]]:
        return kernel_blocks(
            X, centres, self.kernel, gamma=self.gamma_, degree=self.degree, coef0=self.coef0
        )

    def _training_kernel(self, features: Floats) -> Floats:
        features = features.astype(np.float64, copy=False)
        if self.kernel == "precomputed":
            if features.shape[0] != features.shape[1]:
                raise ValueError(
                    f"A precomputed kernel must be a square matrix; got shape {features.shape}."
                )
            check_kernel_values(features)
            return features
        kernel = np.empty((len(features), len(features)))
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
            self.alpha_[row, places] = 1 / model.variances
        self.intercept_ = np.array([model.bias for model in models])
        self.n_relevance_ = np.array([len(model.columns) for model in models])
        self.log_evidence_ = np.array([model.log_evidence for model in models])
        self.n_iter_ = np.array([model.n_steps for model in models])


_BUILT_IN_KERNELS = ("rbf", "linear", "poly")
