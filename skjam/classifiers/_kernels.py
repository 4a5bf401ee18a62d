"""Kernel matrices, computed in blocks so that no temporary is as large as the result."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Kernel: TypeAlias = str | Callable[[Floats, Floats], ArrayLike]

_BLOCK_VALUES = 2**17
# Products of RBF values below exp(-100) would be subnormal numbers, which are very slow.
_MIN_EXPONENT = -100.0
# The solver sums squares of kernel values, and these must stay finite.
_MAX_VALUE = 1e100


def row_blocks(n_rows: int, n_columns: int, min_rows: int = 0) -> Iterator[slice]:
    """Yield slices of rows that fit in the cache, yet are tall enough for fast matrix products."""
    step = max(32, min_rows, _BLOCK_VALUES // max(1, n_columns))
    return (slice(start, start + step) for start in range(0, n_rows, step))


def check_kernel_values(values: Floats) -> None:
    """Raise a ValueError if any value is NaN or too large to work with."""
    if values.size and not -_MAX_VALUE < values.min() <= values.max() < _MAX_VALUE:
        raise ValueError(
            f"The kernel gave NaN or values beyond {_MAX_VALUE:g}. Scale the features, for "
            "example with StandardScaler, or check the kernel and its parameters."
        )


def kernel_blocks(
    X: Floats, centres: Floats, kernel: Kernel, *, gamma: float, degree: int, coef0: float
) -> Iterator[tuple[slice, Floats]]:
    """Yield slices of the rows of ``X``, each with its kernel values against all ``centres``."""
    with np.errstate(over="ignore", invalid="ignore"):
        evaluate = _bind(centres, kernel, gamma, degree, coef0)
    for rows in row_blocks(len(X), max(centres.shape)):
        block = X[rows].astype(np.float64, copy=False)
        with np.errstate(over="ignore", invalid="ignore"):
            values = np.asarray(evaluate(block))
        if values.dtype.kind not in "biuf":
            raise ValueError(f"kernel(A, B) must return real numbers; got dtype {values.dtype}.")
        values = values.astype(np.float64, copy=False)
        if values.shape != (len(block), len(centres)):
            raise ValueError(
                "kernel(A, B) must return a matrix of shape (len(A), len(B)) = "
                f"{(len(block), len(centres))}; got shape {values.shape}."
            )
        check_kernel_values(values)
        yield rows, values


def _bind(
    centres: Floats, kernel: Kernel, gamma: float, degree: int, coef0: float
) -> Callable[[Floats], ArrayLike]:
    if callable(kernel):
        return lambda block: kernel(block, centres)
    if kernel == "linear":
        return lambda block: block @ centres.T
    if kernel == "poly":
        return lambda block: (gamma * (block @ centres.T) + coef0) ** degree

    # Distances come from inner products, which cancel badly far from the origin.
    origin = centres.mean(axis=0)
    right = (centres - origin) * np.sqrt(gamma)
    right = np.column_stack([2 * right, -np.ones(len(right)), -np.vecdot(right, right)])

    def rbf(block: Floats) -> Floats:
        left = (block - origin) * np.sqrt(gamma)
        exponent = np.column_stack([left, np.vecdot(left, left), np.ones(len(left))]) @ right.T
        return np.exp(exponent.clip(_MIN_EXPONENT, 0, out=exponent), out=exponent)

    return rbf
