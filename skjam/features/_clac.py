"""Cubic local auto-correlation (CLAC) of auto-terms."""

from itertools import combinations, product
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from skjam._validation import check_number
from skjam.features._auto_term_rows import AutoTerms, unpack_auto_terms
from skjam.features._feature_names import input_feature_names

Offset: TypeAlias = tuple[int, ...]

_CENTRE = (0, 0, 0)
_CUBE = list(product((-1, 0, 1), repeat=3))
_CELLS_PER_BLOCK = 2**16
# Heights then fit in a signed byte, even when raised by a step.
_MOST_LEVELS = 64
# Sums over this many columns fit in 16 bits, which NumPy adds faster than wider integers.
_COLUMNS_PER_BLOCK = (2**16 - 1) // _MOST_LEVELS

# Distance-based learners weigh columns by their spread. These factors let the carrier and the
# zoom count beside 251 correlated counts, while the arrival time, usually arbitrary, counts little.
_COUNT_WEIGHT = 0.1
_TIME_WEIGHT = 0.1
_FREQUENCY_WEIGHT = 10.0
_TIME_SPAN_WEIGHT = 2.0
_FREQUENCY_SPAN_WEIGHT = 1.0

LOCATION_AND_SCALE = ("mean_time", "mean_frequency", "log_time_span", "log_frequency_span")


def _derive_masks() -> tuple[tuple[Offset, ...], ...]:
    """List the centre with up to two neighbours, keeping one of each set of translates."""
    neighbours = [offset for offset in _CUBE if offset != _CENTRE]
    by_shape: dict[frozenset[Offset], tuple[Offset, ...]] = {}
    for n_neighbours in range(3):
        for chosen in combinations(neighbours, n_neighbours):
            mask = (_CENTRE, *chosen)
            t0, f0, e0 = min(mask)
            by_shape.setdefault(frozenset((t - t0, f - f0, e - e0) for t, f, e in mask), mask)
    return tuple(by_shape.values())


MASKS = _derive_masks()


def _ceiling_rows(mask: tuple[Offset, ...]) -> list[int]:
    """Return where ``clac_counts`` finds the ceilings of a mask's two neighbours."""
    reaches_down = any(energy < 0 for _, _, energy in mask)
    # Repeating the centre fills a smaller mask up without changing its count.
    neighbours = (*mask, _CENTRE, _CENTRE)[1:3]
    return [_CUBE.index(offset) + reaches_down * len(_CUBE) for offset in neighbours]


_FIRST, _SECOND = np.array([_ceiling_rows(mask) for mask in MASKS]).T


def clac_counts(heights: NDArray[np.int8], step: int) -> NDArray[np.int64]:
    """Count the places where each mask fits into solid volumes.

    Parameters
    ----------
    heights : ndarray of shape (n_volumes, n_times, n_frequencies)
        Cell ``(t, f, e)`` of a volume is set if ``0 <= e < heights[t, f]``.
    step : int
        Distance in cells between the centre of a mask and its neighbours.

    Returns
    -------
    ndarray of shape (n_volumes, 251)
    """
    padded = np.pad(heights, ((0, 0), (step, step), (step, step)))
    time_stride = padded.shape[2]
    shifts = step * np.array([time * time_stride + frequency for time, frequency, _ in _CUBE])
    rises = step * np.array([[energy] for _, _, energy in _CUBE], np.int8)
    lowest = np.array([0, step], np.int8)[:, None, None]
    counts = np.zeros((len(heights), len(MASKS)), np.int64)
    for volume, count in zip(padded.reshape(len(heights), -1), counts, strict=True):
        # A mask fits in a column at each level from its lowest (a step up if it reaches down) to
        # the least of its cells' ceilings. So no volume is formed, and empty columns are skipped.
        columns = np.flatnonzero(volume > 0)
        for start in range(0, len(columns), _COLUMNS_PER_BLOCK):
            ceilings = volume.take(columns[start : start + _COLUMNS_PER_BLOCK] + shifts[:, None])
            ceilings -= rises
            room = np.minimum(ceilings, ceilings[_CUBE.index(_CENTRE)]) - lowest
            room = (room * (room > 0)).view(np.uint8).reshape(2 * len(_CUBE), -1)
            fits = np.minimum(room.take(_FIRST, axis=0), room.take(_SECOND, axis=0))
            count += fits.sum(axis=1, dtype=np.uint16)
    return counts


def clac_features(auto_terms: AutoTerms, n_levels: int, step: int) -> NDArray[np.float64]:
    """Return the scaled counts, location and scale, of shape (n_records, 255)."""
    images, times, frequencies, spans = auto_terms
    energy = np.maximum(images, 0)
    peaks = energy.max(axis=(1, 2), keepdims=True)
    energy /= np.where(peaks > 0, peaks, 1)
    counts = clac_counts(np.rint(energy * n_levels).astype(np.int8), step)
    mean_frequency = _centre_of_gravity(frequencies, energy.sum(axis=1))
    return np.column_stack(
        [
            _COUNT_WEIGHT * np.sqrt(counts / (images[0].size * n_levels)),
            _TIME_WEIGHT * _centre_of_gravity(times, energy.sum(axis=2)),
            _FREQUENCY_WEIGHT * ((mean_frequency + 0.5) % 1 - 0.5),
            np.log2(spans) * (_TIME_SPAN_WEIGHT, _FREQUENCY_SPAN_WEIGHT),
        ]
    )


def _centre_of_gravity(
    positions: NDArray[np.float64], energy: NDArray[np.floating]
) -> NDArray[np.float64]:
    weights = np.where(energy.any(axis=1, keepdims=True), energy, 1.0)
    return np.average(positions, axis=1, weights=weights)


class CLACFeatures(TransformerMixin, BaseEstimator):
    """Cubic local auto-correlation features of auto-terms, with their location and scale.

    Each image becomes a solid binary volume over time, frequency and energy: a column of cells as
    high as the image's value. A mask is the centre of a 3 x 3 x 3 cube with up to two neighbours;
    251 remain once translates are merged. Each count is the number of places where all cells of
    its mask are set. Nothing is learned: the grid's shape, position and scale come from each row.

    The 255 columns are scaled for learners that work on distances, so need no scaler:

    ======================  ==============================================================
    ``clac_*`` (251)        0.1 * sqrt(count / cells in the whole volume)
    ``mean_time``           0.1 * centre of gravity, as a fraction of the record's length
    ``mean_frequency``      10 * centre of gravity, in cycles per sample (-0.5 to 0.5)
    ``log_time_span``       2 * log2(zoom's duration, as a fraction of the record's length)
    ``log_frequency_span``  log2(zoom's bandwidth, in cycles per sample)
    ======================  ==============================================================

    A count's name spells each cell's offsets in time, frequency and energy as ``m`` (minus), ``o``
    (none) or ``p`` (plus): ``clac_ooo_moo`` is the centre and the cell one step earlier.

    Parameters
    ----------
    step : int, default=1
        The grid step: the distance, in cells along each axis, from a mask's centre to its
        neighbours. It must be less than ``n_levels`` and each side of the grid. The default sees
        the finest detail.
    n_levels : int, default=16
        Cells along the energy axis, from 2 to 64. The default drops what lies below 1/32 of the
        peak, which is mostly ripple and noise.

    Attributes
    ----------
    n_features_in_ : int
        Columns of the input.

    Examples
    --------
    >>> import numpy as np
    >>> from skjam.features import CLACFeatures, WVDAutoTerm
    >>> tone = np.exp(2j * np.pi * 0.25 * np.arange(512))
    >>> rows = WVDAutoTerm().fit_transform([tone])
    >>> clac = CLACFeatures()
    >>> features = clac.fit_transform(rows)
    >>> features.shape
    (1, 255)
    >>> clac.get_feature_names_out()[252], round(float(features[0, 252]), 2)
    ('mean_frequency', 2.5)
    """

    def __init__(self, step: int = 1, *, n_levels: int = 16) -> None:
        self.step = step
        self.n_levels = n_levels

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Check the parameters and note the number of columns."""
        self._check_parameters()
        validate_data(self, X, dtype=(np.float64, np.float32))
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.float64]:
        """Turn the rows of :class:`WVDAutoTerm` into features of shape (n_records, 255)."""
        check_is_fitted(self)
        self._check_parameters()
        rows = validate_data(self, X, dtype=(np.float64, np.float32), reset=False)
        auto_terms = unpack_auto_terms(rows)
        grid_shape = auto_terms.images.shape[1:]
        if self.step >= min(grid_shape):
            raise ValueError(
                f"step={self.step} must be less than each side of the {grid_shape} grid."
            )
        features = np.empty((len(rows), len(MASKS) + len(LOCATION_AND_SCALE)))
        for block in gen_batches(len(rows), max(1, _CELLS_PER_BLOCK // rows.shape[1])):
            some = AutoTerms(*(field[block] for field in auto_terms))
            features[block] = clac_features(some, int(self.n_levels), int(self.step))
        return features

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Return the names of the 251 counts, then of the location and the scale."""
        input_feature_names(self, input_features)
        cells = (["".join("mop"[d + 1] for d in offset) for offset in mask] for mask in MASKS)
        counts = ("_".join(["clac", *names]) for names in cells)
        return np.array([*counts, *LOCATION_AND_SCALE], dtype=object)

    def _check_parameters(self) -> None:
        check_number("n_levels", self.n_levels, at_least=2, at_most=_MOST_LEVELS, integer=True)
        check_number("step", self.step, at_least=1, below=self.n_levels, integer=True)
