"""Tell samples from the noise around them, and make more of that noise."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import special

from skjam.features._arrays import Floats, Signals, is_real
from skjam.features._pulse_detection import noise_in_cells, spectrogram, window_length
from skjam.features._separation import _taper

# The chance that noise passes any one comparison. A window gets about a hundred.
CHANCE = 1e-7
_N_BANDS = 8


def white_noise(shape: tuple[int, ...], real: bool, seed: int = 0) -> Signals:
    """Return noise of unit power that is the same on every call."""
    parts = np.random.default_rng(seed).standard_normal((*shape, 2), np.float32)
    parts *= np.array([1, 0] if real else [0.5**0.5] * 2, np.float32)
    return parts.view(np.complex64)[..., 0]


def padded_with_noise(samples: Signals, length: int) -> Signals:
    """Continue short samples with noise like their own: silence would make them a burst."""
    if len(samples) >= length:
        return samples
    level = noise_in_cells(whole_frames(samples[None]).reshape(1, -1))[0]
    padding = white_noise((length - len(samples),), bool(is_real(samples)))
    return np.concatenate([samples, padding * np.float32(np.sqrt(level))])


def whole_frames(windows: Signals, length: int | None = None, *, tapered: bool = False) -> Floats:
    """Return the power in each cell, (n_windows, n_frames, length), at any gain.

    Without a taper the cells of noise are independent. With one, strong signals do not leak.
    """
    n_samples = windows.shape[1]
    length = min(length or window_length(n_samples), n_samples)
    whole = windows[:, : n_samples - n_samples % length].astype(complex)
    if tapered:
        whole *= np.tile(_taper(length) * length**0.5, n_samples // length)
    return spectrogram(whole, length)


def band_powers(cells: Floats) -> tuple[Floats, Floats]:
    """Return the mean power of each bin, band and the whole, and how many cells each holds."""
    n_frames, length = cells.shape[1:]
    members = _band_members(length)
    sizes = members.sum(axis=0)
    return cells.mean(axis=1) @ members / sizes, sizes * n_frames


@cache
def _band_members(length: int) -> Floats:
    bins, sizes = np.arange(length), (1, -(-length // _N_BANDS), length)
    return np.hstack([np.eye(-(-length // size))[bins // size] for size in sizes])


def is_plain_noise(windows: Signals, floor: float) -> NDArray[np.bool_]:
    """Tell which windows are no louder than ``floor``, and even in time and frequency."""
    cells = whole_frames(windows)
    share = 0.5 if is_real(windows).all() else 1.0

    def limit(count: float | Floats) -> Floats:
        free = np.maximum(share * count, 0.5)
        return special.gammainccinv(free, CHANCE) / free

    bands, counts = band_powers(cells)
    # A bin above the median sets the level, since a receiver's filter lowers some.
    level = np.quantile(bands[:, : cells.shape[2]], 0.6, axis=1)
    distinct, index = np.unique(counts, return_inverse=True)
    return (
        (bands[:, -1] <= floor * limit(counts[-1]) ** 1.5)
        & (bands <= level[:, None] * limit(distinct)[index]).all(axis=1)
        & (cells.mean(axis=2).max(axis=1) <= level * limit(cells.shape[2]))
        & (cells.max(axis=(1, 2)) <= level * limit(1.0))
    )
