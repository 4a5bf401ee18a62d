"""One function per kind of jamming. The simulator sets each one's power, phase and start."""

import cmath
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from skjam.simulation.waveforms import Signal, phasor, real_white_noise


def isrj(pulse: Signal, slice_length: int, n_repeats: int) -> Signal:
    """Return interrupted-sampling repeater jamming, from its first replay to its last.

    Each slice of ``slice_length`` samples is replayed ``n_repeats`` times straight after it is
    taken, and the jammer is silent while it takes the next.
    """
    starts = range(0, len(pulse), (n_repeats + 1) * slice_length)
    signal = np.zeros((len(starts), n_repeats + 1, slice_length), np.complex64)
    for period, start in zip(signal, starts, strict=True):
        taken = pulse[start : start + slice_length]
        period[:n_repeats, : len(taken)] = taken
    silent_tail = 2 * slice_length - len(taken)
    return signal.ravel()[:-silent_tail]


def noise_am(
    rng: np.random.Generator, n_samples: int, sample_rate: float, carrier: float, bandwidth: float
) -> Signal:
    """Return a carrier (Hz) times ``1 + u``: real unit-variance noise, ``bandwidth`` Hz wide."""
    noise = real_white_noise(rng, n_samples)
    if bandwidth < sample_rate:
        kept = fft.rfftfreq(n_samples, 1 / sample_rate) <= bandwidth / 2
        noise = fft.irfft(fft.rfft(noise) * kept, n_samples)
        noise /= np.sqrt(np.mean(noise**2))
    return phasor(_sample_numbers(n_samples) * (carrier / sample_rate)) * (1 + noise)


def noise_fm(
    rng: np.random.Generator,
    n_samples: int,
    sample_rate: float,
    sweep: float,
    period: float,
    deviation: float,
) -> Signal:
    """Return a constant envelope whose frequency is a sawtooth plus white noise.

    The sawtooth spans ``sweep`` Hz around zero every ``period`` seconds, and aliases where it
    leaves the band. The noise has an rms of ``deviation`` Hz.
    """
    frequency = _sample_numbers(n_samples) * (1 / (period * sample_rate))
    frequency += rng.random() - 0.5
    frequency -= np.rint(frequency)
    frequency *= sweep / sample_rate
    frequency += real_white_noise(rng, n_samples) * (deviation / sample_rate)
    return phasor(np.add.accumulate(frequency))


def dense_false_target(rng: np.random.Generator, pulse: Signal, gaps: Iterable[int]) -> Signal:
    """Return copies of the pulse, each with its own phase, ``gaps`` samples after the last."""
    starts = [0, *accumulate(gaps)]
    signal = np.zeros(starts[-1] + len(pulse), np.complex64)
    for start in starts:
        signal[start : start + len(pulse)] += cmath.rect(1, cmath.tau * rng.random()) * pulse
    return signal


@lru_cache(maxsize=1)
def _sample_numbers(n_samples: int) -> NDArray[np.float64]:
    return np.arange(n_samples, dtype=float)
