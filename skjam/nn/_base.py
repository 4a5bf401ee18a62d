"""What the neural classifiers share: checks, labels, fitted weights and prediction."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from math import ceil
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from torch import Tensor, nn

from skjam._validation import (
    Indices,
    LabelsMixin,
    Records,
    RecordsInputMixin,
    Seed,
    check_choice,
    check_number,
    make_rng,
)
from skjam.nn._threads import map_batches
from skjam.nn._training import (
    Batches,
    History,
    Loader,
    check_callbacks,
    to_probabilities,
    to_targets,
    train,
)

# Samples per thread in prediction, which is all the memory that it needs.
_PREDICTION_SAMPLES = 3 * 2**16
# Networks ready to predict, kept outside the estimators so that their state stays plain arrays.
_networks: WeakKeyDictionary[Any, tuple[object, str, nn.Module]] = WeakKeyDictionary()

# glibc hands freed memory back to the system until it has seen one large block freed, and each
# batch would then pay for fresh pages: a third of its time. This block is never touched.
np.empty(30 * 2**20, np.uint8)


class NeuralClassifier(RecordsInputMixin, LabelsMixin, ClassifierMixin, BaseEstimator, ABC):
    """A classifier of IQ records whose network has ``forward`` and ``embed`` methods."""

    batch_size: int
    lr: float
    validation_fraction: float
    callbacks: Sequence[Any] | None
    device: str
    verbose: int
    random_state: Seed

    architecture_: dict[str, Any]
    weights_: dict[str, NDArray[Any]]
    history_: History

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train from scratch on records ``X`` and a 0/1 matrix or 1-D labels ``y``."""
        check_number("batch_size", self.batch_size, at_least=1, integer=True)
        check_number("lr", self.lr, above=0)
        check_number("validation_fraction", self.validation_fraction, at_least=0, below=1)
        check_callbacks(self.callbacks, has_validation=self.validation_fraction > 0)
        if self._device() == "cpu" and self.device == "cuda":
            raise ValueError("device='cuda', but torch finds no GPU. Use 'cpu' or 'auto'.")
        self._check_parameters()
        rng = make_rng(self.random_state)

        # A fit that fails or is interrupted must not leave old weights under new labels.
        self.__dict__.pop("weights_", None)
        records = self._validate_records(X, reset=True)
        labels = self._encode_labels(y, len(records))
        rows = rng.permutation(len(records))
        n_held_out = int(np.ceil(self.validation_fraction * len(records)))
        if n_held_out == len(records):
            raise ValueError(f"validation_fraction={self.validation_fraction} leaves no records.")
        self.history_ = []
        network = self._fit_network(records, labels, rows[n_held_out:], rows[:n_held_out], rng)
        self.weights_ = {
            name: np.array(value.cpu().numpy(), order="C")
            for name, value in network.state_dict().items()
        }
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return each label's or class's probability, of shape (n_records, n_outputs)."""
        return self._probabilities(self._validate_records(X, reset=False))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return a 0/1 matrix (probability at least 0.5), or the likeliest class for 1-D labels."""
        return self._decode_labels(self.predict_proba(X))

    def embed(self, X: ArrayLike) -> NDArray[np.float32]:
        """Return the features that the output layer sees, of shape (n_records, n_features)."""
        records = self._validate_records(X, reset=False)
        network: Any = self._fitted_network()
        return self._apply(network.embed, records)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # On blobs, whose radius is only a gain here.
        return tags

    @abstractmethod
    def _check_parameters(self) -> None:
        """Check the parameters that are the subclass's own."""

    @abstractmethod
    def _build_network(self, rng: np.random.Generator) -> nn.Module:
        """Return an untrained network as ``architecture_`` describes it."""

    @abstractmethod
    def _fit_network(
        self,
        records: Records,
        labels: Indices,
        training_rows: Indices,
        validation_rows: Indices,
        rng: np.random.Generator,
    ) -> nn.Module:
        """Set ``architecture_``, and return the trained network."""

    def _train(
        self,
        network: nn.Module,
        training: Batches,
        validation_rows: Indices,
        load_validation: Loader,
        **options: Any,
    ) -> None:
        self.history_ += train(
            network,
            training,
            Batches(validation_rows, load_validation) if len(validation_rows) else None,
            batch_size=self.batch_size,
            lr=self.lr,
            device=self._device(),
            verbose=self.verbose,
            **options,
        )

    def _device(self) -> str:
        check_choice("device", self.device, ("cpu", "cuda", "auto"))
        return "cuda" if self.device != "cpu" and torch.cuda.is_available() else "cpu"

    def _fitted_network(self) -> nn.Module:
        device = self._device()
        cached = _networks.get(self)
        if cached is None or cached[0] is not self.weights_ or cached[1] != device:
            network = self._build_network(np.random.default_rng(0))
            # torch warns about read-only arrays, which is what memory-mapped models hold.
            weights = {
                name: torch.from_numpy(np.require(value, requirements="W"))
                for name, value in self.weights_.items()
            }
            network.load_state_dict(weights, assign=True)
            cached = _networks[self] = (self.weights_, device, network.to(device).eval())
        return cached[2]

    def _probabilities(self, records: Records, rows: Indices | None = None) -> NDArray[np.float64]:
        network = self._fitted_network()
        return self._apply(lambda x: to_probabilities(network(x), self.multilabel_), records, rows)

    def _apply(
        self, function: Callable[[Tensor], Tensor], records: Records, rows: Indices | None = None
    ) -> NDArray[Any]:
        """Return the function of the unit-power records, or of some rows of them."""
        n_rows, device = len(records if rows is None else rows), self._device()
        n_batches = min(n_rows, ceil(n_rows * max(records.n_samples, 256) / _PREDICTION_SAMPLES))
        n_threads = min(n_batches, torch.get_num_threads()) if device == "cpu" else 1
        step = ceil(n_rows / (n_batches + -n_batches % n_threads))
        parts = [slice(start, start + step) for start in range(0, n_rows, step)]

        @torch.inference_mode()
        def run(part: slice) -> NDArray[Any]:
            batch = records.unit_power(part if rows is None else rows[part])
            return function(torch.from_numpy(batch).to(device)).cpu().numpy()

        for part, values in zip(parts, map_batches(run, parts, n_threads), strict=True):
            if part.start == 0:
                result = np.empty((n_rows, *values.shape[1:]), values.dtype)
            result[part] = values
        return result


def check_channels(channels: Any, n_layers: int) -> list[int]:
    """Return the widths of the convolutional layers as plain integers."""
    if np.shape(channels) != (n_layers,):
        raise ValueError(f"channels must be {n_layers} integers, one per layer; got {channels!r}.")
    for width in channels:
        check_number("Each of channels", width, at_least=1, at_most=4096, integer=True)
    return [int(width) for width in channels]


def record_loader(records: Records, labels: Indices) -> Loader:
    """Return a loader of unit-power records and their targets."""
    return lambda rows: (torch.from_numpy(records.unit_power(rows)), to_targets(labels[rows]))
