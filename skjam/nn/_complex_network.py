"""The compound-jamming paper's networks."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from skjam.nn._layers import ComplexConvBlock, ComplexLinear, HalfDropout, Linear, uniform_parameter

KERNEL_SIZES = (5, 7, 9, 11)
# Four poolings halve the length four times.
STRIDE = 16
# Samples per thread in a pass that keeps no gradient: this many stay in the cache.
_BLOCK_SAMPLES = 2**13


def n_dense_inputs(n_samples: int, channels: Sequence[int]) -> int:
    """Return how many complex values reach the dense layer."""
    return -(-n_samples // STRIDE) * channels[-1]


class AttentionHead(nn.Module):
    """Scores each label from the features that its prototype attends to (equations 10 to 14)."""

    prototypes: Tensor

    def __init__(self, n_features: int, n_labels: int, rng: np.random.Generator) -> None:
        super().__init__()
        rank = n_features // 2
        self.register_buffer("prototypes", torch.zeros(n_labels, n_features))
        self.project_features = uniform_parameter(rng, n_features**-0.5, n_features, rank)
        self.project_prototypes = uniform_parameter(rng, n_features**-0.5, n_features, rank)
        self.fuse = Linear(rank, rank, rng)
        self.attend = Linear(rank, n_features, rng)
        self.weight = uniform_parameter(rng, n_features**-0.5, n_labels, n_features)
        self.bias = nn.Parameter(torch.zeros(n_labels))

    def forward(self, features: Tensor) -> Tensor:
        features = features[:, None]
        pairs = (features @ self.project_features) * (self.prototypes @ self.project_prototypes)
        # Scaled so that even attention passes the features unchanged.
        attention = self.attend(self.fuse(pairs.tanh())).softmax(dim=-1) * features.shape[-1]
        return (attention * features * self.weight).sum(dim=-1) + self.bias


class ComplexNetwork(nn.Module):
    """Four complex convolutions, a complex dense layer, and a linear or an attention head."""

    def __init__(
        self,
        rng: np.random.Generator,
        *,
        n_samples: int,
        channels: Sequence[int],
        n_hidden: int,
        n_outputs: int,
        attention: bool,
    ) -> None:
        super().__init__()
        shapes = zip((1, *channels[:-1]), channels, KERNEL_SIZES, strict=True)
        *early, self.last_block = (ComplexConvBlock(*shape, rng) for shape in shapes)
        self.early_blocks = nn.Sequential(*early)
        self.dropout = HalfDropout(rng)
        self.dense = ComplexLinear(-(-n_samples // STRIDE), channels[-1], n_hidden, rng)
        self.head: nn.Module = (AttentionHead if attention else Linear)(
            2 * n_hidden, n_outputs, rng
        )

    def early_features(self, records: Tensor) -> Tensor:
        """Return the output of the three blocks that the multi-label stage freezes."""
        records = functional.pad(records, (0, -records.shape[1] % STRIDE))
        return _in_blocks(self.early_blocks, torch.view_as_real(records)[..., None], 1)

    def embed(self, x: Tensor) -> Tensor:
        """Return the dense layer's output for complex records, or for their early features."""
        x = self.dropout(self.early_features(x) if x.is_complex() else x)
        embeddings: Tensor = self.dense(self.dropout(_in_blocks(self.last_block, x, STRIDE // 2)))
        return embeddings

    def forward(self, x: Tensor) -> Tensor:
        scores: Tensor = self.head(self.embed(x))
        return scores


def _in_blocks(layers: nn.Module, x: Tensor, stride: int) -> Tensor:
    if torch.is_grad_enabled() or not x.is_cpu:
        return layers(x)
    n_records = max(1, _BLOCK_SAMPLES * torch.get_num_threads() // (x.shape[1] * stride))
    return torch.cat([layers(block) for block in x.split(n_records)])
