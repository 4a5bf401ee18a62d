"""The modulation-recognition data set of low-probability-of-intercept (LPI) radar."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from skjam._validation import Seed, check_number, make_rng
from skjam.datasets._arguments import check_names, draw_uniform
from skjam.simulation import codes
from skjam.simulation._base import MAX_LEVEL_DB, add_anywhere
from skjam.simulation._jamming import Range
from skjam.simulation.impairments import shift_frequency
from skjam.simulation.modulations import MODULATIONS, frequency_coded, pick
from skjam.simulation.waveforms import Signal, white_noise

LPI_MODULATIONS = (
    *("lfm_up", "costas", "barker", "frank"),
    *("p1", "p2", "p3", "p4", "t1", "t2", "t3", "t4"),
)

# A code's size sets its time-bandwidth product.
_TIME_BANDWIDTHS = {
    "barker": (7, 11, 13),
    **dict.fromkeys(("frank", "p1", "p3", "p4", "zadoff_chu"), (36, 49, 64)),
    "p2": (36, 64),
    "t1": tuple(2 * k * (k - 1) for k in (4, 5, 6)),
    "t2": tuple(k * (k - 1) for k in (4, 5, 6)),
}
# The others sweep 1/20 to 1/10 of the sample rate. T3's band also holds its sweep's mirror image.
_SWEEP = (1 / 20, 1 / 10)
_COSTAS_ORDERS, _COSTAS_SPACING = (3, 4, 5, 6), (1 / 30, 1 / 24)
# The shortest pulse, half of this, has two samples for each chip of the longest code.
_MIN_SAMPLES = 256


def make_modulations(
    n_per_modulation: int = 200,
    *,
    snr_db: Range = 10.0,
    modulations: Sequence[str] = LPI_MODULATIONS,
    carrier: Range = (-0.25, 0.25),
    n_samples: int = 1024,
    random_state: Seed = None,
) -> tuple[NDArray[np.complex64], NDArray[np.str_]]:
    """Return records that each hold one radar pulse, and the name of its modulation.

    The pulse fills from half to all of the record, at a random place and phase, over white noise
    of unit power. A ``(low, high)`` pair is drawn uniformly for each record.

    Parameters
    ----------
    n_per_modulation : int, default=200
    snr_db : float or pair, default=10
        Power during the pulse over the noise power in the whole band.
    modulations : sequence of str, default=LPI_MODULATIONS
        Names in ``skjam.simulation.MODULATIONS``; ``list(MODULATIONS)`` is all 19. The default is
        the usual twelve: LFM, Costas, Barker, Frank, P1 to P4 and T1 to T4.
    carrier : float or pair, default=(-0.25, 0.25)
        The pulse's centre, as a share of the sample rate.
    n_samples : int, default=1024
        Record length, at least 256.
    random_state : int, Generator, RandomState or None, default=None

    Returns
    -------
    X : complex64 ndarray of shape (n_records, n_samples)
    y : ndarray of str, of shape (n_records,)

    Examples
    --------
    >>> X, y = make_modulations(5, modulations=["costas", "p4"], random_state=0)
    >>> X.shape, sorted(set(y.tolist()))
    ((10, 1024), ['costas', 'p4'])
    """
    check_number("n_per_modulation", n_per_modulation, at_least=1, integer=True)
    check_number("n_samples", n_samples, at_least=_MIN_SAMPLES, integer=True)
    check_names("modulations", modulations, MODULATIONS)
    rng = make_rng(random_state)
    y = rng.permutation(np.array(list(modulations)).repeat(n_per_modulation))
    snrs_db = draw_uniform("snr_db", snr_db, len(y), rng, at_most=MAX_LEVEL_DB)
    carriers = draw_uniform("carrier", carrier, len(y), rng, at_least=-0.5, at_most=0.5)
    X = np.empty((len(y), n_samples), np.complex64)
    for record, name, level_db, centre in zip(X, y, snrs_db, carriers, strict=True):
        record[:] = white_noise(rng, n_samples)
        pulse = _pulse(name, pick(rng, range(n_samples // 2, n_samples + 1)), rng)
        add_anywhere(record, shift_frequency(pulse, centre), 10 ** (level_db / 20), rng)
    return X, y


def _pulse(name: str, length: int, rng: np.random.Generator) -> Signal:
    if name == "costas":
        tones = pick(rng, codes.costas_sequences(pick(rng, _COSTAS_ORDERS)))
        return frequency_coded(length, max(tones) * rng.uniform(*_COSTAS_SPACING), tones)
    if name in _TIME_BANDWIDTHS:
        bandwidth = pick(rng, _TIME_BANDWIDTHS[name]) / length
    else:
        bandwidth = rng.uniform(*_SWEEP) * (2 if name == "t3" else 1)
    return MODULATIONS[name](rng, length, bandwidth)
