"""Learning vector quantisation."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skjam._validation import LabelsMixin, Seed, check_number, make_rng


class LVQClassifier(LabelsMixin, ClassifierMixin, BaseEstimator):
    """Nearest-prototype classifier with one prototype per class, learnt by LVQ1.

    Prototypes start at the class means. Each row, in random order, then pulls its nearest
    prototype closer if their classes agree and pushes it away if not. Where classes overlap, the
    pushes can drive prototypes off for good, so the epoch with the fewest training errors is kept.

    Parameters
    ----------
    max_epochs : int, default=10
        Passes over the rows; 0 keeps the class means.
    lr : float, default=0.01
        Share of the distance moved in the first epoch. It falls linearly, so that they settle.
    random_state : int, Generator, RandomState or None, default=None

    Attributes
    ----------
    prototypes_ : ndarray of shape (n_classes, n_features)
    classes_ : ndarray of shape (n_classes,)

    Examples
    --------
    >>> model = LVQClassifier().fit([[0.0], [1.0], [9.0], [10.0]], ["a", "a", "b", "b"])
    >>> model.predict([[2.0], [8.0]]).tolist()
    ['a', 'b']
    """

    def __init__(
        self, *, max_epochs: int = 10, lr: float = 0.01, random_state: Seed = None
    ) -> None:
        self.max_epochs = max_epochs
        self.lr = lr
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn prototypes from real features ``X`` and 1-D labels ``y``."""
        check_number("max_epochs", self.max_epochs, at_least=0, integer=True)
        check_number("lr", self.lr, above=0, below=1)
        rng = make_rng(self.random_state)
        features = validate_data(self, X, dtype=np.float64)
        classes = self._encode_labels(y, len(features))
        if self.multilabel_:
            raise ValueError("LVQClassifier takes 1-D labels, but y has several columns.")

        prototypes = np.array([features[classes == c].mean(0) for c in range(len(self.classes_))])
        self.prototypes_ = prototypes.copy()
        fewest_errors = np.sum(_nearest(features, prototypes) != classes)
        for rate in np.linspace(self.lr, 0, self.max_epochs, endpoint=False):
            for row in rng.permutation(len(features)):
                offsets = features[row] - prototypes
                nearest = np.vecdot(offsets, offsets).argmin()
                step = rate if nearest == classes[row] else -rate
                prototypes[nearest] += step * offsets[nearest]
            errors = np.sum(_nearest(features, prototypes) != classes)
            if errors <= fewest_errors:
                fewest_errors, self.prototypes_ = errors, prototypes.copy()
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the class of each row's nearest prototype."""
        check_is_fitted(self)
        return self.classes_[_nearest(validate_data(self, X, reset=False), self.prototypes_)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = False
        return tags


def _nearest(features: NDArray[np.floating], prototypes: NDArray[np.floating]) -> NDArray[np.intp]:
    return cdist(features, prototypes, "sqeuclidean").argmin(axis=1)
