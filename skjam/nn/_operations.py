"""Tensor operations whose stock forward or backward pass is slow on a CPU."""

from math import prod
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional


def _empty(like: Tensor, *shape: int) -> Tensor:
    if not like.is_cpu:
        return like.new_empty(shape)
    # NumPy asks for huge pages and torch does not; page faults are dear on buffers of this size.
    spare = 64 // like.element_size()
    memory = torch.from_numpy(np.empty(prod(shape) + spare, f"f{like.element_size()}"))
    start = -memory.data_ptr() % 64 // like.element_size()
    return memory[start : start + prod(shape)].view(shape).detach()


def _multiply(a: Tensor, b: Tensor) -> Tensor:
    return torch.matmul(a, b, out=_empty(a, *a.shape[:-1], b.shape[-1]))


class Product(torch.autograd.Function):
    """``a @ b`` for two matrices or two stacks, where the result or a gradient is large."""

    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor) -> Tensor:
        needs_a, needs_b = ctx.needs_input_grad
        ctx.save_for_backward(a if needs_b else None, b if needs_a else None)
        ctx.b_is_transposed = not b.is_contiguous()
        return _multiply(a, b)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None]:
        a, b = ctx.saved_tensors
        grad_a = None if b is None else _multiply(grad, b.mT)
        if a is None:
            return grad_a, None
        # In the layout of b, or autograd would copy it.
        return grad_a, _multiply(grad.mT, a).mT if ctx.b_is_transposed else _multiply(a.mT, grad)


class Tiles(torch.autograd.Function):
    """Cuts (batch, time, 2, channels) into (hop + 2 * margin, 2, batch, tile, channels).

    Tiles start ``hop`` apart, and reach ``margin`` into their neighbours or into zeros.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, hop: int, margin: int) -> Tensor:
        ctx.length, ctx.hop, ctx.margin = x.shape[1], hop, margin
        padded = functional.pad(x, (0, 0, 0, 0, margin, margin + -x.shape[1] % hop))
        tiles = padded.unfold(1, hop + 2 * margin, hop).permute(4, 2, 0, 1, 3)
        return _empty(x, *tiles.shape).copy_(tiles)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        hop, margin = ctx.hop, ctx.margin
        tiles = grad.permute(2, 3, 0, 1, 4)
        body = tiles[:, :, margin : margin + hop].clone(memory_format=torch.contiguous_format)
        body[:, :-1, hop - margin :] += tiles[:, 1:, :margin]
        body[:, 1:, :margin] += tiles[:, :-1, margin + hop :]
        return body.flatten(1, 2)[:, : ctx.length], None, None


class PoolAndRectify(torch.autograd.Function):
    """Adds a bias, then takes the ReLU and the maximum of each pair along the first axis."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, bias: Tensor) -> Tensor:
        even, odd = x[0::2], x[1::2]
        # Bias and ReLU commute with the maximum, and after it they touch half the values.
        y = torch.maximum(even, odd, out=_empty(x, *even.shape)).add_(bias).relu_()
        if ctx.needs_input_grad[0]:
            # Comparisons are vectorised only when they write floats.
            ctx.save_for_backward(y, torch.ge(even, odd, out=_empty(y, *y.shape)))
        ctx.bias_shape = bias.shape
        return y

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        y, even_won = ctx.saved_tensors
        grad_x = _empty(y, 2 * len(y), *y.shape[1:])
        even, odd = grad_x[0::2], grad_x[1::2]
        torch.ops.aten.threshold_backward.grad_input(grad, y, 0, grad_input=odd)
        grad_bias = odd.sum(0).sum_to_size(ctx.bias_shape)
        odd -= torch.mul(odd, even_won, out=even)
        return grad_x, grad_bias
