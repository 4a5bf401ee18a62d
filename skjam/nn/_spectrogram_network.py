"""A compact, shift-invariant network over fixed views of a record."""

from collections.abc import Sequence
from typing import Any, Self, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_weights

from skjam.nn._layers import Linear, uniform_parameter
from skjam.nn._views import Views, view_channels

Pair: TypeAlias = tuple[int, int]

# Kernel and stride of each layer, for the spectrogram and for the views that are a single row.
IMAGE_LAYERS = (((4, 4), (2, 2)), ((3, 3), (2, 2)), ((3, 3), (2, 2)), ((3, 3), (1, 1)))
_ROW_LAYERS = (((1, 8), (1, 4)), ((1, 8), (1, 4)), ((1, 5), (1, 1)))
_ROW_CHANNELS = (8, 16, 24)
_N_HIDDEN = 96
# About the highest level in a spectrum without lines.
_NOISE_PEAK = 2
# Training steps leave each row view out this often, so that one with nothing to tell is not learnt
# by heart.
_SKIP_CHANCE = 1 / 3


class ConvUnit(nn.Module):
    """Convolution, batch normalisation and ReLU; out of training, one folded convolution."""

    def __init__(
        self, n_in: int, n_out: int, kernel: Pair, stride: Pair, rng: np.random.Generator
    ) -> None:
        super().__init__()
        bound = (n_in * kernel[0] * kernel[1]) ** -0.5
        self.weight = uniform_parameter(rng, bound, n_out, n_in, *kernel)
        self.norm = nn.BatchNorm2d(n_out)
        self.stride = stride
        self.padding = [(k - s + 1) // 2 for k, s in zip(kernel, stride, strict=True)]
        self._folded: tuple[Tensor, Tensor] | None = None

    def train(self, mode: bool = True) -> Self:
        self._folded = None
        return super().train(mode)

    def forward(self, x: Tensor) -> Tensor:
        norm: Any = self.norm
        if self.training:
            # A plain average at first, so that a fit of a few steps still has the right statistics.
            norm.momentum = max(0.1, 2 / (int(norm.num_batches_tracked) + 2))
            return norm(functional.conv2d(x, self.weight, None, self.stride, self.padding)).relu_()
        if self._folded is None:
            self._folded = fuse_conv_bn_weights(
                self.weight,
                None,
                norm.running_mean,
                norm.running_var,
                norm.eps,
                norm.weight,
                norm.bias,
            )
        return functional.conv2d(x, *self._folded, self.stride, self.padding).relu_()


class SpectrogramNetwork(nn.Module):
    """A few convolutions on each view, pooled by mean and maximum into a two-layer head."""

    pulse: Tensor

    def __init__(
        self,
        rng: np.random.Generator,
        *,
        channels: Sequence[int],
        pulse_length: int,
        n_outputs: int,
    ) -> None:
        super().__init__()
        self.rng = rng
        self.register_buffer("pulse", torch.zeros(pulse_length, 2))
        self.branches = nn.ModuleDict()
        self.n_pooled = {}
        for name, n_in in view_channels(pulse_length > 0).items():
            is_image = name == "spectrogram"
            widths, layers = (channels, IMAGE_LAYERS) if is_image else (_ROW_CHANNELS, _ROW_LAYERS)
            shapes = zip((n_in, *widths[:-1]), widths, layers, strict=True)
            units = [ConvUnit(n_in, n_out, *layer, rng) for n_in, n_out, layer in shapes]
            self.branches[name] = nn.Sequential(*units)
            self.n_pooled[name] = 2 * widths[-1] + (n_in if name == "spectrum" else 0)
        self.hidden = Linear(sum(self.n_pooled.values()), _N_HIDDEN, rng)
        self.head = Linear(_N_HIDDEN, n_outputs, rng)

    def embed(self, records: Tensor) -> Tensor:
        """Return the hidden layer's output for complex records of unit power."""
        views, pooled = Views(records, torch.complex(*self.pulse.unbind(1))), []
        for name, branch in self.branches.items():
            if self.training and name != "spectrogram" and self.rng.random() < _SKIP_CHANCE:
                pooled.append(self.pulse.new_zeros(len(records), self.n_pooled[name]))
                continue
            view = getattr(views, name)()
            maps = branch(view)
            pooled += [maps.mean(dim=(2, 3)), peaks(maps)]
            if name == "spectrum":
                # A line is one cell in hundreds, which convolutions take long to find.
                pooled.append(peaks(view) - _NOISE_PEAK)
        embeddings: Tensor = self.hidden(torch.cat(pooled, dim=1)).relu()
        return embeddings

    def forward(self, records: Tensor) -> Tensor:
        scores: Tensor = self.head(self.embed(records))
        return scores


def peaks(maps: Tensor) -> Tensor:
    """Return each channel's largest value."""
    return functional.max_pool2d(maps, list(maps.shape[2:])).flatten(1)
