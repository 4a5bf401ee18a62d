"""The skorch wiring that trains every network."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil, isfinite
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.utils import ClassifierTags, Tags, TargetTags
from skorch import NeuralNet
from skorch.callbacks import Callback, EarlyStopping
from torch import Tensor, nn
from tqdm.auto import tqdm

from skjam._validation import Indices

Loader: TypeAlias = Callable[[Indices], tuple[Any, Tensor]]
History: TypeAlias = list[dict[str, Any]]


@dataclass
class Batches(torch.utils.data.Dataset[Any]):
    """Rows of the training set, loaded a batch at a time; shuffled if there is a generator."""

    rows: Indices
    load: Loader
    rng: np.random.Generator | None = None

    def __len__(self) -> int:
        return len(self.rows)


@dataclass
class _Iterator:
    dataset: Batches
    batch_size: int

    def __len__(self) -> int:
        return ceil(len(self.dataset) / self.batch_size)

    def __iter__(self) -> Iterator[tuple[Any, Tensor]]:
        rows, rng = self.dataset.rows, self.dataset.rng
        # Equal sizes, since a last batch of one or two records would take a very noisy step.
        batches = np.array_split(rows if rng is None else rng.permutation(rows), len(self))
        return map(self.dataset.load, batches)


class _Net(NeuralNet):
    interrupted = False

    def fit_loop(self, *args: Any, **kwargs: Any) -> None:
        try:
            super().fit_loop(*args, **kwargs)
        except KeyboardInterrupt:
            # skorch swallows this exception, because it is also how EarlyStopping ends a fit.
            self.interrupted = not any(
                isinstance(callback, EarlyStopping) and callback.misses_ == callback.patience
                for _, callback in self.callbacks_
            )

    @property
    def classes_(self) -> Indices:
        """The encoded classes, which scorers of probabilities ask for."""
        return np.arange(len(self.module_.head.bias))

    def __sklearn_tags__(self) -> Tags:
        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())

    def predict(self, X: Any) -> NDArray[np.integer]:
        """Return encoded labels, for scoring callbacks."""
        probabilities: NDArray[np.floating] = self.predict_proba(X)
        if isinstance(self.criterion_, nn.BCEWithLogitsLoss):
            return (probabilities >= 0.5).astype(int)
        return probabilities.argmax(axis=1)


class _Monitor(Callback):
    """Shows progress, and stops a fit that has diverged."""

    def __init__(self, bar: tqdm) -> None:
        self.bar = bar

    def on_batch_end(self, net: NeuralNet, *, training: bool, loss: Tensor, **_: Any) -> None:
        if not isfinite(loss.item()):
            raise ValueError(f"Training diverged (the loss is {loss.item()}): lower lr={net.lr}.")
        if training:
            self.bar.update()

    def on_epoch_end(self, net: NeuralNet, **_: Any) -> None:
        self.bar.set_postfix(loss=net.history[-1, "train_loss"], refresh=False)


def check_callbacks(callbacks: Any, has_validation: bool) -> None:
    """Refuse, before any training, the callbacks that would fail at the end of an epoch."""
    if not isinstance(callbacks, list | tuple | None):
        raise ValueError(f"callbacks must be a list of skorch callbacks; got {callbacks!r}.")
    for item in callbacks or ():
        callback = item[1] if isinstance(item, tuple) else item
        if str(getattr(callback, "monitor", "")).startswith("valid_") and not has_validation:
            raise ValueError(
                f"{type(callback).__name__} monitors {callback.monitor}: set validation_fraction."
            )
        if not getattr(callback, "use_caching", True):
            raise ValueError("Scoring callbacks need use_caching=True: batches are made on demand.")


def train(
    network: nn.Module,
    training: Batches,
    validation: Batches | None,
    *,
    stage: str,
    multilabel: bool,
    max_epochs: int,
    batch_size: int,
    callbacks: Sequence[Any],
    verbose: int,
    **skorch_params: Any,
) -> History:
    """Train the network in place, and return one dictionary of plain values per epoch."""
    n_steps = max_epochs * ceil(len(training) / batch_size)
    with tqdm(total=n_steps, desc=stage, disable=not verbose) as bar, torch.enable_grad():
        net = _Net(
            network,
            criterion=nn.BCEWithLogitsLoss if multilabel else nn.CrossEntropyLoss,
            predict_nonlinearity=lambda scores: to_probabilities(scores, multilabel),
            max_epochs=max_epochs,
            batch_size=batch_size,
            iterator_train=_Iterator,
            iterator_valid=_Iterator,
            train_split=lambda dataset: (dataset, validation),
            callbacks=[_Monitor(bar), *callbacks],
            verbose=0,
            **skorch_params,
        ).fit(training, None)
    if net.interrupted:
        raise KeyboardInterrupt
    network.zero_grad()
    network.eval()
    # The rest is left out: fitted models hold plain values only, and no wall-clock times.
    return [
        {"stage": stage}
        | {
            key: np.asarray(value).item()
            for key, value in epoch.items()
            if np.isscalar(value) and key != "dur" and not key.endswith("_best")
        }
        for epoch in net.history
    ]


def to_probabilities(scores: Tensor, multilabel: bool) -> Tensor:
    """Return probabilities in double precision, which keeps confident scores apart."""
    return scores.double().sigmoid() if multilabel else scores.double().softmax(dim=1)


def to_targets(labels: NDArray[np.integer]) -> Tensor:
    """Return class indices or a 0/1 matrix as the type that its loss takes."""
    return torch.from_numpy(labels).to(torch.float32 if labels.ndim == 2 else torch.int64)
