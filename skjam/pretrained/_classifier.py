"""The pretrained model: a quick network that hands its hard cases to a thorough one."""

from typing import Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skjam._validation import Records, check_number
from skjam.nn import SpectrogramCNNClassifier
from skjam.nn._starting_weights import shipped_weights

Model = TypeVar("Model", bound=SpectrogramCNNClassifier)

_USUAL_LENGTH = 2000
_SHORTEST, _LONGEST = 512, 16384


class PretrainedClassifier(SpectrogramCNNClassifier):
    """What :func:`~skjam.load_pretrained` returns.

    ``fit`` fine-tunes it, as ``SpectrogramCNNClassifier(init="pretrained")`` would. It then has
    your labels and takes records of your length.

    Attributes
    ----------
    label_names_ : ndarray of str
        The label of each column of ``predict`` and ``predict_proba``.
    screen_ : SpectrogramCNNClassifier
        The quick network.
    confidence_ : float
        As given to ``load_pretrained``.
    """

    screen_: SpectrogramCNNClassifier
    confidence_: float

    @property
    def shortest_record_(self) -> int:
        """The fewest samples that it takes, below which a scan has to pad a recording."""
        return _SHORTEST if hasattr(self, "screen_") else self.n_features_in_

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fine-tune on records ``X`` and a 0/1 matrix or 1-D labels ``y``."""
        self.__dict__.pop("screen_", None)
        return super().fit(X, y)

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return each label's probability, of shape (n_records, n_labels)."""
        if not hasattr(self, "screen_") or self.confidence_ == 1:
            return super().predict_proba(X)
        records = self._validate_records(X, reset=False)
        self.screen_.device = self.device
        probabilities = self.screen_._probabilities(records)
        all_right = np.maximum(probabilities, 1 - probabilities).prod(axis=1)
        if len(unsure := np.flatnonzero(all_right < self.confidence_)):
            probabilities[unsure] = self._probabilities(records, unsure)
        return probabilities

    def _validate_records(self, X: ArrayLike, *, reset: bool) -> Records:
        if not hasattr(self, "screen_"):
            return super()._validate_records(X, reset=reset)
        records = Records(X)
        if not _SHORTEST <= records.n_samples <= _LONGEST:
            raise ValueError(
                f"The pretrained model takes records of {_SHORTEST} to {_LONGEST:,} samples; got "
                f"{records.n_samples:,}. skjam.scan takes a recording of any length."
            )
        return records


def load_pretrained(*, confidence: float = 0.7, device: str = "cpu") -> PretrainedClassifier:
    """Return a fitted recogniser of fourteen kinds of jamming, for any radar and sample rate.

    It takes records of 512 to 16,384 samples, and works offline. It was trained on simulated
    signals only: see the model card for what it can and cannot tell.

    Parameters
    ----------
    confidence : float, default=0.7
        A quick network labels each record. Where its own chance of having every label right is
        below this, a thorough network, five times as slow, decides instead. 0 uses only the quick
        one, and 1 only the thorough one.
    device : {"cpu", "cuda", "auto"}, default="cpu"

    Examples
    --------
    >>> from skjam.datasets import make_jamming
    >>> X, _ = make_jamming(1, jammers=["noise_fm"], n_clean=0, random_state=0)
    >>> model = load_pretrained()
    >>> model.label_names_[model.predict(X)[0] == 1].tolist()
    ['noise_fm']
    """
    check_number("confidence", confidence, at_least=0, at_most=1)
    model = _with_weights(PretrainedClassifier(init="pretrained", device=device), "thorough")
    model.screen_ = _with_weights(SpectrogramCNNClassifier(), "quick")
    model.confidence_ = confidence
    return model


def _with_weights(model: Model, design: str) -> Model:
    model.weights_, model.label_names_ = shipped_weights(design)
    model.multilabel_, model.classes_ = True, np.arange(len(model.label_names_))
    model.architecture_ = {"design": design, "n_outputs": len(model.classes_)}
    model.n_features_in_, model.history_ = _USUAL_LENGTH, []
    return model
