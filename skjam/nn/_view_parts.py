"""Fast array steps from which the views of records are built."""

from functools import reduce

import torch
from torch import Tensor
from torch.nn import functional


def parts(signal: Tensor) -> Tensor:
    """Return interleaved real and imaginary parts, which real factors multiply faster."""
    return signal.view(torch.float32)


def power_of(signal: Tensor) -> Tensor:
    """Return the squared magnitude."""
    return sum_runs(parts(signal).square(), 2)


def power_of_(signal: Tensor) -> Tensor:
    """Return the power, overwriting the signal."""
    return sum_runs(parts(signal).square_(), 2)


def sum_runs(values: Tensor, run: int) -> Tensor:
    """Return the sums of ``run`` neighbours along the last axis."""
    # Several times faster than a sum over a short last axis.
    return reduce(torch.add, values.unflatten(-1, (-1, run)).unbind(-1))


def max_runs(values: Tensor, run: int) -> Tensor:
    """Return the largest of each ``run`` neighbours in a row."""
    return functional.max_pool1d(values[:, None], run)[:, 0]


def as_image(channels: list[Tensor]) -> Tensor:
    """Stack (batch, height, width) channels in channels-last memory."""
    if len(channels) == 1:
        return channels[0][..., None].permute(0, 3, 1, 2)
    image = channels[0].new_empty(*channels[0].shape, len(channels)).permute(0, 3, 1, 2)
    for index, channel in enumerate(channels):
        image[:, index] = channel
    return image


def as_row(channels: list[Tensor]) -> Tensor:
    """Stack (batch, width) channels as an image one cell high."""
    return as_image([channel[:, None] for channel in channels])
