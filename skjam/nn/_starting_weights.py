"""What ``init=`` may be, and how its weights enter a new network."""

from collections.abc import Mapping
from importlib.resources import files
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted
from torch import nn

Weights: TypeAlias = Mapping[str, NDArray[Any]]


class StartingWeights(NamedTuple):
    """Weights, and which of their outputs serves each new output (absent where none does)."""

    weights: Weights
    outputs: dict[int, int]

    @property
    def is_survey_network(self) -> bool:
        """Whether the weights are of the pretrained model's network."""
        return "per_octave" in self.weights

    def load_into(self, network: nn.Module) -> None:
        """Copy the weights. Outputs for new labels stay as they are."""
        for name, tensor in network.state_dict().items():
            given = self.weights.get(name)
            is_head = name.startswith("head.")
            if given is not None and is_head:
                tensor[list(self.outputs)] = torch.tensor(given[list(self.outputs.values())])
            elif given is not None and given.shape == tensor.shape:
                tensor.copy_(torch.tensor(given))
            elif not is_head and name != "pulse":
                raise ValueError(
                    f"init does not fit this network at {name}: both need the same channels, "
                    "and both or neither a pulse."
                )


def shipped_weights(design: str) -> tuple[dict[str, NDArray[Any]], NDArray[np.object_]]:
    """Return the weights of one of the pretrained networks, and the names of its labels."""
    with (files("skjam") / "pretrained" / "weights.npz").open("rb") as file:
        arrays, prefix = np.load(file, allow_pickle=False), f"{design}."
        weights = {
            key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)
        }
        return weights, arrays["label_names"].astype(object)


def starting_weights(init: Any, model: Any) -> StartingWeights:
    """Return what ``init`` offers to a model whose labels are already set."""
    source = init[-1] if isinstance(init, Pipeline) else init
    if isinstance(source, str) and source == "pretrained":
        weights, names = shipped_weights("thorough")
        return StartingWeights(weights, _shared_outputs(_names(model), names.tolist()))
    if hasattr(source, "predict_proba"):
        check_is_fitted(source)
    given = getattr(source, "weights_", source)
    if not isinstance(given, Mapping):
        raise ValueError(
            "init must be 'pretrained', a fitted SpectrogramCNNClassifier or its weights_; "
            f"got {init!r}."
        )
    weights = {name: np.asarray(value) for name, value in given.items()}
    n_outputs = len(model.classes_)
    if given is not source and (source.multilabel_ == model.multilabel_ and _names(source)):
        return StartingWeights(weights, _shared_outputs(_names(model), _names(source)))
    is_alike = given is source or (source.multilabel_ == model.multilabel_ and not _names(model))
    same = is_alike and len(weights.get("head.bias", ())) == n_outputs
    return StartingWeights(weights, {output: output for output in range(n_outputs * same)})


def _names(model: Any) -> list[Any]:
    """Return what the outputs are called. The columns of a plain matrix have no names."""
    return list(getattr(model, "label_names_", ()) if model.multilabel_ else model.classes_)


def _shared_outputs(names: list[Any], known: list[Any]) -> dict[int, int]:
    return {output: known.index(name) for output, name in enumerate(names) if name in known}
