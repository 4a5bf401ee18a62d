"""Accuracy against the signal's level."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score
from sklearn.utils import check_consistent_length, column_or_1d

from skjam._validation import check_number
from skjam.plot._style import LITERAL, add_legend, new_axes


def accuracy(
    level_db: ArrayLike,
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    level_name: str = "JNR",
    label: str | None = None,
    max_points: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """Draw accuracy against JNR or SNR, with Wilson's 95% interval.

    A multi-label record counts only if all its labels are right. Call it again on the same axes
    to compare models.

    Parameters
    ----------
    level_db : array-like of shape (n_records,)
        Each record's level. Records without one (NaN, or the minus infinity of a clean record)
        are left out.
    y_true, y_pred : array-like
        1-D labels, or 0/1 matrices.
    level_name : str, default="JNR"
        The name on the horizontal axis, such as "SNR".
    label : str, default=None
        The curve's name in the legend.
    max_points : int, default=20
        More distinct levels than this are pooled in as many bins of equal width.
    ax : matplotlib Axes, default=None

    Examples
    --------
    >>> ax = accuracy([0, 0, 10, 10], ["a", "b", "a", "b"], ["a", "a", "a", "b"])
    >>> ax.lines[0].get_ydata().tolist()
    [0.5, 1.0]
    """
    check_number("max_points", max_points, at_least=1, integer=True)
    levels = column_or_1d(level_db, dtype=float, input_name="level_db")
    check_consistent_length(levels, y_true, y_pred)
    rows = np.flatnonzero(np.isfinite(levels))
    if not len(rows):
        raise ValueError("level_db holds no finite level.")
    keys = levels[rows]
    if len(np.unique(keys)) > max_points:
        keys = np.digitize(keys, np.histogram_bin_edges(keys, max_points)[1:-1])
    truth, predicted = np.asarray(y_true), np.asarray(y_pred)
    points = []
    for group in (rows[keys == key] for key in np.unique(keys)):
        n_right = int(accuracy_score(truth[group], predicted[group], normalize=False))
        interval = binomtest(n_right, len(group)).proportion_ci(method="wilson")
        points.append((levels[group].mean(), n_right / len(group), *interval))
    centres, shares, lows, highs = np.transpose(points)

    ax = new_axes() if ax is None else ax
    (line,) = ax.plot(centres, shares, marker="o", markersize=4, label=label)
    ax.fill_between(centres, lows, highs, color=line.get_color(), alpha=0.18, linewidth=0)
    ax.set_xlabel(f"{level_name} (dB)", **LITERAL)
    is_multilabel = truth.shape[1:] > (1,)
    ax.set(ylabel="Accuracy (all labels right)" if is_multilabel else "Accuracy", ylim=(0, 1.02))
    ax.grid(alpha=0.3)
    add_legend(ax, loc="lower right")
    return ax
