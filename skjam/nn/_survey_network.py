"""The two pretrained networks: a quick one for every record, and a thorough one for hard cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import log2
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from skjam.nn._layers import Linear
from skjam.nn._spectrogram_network import ConvUnit, Pair, peaks
from skjam.nn._survey_views import VIEW_CHANNELS, SurveyViews

# Width, kernel and stride of each convolution.
Layers: TypeAlias = Sequence[tuple[int, Pair, Pair]]


@dataclass(frozen=True)
class _Design:
    # Stems bring spectrograms to one grid, on which the trunk sees them together.
    stems: Mapping[str, Layers]
    trunk: Layers
    branches: Mapping[str, Layers]
    n_hidden: int


def _halving(*widths: int) -> Layers:
    return [(width, (3, 3), (2, 2)) for width in widths]


_SHORT_ROW = ((16, (1, 6), (1, 4)), (24, (1, 4), (1, 4)), (32, (1, 4), (1, 2)))
_ROW = ((16, (1, 4), (1, 2)), (24, (1, 4), (1, 4)), (40, (1, 6), (1, 4)), (48, (1, 5), (1, 1)))
_TEXTURE = ((16, (4, 4), (2, 2)), *_halving(24, 32, 48))
_DESIGNS = {
    "quick": _Design(
        stems={"spectrogram": ((8, (4, 4), (2, 2)), *_halving(16))},
        trunk=_halving(32, 48),
        branches={"spectrum": _SHORT_ROW, "periodicity": _SHORT_ROW},
        n_hidden=128,
    ),
    "thorough": _Design(
        stems={
            "spectrogram": ((16, (4, 4), (2, 2)), *_halving(24)),
            "fine_in_time": ((16, (6, 3), (4, 1)), (24, (4, 1), (4, 1))),
            "fine_in_frequency": ((8, (3, 6), (1, 4)), (16, (1, 4), (1, 4))),
        },
        trunk=(*_halving(48), (64, (3, 3), (1, 1)), *_halving(80), (96, (3, 3), (1, 1))),
        branches={
            **dict.fromkeys(("ambiguity", "short_lags", "long_lags"), _TEXTURE),
            **dict.fromkeys(("whitened_spectrum", "whitened_periodicity"), _ROW),
            **dict.fromkeys(("chirp_rates", "waveform"), _ROW),
        },
        n_hidden=224,
    ),
}


class SurveyNetwork(nn.Module):
    """Convolutions on many views, pooled by mean and maximum into a two-layer head."""

    def __init__(self, rng: np.random.Generator, *, design: str, n_outputs: int) -> None:
        super().__init__()
        plan = _DESIGNS[design]

        def stack(n_in: int, layers: Layers) -> nn.Sequential:
            inputs = (n_in, *(layer[0] for layer in layers[:-1]))
            pairs = zip(inputs, layers, strict=True)
            return nn.Sequential(*(ConvUnit(n, *layer, rng) for n, layer in pairs))

        def by_view(plans: Mapping[str, Layers]) -> nn.ModuleDict:
            return nn.ModuleDict({name: stack(VIEW_CHANNELS[name], plans[name]) for name in plans})

        self.view_names = [*plan.stems, *plan.branches]
        self.stems, self.branches = by_view(plan.stems), by_view(plan.branches)
        self.trunk = stack(sum(layers[-1][0] for layers in plan.stems.values()), plan.trunk)
        n_pooled = 2 * sum(layers[-1][0] for layers in (plan.trunk, *plan.branches.values()))
        self.norm = nn.BatchNorm1d(n_pooled)
        self.hidden = Linear(n_pooled, plan.n_hidden, rng)
        # Peaks grow and means shrink with a record's length, which the head has to allow for.
        self.per_octave = nn.Parameter(torch.zeros(2, n_pooled))
        self.head = Linear(plan.n_hidden, n_outputs, rng)

    def embed_views(self, views: Mapping[str, Tensor], n_samples: int) -> Tensor:
        """Return the hidden layer's output for ready-made views."""
        stems = [stem(views[name]) for name, stem in self.stems.items()]
        maps = [self.trunk(torch.cat(stems, dim=1) if len(stems) > 1 else stems[0])]
        maps += [branch(views[name]) for name, branch in self.branches.items()]
        pooled = torch.cat([p for m in maps for p in (m.mean(dim=(2, 3)), peaks(m))], dim=1)
        shift, scale = self.per_octave * log2(n_samples / 2000)
        embeddings: Tensor = self.hidden(shift.addcmul(self.norm(pooled), 1 + scale)).relu()
        return embeddings

    def embed(self, records: Tensor) -> Tensor:
        """Return the hidden layer's output for complex records of unit power."""
        views = SurveyViews(records)
        made = {name: getattr(views, name)() for name in self.view_names}
        return self.embed_views(made, records.shape[1])

    def forward(self, records: Tensor) -> Tensor:
        scores: Tensor = self.head(self.embed(records))
        return scores

    def train(self, mode: bool = True) -> "SurveyNetwork":
        """Keep the normalisation's statistics, which a few fine-tuning records would spoil."""
        super().train(mode)
        self.learn_statistics(False)
        return self

    def learn_statistics(self, learn: bool) -> None:
        """Switch the normalisation between each batch's statistics and the stored ones."""
        for module in self.modules():
            if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
                module.train(learn)
