import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris
from sklearn.neighbors import NearestCentroid

from skjam import LVQClassifier


def test_prototypes_start_at_the_class_means():
    X, y = load_iris(return_X_y=True)
    model, reference = LVQClassifier(max_epochs=0).fit(X, y), NearestCentroid().fit(X, y)
    np.testing.assert_allclose(model.prototypes_, reference.centroids_)
    np.testing.assert_array_equal(model.predict(X), reference.predict(X))


def test_learning_moves_a_boundary_that_the_means_misplace():
    X, y = load_digits(return_X_y=True)
    means = LVQClassifier(max_epochs=0).fit(X, y)
    assert LVQClassifier(random_state=0).fit(X, y).score(X, y) > means.score(X, y) + 0.005


def test_random_labels_do_not_drive_the_prototypes_away():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 2)), rng.integers(5, size=300)
    means = LVQClassifier(max_epochs=0).fit(X, y)
    assert LVQClassifier(lr=0.1, random_state=0).fit(X, y).score(X, y) >= means.score(X, y)


def test_multilabel_targets_are_refused():
    with pytest.raises(ValueError, match="1-D"):
        LVQClassifier().fit(np.eye(3), np.eye(3))
