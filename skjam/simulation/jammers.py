"""One function per kind of jamming. The simulators set each one's power, phase and start.

Frequencies are in cycles per sample and times in samples, unless a function takes a sample rate.
"""

import cmath
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate
from math import ceil, inf

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from skjam.simulation.waveforms import Signal, phasor, radar_pulse, real_white_noise, white_noise


def isrj(
    pulse: Signal,
    slice_length: int,
    n_repeats: int,
    period: int | None = None,
    cyclic: bool = False,
) -> Signal:
    """Return interrupted-sampling repeater jamming, from its first replay to its last.

    A slice is taken every ``period`` samples and replayed ``n_repeats`` times. By default the
    jammer is silent just while it takes the next; ``period = n_repeats * slice_length`` leaves no
    gap, which is chopping and interleaving. ``cyclic`` replays the newest slices in turn instead.
    """
    period = period or (n_repeats + 1) * slice_length
    n_slices = ceil(len(pulse) / period)
    padded, replays = np.zeros((2, n_slices, period), np.complex64)
    padded.ravel()[: len(pulse)] = pulse
    for repeat in range(min(n_repeats, n_slices) if cyclic else n_repeats):
        age, start = repeat * cyclic, repeat * slice_length
        replays[age:, start : start + slice_length] = padded[: n_slices - age, :slice_length]
    return replays.ravel()[: np.flatnonzero(replays)[-1] + 1]


def noise_am(
    rng: np.random.Generator,
    n_samples: int,
    sample_rate: float,
    carrier: float,
    bandwidth: float,
    depth: float = 1.0,
    order: float = inf,
) -> Signal:
    """Return a carrier (Hz) times ``1 + depth * u``; ``u`` is real noise, ``bandwidth`` Hz wide."""
    noise = real_noise(rng, n_samples, bandwidth / sample_rate, order)
    return tone(n_samples, carrier / sample_rate) * (1 + depth * noise)


def noise_fm(
    rng: np.random.Generator,
    n_samples: int,
    sample_rate: float,
    sweep: float,
    period: float,
    deviation: float,
    bandwidth: float = inf,
    order: float = inf,
    shape: str = "sawtooth",
) -> Signal:
    """Return a constant envelope whose frequency is a sweep plus noise.

    The sweep spans ``sweep`` Hz around zero every ``period`` seconds, and aliases where it leaves
    the band. The noise is ``bandwidth`` Hz wide, and has an rms of ``deviation`` Hz.
    """
    frequency = _sweep(n_samples, period * sample_rate, rng.random(), shape)
    frequency *= sweep / sample_rate
    noise = real_noise(rng, n_samples, bandwidth / sample_rate, order)
    frequency += noise * (deviation / sample_rate)
    return phasor(np.add.accumulate(frequency))


def noise_pm(
    rng: np.random.Generator, n_samples: int, deviation: float, bandwidth: float, order: float = inf
) -> Signal:
    """Return ``noise_fm`` of the kind whose phase is the noise, with an rms of ``deviation``."""
    return phasor(real_noise(rng, n_samples, bandwidth, order) * (deviation / cmath.tau))


def dense_false_target(
    rng: np.random.Generator, pulse: Signal, gaps: Iterable[int], gains: ArrayLike | None = None
) -> Signal:
    """Return copies of the pulse, each ``gaps`` samples after the last.

    Without complex ``gains``, the copies are equal and each has its own phase.
    """
    starts = [0, *accumulate(gaps)]
    if gains is None:
        gains = [cmath.rect(1, cmath.tau * rng.random()) for _ in starts]
    copies = np.zeros(starts[-1] + len(pulse), np.complex64)
    for start, gain in zip(starts, np.asarray(gains).tolist(), strict=True):
        copies[start : start + len(pulse)] += gain * pulse
    return copies


def smeared_spectrum(pulse_length: int, sweep: float, n_subpulses: int) -> Signal:
    """Return chirps back to back that fill the radar's pulse, each over its whole ``sweep``."""
    length = pulse_length // n_subpulses
    return np.tile(radar_pulse(length, 1, chirp_rate=sweep / length), n_subpulses)


def noise_product(
    rng: np.random.Generator, pulse: Signal, bandwidth: float, order: float = inf
) -> Signal:
    """Return the pulse times noise of that bandwidth."""
    return pulse * band_noise(rng, len(pulse), bandwidth, order)


def noise_convolution(rng: np.random.Generator, pulse: Signal, noise_length: int) -> Signal:
    """Return the pulse convolved with a burst of white noise."""
    n_samples = len(pulse) + noise_length - 1
    length = fft.next_fast_len(n_samples)
    spectrum = fft.fft(pulse, length) * fft.fft(white_noise(rng, noise_length), length)
    smeared: Signal = fft.ifft(spectrum)[:n_samples]
    return smeared


def comb(n_samples: int, frequencies: ArrayLike, gains: ArrayLike) -> Signal:
    """Return a sum of tones with complex gains."""
    # Each tone is an outer product of a slow and a fast phasor, which saves most of the sines.
    steps, rates = np.arange(ceil(n_samples**0.5)), np.asarray(frequencies, float)
    slow = phasor(np.outer(steps * len(steps), rates)) * np.asarray(gains, np.complex64)
    teeth: Signal = slow @ phasor(np.outer(rates, steps))
    return teeth.ravel()[:n_samples]


def band_noise(
    rng: np.random.Generator, n_samples: int, bandwidth: float, order: float = inf
) -> Signal:
    """Return circular Gaussian noise through a Butterworth filter of that two-sided bandwidth."""
    length = fft.next_fast_len(n_samples)
    spectrum = white_noise(rng, length) * _lowpass(fft.fftfreq(length), bandwidth, order)
    noise: Signal = fft.ifft(spectrum, norm="ortho")[:n_samples]
    return noise


def swept_tone(
    n_samples: int, sweep: float, period: float, start: float = 0.0, shape: str = "sawtooth"
) -> Signal:
    """Return a carrier that sweeps a span again and again, from the share ``start`` of a period."""
    return phasor(np.add.accumulate(_sweep(n_samples, period, start, shape) * sweep))


def tone(n_samples: int, frequency: float) -> Signal:
    """Return an unmodulated carrier."""
    return phasor(_sample_numbers(n_samples) * frequency)


def pulsed(carrier: Signal, width: float, period: float, start: float = 0.0) -> Signal:
    """Return the carrier, on for ``width`` in every ``period``, from the share ``start`` of one."""
    return carrier * ((_sample_numbers(len(carrier)) + start * period) % period < width)


def frequency_hopping(frequencies: ArrayLike, dwell: int) -> Signal:
    """Return a carrier that stays at each frequency in turn for ``dwell`` samples."""
    return phasor(np.add.accumulate(np.repeat(frequencies, dwell)))


def digital(symbols: ArrayLike, n_samples: int, roll_off: float | None) -> Signal:
    """Return complex symbols as root-raised-cosine pulses, or as rectangles without a roll-off."""
    values = np.asarray(symbols, np.complex64)
    if roll_off is None:
        return values[np.arange(n_samples) * len(values) // n_samples]
    bins = (np.arange(n_samples) + n_samples // 2) % n_samples - n_samples // 2
    into_edge = ((np.abs(bins) / len(values) - 0.5) / roll_off + 0.5).clip(0, 1)
    response = np.cos(np.pi / 2 * into_edge.astype(np.float32))
    shaped: Signal = fft.ifft(fft.fft(values)[bins % len(values)] * response)
    return shaped


def digital_fsk(symbols: ArrayLike, n_samples: int, index: float) -> Signal:
    """Return ``digital`` of the kind that keys the frequency, with symbols of +-1."""
    values = np.asarray(symbols)
    frequency = digital(values, n_samples, None).real * (index / 2 * len(values) / n_samples)
    return phasor(np.add.accumulate(frequency, dtype=float))


def real_noise(
    rng: np.random.Generator, n_samples: int, bandwidth: float, order: float = inf
) -> NDArray[np.float32]:
    """Return real Gaussian noise of unit variance and that two-sided bandwidth."""
    noise = real_white_noise(rng, n_samples)
    if bandwidth < 1:
        response = _lowpass(fft.rfftfreq(n_samples), bandwidth, order)
        noise = fft.irfft(fft.rfft(noise) * response, n_samples)
        noise /= np.sqrt(np.mean(noise**2))
    return noise


def _lowpass(frequencies: NDArray[np.floating], bandwidth: float, order: float) -> NDArray:
    ratio = np.abs(frequencies) / (bandwidth / 2)
    if order == inf:
        return ratio <= 1
    # Capped at -200 dB, since float32 is slow among numbers near its limits.
    excess = np.log(ratio.astype(np.float32) + 1e-9) * (2 * order)
    return 1 / np.sqrt(1 + np.exp(excess.clip(-46, 46)))


def _sweep(n_samples: int, period: float, start: float, shape: str) -> NDArray[np.float64]:
    """Return a periodic wave from -0.5 to 0.5."""
    wave = _sample_numbers(n_samples) * (1 / period)
    wave += start - 0.5
    wave -= np.rint(wave)
    if shape == "sine":
        return phasor(wave).imag.astype(float) / 2
    return wave if shape == "sawtooth" else 0.5 - 2 * np.abs(wave)


@lru_cache(maxsize=1)
def _sample_numbers(n_samples: int) -> NDArray[np.float64]:
    return np.arange(n_samples, dtype=float)
