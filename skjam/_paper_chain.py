"""The emitter paper's whole method as one pipeline."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from skjam._validation import Records, RecordsInputMixin, Seed
from skjam.classifiers._rvm import RVMClassifier
from skjam.features._auto_term import WVDAutoTerm
from skjam.features._clac import LOCATION_AND_SCALE, CLACFeatures
from skjam.features._feature_names import input_feature_names
from skjam.features._shla import SHLAReducer
from skjam.scanning import KnownPulses


class TransferFeatures(RecordsInputMixin, TransformerMixin, BaseEstimator):
    """Auto-terms, CLAC and a reducer in one step that holds the raw target records.

    A pipeline cannot be trusted to carry target records to the reducer: a search splits them if
    they have as many rows as ``X``, and slicing or nesting delivers them untransformed. Held here,
    they reach it whole, through the very extractors that the training records went through.

    Parameters
    ----------
    wvd, clac, reducer : transformers
        Applied in this order. They are cloned, and their parameters can be searched.
    X_target : array-like of shape (n_target_records, n_samples), optional
        Unlabelled records. Their features go to the reducer's ``fit`` as ``X_target``.

    Attributes
    ----------
    wvd_, clac_, reducer_ : transformers
        The fitted clones.
    known_pulses_ : KnownPulses
        Lets :func:`~skjam.scan` call a pulse unknown. It has no part in the features.
    """

    def __init__(
        self,
        wvd: BaseEstimator,
        clac: BaseEstimator,
        reducer: BaseEstimator,
        X_target: ArrayLike | None = None,
    ) -> None:
        self.wvd = wvd
        self.clac = clac
        self.reducer = reducer
        self.X_target = X_target

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Fit on records of shape (n_records, n_samples), and on the target records."""
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: ArrayLike, y: Any = None) -> NDArray[np.float64]:
        """Fit, and return the reduced features of ``X`` without extracting them again."""
        for name in ("wvd", "clac", "reducer"):
            if not hasattr(getattr(self, name), "fit_transform"):
                raise ValueError(
                    f"{name} must be a transformer; got {getattr(self, name)!r}. To skip the "
                    "reducer, pass FunctionTransformer()."
                )
        records = self._validate_records(X, reset=True)
        target = None if self.X_target is None else self._validate_target(self.X_target)
        self.wvd_, self.clac_, self.reducer_ = clone([self.wvd, self.clac, self.reducer])
        features = self.clac_.fit_transform(self.wvd_.fit_transform(records.unit_power(), y), y)
        self.known_pulses_ = KnownPulses().fit(X, y)
        routed = {} if target is None else {"X_target": self._extract(target)}
        return np.asarray(self.reducer_.fit_transform(features, y, **routed))

    def transform(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return the reduced features, one row for each record."""
        records = self._validate_records(X, reset=False)
        blocks = (self._extract(records.unit_power(rows)) for rows in records.batches(2**21))
        return np.vstack([self.reducer_.transform(block) for block in blocks])

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Return the reducer's names for its outputs."""
        input_feature_names(self, input_features)
        return self.reducer_.get_feature_names_out(self.clac_.get_feature_names_out())

    def _extract(self, records: NDArray[np.complex64]) -> Any:
        return self.clac_.transform(self.wvd_.transform(records))

    def _validate_target(self, X_target: ArrayLike) -> NDArray[np.complex64]:
        if not has_fit_parameter(self.reducer, "X_target"):
            raise ValueError(
                f"{type(self.reducer).__name__} cannot use target records. Set X_target to None."
            )
        target = Records(X_target, "X_target")
        if target.n_samples != self.n_features_in_:
            raise ValueError(
                f"X_target has records of {target.n_samples} samples, but those of X have "
                f"{self.n_features_in_}. Pass raw records of the same length."
            )
        return target.unit_power()


def paper_emitter_pipeline(
    X_target: ArrayLike | None = None, random_state: Seed = None
) -> Pipeline:
    """Return the paper's chain, unfitted, with location and scale beside the reduced counts.

    Parameters
    ----------
    X_target : array-like of shape (n_target_records, n_samples), optional
        Raw unlabelled records from the conditions of use. Never pass the test set.
    random_state : int, Generator or RandomState, optional
        Seed of the autoencoder, the only random part.

    Returns
    -------
    Pipeline
        Its steps are ``features`` (holding ``wvd``, ``clac`` and ``reducer``) and ``rvm``.
        Search them as ``features__wvd__energy_fraction``, ``rvm__gamma`` and so on.

    Examples
    --------
    >>> from skjam.datasets import make_emitters
    >>> X, y = make_emitters(10, snr_db=30, random_state=0)
    >>> X_target, _ = make_emitters(5, snr_db=(-5, 30), random_state=1)
    >>> paper_emitter_pipeline(X_target, random_state=0).fit(X, y).predict_proba(X).shape
    (60, 6)
    """
    last_columns = tuple(range(-len(LOCATION_AND_SCALE), 0))
    reducer = SHLAReducer(passthrough=last_columns, random_state=random_state)
    return Pipeline(
        [
            ("features", TransferFeatures(WVDAutoTerm(), CLACFeatures(), reducer, X_target)),
            # CLAC's scaling is fixed, so the kernel's width can be: about 0.1 cycles per sample,
            # or half an octave of duration. gamma="scale" would take the columns' different
            # offsets for spread, and give a kernel too wide to follow the edges of bands.
            ("rvm", RVMClassifier(gamma=1.0)),
        ]
    )
