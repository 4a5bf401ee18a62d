"""Complex layers. Signals are real tensors of shape (batch, time, 2, channels): real, imaginary."""

from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from skjam.nn._operations import PoolAndRectify, Product, Tiles

# Outputs per DFT tile. Longer tiles save products but spend more on the transforms.
HOP = 16
# Adagrad's first steps move every weight by the full learning rate, and in a wide layer those moves
# add up: at their natural size, the paper's rate of 0.01 wrecks the weights. They are therefore
# stored larger (for a convolution, per root of its inputs) and scaled down on use.
_CONV_BOUND = 0.006
_DENSE_BOUND = 0.3
# A complex product takes three real ones: z * w == sum((z * _SPLIT).real * (w * _SPLIT).real
# * _JOIN). Folded into the DFT matrices, that saves a quarter of the work at no extra pass.
_SPLIT = np.array([1, -1j, 1 - 1j])
_JOIN = np.array([1 - 1j, -1 - 1j, 1j])
# Row b holds the bits of byte b, scaled so that dropout keeps the mean.
_BYTE_MASKS = 2 * np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.float32)


def uniform_parameter(rng: np.random.Generator, bound: float, *shape: int) -> nn.Parameter:
    """Return weights within +-bound, drawn without touching torch's global generator."""
    return nn.Parameter(torch.from_numpy(rng.random(shape, np.float32)).sub_(0.5).mul_(2 * bound))


class Linear(nn.Module):
    """A real dense layer with torch's usual initial scale."""

    def __init__(self, n_in: int, n_out: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.weight = uniform_parameter(rng, n_in**-0.5, n_out, n_in)
        self.bias = nn.Parameter(torch.zeros(n_out))

    def forward(self, x: Tensor) -> Tensor:
        return functional.linear(x, self.weight, self.bias)


class ComplexLinear(nn.Module):
    """A complex dense layer over all times and channels; returns real, then imaginary parts."""

    def __init__(self, length: int, n_in: int, n_out: int, rng: np.random.Generator) -> None:
        super().__init__()
        # All times start with the same weights, so the layer begins indifferent to where a pulse
        # falls. From independent weights it memorises positions instead.
        weight = uniform_parameter(rng, _DENSE_BOUND, n_in, 2 * n_out)
        self.weight = nn.Parameter(weight.T.repeat(1, length))
        self.scale = 1 / (_DENSE_BOUND * length * n_in**0.5)
        self.bias = nn.Parameter(torch.zeros(2 * n_out))

    def forward(self, x: Tensor) -> Tensor:
        parts = x.permute(2, 0, 1, 3).reshape(2 * len(x), -1)
        by_real, by_imag = (self.scale * Product.apply(parts, self.weight.T)).chunk(2, dim=1)
        (real_real, imag_real), (real_imag, imag_imag) = by_real.chunk(2), by_imag.chunk(2)
        return torch.cat([real_real - imag_imag, real_imag + imag_real], dim=1) + self.bias


class ComplexConvBlock(nn.Module):
    """Complex convolution with same padding, then split ReLU and split max-pooling by two.

    The convolution runs on short DFT tiles (overlap-save), as three real matrix
    products with no copy between them. The kernel is odd and at most HOP + 1 long.
    """

    to_spectrum: Tensor
    from_spectrum: Tensor
    kernel_to_spectrum: Tensor

    def __init__(self, n_in: int, n_out: int, kernel_size: int, rng: np.random.Generator) -> None:
        super().__init__()
        bound = _CONV_BOUND * (2 * kernel_size * n_in) ** 0.5
        self.scale = (1.5 / (kernel_size * n_in)) ** 0.5 / bound
        self.weight = uniform_parameter(rng, bound, kernel_size, 2, n_in, n_out)
        self.bias = nn.Parameter(torch.zeros(2, n_out))
        self._spectrum: Tensor | None = None

        size = HOP + kernel_size - 1
        dft = np.fft.fft(np.eye(size))
        split, join = _SPLIT[:, None, None], _JOIN[:, None, None]
        matrices = {
            "to_spectrum": _real_part_map(split * dft),
            "kernel_to_spectrum": _real_part_map(self.scale * split * dft[:, :kernel_size].conj()),
            "from_spectrum": _real_part_map(join.conj() * dft[:, :HOP] / size).T,
        }
        for name, matrix in matrices.items():
            self.register_buffer(name, torch.tensor(matrix.copy()).float(), persistent=False)

    def train(self, mode: bool = True) -> Self:
        self._spectrum = None
        return super().train(mode)

    def forward(self, x: Tensor) -> Tensor:
        batch, length, _, n_in = x.shape
        n_out = self.weight.shape[-1]
        spectrum = self._spectrum
        if spectrum is None:
            spectrum = Product.apply(self.kernel_to_spectrum, self.weight.view(-1, n_in * n_out))
            if not self.training and not spectrum.requires_grad:
                self._spectrum = spectrum
        n_planes = len(spectrum)

        tiles = Tiles.apply(x, HOP, len(self.weight) // 2)
        planes = Product.apply(self.to_spectrum, tiles.view(2 * len(tiles), -1))
        planes = Product.apply(planes.view(n_planes, -1, n_in), spectrum.view(-1, n_in, n_out))
        tiles = Product.apply(self.from_spectrum, planes.view(n_planes, -1))
        tiles = PoolAndRectify.apply(tiles.view(HOP, 2, batch, -1, n_out), self.bias[:, None, None])
        return tiles.permute(2, 3, 0, 1, 4).reshape(batch, -1, 2, n_out)[:, : length // 2]


class HalfDropout(nn.Module):
    """Dropout at a rate of one half, which needs one random bit for each value."""

    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__()
        self.rng = rng

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        random_bytes = self.rng.integers(256, size=-(-x.numel() // 8), dtype=np.uint8)
        mask = torch.from_numpy(_BYTE_MASKS.take(random_bytes, axis=0, mode="clip"))
        return x * mask.view(-1)[: x.numel()].view(x.shape).to(x.device)


def _real_part_map(matrix: NDArray[np.complexfloating]) -> NDArray[np.floating]:
    """Return the real matrix that takes interleaved parts of z to (matrix @ z).real."""
    return np.stack([matrix.real, -matrix.imag], axis=-1).reshape(-1, 2 * matrix.shape[-1])
