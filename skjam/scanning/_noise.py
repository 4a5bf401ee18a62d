"""Tell samples from the noise around them, and make more of that noise."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from skjam.features._arrays import Floats, Signals, is_real, power_of
from skjam.features._pulse_detection import noise_in_cells, spectrogram, window_length
from skjam.features._separation import _taper

# The chance that noise passes any one comparison below. A window gets about a hundred.
_CHANCE = 1e-7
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


def _band_powers(cells: Floats) -> tuple[Floats, Floats]:
    """Return the mean power of each bin, band and the whole, and how many cells each holds."""
    n_frames, length = cells.shape[-2:]
    sizes = [size for size in (1, length // _N_BANDS, length) if size and length % size == 0]
    spectrum = cells.mean(axis=-2)
    means = [spectrum.reshape(*spectrum.shape[:-1], -1, size).mean(axis=-1) for size in sizes]
    counts = np.repeat(sizes, [length // size for size in sizes]) * float(n_frames)
    return np.concatenate(means, axis=-1), counts


def rises_above(windows: Signals, neighbours: Signals) -> bool:
    """Tell whether some window has more power than a neighbour, in some band, beyond chance."""
    own, counts = _band_powers(whole_frames(windows))
    others, _ = _band_powers(whole_frames(neighbours))
    # Each cell of a real signal has a mirror image, which brings no new evidence.
    freedom = counts * (1 if is_real(windows).all() else 2)
    distinct, index = np.unique(freedom, return_inverse=True)
    limits = special.fdtri(distinct, distinct, 1 - _CHANCE)[index]
    return bool((own.max(axis=0) > limits * others.min(axis=0)).any())


def is_plain_noise(windows: Signals, floor: float) -> NDArray[np.bool_]:
    """Tell which windows are no louder than ``floor``, and even in time and frequency."""
    cells = whole_frames(windows)
    share = 0.5 if is_real(windows).all() else 1.0

    def limit(count: float | Floats) -> Floats:
        free = np.maximum(share * count, 0.5)
        return special.gammainccinv(free, _CHANCE) / free

    bands, counts = _band_powers(cells)
    # The upper half of the bins sets the level, since a receiver's filter lowers the others.
    level = np.quantile(bands[:, : cells.shape[2]], 0.6, axis=1)
    distinct, index = np.unique(counts, return_inverse=True)
    return (
        (bands[:, -1] <= floor * limit(counts[-1]) ** 1.5)
        & (bands <= level[:, None] * limit(distinct)[index]).all(axis=1)
        & (cells.mean(axis=2).max(axis=1) <= level * limit(cells.shape[2]))
        & (cells.max(axis=(1, 2)) <= level * limit(1.0))
    )


def onset(samples: Signals, before: Signals) -> int | None:
    """Return where ``samples`` become louder than those ``before`` for good, if they clearly do."""
    if len(before) < 64:
        return None
    power = power_of(samples.astype(complex))
    floor = max(power_of(before.astype(complex)).mean(), 1e-9 * power.mean())
    if not floor:
        return None
    # The log-likelihood ratio of twice the power. It is capped, so that the first weak signal
    # marks the onset even when a stronger one follows.
    gains = np.minimum(power / floor, 10) / 2 - np.log(2)
    totals = np.cumsum(gains)
    rises = totals - np.minimum.accumulate(np.minimum(totals, 0))
    clear = np.flatnonzero(rises > -2 * np.log(_CHANCE))
    return int(np.r_[0, totals[: clear[0]]].argmin()) if len(clear) else None
