"""One function per fault of a receiver or channel. Each returns a new record.

Frequencies are in cycles per sample, and delays in samples.
"""

from collections.abc import Iterable
from math import ceil, cos, sin, sqrt

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from skjam.simulation.waveforms import Signal, phasor, real_white_noise


def shift_frequency(x: Signal, cycles_per_sample: float) -> Signal:
    """Move the spectrum up by ``cycles_per_sample``. What leaves the band aliases."""
    return x * phasor(np.arange(len(x), dtype=float) * cycles_per_sample)


def add_phase_noise(x: Signal, rng: np.random.Generator, linewidth: float) -> Signal:
    """Add a random walk of phase, which widens a tone to ``linewidth`` at half power."""
    walk = np.add.accumulate(real_white_noise(rng, len(x)), dtype=float)
    return x * phasor(walk * sqrt(linewidth / (2 * np.pi)))


def unbalance_iq(x: Signal, gain_db: float, phase_radians: float) -> Signal:
    """Give Q a gain and a phase error against I, which mirrors part of the spectrum."""
    gain = float(10 ** (gain_db / 20))
    result = x.copy()
    result.imag = gain * cos(phase_radians) * x.imag + gain * sin(phase_radians) * x.real
    return result


def add_dc_offset(x: Signal, offset: complex) -> Signal:
    """Add a constant."""
    return x + complex(offset)


def filter_passband(x: Signal, passband: float, transition: float, stopband_db: float) -> Signal:
    """Apply a zero-phase low-pass filter, with silence before and after the record.

    The gain is one over the share ``passband`` of the band. It falls as a raised cosine over the
    share ``transition`` (both sides together), and beyond is ``abs(stopband_db)`` down.
    """
    transition = max(float(transition), 1e-9)
    # Room for the filter to ring in, or the record's end would wrap round to its start.
    n_fft = fft.next_fast_len(len(x) + min(ceil(8 / transition), len(x)))
    bins = np.arange(n_fft, dtype=np.float32)
    share = np.minimum(bins, n_fft - bins) / (n_fft / 2)
    fallen = np.clip((share - float(passband)) / transition, 0, 1)
    floor = float(10 ** (-abs(stopband_db) / 20))
    spectrum = fft.fft(x, n_fft)
    spectrum *= floor + (1 - floor) * np.cos(np.pi / 2 * fallen) ** 2
    return fft.ifft(spectrum, overwrite_x=True)[: len(x)]


def add_multipath(x: Signal, delays: Iterable[int], gains: Iterable[complex]) -> Signal:
    """Add to the direct path one copy per delay (zero or more), times its gain."""
    result = x.copy()
    for delay, gain in zip(delays, gains, strict=True):
        result[delay:] += complex(gain) * x[: max(len(x) - delay, 0)]
    return result


def clip(x: Signal, limit: float) -> Signal:
    """Hold I and Q each within ``limit`` of zero."""
    return np.clip(_parts(x), -float(limit), float(limit)).view(np.complex64)


def quantize(x: Signal, n_bits: int, full_scale: float) -> Signal:
    """Round I and Q each to the middle of one of ``2 ** n_bits`` steps across ``+-full_scale``."""
    n_positive = 2.0 ** (int(n_bits) - 1)
    step = float(full_scale) / n_positive
    levels = np.clip(np.floor(_parts(x) / step), -n_positive, n_positive - 1)
    return ((levels + 0.5) * step).view(np.complex64)


def _parts(x: Signal) -> NDArray[np.float32]:
    return np.ascontiguousarray(x, np.complex64).view(np.float32)
