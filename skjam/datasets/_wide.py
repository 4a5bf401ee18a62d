"""Jamming data sets that are not tied to one radar, generator or receiver."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from skjam._validation import Seed, check_number, check_range, make_rng
from skjam.simulation import WIDE_JAMMERS, WideJammingSimulator
from skjam.simulation._base import SEED_LIMIT
from skjam.simulation._jamming import Range
from skjam.simulation._wide import Jammer, jammer_names

# An echo, while it lasts, is at most this far over the weakest jammer's mean power.
_ECHO_HEADROOM_DB = 10


def make_wide_jamming_scenarios(
    n_records: int = 1000,
    *,
    jammers: Sequence[Jammer] = WIDE_JAMMERS,
    n_jammers: int | tuple[int, int] | None = None,
    jnr_db: Range = (-10.0, 60.0),
    spread_db: float = 20.0,
    echo_snr_db: Range | None = (-5.0, 50.0),
    random_state: Seed = None,
) -> tuple[NDArray[np.float64], NDArray[np.int_]]:
    """Return scenario rows for :class:`~skjam.WideJammingSimulator`, and their labels.

    Parameters
    ----------
    n_records : int, default=1000
    jammers : sequence of str or callable, default=WIDE_JAMMERS
        The candidate types, in the order of the columns of ``Y``. Give the simulator the same.
    n_jammers : int or (low, high), default=None
        How many are present at once, each number equally often. None is from none to three.
    jnr_db : float or (low, high), default=(-10, 60)
        Each jammer's mean power over the noise power.
    spread_db : float, default=20
        The most by which the jammers of one record differ in power.
    echo_snr_db : float, pair or None, default=(-5, 50)
        SNR, during the pulse, of a target echo that half of the rows carry. Beside jammers it is
        kept to 10 dB over the weakest one's JNR. None leaves echoes out.
    random_state : int, Generator, RandomState or None, default=None

    Returns
    -------
    S : ndarray of shape (n_records, len(jammers) + 2)
        Each jammer's JNR, the echo's SNR and a seed.
    Y : ndarray of shape (n_records, len(jammers))
        1 where the jammer is present.

    Examples
    --------
    >>> S, Y = make_wide_jamming_scenarios(10, random_state=0)
    >>> S.shape, Y.shape
    ((10, 16), (10, 14))
    """
    check_number("n_records", n_records, at_least=1, integer=True)
    check_number("spread_db", spread_db, at_least=0)
    n_types = len(jammer_names(jammers))
    counts = (0, min(3, n_types)) if n_jammers is None else n_jammers
    fewest, most = check_range("n_jammers", counts, at_least=0, at_most=n_types, integer=True)
    low, high = check_range("jnr_db", jnr_db)
    rng = make_rng(random_state)

    shape = n_records, n_types
    ranks = rng.permuted(np.broadcast_to(np.arange(n_types), shape), axis=1)
    present = ranks < rng.integers(fewest, most + 1, (n_records, 1))
    middle = rng.uniform(low, high, (n_records, 1))
    lowest, highest = np.clip([middle - spread_db / 2, middle + spread_db / 2], low, high)
    jnrs_db = rng.uniform(lowest, highest, shape)
    echoes_db = np.full(n_records, np.nan)
    if echo_snr_db is not None:
        faintest, loudest = check_range("echo_snr_db", echo_snr_db)
        weakest = jnrs_db.min(axis=1, where=present, initial=np.inf)
        limits = np.clip(weakest + _ECHO_HEADROOM_DB, faintest, loudest)
        echoes_db = np.where(rng.random(n_records) < 0.5, rng.uniform(faintest, limits), np.nan)
    seeds = rng.integers(SEED_LIMIT, size=n_records)
    scenarios = np.column_stack([np.where(present, jnrs_db, np.nan), echoes_db, seeds])
    return scenarios, present.astype(int)


def make_wide_jamming(
    n_records: int = 1000,
    *,
    n_samples: int = 2000,
    jammers: Sequence[Jammer] = WIDE_JAMMERS,
    n_jammers: int | tuple[int, int] | None = None,
    jnr_db: Range = (-10.0, 60.0),
    spread_db: float = 20.0,
    echo_snr_db: Range | None = (-5.0, 50.0),
    random_state: Seed = None,
) -> tuple[NDArray[np.complex64], NDArray[np.int_]]:
    """Return records of shape (n_records, n_samples) from any radar and receiver, and labels.

    The other parameters and ``Y`` are those of :func:`make_wide_jamming_scenarios`.

    Examples
    --------
    >>> X, Y = make_wide_jamming(10, jammers=["tone", "comb"], random_state=0)
    >>> X.shape, Y.shape
    ((10, 2000), (10, 2))
    """
    scenarios, labels = make_wide_jamming_scenarios(
        n_records,
        jammers=jammers,
        n_jammers=n_jammers,
        jnr_db=jnr_db,
        spread_db=spread_db,
        echo_snr_db=echo_snr_db,
        random_state=random_state,
    )
    return WideJammingSimulator(jammers, n_samples=n_samples).transform(scenarios), labels
