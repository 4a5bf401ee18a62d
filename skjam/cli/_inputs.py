"""Models and labelled sets, opened as the options say."""

from argparse import Namespace
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import skjam
from skjam.cli._parser import READER_OPTIONS, SET_OPTIONS
from skjam.io import LabelledSet, read_labelled


def given(arguments: Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Return the options that have a value, so that the rest keep the library's defaults."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def open_model(arguments: Namespace) -> Any:
    if arguments.model is None:
        return skjam.load_pretrained()
    return skjam.load(arguments.model, trusted=arguments.trust)


def open_set(arguments: Namespace, n_samples: int | None, with_background: bool) -> LabelledSet:
    """Read the labelled set. Stretches without a label need a 0/1 matrix to be held in."""
    return read_labelled(
        arguments.files,
        n_samples=n_samples,
        multilabel=with_background or None,
        **given(arguments, READER_OPTIONS + SET_OPTIONS),
    )


def label_matrix(labelled: LabelledSet) -> tuple[NDArray[np.bool_], list[str]]:
    """Return the set's labels as a column each, and the columns' names."""
    if labelled.y.ndim == 1:
        classes = np.unique(labelled.y)
        return labelled.y[:, None] == classes, [str(name) for name in classes]
    names = labelled.label_names or range(labelled.y.shape[1])
    return labelled.y == 1, [str(name) for name in names]
