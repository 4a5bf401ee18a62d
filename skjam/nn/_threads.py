"""Running whole batches side by side, which scales better than splitting each operation."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import torch
from threadpoolctl import ThreadpoolController

Batch = TypeVar("Batch")
Result = TypeVar("Result")


def map_batches(
    function: Callable[[Batch], Result], batches: Sequence[Batch], n_threads: int
) -> Iterator[Result]:
    """Yield the function of each batch, in order."""
    if n_threads == 1:
        yield from map(function, batches)
        return
    with ThreadPoolExecutor(
        n_threads, initializer=_keep_to_one_core, initargs=(_openmp(),)
    ) as pool:
        yield from pool.map(function, batches)


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


def _keep_to_one_core(openmp: ThreadpoolController) -> None:
    # OpenMP's limit belongs to the calling thread, so the rest of the process keeps its own.
    torch.get_num_threads()  # torch sets up a thread on first use, which would undo the limit.
    openmp.limit(limits=1)
