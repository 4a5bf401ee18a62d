"""One view of any fitted model: its window, its receiver, its labels and its verdicts."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from skjam._validation import LabelsMixin, check_number, label_columns
from skjam.classifiers import NoiseAugmentedClassifier, ThresholdCalibrator
from skjam.features import PulseFeatures, WVDAutoTerm
from skjam.features._arrays import Floats, Signals
from skjam.scanning._known_pulses import KnownPulses
from skjam.scanning._noise import white_noise
from skjam.scanning._receiver import PassThrough, Receiver
from skjam.simulation import ReceiverImpairments
from skjam.simulation._base import ScenarioSimulator


class Tuning(NamedTuple):
    """What is known of a receiver. None stands for unknown."""

    sample_rate: float | None = None
    center_frequency: float | None = None
    real: bool | None = None


class Scorer:
    """A fitted model as a scan sees it. The parameters are those of :func:`~skjam.scan`."""

    def __init__(
        self,
        model: Any,
        *,
        real: bool,
        window: int | None,
        threshold: float | None,
        labels: Sequence[str] | None,
    ) -> None:
        if isinstance(model, type) or not hasattr(model, "predict"):
            raise TypeError(f"model must be a fitted classifier; got {model!r}.")
        if isinstance(model, Pipeline) or hasattr(model, "best_estimator_"):
            check_is_fitted(model)
        parts = list(_parts(model))
        self.tuning = _tuning(parts)
        self.window = _window_length(model, parts) if window is None else window
        check_number("window", self.window, at_least=1, integer=True)
        self._real, self._threshold = real, threshold
        *self._transformers, self._model = _steps(_without_simulation(model))
        self._final = _final_step(self._model)
        # A model that takes records of many lengths says how short they may be.
        self.shortest_window = self.window
        if not self._transformers:
            self.shortest_window = getattr(self._model, "shortest_record_", self.window)
        self._has_probabilities = hasattr(self._model, "predict_proba")
        if threshold is not None:
            check_number("threshold", threshold, above=0, at_most=1)
            if not self._has_probabilities:
                raise ValueError("threshold needs a model with predict_proba.")
        self.multilabel, self._classes = self._outputs()
        self.labels = self._label_names(labels)
        self.is_yes_or_no = not self.multilabel and self._classes.tolist() == [0, 1]
        self.known_pulses = next((part for part in parts if isinstance(part, KnownPulses)), None)
        self.names_pulses = not self.multilabel and any(
            isinstance(part, KnownPulses | PulseFeatures | WVDAutoTerm) for part in parts
        )

    def __call__(self, records: Signals) -> tuple[NDArray[np.bool_], Floats]:
        """Return which labels each record gets and their scores, both (n_records, n_labels)."""
        X = self._features(records)
        cuts = self._thresholds()
        if cuts is None:
            # Only predict knows a stranger's rule. Scores are needed just where it gave a label.
            given = np.asarray(self._model.predict(X))
            chosen = given == 1 if self.multilabel else given.reshape(-1, 1) == self._classes
            scores, rows = chosen.astype(float), chosen.any(axis=1)
            if self._has_probabilities and rows.any():
                scores[rows] = self._probabilities(_safe_indexing(X, rows))
            return chosen, scores
        scores = self._probabilities(X)
        if self.multilabel:
            return scores >= (self._threshold or cuts), scores
        winners = (scores / np.maximum(cuts, np.finfo(float).tiny)).argmax(axis=1)
        chosen = winners[:, None] == np.arange(len(self._classes))
        return chosen & (scores >= (self._threshold or 0)), scores

    def _features(self, records: Signals) -> Any:
        X = records.real if self._real else records
        for transformer in self._transformers:
            X = transformer.transform(X)
        return X

    def _thresholds(self) -> Floats | float | None:
        """Return the thresholds by which labels follow from probabilities, if they are known."""
        decider = self._final
        while isinstance(decider, NoiseAugmentedClassifier):
            decider = _final_step(decider.estimator_)
        if isinstance(decider, ThresholdCalibrator):
            return decider.thresholds_
        is_plain = isinstance(decider, LabelsMixin) and self._has_probabilities
        return 0.5 if is_plain or self._threshold else None

    def _probabilities(self, X: Any) -> Floats:
        return np.asarray(label_columns(self._final, self._model.predict_proba(X)))

    def _outputs(self) -> tuple[bool, NDArray[Any]]:
        """Return whether the model is multi-label, and its classes or column numbers."""
        if isinstance(self._final, LabelsMixin):
            return self._final.multilabel_, self._final.classes_
        noise = white_noise((2, self.window), self._real)
        output = np.asarray(self._model.predict(self._features(noise)))
        if output.ndim == 2 and output.dtype.kind in "biuf":
            return True, np.arange(output.shape[1])
        if not hasattr(self._final, "classes_"):
            raise TypeError(f"model must be a classifier, but {self._final!r} has no classes_.")
        return False, np.asarray(self._final.classes_)

    def _label_names(self, labels: Sequence[str] | None) -> list[str]:
        if labels is None:
            return [str(name) for name in getattr(self._final, "label_names_", self._classes)]
        if np.shape(labels) != self._classes.shape or len(set(labels)) < len(labels):
            raise ValueError(
                f"labels must be {len(self._classes)} distinct names, one for each of the "
                f"model's; got {labels!r}."
            )
        return [str(name) for name in labels]


def _unwrapped(model: Any) -> Any:
    while isinstance(model, FrozenEstimator) or hasattr(model, "best_estimator_"):
        model = model.estimator if isinstance(model, FrozenEstimator) else model.best_estimator_
    return model


def _final_step(model: Any) -> Any:
    model = _unwrapped(model)
    return _final_step(model[-1]) if isinstance(model, Pipeline) else model


def _steps(model: Any) -> list[Any]:
    """Return the transformers that act on the records, and then the classifier."""
    model = _unwrapped(model)
    if type(model) is not Pipeline:
        return [model]
    *first, (_, last) = model.steps
    acting = [s for _, s in first if hasattr(s, "transform") and not isinstance(s, PassThrough)]
    return [*acting, *_steps(last)]


def _parts(value: Any) -> Iterator[Any]:
    """Yield a model and all the fitted estimators within it, in the order that data meets them."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from _parts(item)
    elif isinstance(value, BaseEstimator):
        value = _unwrapped(value)
        yield value
        for name, inner in vars(value).items():
            if name.endswith("_") or name in ("steps", "transformer_list"):
                yield from _parts(inner)


def _makes_training_data(step: Any) -> bool:
    return isinstance(step, ScenarioSimulator | ReceiverImpairments)


def _without_simulation(model: Any) -> Any:
    """Return a model that takes records where this one takes scenarios. Nothing is changed."""
    model = _unwrapped(model)
    if not any(map(_makes_training_data, _parts(model))):
        return model
    if _makes_training_data(model):
        return "passthrough"
    twin = copy(model)
    if isinstance(model, Pipeline):
        twin.steps = []
        for name, step in model.steps:
            # Whatever comes before a simulator works on scenarios.
            if any(isinstance(part, ScenarioSimulator) for part in _parts(step)):
                twin.steps.clear()
            twin.steps.append((name, _without_simulation(step)))
    elif "estimators_" in vars(model):
        twin.estimators_ = [_without_simulation(inner) for inner in model.estimators_]
    elif "estimator_" in vars(model):
        twin.estimator_ = _without_simulation(model.estimator_)
    return twin


def _window_length(model: Any, parts: list[Any]) -> int:
    for part in parts:
        if isinstance(part, ScenarioSimulator):
            return part.n_samples
    if isinstance(model, BaseEstimator):
        check_is_fitted(model)
    for part in parts or [model]:
        if hasattr(part, "n_features_in_"):
            return int(part.n_features_in_)
        if not isinstance(part, Pipeline):
            break
    raise ValueError("The model does not say how long its records are: pass window=.")


def _tuning(parts: list[Any]) -> Tuning:
    """Gather what the parts say of the receiver. The first to give a value decides."""
    claims = [Tuning()]
    for part in parts:
        if isinstance(part, Receiver):
            claims.append(Tuning(part.sample_rate, part.center_frequency, part.real_))
        elif isinstance(part, ScenarioSimulator):
            # One without a rate stands for every receiver.
            if rate := getattr(part, "sample_rate", None):
                claims.append(Tuning(rate, getattr(part, "center_frequency", None), real=False))
        elif isinstance(part, PulseFeatures) and part.sample_rate != 1:
            # Its defaults, 1 and 0, only mean that it measures in samples and at baseband.
            claims.append(Tuning(part.sample_rate, part.center_frequency or None))
        elif hasattr(part, "real_"):
            claims.append(Tuning(real=part.real_))
    fields = zip(*claims, strict=True)
    return Tuning._make(next((v for v in field if v is not None), None) for field in fields)
