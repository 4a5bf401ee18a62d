"""The radar-emitter data set."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from skjam._validation import Seed, check_number, make_rng
from skjam.datasets._arguments import draw_uniform
from skjam.simulation import Emitter, EmitterSimulator
from skjam.simulation._base import SEED_LIMIT
from skjam.simulation._emitters import check_emitter_table
from skjam.simulation._jamming import Range


def make_emitter_scenarios(
    n_per_emitter: int = 200,
    *,
    snr_db: Range = 30.0,
    emitters: Sequence[Emitter] | None = None,
    random_state: Seed = None,
) -> tuple[NDArray[np.float64], NDArray[np.int_]]:
    """Return scenario rows for :class:`~skjam.EmitterSimulator`, and their labels.

    Parameters
    ----------
    n_per_emitter : int, default=200
    snr_db : float or (low, high), default=30
        Power during the pulse over the noise power in the whole band; a pair is drawn uniformly.
    emitters : sequence of Emitter, default=None
        None is the paper's six. Give the simulator the same table.
    random_state : int, Generator, RandomState or None, default=None

    Returns
    -------
    S : ndarray of shape (n_records, 3)
        Emitter index, SNR and seed.
    y : ndarray of shape (n_records,)
        Index into the table.

    Examples
    --------
    >>> make_emitter_scenarios(10, random_state=0)[0].shape
    (60, 3)
    """
    check_number("n_per_emitter", n_per_emitter, at_least=1, integer=True)
    rng = make_rng(random_state)
    y = rng.permutation(np.arange(len(check_emitter_table(emitters))).repeat(n_per_emitter))
    snrs_db = draw_uniform("snr_db", snr_db, len(y), rng)
    return np.column_stack([y, snrs_db, rng.integers(SEED_LIMIT, size=len(y))]), y


def make_emitters(
    n_per_emitter: int = 200,
    *,
    snr_db: Range = 30.0,
    emitters: Sequence[Emitter] | None = None,
    random_state: Seed = None,
) -> tuple[NDArray[np.complex64], NDArray[np.int_]]:
    """Return one-pulse records of shape (n_records, 2048), at 1 GHz around 5,310 MHz, and labels.

    The parameters and ``y`` are those of :func:`make_emitter_scenarios`. For another receiver,
    give that function's rows to an :class:`~skjam.EmitterSimulator` of your own.

    Examples
    --------
    >>> X, y = make_emitters(2, snr_db=(-5, 30), random_state=0)
    >>> X.shape, y.shape
    ((12, 2048), (12,))
    """
    scenarios, y = make_emitter_scenarios(
        n_per_emitter, snr_db=snr_db, emitters=emitters, random_state=random_state
    )
    return EmitterSimulator(emitters).transform(scenarios), y
