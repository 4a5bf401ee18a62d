"""Auto-terms of the Wigner-Ville distribution."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from skjam._validation import RecordsInputMixin, check_number
from skjam.features._auto_term_rows import HEADER
from skjam.features._feature_names import input_feature_names
from skjam.features._zoom import Zoom, find_zoom
from skjam.features._zoomed_distributions import (
    fit_to_fft,
    superimposed_spectrogram,
    to_baseband,
    zoomed_wigner_ville,
)

_LARGEST_GRID_SIDE = 1024
_LARGEST_TAIL = 0.1


def strongest_cells(energy: NDArray[np.float32], fraction: float) -> NDArray[np.bool_]:
    """Mark the fewest cells that together hold ``fraction`` of the non-negative ``energy``."""
    descending = np.sort(energy, axis=None)[::-1]
    cumulative = descending.cumsum(dtype=float)
    return energy >= descending[cumulative.searchsorted(fraction * cumulative[-1])]


def auto_term(
    record: NDArray[np.complex64],
    grid_shape: tuple[int, int],
    energy_fraction: float,
    window_scales: NDArray[np.float64],
) -> tuple[NDArray[np.float32], Zoom]:
    """Return one unit-power record's auto-terms, with a peak of one, and the zoom they cover."""
    if not record.any():
        return np.zeros(grid_shape, np.float32), Zoom((len(record) - 1) / 2, len(record), 0.0, 1.0)
    zoom, noise_power = find_zoom(record, tail=min((1 - energy_fraction) / 2, _LARGEST_TAIL))
    zoom = fit_to_fft(zoom)
    baseband = to_baseband(record, zoom, grid_shape)
    energy = np.maximum(superimposed_spectrogram(baseband, window_scales) - noise_power, 0)
    image = np.where(strongest_cells(energy, energy_fraction), zoomed_wigner_ville(baseband), 0)
    peak = image.max()
    return (image / peak if peak > 0 else np.zeros_like(image)), zoom


class WVDAutoTerm(RecordsInputMixin, TransformerMixin, BaseEstimator):
    """The Wigner-Ville distribution of each record's signal, without cross terms.

    The transformer zooms on the time span and band that the signal occupies, and superimposes
    spectrograms of several window lengths there. It subtracts the noise floor, finds the strongest
    cells that hold ``energy_fraction`` of what remains, and keeps the distribution only in those.
    Nothing is learned, and receiver gain has no effect.

    Each output row holds ``n_times``, ``n_frequencies``, ``time_centre``, ``frequency_centre``,
    ``time_span`` and ``frequency_span``, then the cells, time by time, scaled to a peak of one.
    Times are fractions of the record's length and frequencies are in cycles per sample.

    Parameters
    ----------
    energy_fraction : float in (0, 1], default=0.8
        Share of the energy to keep. The default is the paper's. Raise it to keep weaker components.
    grid_shape : (int, int), default=(64, 64)
        Cells along time and frequency, each from 2 to 1,024. The default resolves codes of
        16 chips with room to spare.
    window_scales : sequence of float, default=(0.5, 1.0, 2.0)
        Lengths of the spectrograms' windows, from 1/16 to 16, relative to the one that blurs time
        and frequency equally within the zoom. The default adds one window that is sharper in time
        and one that is sharper in frequency.

    Attributes
    ----------
    n_features_in_ : int
        Samples per record.

    See Also
    --------
    unpack_auto_terms : The rows as images with their axes.
    CLACFeatures : The next step of the paper's method.

    Examples
    --------
    >>> import numpy as np
    >>> from skjam.features import WVDAutoTerm
    >>> record = np.zeros(2048, complex)
    >>> record[256:768] = np.exp(2j * np.pi * -0.3 * np.arange(512))
    >>> rows = WVDAutoTerm(grid_shape=(16, 32)).fit_transform([record])
    >>> rows.shape
    (1, 518)
    >>> [round(float(value), 2) for value in rows[0, :4]]
    [16.0, 32.0, 0.25, -0.3]
    """

    def __init__(
        self,
        energy_fraction: float = 0.8,
        *,
        grid_shape: tuple[int, int] = (64, 64),
        window_scales: Sequence[float] = (0.5, 1.0, 2.0),
    ) -> None:
        self.energy_fraction = energy_fraction
        self.grid_shape = grid_shape
        self.window_scales = window_scales

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Check the parameters and the records, of shape (n_records, n_samples)."""
        self._check_parameters()
        records = self._validate_records(X, reset=True)
        for rows in records.batches():
            records.unit_power(rows)  # Refuses NaN and infinity.
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.float32]:
        """Return rows of shape (n_records, 6 + n_times * n_frequencies)."""
        records = self._validate_records(X, reset=False)
        grid_shape, window_scales = self._check_parameters()
        length = records.n_samples
        output = np.empty((len(records), len(HEADER) + grid_shape[0] * grid_shape[1]), np.float32)
        output[:, :2] = grid_shape
        for rows in records.batches():
            for record, row in zip(records.unit_power(rows), output[rows], strict=True):
                image, zoom = auto_term(
                    record, grid_shape, float(self.energy_fraction), window_scales
                )
                row[2:4] = zoom.time / length, zoom.frequency
                row[4:6] = zoom.duration / length, zoom.bandwidth
                row[len(HEADER) :] = image.ravel()
        return output

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Return the six header names, then ``wvd_t{time}_f{frequency}`` for each cell."""
        input_feature_names(self, input_features)
        grid_shape, _ = self._check_parameters()
        cells = (f"wvd_t{time}_f{frequency}" for time, frequency in np.ndindex(grid_shape))
        return np.array([*HEADER, *cells], dtype=object)

    def _check_parameters(self) -> tuple[tuple[int, int], NDArray[np.float64]]:
        check_number("energy_fraction", self.energy_fraction, above=0, at_most=1)
        if np.shape(self.grid_shape) != (2,):
            raise ValueError(
                f"grid_shape must be a pair (n_times, n_frequencies); got {self.grid_shape!r}."
            )
        for side in self.grid_shape:
            check_number(
                "Each side of grid_shape", side, at_least=2, at_most=_LARGEST_GRID_SIDE, integer=True
            )
        if np.ndim(self.window_scales) != 1 or len(self.window_scales) == 0:
            raise ValueError(
                f"window_scales must be a sequence of numbers; got {self.window_scales!r}."
            )
        for scale in self.window_scales:
            check_number("Each of window_scales", scale, at_least=1 / 16, at_most=16)
        n_times, n_frequencies = map(int, self.grid_shape)
        return (n_times, n_frequencies), np.array(self.window_scales, dtype=float)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
