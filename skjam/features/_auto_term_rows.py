"""The row format that carries auto-terms from WVDAutoTerm to the next step."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array

HEADER = (
    "n_times",
    "n_frequencies",
    "time_centre",
    "frequency_centre",
    "time_span",
    "frequency_span",
)


class AutoTerms(NamedTuple):
    """Auto-terms as images with their axes.

    Attributes
    ----------
    images : ndarray of shape (n_records, n_times, n_frequencies)
        The distribution, scaled to a peak of one.
    times : ndarray of shape (n_records, n_times)
        Cell centres, as fractions of the record's length.
    frequencies : ndarray of shape (n_records, n_frequencies)
        Cell centres in cycles per sample. They run past +-0.5 where the zoom crosses the band edge.
    spans : ndarray of shape (n_records, 2)
        Extent of each image in time and frequency, in the same units.
    """

    images: NDArray[np.floating]
    times: NDArray[np.float64]
    frequencies: NDArray[np.float64]
    spans: NDArray[np.float64]


def cell_centres(n_cells: int) -> NDArray[np.float64]:
    """Return the centres of equal cells that cover -0.5 to 0.5."""
    return np.arange(0.5 - n_cells / 2, n_cells / 2) / n_cells


def unpack_auto_terms(X: ArrayLike) -> AutoTerms:
    """Turn the rows of :class:`WVDAutoTerm` into images with their axes.

    Parameters
    ----------
    X : array-like of shape (n_records, 6 + n_times * n_frequencies)
        Unaltered output of :class:`WVDAutoTerm`.

    Returns
    -------
    AutoTerms
        A named tuple of ``images`` (n_records, n_times, n_frequencies); ``times`` (n_records,
        n_times), as fractions of the record; ``frequencies`` (n_records, n_frequencies), in cycles
        per sample; and the images' ``spans`` (n_records, 2) in those units.

    Examples
    --------
    >>> import numpy as np
    >>> from skjam.features import WVDAutoTerm, unpack_auto_terms
    >>> tone = np.exp(2j * np.pi * 0.2 * np.arange(512))
    >>> auto_terms = unpack_auto_terms(WVDAutoTerm(grid_shape=(16, 24)).fit_transform([tone]))
    >>> auto_terms.images.shape
    (1, 16, 24)
    >>> round(float(auto_terms.frequencies[0, 12]), 2)
    0.2
    """
    rows = check_array(X, dtype=(np.float64, np.float32), input_name="X")
    header, cells = rows[:, : len(HEADER)].astype(float), rows[:, len(HEADER) :]
    shape = header[0, :2]
    problem = None
    if cells.size == 0 or shape.min() < 1 or np.any(shape % 1) or shape.prod() != cells.shape[1]:
        problem = f"its first two columns are not the shape of a grid of {cells.shape[1]} cells"
    elif np.any(header[:, :2] != shape):
        problem = "its rows have different grid shapes"
    elif np.any(header[:, 4:] <= 0):
        problem = "a time or frequency span is not positive"
    if problem:
        raise ValueError(
            f"X is not the output of WVDAutoTerm: {problem}. Pass that output unchanged, "
            "with no scaler or column selection in between."
        )
    n_times, n_frequencies = shape.astype(int)
    centres, spans = header[:, 2:4], header[:, 4:]
    return AutoTerms(
        images=cells.reshape(len(rows), n_times, n_frequencies),
        times=centres[:, :1] + spans[:, :1] * cell_centres(n_times),
        frequencies=centres[:, 1:] + spans[:, 1:] * cell_centres(n_frequencies),
        spans=spans,
    )
