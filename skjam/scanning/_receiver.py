"""A pipeline step that keeps the receiver of the training records."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from skjam._validation import RecordsInputMixin, check_number


def check_tuning(sample_rate: float | None, center_frequency: float | None) -> None:
    """Raise a ValueError unless each is None or a possible value in hertz."""
    if sample_rate is not None:
        check_number("sample_rate", sample_rate, above=0)
    if center_frequency is not None:
        check_number("center_frequency", center_frequency)


class PassThrough(RecordsInputMixin, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """A step that learns something for :func:`~skjam.scan`, and hands its records on."""

    def transform(self, X: ArrayLike) -> Any:
        """Check the records, and return them untouched."""
        records = self._validate_records(X, reset=False)
        for rows in records.batches():
            records[rows]
        return X if hasattr(X, "shape") else np.asarray(X)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Let a pipeline set its output type. Records stay as they came."""
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class Receiver(PassThrough):
    """Declare the receiver of a model's records, as the first step of its pipeline.

    :func:`~skjam.scan` then converts a recording from another receiver, or refuses it. The
    records themselves pass through untouched.

    Parameters
    ----------
    sample_rate : float, default=None
        Samples per second. None ties the model to no rate.
    center_frequency : float, default=None
        The radio frequency (Hz) at the middle of the band. None lets the model scan any band.

    Attributes
    ----------
    real_ : bool
        Whether the training records were real signals.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.pipeline import make_pipeline
    >>> from skjam.features import PulseFeatures
    >>> model = make_pipeline(Receiver(100e6, 9.4e9), PulseFeatures(), GaussianNB())
    >>> model.get_params()["receiver__sample_rate"]
    100000000.0
    """

    def __init__(
        self, sample_rate: float | None = None, center_frequency: float | None = None
    ) -> None:
        self.sample_rate = sample_rate
        self.center_frequency = center_frequency

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Check the parameters and the records, (n_records, n_samples)."""
        check_tuning(self.sample_rate, self.center_frequency)
        if self.sample_rate is None and self.center_frequency is not None:
            raise ValueError("center_frequency needs a sample_rate, to say which band is meant.")
        records = self._validate_records(X, reset=True)
        self.real_ = not sum(records[rows].imag.any() for rows in records.batches())
        return self
