"""The compound-jamming data set."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from skjam._validation import Seed, check_number, check_range, make_rng
from skjam.datasets._arguments import check_names, draw_uniform
from skjam.simulation import JAMMERS, JammingSimulator
from skjam.simulation._base import SEED_LIMIT
from skjam.simulation._jamming import Range


def make_jamming_scenarios(
    n_per_combination: int = 100,
    *,
    jnr_db: Range = 10.0,
    power_ratio_db: Range = 0.0,
    jammers: Sequence[str] = JAMMERS,
    n_jammers: int | tuple[int, int] | None = None,
    n_clean: int | None = None,
    echo_snr_db: Range | None = (-5.0, 15.0),
    random_state: Seed = None,
) -> tuple[NDArray[np.float64], NDArray[np.int_]]:
    """Return scenario rows for :class:`~skjam.JammingSimulator`, and their labels.

    ``n_clean=0, echo_snr_db=None`` is the paper's protocol. A ``(low, high)`` pair of decibels is
    drawn uniformly for each row.

    Parameters
    ----------
    n_per_combination : int, default=100
        Rows for each combination of jammers (four jammers make 15).
    jnr_db : float or pair, default=10
        Summed power of the jammers over the noise power.
    power_ratio_db : float or pair, default=0
        Power of ``noise_fm`` over that of each other jammer.
    jammers : sequence of str, default=("isrj", "noise_am", "noise_fm", "dense_false_target")
        The candidate types, in the order of the columns of ``Y``.
    n_jammers : int or (low, high), default=None
        How many are present at once. None is from one to all.
    n_clean : int, default=None
        Rows without jamming; None is ``n_per_combination``. A model that never saw one may
        report jamming in plain noise.
    echo_snr_db : float, pair or None, default=(-5, 15)
        SNR, during the pulse, of a target echo that each row carries with a chance of one half,
        so that an echo says nothing about the labels. None leaves echoes out.
    random_state : int, Generator, RandomState or None, default=None

    Returns
    -------
    S : ndarray of shape (n_records, 6)
        Columns as in ``JammingSimulator.scenario_columns``, whichever jammers were chosen.
    Y : ndarray of shape (n_records, len(jammers))
        1 where the jammer is present.

    Examples
    --------
    >>> S, Y = make_jamming_scenarios(10, jnr_db=(0, 20), random_state=0)
    >>> S.shape, Y.shape
    ((160, 6), (160, 4))
    """
    check_number("n_per_combination", n_per_combination, at_least=1, integer=True)
    n_clean = n_per_combination if n_clean is None else n_clean
    check_number("n_clean", n_clean, at_least=0, integer=True)
    check_names("jammers", jammers, JAMMERS)
    columns = [JAMMERS.index(name) for name in jammers]
    counts = (1, len(columns)) if n_jammers is None else n_jammers
    fewest, most = check_range("n_jammers", counts, at_least=1, at_most=len(columns), integer=True)

    patterns = [
        np.isin(range(len(JAMMERS)), chosen)
        for count in range(fewest, most + 1)
        for chosen in combinations(columns, count)
    ]
    clean = np.zeros((n_clean, len(JAMMERS)), bool)
    rng = make_rng(random_state)
    present = rng.permutation(np.vstack([np.repeat(patterns, n_per_combination, axis=0), clean]))
    n_rows = len(present)

    shares = np.where(present, 1.0, np.nan)
    ratios_db = draw_uniform("power_ratio_db", power_ratio_db, n_rows, rng)
    shares[:, JAMMERS.index("noise_fm")] *= 10 ** (ratios_db / 10)
    shares /= np.nansum(shares, axis=1, keepdims=True)
    jnrs_db = draw_uniform("jnr_db", jnr_db, n_rows, rng)[:, None] + 10 * np.log10(shares)
    seeds = rng.integers(SEED_LIMIT, size=n_rows)
    echoes_db = np.full(n_rows, np.nan)
    if echo_snr_db is not None:
        has_echo = rng.random(n_rows) < 0.5
        echoes_db[has_echo] = draw_uniform("echo_snr_db", echo_snr_db, has_echo.sum(), rng)
    return np.column_stack([jnrs_db, echoes_db, seeds]), present[:, columns].astype(int)


def make_jamming(
    n_per_combination: int = 100,
    *,
    jnr_db: Range = 10.0,
    power_ratio_db: Range = 0.0,
    jammers: Sequence[str] = JAMMERS,
    n_jammers: int | tuple[int, int] | None = None,
    n_clean: int | None = None,
    echo_snr_db: Range | None = (-5.0, 15.0),
    random_state: Seed = None,
) -> tuple[NDArray[np.complex64], NDArray[np.int_]]:
    """Return jamming records of shape (n_records, 2000) at 20 MHz, and their labels.

    The parameters and ``Y`` are those of :func:`make_jamming_scenarios`.

    Examples
    --------
    >>> X, Y = make_jamming(2, n_clean=0, echo_snr_db=None, random_state=0)
    >>> X.shape, Y.shape
    ((30, 2000), (30, 4))
    """
    scenarios, labels = make_jamming_scenarios(
        n_per_combination,
        jnr_db=jnr_db,
        power_ratio_db=power_ratio_db,
        jammers=jammers,
        n_jammers=n_jammers,
        n_clean=n_clean,
        echo_snr_db=echo_snr_db,
        random_state=random_state,
    )
    return JammingSimulator().transform(scenarios), labels
