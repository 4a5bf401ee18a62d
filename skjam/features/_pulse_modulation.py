"""Measure the spectrum and the modulation of isolated pulses.

Time is counted in pulse widths here and frequency in cycles per pulse width, so that the same
searches serve every sample rate and width.
"""

from functools import cache

import numpy as np
from scipy import fft

from skjam.features._arrays import Floats, Signals, inside, power_of
from skjam.features._pulse_detection import LEAST_NOISE, raised_run
from skjam.features._pulse_isolation import Pulses, phasor

N_PARTS = 8
LAG_DIVISORS = (32, 16, 8, 4, 2)
# Sweeps that are all tried, since weak pulses defeat the direct estimate. A step of 3 cycles
# loses at most a tenth of the peak.
_SMALL_SWEEPS = np.arange(-18.0, 19.0, 3.0)
_TINY = 1e-30


def measure(pulses: Pulses) -> dict[str, Floats]:
    """Return every measurement by name, in samples and cycles per sample."""
    width, n_points = pulses.width, pulses.samples.shape[1]
    # Scaled so that the periodogram is 1 for noise and sums to twice the pulse's energy.
    samples = pulses.samples * np.sqrt(width / pulses.noise).astype(np.float32)[:, None]
    spectrum = fft.fft(samples, 2 * n_points) / np.float32(n_points)
    levels = fft.fftshift(power_of(spectrum), axes=1)
    band = _occupied_band(levels)
    excess = (levels - 1) * band
    centroid, bandwidth = _center_and_width(excess)

    # Powers of a signal multiply its noise too, so they are taken after filtering.
    filtered = fft.ifft(spectrum * fft.ifftshift(band, axes=1), 2 * n_points)[:, :n_points]
    filtered /= np.sqrt(power_of(filtered).mean(axis=1, keepdims=True) + _TINY)
    sweep, chirp_center, chirp_energy = _best_chirp(
        samples, filtered, _small_sweep(spectrum, centroid)
    )
    tone_energy = _peak(fft.ifftshift(levels, axes=1))[1]
    chirp_energy = np.maximum(chirp_energy, tone_energy)  # A tone is a chirp too.
    energy = np.maximum(np.maximum(excess.sum(axis=1) / 2, chirp_energy), 1)
    chirp_fit = chirp_energy / energy
    squared = np.square(filtered)
    binary_center, binary = _code_line(squared, 2, centroid)
    quaternary_center, quaternary = _code_line(np.square(squared), 4, centroid)
    # A model that fits gives the carrier far more exactly than the middle of the spectrum does.
    carrier = np.select(
        [chirp_fit > np.maximum(binary, 0.85), binary > 0.5, quaternary > 0.5],
        [chirp_center, binary_center, quaternary_center],
        centroid,
    )

    snr = energy / width * (1 + pulses.mirrored)
    measurements = {
        "carrier": (pulses.center + carrier / width + 0.5) % 1 - 0.5,
        "start": pulses.start,
        "width": width,
        "bandwidth": bandwidth / width,
        "chirp_rate": sweep / width**2,
        "snr_db": 10 * np.log10(snr),
        "time_bandwidth": bandwidth,
        "envelope_ripple": np.abs(filtered).std(axis=1),
        "tone_fit": tone_energy / energy,
        "chirp_fit": chirp_fit,
        "chirp_gain_db": 10 * np.log10((chirp_energy + 1) / (tone_energy + 1)),
        "binary_phase_fit": binary,
        "quaternary_phase_fit": quaternary,
    }
    correlation = np.abs(fft.rfft(excess)) / (2 * energy[:, None])
    for divisor in LAG_DIVISORS:
        measurements[f"autocorrelation_1_{divisor}"] = correlation[:, n_points // divisor]
    offsets, spreads = _frequency_profile(filtered, carrier)
    for part in range(N_PARTS):
        measurements[f"frequency_offset_{part + 1}"] = offsets[:, part] / width
        measurements[f"frequency_spread_{part + 1}"] = spreads[:, part] / width
    return measurements


def _occupied_band(levels: Floats) -> Floats:
    """Return a 0/1 mask of the run of bins that stands above the noise, with a small margin."""
    size = levels.shape[1]
    low, high = raised_run(levels, np.array([size // 4]), np.array([3 * size // 4]))
    low, high = raised_run(levels, low, high)
    margin = 1 + 0.1 * (high - low)
    return inside(low - margin, high + margin, size).astype(np.float32)


def _center_and_width(excess: Floats) -> tuple[Floats, Floats]:
    """Return the mean frequency, and the span of the middle 80% of the power over 0.8."""
    rows, size = np.arange(len(excess)), excess.shape[1]
    totals = np.zeros((len(excess), size + 1))
    np.cumsum(np.maximum(excess, 0) + LEAST_NOISE, axis=1, out=totals[:, 1:])
    totals /= totals[:, -1:]
    ends = []
    for share in (0.1, 0.9):
        above = (totals > share).argmax(axis=1)
        upper, lower = totals[rows, above], totals[rows, above - 1]
        ends.append(above - (upper - share) / (upper - lower))
    mean_bin = size - totals.sum(axis=1)
    return (mean_bin - size / 2) / 2, (ends[1] - ends[0]) / 2 / 0.8


def _vertex(left: Floats, middle: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Return the place (within +-1) and height of the top of a parabola through three values."""
    curvature = np.minimum(left - 2 * middle + right, -1e-6 * middle - _TINY)
    place = np.clip((left - right) / (2 * curvature), -1, 1)
    return place, middle + place * (right - left) / 2 + place**2 * curvature / 2


def _peak(powers: Floats) -> tuple[Floats, Floats]:
    """Return the signed fractional bin and the height of each periodogram's highest line."""
    rows, size = np.arange(len(powers)), powers.shape[1]
    top = powers.argmax(axis=1)
    place, height = _vertex(*(np.sqrt(powers[rows, (top + step) % size]) for step in (-1, 0, 1)))
    return (top + place + size / 2) % size - size / 2, height**2


def _strongest_tone(signals: Signals, n_points: int) -> tuple[Floats, Floats]:
    """Return the frequency and the power of the tone that fits each signal best."""
    line, height = _peak(power_of(fft.fft(signals, 2 * n_points)))
    return line / 2, height / n_points**2


def _chirps(sweeps: Floats, n_points: int) -> Signals:
    """Return the conjugates of chirps that sweep so many cycles per width, centred on zero."""
    time = (np.arange(n_points) + 0.5) / n_points - 0.5
    return phasor(-sweeps[:, None] / 2 * time**2)


def _small_sweep(spectrum: Signals, centroid: Floats) -> Floats:
    """Return the best of the small sweeps, looking only at the 32 cycles around the centroid."""
    bins = np.rint(2 * centroid).astype(np.intp)[:, None] + fft.ifftshift(np.arange(-32, 32))
    narrow = np.take_along_axis(spectrum, bins % spectrum.shape[1], axis=1)
    best = np.abs(narrow @ _small_sweep_bank()).argmax(axis=1)
    return _SMALL_SWEEPS[best % len(_SMALL_SWEEPS)]


@cache
def _small_sweep_bank() -> Signals:
    """Return the matrix from 64 bins to their match with each sweep, 16 half-cycles either way."""
    signals = fft.ifft(np.eye(64, dtype=np.complex64))[:, :32, None] * _chirps(_SMALL_SWEEPS, 32).T
    return fft.fft(signals, 64, axis=1)[:, np.arange(-16, 17)].reshape(64, -1)


def _best_chirp(
    samples: Signals, filtered: Signals, small: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the sweep, middle frequency and energy of the linear chirp that fits best."""
    n_points = samples.shape[1]
    # A chirp times itself half a width earlier is a tone at half the sweep, however wide.
    product = filtered[:, n_points // 2 :] * filtered[:, : n_points // 2].conj()
    sweeps = np.array([small, 2 * _strongest_tone(product, n_points)[0]])
    tones = np.array([samples * _chirps(sweep, n_points) for sweep in sweeps])
    centers, energies = np.stack([_strongest_tone(tone, n_points) for tone in tones], axis=1)
    best = energies.argmax(axis=0), np.arange(len(samples))
    below, above = (
        _strongest_tone(tones[best] * chirp, n_points)[1]
        for chirp in _chirps(np.array([-1.5, 1.5]), n_points)
    )
    place, energy = _vertex(below, energies[best], above)
    return sweeps[best] + 1.5 * place, centers[best], energy


def _code_line(raised: Signals, order: int, centroid: Floats) -> tuple[Floats, Floats]:
    """Return the carrier and the fit (0 to 1) of a code with ``order`` phases.

    Such a code, raised to that power, is a tone at ``order`` times the carrier.
    """
    n_points = raised.shape[1]
    line, power = _strongest_tone(raised, n_points)
    # The line may have aliased: take the carrier nearest to the middle of the spectrum.
    error = (line - order * centroid + n_points / 2) % n_points - n_points / 2
    fit = np.sqrt(power) / (np.abs(raised).mean(axis=1) + _TINY)
    return centroid + error / order, np.minimum(fit, 1)


def _frequency_profile(filtered: Signals, carrier: Floats) -> tuple[Floats, Floats]:
    """Return the mean frequency, less the carrier, and its spread in each part of the pulse."""
    n_records, n_points = filtered.shape
    later = np.concatenate([filtered[:, 1:], filtered[:, -1:]], axis=1)
    parts = filtered.reshape(n_records, N_PARTS, -1)
    later = later.reshape(parts.shape)
    turn = np.vecdot(parts, later)
    scale = np.sqrt(np.vecdot(parts, parts).real * np.vecdot(later, later).real)
    steadiness = np.minimum(np.abs(turn) / (scale + _TINY), 1)
    cycles = n_points / (2 * np.pi)
    return cycles * np.angle(turn) - carrier[:, None], cycles * np.sqrt(2 - 2 * steadiness)
