"""The Wigner-Ville distribution beside its auto-terms."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone

from skjam._validation import Records
from skjam.features import WVDAutoTerm, unpack_auto_terms, wigner_ville
from skjam.plot._style import Units, new_axes

# The distribution is quadratic in the length: this takes 270 MB.
_MAX_SAMPLES = 8192
_MAX_ROWS = 160


def wvd(
    record: ArrayLike,
    *,
    sample_rate: float | None = None,
    center_frequency: float | None = None,
    transformer: WVDAutoTerm | None = None,
    axes: Sequence[Axes] | NDArray[Any] | None = None,
) -> tuple[Axes, Axes]:
    """Draw one record's Wigner-Ville distribution, and beside it the auto-terms that are kept.

    Both panels show the time span and band that :class:`~skjam.WVDAutoTerm` zooms on.

    Parameters
    ----------
    record : array-like of shape (n_samples,)
        Up to 8,192 samples. Real ``(n_samples, 2)`` is I and Q.
    sample_rate, center_frequency : float, default=None
        In hertz. Without a rate, the axes are in samples and cycles per sample.
    transformer : WVDAutoTerm, default=None
        Its parameters are used; None takes the defaults.
    axes : two matplotlib Axes, default=None

    Examples
    --------
    >>> from skjam.datasets import make_emitters
    >>> left, right = wvd(make_emitters(1, random_state=0)[0][0], sample_rate=1e9)
    >>> right.get_title()
    'Auto-terms'
    """
    samples = np.asarray(record)
    if samples.ndim != 1 and (np.iscomplexobj(samples) or 2 not in samples.shape):
        raise ValueError(f"record must be one record, such as X[0]; got shape {samples.shape}.")
    records = Records(samples[None], "record")
    n_samples = records.n_samples
    if n_samples > _MAX_SAMPLES:
        raise ValueError(
            f"record has {n_samples:,} samples, and the limit is {_MAX_SAMPLES:,}. Cut out the "
            "pulse, or draw a spectrogram."
        )
    if axes is not None and np.array(axes).shape != (2,):
        raise ValueError("axes must be a pair, as from pyplot.subplots(1, 2).")
    units = Units.choose(sample_rate, center_frequency, n_samples)
    X = records.unit_power()
    transformer = WVDAutoTerm() if transformer is None else clone(transformer)
    terms = unpack_auto_terms(transformer.fit_transform(X))
    duration, bandwidth = terms.spans[0]
    start, stop = (terms.times[0].mean() + duration * np.array([-0.5, 0.5])) * n_samples
    carrier = terms.frequencies[0].mean()
    low, high = carrier - bandwidth / 2, carrier + bandwidth / 2

    # No more bins than the panel can show: fewer only smooths along frequency.
    n_bins = min(2 * n_samples, _MAX_SAMPLES, 2 * round(_MAX_ROWS / 2 / bandwidth))
    # Moved to the middle of the band, a signal that crosses its edge stays in one piece.
    centred = X * np.exp(-2j * np.pi * carrier * np.arange(n_samples))
    reach = min(n_bins // 2 - 1, ceil(bandwidth * n_bins / 2))
    bins = slice(n_bins // 2 - reach, n_bins // 2 + reach + 1)
    distribution = wigner_ville(centred, n_frequencies=n_bins)[0, :, bins]
    half_band = (reach + 0.5) / n_bins
    cells = -0.5, n_samples - 0.5, carrier - half_band, carrier + half_band

    left, right = new_axes(2, (10.0, 4.0)) if axes is None else axes
    view = units.extent(max(start, 0), min(stop, n_samples - 1), low, high)
    for ax, title, image, extent in (
        (left, "Wigner-Ville distribution", distribution, units.extent(*cells)),
        (right, "Auto-terms", terms.images[0], units.extent(start, stop, low, high)),
    ):
        shown = ax.imshow(
            image.T / (np.abs(image).max() or 1),
            extent=extent,
            origin="lower",
            aspect="auto",
            interpolation="nearest",  # Smoothing would average the cross terms away.
            cmap="RdBu_r",
            vmin=-1,
            vmax=1,
        )
        ax.set(title=title, xlim=view[:2], ylim=view[2:])
        units.label(ax)
    right.figure.colorbar(shown, ax=right, label="Energy density (share of the peak)")
    return left, right
