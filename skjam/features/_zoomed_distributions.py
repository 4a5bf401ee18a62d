"""The Wigner-Ville distribution and the spectrogram on the cells of a zoom.

Cells are averages rather than samples, so a thin line cannot fall between them however wide the
zoom is. Time and memory are linear in the zoom's time-bandwidth product.
"""

from math import ceil, pi, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from skjam.features._auto_term_rows import cell_centres
from skjam.features._zoom import Zoom, excerpt, power, sliding

# Gaussian windows are cut off at this many standard deviations.
_WINDOW_REACH = 3.0


class Baseband(NamedTuple):
    """The contents of a zoom, shifted to zero frequency and resampled.

    Attributes
    ----------
    samples : ndarray of shape (n_times * samples_per_cell,)
        They cover the zoom's duration, a whole number to each time cell.
    rate : float
        New samples per sample of the record.
    frequencies : ndarray of shape (n_frequencies,)
        Centres of the frequency cells, in cycles per new sample.
    n_times : int
        Number of time cells.
    """

    samples: NDArray[np.complex64]
    rate: float
    frequencies: NDArray[np.float32]
    n_times: int

    @property
    def frequency_step(self) -> float:
        return float(self.frequencies[1] - self.frequencies[0])


def to_baseband(
    record: NDArray[np.complex64], zoom: Zoom, grid_shape: tuple[int, int]
) -> Baseband:
    """Cut a zoom out of a record, at twice its bandwidth or more so the WVD cannot alias."""
    n_times, n_frequencies = grid_shape
    n_samples = n_times * ceil(2 * zoom.duration * zoom.bandwidth / n_times)
    # Twice the duration is transformed, so that the filter's ringing does not wrap into the zoom.
    n_fft = 2 * round(zoom.duration)
    start = round(zoom.time - zoom.duration)
    spectrum = fft.fft(excerpt(record, start, n_fft), overwrite_x=True)

    centre_bin, half_width = round(zoom.frequency * n_fft), zoom.bandwidth * n_fft / 2
    offsets = np.arange(-int(half_width), ceil(half_width))
    rate = 2 * n_samples / n_fft
    # This delay puts the first new sample half a step inside the zoom.
    delay = zoom.time - start - n_fft / 4 + 0.5 / rate
    band = np.zeros(2 * n_samples, np.complex64)
    band[offsets] = spectrum.take(centre_bin + offsets, mode="wrap") * np.exp(
        2j * pi * delay / n_fft * offsets
    )
    samples = fft.ifft(band, overwrite_x=True)[:n_samples] * rate
    frequencies = zoom.frequency - centre_bin / n_fft + zoom.bandwidth * cell_centres(n_frequencies)
    return Baseband(samples, rate, (frequencies / rate).astype(np.float32), n_times)


def fit_to_fft(zoom: Zoom) -> Zoom:
    """Lengthen a zoom by the few per cent that make ``to_baseband`` exact and its FFT fast."""
    return zoom._replace(duration=fft.next_fast_len(ceil(zoom.duration)))


def zoomed_wigner_ville(baseband: Baseband) -> NDArray[np.float32]:
    """Return the distribution, of shape (n_times, n_frequencies), up to a positive factor."""
    samples, n_times = baseband.samples, baseband.n_times
    # Tapering the lags averages over a frequency cell. One step here is a lag of two samples.
    taper_end = 0.5 / baseband.frequency_step
    n_lags = min(ceil(taper_end), len(samples) // 2)
    lags = np.arange(n_lags, dtype=np.float32)
    weights = np.square(np.cos(lags * (pi / 2 / taper_end)))
    weights[0] = 0.5  # Every other lag also stands for its negative.

    length, shape = len(samples) + n_lags - 1, (n_times, -1, n_lags)
    later = sliding(excerpt(samples, 0, length), n_lags).reshape(shape)
    earlier = sliding(excerpt(samples[::-1].conj(), 0, length), n_lags)[::-1].reshape(shape)
    products = np.einsum("tsl,tsl->tl", later, earlier)
    products *= weights
    return (products @ _fourier_matrix(2 * lags, baseband.frequencies)).real


def superimposed_spectrogram(
    baseband: Baseband, window_scales: NDArray[np.float64]
) -> NDArray[np.float32]:
    """Return the mean of spectrograms with Gaussian windows, of shape (n_times, n_frequencies).

    A window of scale one blurs the same share of the zoom's duration as of its bandwidth. White
    noise gives its power per sample of the record in each cell.
    """
    samples, n_times = baseband.samples, baseband.n_times
    bandwidth = baseband.frequency_step * len(baseband.frequencies)
    # Longer windows would resolve lines that fall between the frequency cells.
    widest = 0.25 / baseband.frequency_step
    balanced = min(sqrt(len(samples) / (2 * pi * bandwidth)), widest / window_scales.max())
    deviations = [max(balanced * scale, 0.5) for scale in window_scales.tolist()]
    longest = min(ceil(_WINDOW_REACH * max(deviations)), len(samples))
    offsets = np.arange(-longest, longest + 1, dtype=np.float32)
    fourier = _fourier_matrix(offsets, baseband.frequencies)
    frames = sliding(excerpt(samples, -longest, len(samples) + 2 * longest), len(offsets))

    total = np.zeros((n_times, len(baseband.frequencies)), np.float32)
    for deviation in deviations:
        unused = max(longest - ceil(_WINDOW_REACH * deviation), 0)
        taps = slice(unused, len(offsets) - unused)
        window = np.exp(np.square(offsets[taps]) * (-0.5 / deviation**2))
        per_cell = ceil(len(samples) / n_times / (2 * deviation))
        window /= sqrt(float(window @ window) * baseband.rate * per_cell * len(deviations))
        n_frames = n_times * per_cell
        centres = np.arange(len(samples), 2 * n_frames * len(samples), 2 * len(samples))
        cells = power((frames[centres // (2 * n_frames), taps] * window) @ fourier[taps])
        total += cells if per_cell == 1 else cells.reshape(n_times, per_cell, -1).sum(axis=1)
    return total


def _fourier_matrix(
    instants: NDArray[np.float32], frequencies: NDArray[np.float32]
) -> NDArray[np.complex64]:
    # NumPy vectorises the real sine and cosine, but not the complex exponential.
    phases = (-2 * pi * instants)[:, None] * frequencies
    matrix = np.empty(phases.shape, np.complex64)
    matrix.real, matrix.imag = np.cos(phases), np.sin(phases)
    return matrix
