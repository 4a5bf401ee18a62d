"""Phase codes (radians, one per chip) and Costas hopping sequences."""

from collections.abc import Iterator
from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Phases: TypeAlias = NDArray[np.floating]

BARKER_SIGNS = {
    2: "+-",
    3: "++-",
    4: "++-+",
    5: "+++-+",
    7: "+++--+-",
    11: "+++---+--+-",
    13: "+++++--++-+-+",
}


def barker(length: int) -> Phases:
    """Return the Barker code of 2, 3, 4, 5, 7, 11 or 13 chips."""
    return np.array([np.pi * (sign == "-") for sign in BARKER_SIGNS[length]])


def frank(order: int) -> Phases:
    """Return the Frank code of ``order ** 2`` chips."""
    steps = np.arange(order)
    return 2 * np.pi / order * (np.outer(steps, steps) % order).ravel()


def p1(order: int) -> Phases:
    """Return the P1 code of ``order ** 2`` chips."""
    chip = np.arange(order**2)
    return np.pi / order * (2 * (chip // order) + 1 - order) * chip


def p2(order: int) -> Phases:
    """Return the P2 code of ``order ** 2`` chips. Only an even order has low sidelobes."""
    steps = np.arange(1 - order, order, 2)
    return -np.pi / (2 * order) * np.outer(steps, steps).ravel()


def p3(length: int) -> Phases:
    """Return the P3 code: a chirp from zero frequency, sampled once a chip."""
    return np.pi / length * np.arange(length) ** 2


def p4(length: int) -> Phases:
    """Return the P4 code: a chirp centred on zero frequency, sampled once a chip."""
    chip = np.arange(length)
    return np.pi / length * chip * (chip - length)


def zadoff_chu(length: int, root: int) -> Phases:
    """Return the Zadoff-Chu code whose ``root`` shares no factor with its ``length``."""
    chip = np.arange(length)
    return -np.pi / length * (root * chip * (chip + length % 2) % (2 * length))


@cache
def costas_sequences(order: int) -> tuple[tuple[int, ...], ...]:
    """Return every Costas permutation of ``range(order)``. The search is quick up to order 8."""

    def extend(hops: tuple[int, ...], seen: set[tuple[int, int]]) -> Iterator[tuple[int, ...]]:
        if len(hops) == order:
            yield hops
        for tone in range(order):
            if tone not in hops:
                moves = {(len(hops) - time, tone - hop) for time, hop in enumerate(hops)}
                if seen.isdisjoint(moves):
                    yield from extend((*hops, tone), seen | moves)

    return tuple(extend((), set()))


@cache
def welch_costas_sequences(prime: int) -> tuple[tuple[int, ...], ...]:
    """Return the Costas permutations of ``range(prime - 1)`` from Welch's construction."""
    order = prime - 1
    powers = ([pow(root, n, prime) - 1 for n in range(order)] for root in range(2, prime))
    primitive = (hops for hops in powers if len(set(hops)) == order)
    return tuple((*hops[n:], *hops[:n]) for hops in primitive for n in range(order))
