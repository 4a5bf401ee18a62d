"""The paper's network as one would first write it in PyTorch: the speed benchmark's peer."""

import torch
from torch import nn
from torch.nn import functional


class ComplexPair(nn.Module):
    """A complex layer as four applications of two real ones."""

    def __init__(self, layer, *args, **kwargs):
        super().__init__()
        self.real, self.imag = layer(*args, **kwargs), layer(*args, **kwargs)

    def forward(self, real, imag):
        return self.real(real) - self.imag(imag), self.real(imag) + self.imag(real)


class PlainNetwork(nn.Module):
    def __init__(self, channels, n_samples=2000, n_labels=4):
        super().__init__()
        self.convolutions = nn.ModuleList(
            ComplexPair(nn.Conv1d, n_in, n_out, size, padding=size // 2)
            for n_in, n_out, size in zip((1, *channels), channels, (5, 7, 9, 11), strict=False)
        )
        self.convolutions[:3].requires_grad_(False)
        self.dense = ComplexPair(nn.Linear, n_samples // 16 * channels[-1], 256)
        self.register_buffer("prototypes", torch.randn(n_labels, 512))
        self.u, self.v = nn.Linear(512, 256, bias=False), nn.Linear(512, 256, bias=False)
        self.attend = nn.Sequential(nn.Tanh(), nn.Linear(256, 256), nn.Linear(256, 512))
        self.score = nn.Linear(512, n_labels)

    def forward(self, records):
        parts = records.real[:, None], records.imag[:, None]
        for index, convolution in enumerate(self.convolutions):
            parts = [functional.max_pool1d(part.relu(), 2) for part in convolution(*parts)]
            if index >= 2:
                parts = [functional.dropout(part, 0.5, self.training) for part in parts]
        features = torch.cat(self.dense(*(part.flatten(1) for part in parts)), dim=1)[:, None]
        attention = 512 * self.attend(self.u(features) * self.v(self.prototypes)).softmax(-1)
        return (attention * features * self.score.weight).sum(-1) + self.score.bias
