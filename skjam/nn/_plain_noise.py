"""Noise that teaches a multi-label model to stay quiet when it has seen no clean record."""

from collections.abc import Callable
from math import sqrt
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft
from torch import Tensor

from skjam._validation import Indices, Records
from skjam.nn._views import Views, view_channels

_PASSBAND_BINS = 128


class Noise:
    """Gaussian noise of unit power: white, or with the power spectrum ``shape`` in FFT order."""

    def __init__(
        self,
        rng: np.random.Generator,
        n_samples: int,
        is_real: bool,
        shape: NDArray[np.floating] | None = None,
    ) -> None:
        # Windows into one long draw cost a fraction of fresh noise for every record.
        length = fft.next_fast_len(2**17 + 8 * n_samples)
        noise = rng.standard_normal(2 * length, dtype=np.float32).view(np.complex64)
        if shape is not None:
            gains = np.interp(fft.fftfreq(length), fft.fftfreq(len(shape)), np.log(shape), period=1)
            noise = fft.ifft(fft.fft(noise) * np.exp(gains / 2))
        noise = Records((noise.real if is_real else noise)[None]).unit_power()[0]
        self._windows, self._rng = sliding_window_view(noise, n_samples), rng

    def draw(self, n_records: int) -> NDArray[np.complex64]:
        """Return that many records."""
        return self._windows[self._rng.integers(len(self._windows), size=n_records)]


def plain_noises(
    sample: NDArray[np.complex64], is_real: bool, rng: np.random.Generator
) -> list[Noise]:
    """Return white noise and, if the sample of records shows a passband, noise through it."""
    n_samples = sample.shape[1]
    size = min(_PASSBAND_BINS, n_samples)
    frames = sample[:, : min(n_samples // size, 32) * size].reshape(len(sample), -1, size)
    spectra = np.mean(np.abs(fft.fft(frames * np.hanning(size + 2)[1:-1])) ** 2, axis=1) + 1e-12
    # Signals only raise a spectrum, so what is low in nearly all records is the receiver's doing.
    typical = np.median(spectra / np.median(spectra, axis=1, keepdims=True), axis=0)
    shapes = [None] if typical.min() > 0.25 else [None, np.minimum(typical, 1)]
    return [Noise(rng, n_samples, is_real, shape) for shape in shapes]


def summarise_views(records: Tensor) -> Tensor:
    """Return the mean, spread and peak of every channel of the records' views."""
    views = Views(records, pulse=records[0, :0])
    cells = [getattr(views, name)().flatten(2).contiguous() for name in view_channels(False)]
    return torch.hstack([f(c, 2) for c in cells for f in (torch.mean, torch.std, torch.amax)])


def unlike_every_label(
    noises: list[Noise],
    summarise: Callable[..., NDArray[Any]],
    records: Records,
    labels: Indices,
    rows: Indices,
) -> list[Noise]:
    """Return the noises that no label's simplest records would pass for."""
    counts, typical = labels.sum(axis=1), []
    for column in labels.T:
        having = rows[column[rows] == 1]
        if len(having):
            simplest = having[counts[having] == counts[having].min()][:48]
            # Half a standard deviation, and four standard errors of the median.
            margin = 0.5 + 5 / sqrt(len(simplest))
            typical.append((np.median(summarise(records, simplest), axis=0), margin))

    def is_distinct(noise: Noise) -> bool:
        reference = summarise(Records(noise.draw(96)))
        centre, spread = np.median(reference, axis=0), reference.std(axis=0) + 1e-4
        return all(np.any(np.abs(own - centre) > margin * spread) for own, margin in typical)

    return [noise for noise in noises if is_distinct(noise)]
