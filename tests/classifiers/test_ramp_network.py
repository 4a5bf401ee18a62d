import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_expit, log_softmax
from sklearn.utils.estimator_checks import check_estimator

from skjam.classifiers._ramp_network import RampNetworkClassifier, Weights, forward, gradients


def table(seed, n_columns=2):
    return np.random.default_rng(seed).random((1000, n_columns))


def test_it_is_a_scikit_learn_classifier():
    check_estimator(RampNetworkClassifier(n_ramps=8, n_hidden=8, n_steps=40), on_skip=None)


@pytest.mark.parametrize("multilabel", [False, True])
def test_gradients_match_finite_differences(multilabel):
    rng = np.random.default_rng(0)
    weights = Weights(*(rng.normal(size=shape) for shape in [(8, 3), (2, 5), 5, (5, 3), 3]))
    ranks, targets = rng.random((9, 2)), np.eye(3)[np.arange(9) % 3]

    def loss(index, change):
        moved = weights._replace(**{Weights._fields[index]: weights[index] + change})
        scores = forward(moved, ranks)[0]
        if multilabel:
            return -log_expit(scores * (2 * targets - 1)).sum() / 9
        return -np.sum(targets * log_softmax(scores, axis=1)) / 9

    for index, slope in enumerate(gradients(weights, ranks, targets, multilabel)):
        step = 1e-6 * rng.normal(size=slope.shape)
        assert loss(index, step) - loss(index, -step) == pytest.approx(
            2 * np.sum(slope * step), 1e-5
        )


def test_it_finds_sharp_bands_and_ignores_other_columns():
    def labels(X):
        return (X[:, 0] * 6).astype(int) % 2

    model = RampNetworkClassifier(n_hidden=0, n_steps=400, random_state=0)
    model.fit(table(0, 8), labels(table(0, 8)))
    assert model.score(table(1, 8), labels(table(1, 8))) > 0.96
    use = abs(model.weights_["ramps"]).reshape(8, -1).sum(axis=1)
    assert use[0] > 30 * use[1:].max()


def test_the_hidden_layer_learns_interactions_for_each_label():
    def labels(X):
        return np.column_stack([(X[:, 0] > 0.5) ^ (X[:, 1] > 0.5), X[:, 0] > 0.8]).astype(int)

    model = RampNetworkClassifier(n_steps=300, random_state=0).fit(table(0), labels(table(0)))
    assert model.score(table(1), labels(table(1))) > 0.93


def test_units_and_constant_columns_do_not_matter():
    X, y = table(0, 3) * [1, 1, 0], table(0, 3)[:, 0] > 0.5
    plain, scaled = (
        RampNetworkClassifier(n_steps=50, random_state=0).fit(data, y).predict_proba(data)
        for data in (X, X * [1e9, 1e-12, 1] + [5e9, 0, 7])
    )
    assert_allclose(scaled, plain, atol=1e-3)


def test_rounding_errors_are_not_learnt():
    y = np.arange(1000) % 2
    X = np.where(table(0, 1) < 0.4, 1e-9 * y[:, None], table(1, 1))
    model = RampNetworkClassifier(n_steps=100, random_state=0).fit(X, y)
    assert_allclose(*model.predict_proba([[0], [1e-9]]), atol=1e-3)


@pytest.mark.parametrize("name", ["n_ramps", "n_hidden", "alpha", "n_steps"])
def test_bad_parameters_are_named(name):
    with pytest.raises(ValueError, match=name):
        RampNetworkClassifier(**{name: -1}).fit([[0], [1]], [0, 1])
