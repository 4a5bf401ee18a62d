"""Auto-terms of the Wigner-Ville distribution."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from skjam._validation import RecordsInputMixin, check_number
from skjam.features._arrays import Floats, Signals
from skjam.features._auto_term_rows import HEADER
from skjam.features._feature_names import input_feature_names
from skjam.features._zoom import Zooms, find_zooms
from skjam.features._zoomed_distributions import fit_to_fft, zoomed_distributions

_LARGEST_GRID_SIDE = 1024
# Samples and cells worked on at once: enough to amortise NumPy's calls, few enough for the cache.
_VALUES_PER_BLOCK = 2**18


def strongest_cells(energy: Floats, fraction: float) -> NDArray[np.bool_]:
    """Mark the fewest cells of each non-negative image that together hold ``fraction`` of it."""
    descending = np.sort(energy.reshape(len(energy), -1), axis=1)[:, ::-1]
    cumulative = descending.cumsum(axis=1, dtype=float)
    weakest = (cumulative >= fraction * cumulative[:, -1:]).argmax(axis=1)
    return energy >= descending[np.arange(len(energy)), weakest, None, None]


def auto_terms(
    records: Signals, grid_shape: tuple[int, int], energy_fraction: float, window_scales: Floats
) -> tuple[Floats, Zooms]:
    """Return the auto-terms of unit-power records, with a peak of one, and the zooms they cover."""
    # Long tails keep the measured extents clear of sidelobes, which noise hides. But each must hold
    # less energy than the auto-terms leave out, or the zoom could cut off one of them.
    tail = min(max(0.75 * (1 - energy_fraction), 0.001), 0.15)
    zooms, noise_power = find_zooms(records, tail)
    zooms = fit_to_fft(zooms)
    images, energy = zoomed_distributions(records, zooms, grid_shape, window_scales)
    energy -= noise_power[:, None, None].astype(np.float32)
    images *= strongest_cells(np.maximum(energy, 0, out=energy), energy_fraction)
    peaks = images.max(axis=(1, 2), keepdims=True)
    images /= np.where(peaks > 0, peaks, np.inf)
    return images, zooms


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
    grid_shape : (int, int), default=(48, 48)
        Cells along time and frequency, each from 2 to 1,024. The default resolves a code of
        16 chips, and time grows faster than the number of cells.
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
        grid_shape: tuple[int, int] = (48, 48),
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
        length, n_cells = records.n_samples, grid_shape[0] * grid_shape[1]
        output = np.zeros((len(records), len(HEADER) + n_cells), np.float32)
        # A silent record keeps this header: an empty image of the whole plane.
        output[:, : len(HEADER)] = *grid_shape, 0.5, 0.0, 1.0, 1.0
        for rows in records.batches(_VALUES_PER_BLOCK * length // (length + n_cells)):
            block = records.unit_power(rows)
            sounding = np.flatnonzero(block.any(axis=1))
            if len(sounding) == 0:
                continue
            images, zooms = auto_terms(
                block[sounding], grid_shape, float(self.energy_fraction), window_scales
            )
            position = zooms.time / length, zooms.frequency
            scale = zooms.duration / length, zooms.bandwidth
            output[rows][sounding, 2 : len(HEADER)] = np.column_stack([*position, *scale])
            output[rows][sounding, len(HEADER) :] = images.reshape(len(images), n_cells)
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
                "Each side of grid_shape",
                side,
                at_least=2,
                at_most=_LARGEST_GRID_SIDE,
                integer=True,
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
