"""Checks of records, labels, parameters and seeds, made once at each public boundary."""

from collections.abc import Collection, Iterator
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import Tags, assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
Indices: TypeAlias = NDArray[np.intp]
Rows: TypeAlias = slice | NDArray[np.integer]


class Records:
    """IQ records in any accepted form, converted and checked one block of rows at a time.

    Nothing is copied up front, so a memory-mapped set may be larger than memory.
    """

    def __init__(self, X: ArrayLike, name: str = "X") -> None:
        self._name = name
        if sparse.issparse(X):
            raise TypeError(f"{name} is sparse, but IQ records must be a dense array.")
        try:
            array = np.asarray(X)
        except ValueError as error:
            raise ValueError(f"All records in {name} must have the same length.") from error
        if array.dtype == object:
            is_complex = any(isinstance(v, complex | np.complexfloating) for v in array.flat)
            array = array.astype(complex if is_complex else float)
        if array.dtype.kind not in "biufc":
            raise ValueError(f"{name} must hold numbers, but has dtype {array.dtype}.")
        if array.ndim == 3 and array.dtype.kind != "c" and 2 in array.shape[1:]:
            array = array if array.shape[2] == 2 else array.transpose(0, 2, 1)
        elif array.ndim != 2:
            raise ValueError(
                f"{name} must be complex (n_records, n_samples), or real with I and Q as "
                f"(n_records, n_samples, 2) or (n_records, 2, n_samples); got {array.dtype} of "
                f"shape {array.shape}. Reshape your data: one record is record[None]."
            )
        if array.size == 0:
            raise ValueError(
                f"{name} is empty: {len(array)} record(s) of {array.shape[1]} feature(s) "
                f"(shape={array.shape}) while a minimum of 1 is required."
            )
        self._array = array
        self.n_samples: int = array.shape[1]

    def __len__(self) -> int:
        return len(self._array)

    def __getitem__(self, rows: Rows) -> NDArray[np.complex64]:
        """Return the rows at their own scale. The result may be a view: never write to it."""
        with np.errstate(over="ignore"):
            block = self._complex(rows).astype(np.complex64, copy=False)
        self._check_finite(block)
        return block

    def unit_power(self, rows: Rows = slice(None)) -> NDArray[np.complex64]:
        """Return a copy of the rows, each scaled to a mean power of one (all-zero rows stay)."""
        block = self._complex(rows)
        parts = block.view(block.real.dtype)
        with np.errstate(over="ignore", invalid="ignore"):
            power = np.vecdot(parts, parts) / self.n_samples
        if not np.all((power > 1e-25) & (power < 1e25)):
            # Squares of extreme gains leave the floating-point range: remove the gain first.
            self._check_finite(block)
            peak = np.abs(parts).max(axis=1, keepdims=True)
            parts = parts / np.where(peak > 0, peak, 1)
            power = np.where(peak[:, 0] > 0, np.vecdot(parts, parts) / self.n_samples, 1)
        scaled = parts * (1 / np.sqrt(power))[:, None]
        return scaled.astype(np.float32, copy=False).view(np.complex64)

    def batches(self, max_samples: int = 2**18) -> Iterator[slice]:
        """Yield consecutive slices of rows that hold about ``max_samples`` samples each."""
        step = max(1, max_samples // self.n_samples)
        return (slice(start, min(start + step, len(self))) for start in range(0, len(self), step))

    def _complex(self, rows: Rows) -> NDArray[np.complexfloating]:
        block = self._array[rows]
        dtype = np.result_type(block.dtype, np.complex64)
        if block.ndim == 3:
            return np.ascontiguousarray(block, dtype=np.finfo(dtype).dtype).view(dtype)[..., 0]
        return np.ascontiguousarray(block, dtype=dtype)

    def _check_finite(self, block: NDArray[np.complexfloating]) -> None:
        if not np.isfinite(block).all():
            cause = "NaN" if np.isnan(block).any() else "infinity or a value too large for float32"
            raise ValueError(f"{self._name} contains {cause}. Drop or repair those records.")


class RecordsInputMixin:
    """Marks an estimator whose input is IQ records, and validates them."""

    n_features_in_: int

    def _validate_records(self, X: ArrayLike, *, reset: bool) -> Records:
        """Check ``X``, and store (in ``fit``) or compare its record length and column names."""
        if not reset:
            check_is_fitted(self)
        records = Records(X)
        if not reset and records.n_samples != self.n_features_in_:
            raise ValueError(
                f"Wrong record length: X has {records.n_samples} features, but "
                f"{type(self).__name__} is expecting {self.n_features_in_} features as input "
                "(a feature is one IQ sample)."
            )
        if reset or hasattr(X, "columns") or hasattr(self, "feature_names_in_"):
            # scikit-learn would count the I/Q axis of (n, 2, L) as the features.
            table = X if hasattr(X, "columns") else np.empty((0, records.n_samples))
            validate_data(self, table, reset=reset, skip_check_array=True)
        return records

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.three_d_array = True
        return tags


class LabelsMixin:
    """Label handling shared by the classifiers that take 1-D labels or a 0/1 matrix."""

    classes_: NDArray[Any]
    multilabel_: bool
    label_names_: NDArray[Any]

    def _encode_labels(self, y: ArrayLike | None, n_rows: int) -> NDArray[np.intp]:
        """Set the label attributes, and return class indices or the 0/1 matrix."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        try:
            labels = _dense(y)
        except ValueError as error:
            raise ValueError(
                "The rows of y differ in length. Turn lists of labels into a 0/1 matrix with "
                "scikit-learn's MultiLabelBinarizer."
            ) from error
        if labels.ndim == 0 or len(labels) != n_rows:
            raise ValueError(
                f"X and y have inconsistent numbers of samples: X has {n_rows} rows, "
                f"but y has shape {labels.shape}."
            )
        self.__dict__.pop("label_names_", None)
        self.multilabel_ = labels.ndim > 1 and labels.shape[1:] != (1,)
        if self.multilabel_:
            matrix = check_label_matrix(labels, "y")
            self.classes_ = np.arange(matrix.shape[1])
            if hasattr(y, "columns"):
                self.label_names_ = np.asarray(y.columns, dtype=object)
            return matrix
        labels = column_or_1d(labels, warn=True)
        check_no_missing(labels, "y")
        check_classification_targets(labels)
        self.classes_, indices = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"y holds only one class ({labels[0]}); at least two are needed.")
        return indices

    def _decode_labels(self, probabilities: NDArray[np.floating]) -> NDArray[Any]:
        """Return the labels at 0.5 or more (multi-label), or else the likeliest class."""
        if self.multilabel_:
            return (probabilities >= 0.5).astype(int)
        return self.classes_[probabilities.argmax(axis=1)]

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.classifier_tags.multi_label = True
        return tags


def _dense(values: Any) -> NDArray[Any]:
    return values.toarray() if sparse.issparse(values) else np.asarray(values)


def check_no_missing(values: NDArray[Any], name: str) -> None:
    """Raise a ValueError if 1-D labels hold NaN, infinity, None or pandas' NA."""
    if values.dtype != object:
        assert_all_finite(values, input_name=name)
    elif any(not np.isscalar(value) or value != value for value in values):
        raise ValueError(f"{name} contains missing values (None, NaN or NA).")


def check_label_matrix(labels: ArrayLike, name: str) -> NDArray[np.intp]:
    """Return a multi-label target as a 0/1 matrix of integers."""
    matrix = _dense(labels)
    if matrix.ndim != 2 or matrix.size == 0:
        raise ValueError(
            f"{name} must be a non-empty (n_records, n_labels) matrix; got shape {matrix.shape}."
        )
    if not set(np.ravel(matrix).tolist()) <= {0, 1}:
        raise ValueError(f"A multi-label {name} may hold only 0 and 1 (no NaN or other values).")
    return matrix.astype(np.intp)


def label_columns(model: Any, output: Any) -> Any:
    """Return a multi-label model's probabilities as one column per label."""
    if not isinstance(output, list):
        return output
    # Forests, neighbours and MultiOutputClassifier give a table of classes for each label.
    tables = zip(output, model.classes_, strict=True)
    return np.column_stack([table @ (seen == 1) for table, seen in tables])


def check_number(
    name: str,
    value: Any,
    *,
    above: float | None = None,
    at_least: float | None = None,
    below: float | None = None,
    at_most: float | None = None,
    integer: bool = False,
) -> None:
    """Raise a ValueError unless ``value`` is a finite number within the given bounds."""
    number: Any = value
    valid = (
        isinstance(value, Integral if integer else Real)
        and not isinstance(value, bool)
        and -np.inf < number < np.inf
        and (above is None or number > above)
        and (at_least is None or number >= at_least)
        and (below is None or number < below)
        and (at_most is None or number <= at_most)
    )
    if not valid:
        bounds = {"above": above, "at least": at_least, "below": below, "at most": at_most}
        limits = " and ".join(f"{word} {b:g}" for word, b in bounds.items() if b is not None)
        kind = "an integer" if integer else "a finite number"
        raise ValueError(f"{name} must be {kind}{limits and ', '}{limits}; got {value!r}.")


def check_range(name: str, value: Any, **bounds: Any) -> tuple[Any, Any]:
    """Return ``(low, high)`` from one number or a pair; ``bounds`` are those of check_number."""
    value = value.tolist() if isinstance(value, np.ndarray) else value
    pair = tuple(value) if isinstance(value, tuple | list) else (value, value)
    if len(pair) != 2:
        raise ValueError(f"{name} must be one number or a (low, high) pair; got {value!r}.")
    for end in pair:
        check_number(name, end, **bounds)
    if pair[0] > pair[1]:
        raise ValueError(f"{name} must be ordered (low, high); got {value!r}.")
    return pair[0], pair[1]


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Raise a ValueError unless ``value`` is one of ``choices``."""
    if not (np.isscalar(value) or value is None) or value not in choices:
        raise ValueError(f"{name} must be one of {list(choices)}; got {value!r}.")


def make_rng(random_state: Seed) -> np.random.Generator:
    """Return a private generator. ``None`` takes fresh entropy, never NumPy's global state."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**32, size=4, dtype=np.uint32))
    if random_state is not None and not isinstance(random_state, np.random.Generator):
        check_number("random_state", random_state, at_least=0, integer=True)
    return np.random.default_rng(random_state)
