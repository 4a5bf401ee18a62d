"""Radar pulses and other building blocks of the simulated signals."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skjam.simulation import codes

Signal: TypeAlias = NDArray[np.complex64]

BARKER_7 = tuple(codes.barker(7).tolist())


def phasor(cycles: NDArray[np.floating]) -> Signal:
    """Return ``exp(2j * pi * cycles)``."""
    # Whole turns go in double precision; single-precision sines are then exact enough, and fast.
    angle = (cycles - np.rint(cycles)).astype(np.float32)
    angle *= 2 * np.pi
    signal = np.empty(angle.shape, np.complex64)
    signal.real = np.cos(angle)
    signal.imag = np.sin(angle)
    return signal


# NumPy scalars, since converting Python's costs as much as the arithmetic on a record.
_HALF, _TWO_TO_32, _ANGLE_SHIFT = np.float32(0.5), np.float32(2**32), np.uint64(64 - 12)
_DIRECTIONS = phasor((np.arange(2**12) + 0.5) / 2**12)


def radar_pulse(
    n_samples: int,
    sample_rate: float,
    *,
    carrier: float = 0.0,
    chirp_rate: float = 0.0,
    phase_code: ArrayLike = (0.0,),
) -> Signal:
    """Return a pulse of unit amplitude.

    It is centred on ``carrier`` (Hz), sweeps at ``chirp_rate`` (Hz/s), and steps through the
    phases of ``phase_code`` (radians) in equal chips.
    """
    index = np.arange(n_samples)
    time = (index - (n_samples - 1) / 2) / sample_rate
    code = np.asarray(phase_code) / (2 * np.pi)
    return phasor((carrier + chirp_rate / 2 * time) * time + code[index * len(code) // n_samples])


def frank_code(n_steps: int) -> tuple[float, ...]:
    """Return the ``n_steps ** 2`` phases (radians) of a Frank code."""
    return tuple(codes.frank(n_steps).tolist())


def white_noise(rng: np.random.Generator, n_samples: int) -> Signal:
    """Return circular Gaussian noise of unit power."""
    if isinstance(rng.bit_generator, np.random.MT19937):  # Its raw draws have only 32 bits.
        rng = np.random.default_rng(rng.integers(2**63))
    # Box and Muller's method with tabulated angles: under half the time of standard_normal.
    bits = rng.bit_generator.random_raw(n_samples)
    power = np.log(_TWO_TO_32 / (bits.astype(np.uint32).astype(np.float32) + _HALF))
    bits >>= _ANGLE_SHIFT
    return _DIRECTIONS[bits.view(np.int64)] * np.sqrt(power, out=power)


def real_white_noise(rng: np.random.Generator, n_samples: int) -> NDArray[np.float32]:
    """Return real Gaussian noise of unit variance."""
    return white_noise(rng, (n_samples + 1) // 2).view(np.float32)[:n_samples] * 2**0.5
