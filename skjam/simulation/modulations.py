"""The radar waveforms by name, and the pulse shapes behind them.

Frequencies are in cycles per sample. Every pulse has unit amplitude and is centred on zero.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import isqrt, sqrt
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skjam.simulation import codes
from skjam.simulation.waveforms import Signal, phasor

Modulation: TypeAlias = Callable[[np.random.Generator, int, float], Signal]
Option = TypeVar("Option")

MIN_PULSE_SAMPLES = 16
_MIN_CHIPS, _MAX_CHIPS = 16, 1024


def phase_coded(n_samples: int, phases: codes.Phases) -> Signal:
    """Return a pulse that steps through ``phases`` (radians) in equal chips."""
    return _in_chips(phasor(phases / (2 * np.pi)), n_samples)


def frequency_coded(n_samples: int, span: float, tones: ArrayLike) -> Signal:
    """Return a pulse of continuous phase that hops through ``tones``, numbered from 0.

    The lowest and the highest tone are ``span`` apart.
    """
    tones = np.asarray(tones)
    return _with_frequency(_in_chips(span * (tones / tones.max() - 0.5), n_samples))


def stepped_polytime(n_samples: int, n_segments: int, *, centred: bool) -> Signal:
    """Return T1 or, if ``centred``, T2: a stepped frequency with its phase cut to two states."""
    segment, elapsed = np.divmod(np.arange(n_samples) * n_segments, n_samples)
    half_turns = 2 * segment - (n_segments - 1) * centred
    return _two_states(elapsed * half_turns // n_samples)


def swept_polytime(n_samples: int, sweep: float, *, centred: bool) -> Signal:
    """Return T3 or, if ``centred``, T4: a linear ``sweep`` with its phase cut to two states."""
    time = np.arange(n_samples, dtype=float)
    half_turns = sweep / n_samples * time * (time - n_samples * centred)
    return _two_states(np.floor(half_turns).astype(np.intp))


def _unmodulated(rng: np.random.Generator, n_samples: int, bandwidth: float) -> Signal:
    return np.ones(n_samples, np.complex64)


def _lfm(rng: np.random.Generator, n_samples: int, bandwidth: float, *, slope: int) -> Signal:
    return phasor(slope * bandwidth * n_samples / 8 * _time(n_samples) ** 2)


def _lfm_triangular(rng: np.random.Generator, n_samples: int, bandwidth: float) -> Signal:
    time = _time(n_samples)
    return phasor(pick(rng, (-1, 1)) * bandwidth * n_samples / 4 * time * (1 - np.abs(time)))


def _nonlinear_fm(rng: np.random.Generator, n_samples: int, bandwidth: float) -> Signal:
    # Tangent FM lingers in the middle of the band. Below 1.1 it is hardly bent.
    bend = 1.1 + 0.3 * rng.random()
    scale = pick(rng, (-1, 1)) * bandwidth / 2 / np.tan(bend)
    return _with_frequency(scale * np.tan(bend * _time(n_samples)))


def _sinusoidal_fm(rng: np.random.Generator, n_samples: int, bandwidth: float) -> Signal:
    most_periods = min(max(bandwidth * n_samples / 8, 1), 5)
    n_periods = 1 + (most_periods - 1) * rng.random()
    swing = phasor(n_periods / 2 * _time(n_samples) + rng.random()).real
    return _with_frequency(bandwidth / 2 * swing.astype(float))


def _fsk(rng: np.random.Generator, n_samples: int, bandwidth: float) -> Signal:
    n_tones = pick(rng, (2, 4))
    most_hops = min(max(int(bandwidth * n_samples / n_tones), 6), 16)
    tones = (rng.random(pick(rng, range(6, most_hops + 1))) * n_tones).astype(np.intp)
    tones[:n_tones] = range(n_tones)
    rng.shuffle(tones)
    # Every tone is used and one is returned to, so that the pulse is never a Costas code.
    while np.count_nonzero(tones[1:] != tones[:-1]) < n_tones:
        rng.shuffle(tones)
    return _hopping(n_samples, bandwidth, tones)


def _costas(rng: np.random.Generator, n_samples: int, bandwidth: float) -> Signal:
    # Beyond the square root of the time-bandwidth product, neighbouring tones would merge.
    most_hops = max(sqrt(bandwidth * n_samples), 4)
    order = pick(rng, [n for n in (3, 4, 5, 6, 7, 10, 12, 16) if n <= most_hops])
    table = codes.costas_sequences(order) if order < 8 else codes.welch_costas_sequences(order + 1)
    return _hopping(n_samples, bandwidth, np.array(pick(rng, table)))


def _barker(rng: np.random.Generator, n_samples: int, bandwidth: float) -> Signal:
    length = min((5, 7, 11, 13), key=lambda n_chips: abs(n_chips - bandwidth * n_samples))
    return phase_coded(n_samples, codes.barker(length))


def _square_code(code: Callable[[int], codes.Phases], order_step: int = 1) -> Modulation:
    def pulse(rng: np.random.Generator, n_samples: int, bandwidth: float) -> Signal:
        nearest = round(sqrt(_n_chips(n_samples, bandwidth)) / order_step)
        order = order_step * min(nearest, isqrt(n_samples) // order_step)
        return phase_coded(n_samples, code(order))

    return pulse


def _chirp_code(code: Callable[[int], codes.Phases]) -> Modulation:
    def pulse(rng: np.random.Generator, n_samples: int, bandwidth: float) -> Signal:
        return phase_coded(n_samples, code(_n_chips(n_samples, bandwidth)))

    return pulse


def _zadoff_chu(rng: np.random.Generator, n_samples: int, bandwidth: float) -> Signal:
    length = _n_chips(n_samples, bandwidth)
    # The roots 1 and -1 are left out: they repeat P4.
    roots = np.arange(2, length - 1)
    root = pick(rng, roots[np.gcd(roots, length) == 1].tolist())
    return phase_coded(n_samples, codes.zadoff_chu(length, root))


def _stepped(
    rng: np.random.Generator, n_samples: int, bandwidth: float, *, centred: bool
) -> Signal:
    # k segments span k (k - 1) cycles per pulse.
    span = _one_sweep(bandwidth, centred) * n_samples
    n_segments = min(max(int(0.5 + sqrt(0.25 + span) + 1e-9), 3), 16, isqrt(n_samples))
    return stepped_polytime(n_samples, n_segments, centred=centred)


def _swept(rng: np.random.Generator, n_samples: int, bandwidth: float, *, centred: bool) -> Signal:
    # Under four cycles per pulse, the phase would hardly ever change state.
    sweep = max(_one_sweep(bandwidth, centred), 4 / n_samples)
    return swept_polytime(n_samples, sweep, centred=centred)


def _one_sweep(bandwidth: float, centred: bool) -> float:
    # Two phase states make a real signal, so a sweep from zero has a mirror image beside it.
    return bandwidth if centred else bandwidth / 2


def _hopping(n_samples: int, bandwidth: float, tones: NDArray[np.intp]) -> Signal:
    # Carson's rule: the band is the span of the tones plus the hop rate.
    span = max(bandwidth - len(tones) / n_samples, bandwidth / 2)
    return frequency_coded(n_samples, span, tones)


def _n_chips(n_samples: int, bandwidth: float) -> int:
    return min(max(round(bandwidth * n_samples), _MIN_CHIPS), _MAX_CHIPS)


def pick(rng: np.random.Generator, options: Sequence[Option]) -> Option:
    """Return one of the options; ``rng.choice`` would first copy them to an array."""
    return options[int(rng.random() * len(options))]


def _time(n_samples: int) -> NDArray[np.float64]:
    """Return the middle of each sample, in a pulse that lasts from -1 to 1."""
    return np.arange(1 - n_samples, n_samples, 2, dtype=float) * (1 / n_samples)


def _in_chips(values: NDArray[np.generic], n_samples: int) -> NDArray:
    starts = -(np.arange(len(values) + 1) * -n_samples // len(values))
    return values.repeat(starts[1:] - starts[:-1])


def _with_frequency(frequency: NDArray[np.float64]) -> Signal:
    return phasor(np.add.accumulate(frequency))


def _two_states(half_turns: NDArray[np.intp]) -> Signal:
    return (1 - 2 * (half_turns & 1)).astype(np.complex64)


#: Each takes ``(rng, n_samples, bandwidth)``, with ``n_samples >= 16`` and ``0 < bandwidth <= 1``.
#: A code takes the length nearest to ``n_samples * bandwidth`` that its family offers.
MODULATIONS: dict[str, Modulation] = {
    "unmodulated": _unmodulated,
    "lfm_up": partial(_lfm, slope=1),
    "lfm_down": partial(_lfm, slope=-1),
    "lfm_triangular": _lfm_triangular,
    "nonlinear_fm": _nonlinear_fm,
    "sinusoidal_fm": _sinusoidal_fm,
    "fsk": _fsk,
    "costas": _costas,
    "barker": _barker,
    "frank": _square_code(codes.frank),
    "p1": _square_code(codes.p1),
    "p2": _square_code(codes.p2, order_step=2),
    "p3": _chirp_code(codes.p3),
    "p4": _chirp_code(codes.p4),
    "t1": partial(_stepped, centred=False),
    "t2": partial(_stepped, centred=True),
    "t3": partial(_swept, centred=False),
    "t4": partial(_swept, centred=True),
    "zadoff_chu": _zadoff_chu,
}
