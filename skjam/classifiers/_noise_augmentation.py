"""A meta-estimator that trains a classifier on noisy copies of its records."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from skjam._validation import (
    LabelsMixin,
    Records,
    RecordsInputMixin,
    Seed,
    check_number,
    check_range,
    label_columns,
    make_rng,
)

_BLOCK_SAMPLES = 2**21


def active_power(records: NDArray[np.inexact]) -> NDArray[np.float64]:
    """Return each record's power while its signal is on, however short the signal is."""
    # Sums over 8 samples steady a noise-like envelope; weighting them by themselves ignores gaps.
    edges = np.arange(0, records.shape[1], 8)
    energy = np.add.reduceat(np.square(np.abs(records), dtype=float), edges, axis=1)
    power = energy / np.diff(edges, append=records.shape[1])
    total = energy.sum(axis=1)
    return np.vecdot(energy, power) / np.where(total > 0, total, 1)


def add_noise(
    records: NDArray[np.inexact], power: NDArray[np.floating], rng: np.random.Generator
) -> NDArray[np.inexact]:
    """Return single-precision records plus white noise of ``power``, real if they are real."""
    n_parts = 2 if np.iscomplexobj(records) else 1
    parts = rng.standard_normal((len(records), n_parts * records.shape[1]), dtype=np.float32)
    parts *= np.sqrt(power / n_parts).astype(np.float32)[:, None]
    noisy = parts.view(records.dtype)
    noisy += records
    return noisy


def _seeded_clone(estimator: Any, seed: int) -> Any:
    """Return a clone in which each ``random_state`` that was None is ``seed``."""
    parameters = estimator.get_params().items()
    unset = [k for k, value in parameters if k.split("__")[-1] == "random_state" and value is None]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed))


def _estimator_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class NoiseAugmentedClassifier(
    RecordsInputMixin, LabelsMixin, MetaEstimatorMixin, ClassifierMixin, BaseEstimator
):
    """Train a classifier on its records and on noisy copies, so that it holds at low SNR.

    No noise is added when predicting. Put cross-validation and searches around this estimator,
    not inside it, where copies of one record would fall on both sides of a split.

    Parameters
    ----------
    estimator : classifier or Pipeline
        Takes IQ records, or the output of ``transformer`` if that is given. It is cloned.
    transformer : transformer, default=None
        A feature extractor, such as :class:`~skjam.PulseFeatures`. A clone is fitted on the
        original records, and turns the copies into features one block at a time, so that they are
        never all in memory. Steps that should learn from the copies belong in ``estimator``.
    n_copies : int, default=10
        Noisy copies of each record, beside the original. Time grows with it in proportion, and
        more than 10 gain little.
    snr_db : float or (low, high), default=(-12, 15)
        A record's power while its signal is on, over the power of the added white noise. Each
        record's copies are spread evenly over the range. Noise already in a record counts as
        signal, so start from clean ones. The default reaches down to where a pulse of a few
        hundred samples is lost; above it, copies would be much like the originals.
    max_bytes : int, default=2**32
        The largest augmented training set to build. A larger one is refused at once.
    random_state : int, RandomState or Generator, default=None
        Seeds the noise, and any part of ``estimator`` or ``transformer`` that has no seed.

    Attributes
    ----------
    estimator_, transformer_ : estimator
        The fitted clones. ``transformer_`` is None without a ``transformer``.
    classes_ : ndarray of shape (n_classes,)
        The labels, or the column indices of a multi-label ``y``.
    real_ : bool
        Whether the training records were real signals, which get real noise and stay real.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from skjam.datasets import make_emitters
    >>> from skjam.features import PulseFeatures
    >>> model = NoiseAugmentedClassifier(
    ...     make_pipeline(StandardScaler(), LogisticRegression()),
    ...     transformer=PulseFeatures(),
    ...     n_copies=3,
    ...     random_state=0,
    ... ).fit(*make_emitters(20, snr_db=30, random_state=0))
    >>> model.score(*make_emitters(20, snr_db=-5, random_state=1)) > 0.7
    True
    """

    def __init__(
        self,
        estimator: Any,
        *,
        transformer: Any = None,
        n_copies: int = 10,
        snr_db: float | tuple[float, float] = (-12.0, 15.0),
        max_bytes: int = 2**32,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.transformer = transformer
        self.n_copies = n_copies
        self.snr_db = snr_db
        self.max_bytes = max_bytes
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit on records, (n_records, n_samples), with 1-D labels or a 0/1 matrix."""
        check_number("n_copies", self.n_copies, at_least=0, integer=True)
        check_number("max_bytes", self.max_bytes, above=0)
        snr_db = check_range("snr_db", self.snr_db, at_least=-100, at_most=200)
        for name, method in (("estimator", "predict"), ("transformer", "transform")):
            step = getattr(self, name)
            if not (hasattr(step, method) or (name == "transformer" and step is None)):
                raise ValueError(f"{name} must have a {method} method; got {step!r}.")
        rng = make_rng(self.random_state)
        seed = int(rng.integers(2**31))
        records = self._validate_records(X, reset=True)
        encoded = self._encode_labels(y, len(records))
        labels = encoded if self.multilabel_ else self.classes_[encoded]
        self.real_ = not any(records[rows].imag.any() for rows in records.batches())
        self.transformer_ = None
        if self.transformer is not None:
            self.transformer_ = _seeded_clone(self.transformer, seed).fit(
                self._block(records, slice(None)), labels
            )

        first = self._features(self._block(records, slice(1)))
        n_rows = (int(self.n_copies) + 1) * len(records)
        if n_rows * first.nbytes > self.max_bytes:
            raise ValueError(
                f"The augmented training set would take {n_rows * first.nbytes:,} bytes, over "
                f"max_bytes={self.max_bytes:,}. Pass the feature extractor as transformer=, lower "
                "n_copies, or raise max_bytes."
            )
        table = np.empty((self.n_copies + 1, len(records), *first.shape[1:]), first.dtype)
        for copy, rows, block in self._copies(records, snr_db, rng):
            table[copy, rows] = self._features(block)
        self.estimator_ = _seeded_clone(self.estimator, seed).fit(
            table.reshape(n_rows, *first.shape[1:]), np.concatenate([labels] * len(table))
        )
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return a label for each record, or a 0/1 matrix after a multi-label fit."""
        return self._apply("predict", X)

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: ArrayLike) -> NDArray[np.floating]:
        """Return the probabilities, of shape (n_records, n_classes)."""
        return self._apply("predict_proba", X)

    @available_if(_estimator_has("decision_function"))
    def decision_function(self, X: ArrayLike) -> NDArray[np.floating]:
        """Return the scores of the fitted estimator."""
        return self._apply("decision_function", X)

    def _copies(
        self, records: Records, snr_db: tuple[float, float], rng: np.random.Generator
    ) -> Iterator[tuple[int, slice, NDArray[np.inexact]]]:
        """Yield the copy's number (0 for the originals), the rows and their records."""
        low, high = snr_db
        for rows in records.batches(_BLOCK_SAMPLES):
            block = self._block(records, rows)
            power = active_power(block)
            yield 0, rows, block
            for copy in range(self.n_copies):
                level_db = low + (high - low) * (copy + rng.random(len(block))) / self.n_copies
                yield copy + 1, rows, add_noise(block, power / 10 ** (level_db / 10), rng)

    def _block(self, records: Records, rows: slice) -> NDArray[np.inexact]:
        block = records[rows]
        return block.real if self.real_ and not block.imag.any() else block

    def _features(self, block: NDArray[np.inexact]) -> NDArray[Any]:
        if self.transformer_ is None:
            return block
        features = self.transformer_.transform(block)
        return features.toarray() if sparse.issparse(features) else np.asarray(features)

    def _apply(self, method: str, X: ArrayLike) -> NDArray[Any]:
        records = self._validate_records(X, reset=False)
        outputs = []
        for rows in records.batches(_BLOCK_SAMPLES):
            output = getattr(self.estimator_, method)(self._features(self._block(records, rows)))
            outputs.append(label_columns(self.estimator_, output) if self.multilabel_ else output)
        return np.concatenate(outputs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.estimator).classifier_tags
        tags.classifier_tags.multi_label = inner is not None and inner.multi_label
        return tags
