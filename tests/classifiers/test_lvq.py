import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.neighbors import NearestCentroid

from skjam import LVQClassifier


def test_prototypes_start_at_the_class_means():
    X, y = load_iris(return_X_y=True)
    model, reference = LVQClassifier(max_epochs=0).fit(X, y), NearestCentroid().fit(X, y)
    np.testing.assert_allclose(model.prototypes_, reference.centroids_)
    np.testing.assert_array_equal(model.predict(X), reference.predict(X))


def test_the_nearest_prototype_is_pulled_by_its_class_and_pushed_by_others():
    X, y = [[0], [1], [8], [9], [11]], [0, 0, 0, 1, 1]
    moved = LVQClassifier(max_epochs=1, lr=1e-6).fit(X, y).prototypes_[:, 0] - [3, 10]
    # The row at 8 is nearer the second prototype, and so moves that one only.
    np.testing.assert_allclose(moved / 1e-6, [(0 - 3) + (1 - 3), -(8 - 10)], rtol=1e-3)


def test_random_labels_do_not_drive_the_prototypes_away():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 2)), rng.integers(5, size=300)
    means = LVQClassifier(max_epochs=0).fit(X, y)
    assert LVQClassifier(lr=0.1, random_state=0).fit(X, y).score(X, y) >= means.score(X, y)


def test_multilabel_targets_are_refused():
    with pytest.raises(ValueError, match="1-D"):
        LVQClassifier().fit(np.eye(3), np.eye(3))
