"""RVMClassifier as its users see it."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from scipy.stats import spearmanr
from sklearn.datasets import load_digits, load_iris, make_blobs, make_moons
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from skjam.classifiers import RVMClassifier

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "error::sklearn.exceptions.ConvergenceWarning"
)

X_MOONS, Y_MOONS = make_moons(200, noise=0.25, random_state=0)
X_NEW, Y_NEW = make_moons(500, noise=0.25, random_state=1)


def peak_bytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "precomputed"])
def test_scikit_learn_checks(kernel):
    reason = "It fits a non-square matrix, which check_nonsquare_error requires us to refuse."
    expected = {"check_decision_proba_consistency": reason} if kernel == "precomputed" else {}
    results = check_estimator(RVMClassifier(kernel), expected_failed_checks=expected, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


def test_digits_are_accurate_and_sparse():
    X, y = load_digits(return_X_y=True)
    model = RVMClassifier().fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.95
    assert len(model.relevance_) < 130
    assert_array_equal(model.relevance_vectors_, X[::2][model.relevance_])
    assert_array_equal(np.isfinite(model.alpha_), model.dual_coef_ != 0)
    assert_array_equal(model.n_relevance_, np.count_nonzero(model.dual_coef_, axis=1))


def test_probabilities_are_near_the_true_ones():
    rng = np.random.default_rng(0)
    X = rng.uniform(-3, 3, size=(1500, 1))
    truth = expit(2 * np.sin(2 * X[:, 0]))
    model = RVMClassifier(gamma=1.0).fit(X, rng.random(1500) < truth)
    assert np.abs(model.predict_proba(X)[:, 1] - truth).mean() < 0.04


@pytest.mark.parametrize("name", ["rbf", "linear", "poly"])
def test_named_callable_and_precomputed_kernels_agree(name):
    parameters = {"gamma": 0.7, "degree": 2, "coef0": 0.5}

    def kernel(A, B):
        return pairwise_kernels(A, B, metric=name, filter_params=True, **parameters)

    X, y = load_iris(return_X_y=True)
    X, y, X_new = X[::2], y[::2], X[1::2]
    named = RVMClassifier(name, **parameters).fit(X, y)
    by_hand = kernel(X_new, named.relevance_vectors_) @ named.dual_coef_.T + named.intercept_
    assert_allclose(named.decision_function(X_new), by_hand, atol=1e-8)
    expected = named.predict_proba(X_new)
    assert_allclose(RVMClassifier(kernel).fit(X, y).predict_proba(X_new), expected, atol=1e-6)
    precomputed = RVMClassifier("precomputed").fit(kernel(X, X), y)
    assert_allclose(precomputed.predict_proba(kernel(X_new, X)), expected, atol=1e-6)


def test_a_kernel_need_not_be_symmetric():
    shuffled = np.random.default_rng(0).permutation(X_MOONS)
    train, test = rbf_kernel(X_MOONS, shuffled, gamma=1), rbf_kernel(X_NEW, shuffled, gamma=1)
    train.flags.writeable = False
    model = RVMClassifier("precomputed").fit(train, Y_MOONS)
    assert model.score(test, Y_NEW) > 0.9
    ranks = spearmanr(model.decision_function(test), model.predict_proba(test)[:, 1])
    assert ranks.statistic == pytest.approx(1)


def test_cross_validation_slices_a_precomputed_kernel():
    scores = cross_val_score(RVMClassifier("precomputed"), rbf_kernel(X_MOONS, gamma=1), Y_MOONS)
    assert_allclose(scores, cross_val_score(RVMClassifier(gamma=1), X_MOONS, Y_MOONS))


@pytest.mark.parametrize(("gamma", "value"), [("scale", 0.5 / X_MOONS.var()), ("auto", 0.5)])
def test_named_gammas(gamma, value):
    assert RVMClassifier(gamma=gamma).fit(X_MOONS, Y_MOONS).gamma_ == pytest.approx(value)


@pytest.mark.parametrize(
    ("kernel", "scale", "offset"),
    [("rbf", 1e-30, 0), ("rbf", 1e30, 0), ("rbf", 1, 1e7), ("poly", 1e9, 0)],
)
def test_the_unit_and_origin_of_the_features_do_not_matter(kernel, scale, offset):
    expected = RVMClassifier(kernel).fit(X_MOONS, Y_MOONS).predict_proba(X_NEW)
    model = RVMClassifier(kernel).fit(X_MOONS * scale + offset, Y_MOONS)
    assert_allclose(model.predict_proba(X_NEW * scale + offset), expected, atol=1e-4)


def test_a_nearly_constant_kernel_still_learns():
    assert RVMClassifier(gamma=1e-4).fit(X_MOONS, Y_MOONS).score(X_NEW, Y_NEW) > 0.8


def test_a_broad_kernel_does_not_stall_at_a_straight_boundary():
    assert RVMClassifier(gamma=0.2).fit(X_MOONS, Y_MOONS).score(X_NEW, Y_NEW) > 0.9


def test_fitting_is_repeatable_and_leaves_plain_state():
    first, second = (vars(RVMClassifier().fit(X_MOONS, Y_MOONS)) for _ in range(2))
    for name, value in first.items():
        assert isinstance(value, np.ndarray | int | float | str), name
        assert_array_equal(value, second[name])


def test_each_label_is_its_own_binary_model_even_if_constant():
    labels = pd.DataFrame({"moon": Y_MOONS, "never": 0, "always": 1, "left": X_MOONS[:, 0] < 0})
    model = RVMClassifier().fit(X_MOONS, labels.astype(int))
    probabilities = model.predict_proba(X_NEW)
    binary = RVMClassifier().fit(X_MOONS, Y_MOONS)
    assert_allclose(probabilities[:, 0], binary.predict_proba(X_NEW)[:, 1], atol=1e-12)
    assert 0 < probabilities[:, 1].max() < 0.01
    assert 0.99 < probabilities[:, 2].min() < 1
    assert_array_equal(model.n_relevance_[1:3], 0)
    assert_array_equal(model.predict(X_NEW), probabilities >= 0.5)
    assert list(model.label_names_) == list(labels)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "precomputed"])
@pytest.mark.parametrize("value", [0.0, 0.1])
def test_constant_features_give_the_base_rates_from_the_bias_alone(kernel, value):
    X, y = np.full((100, 100), value), np.repeat(["a", "b", "c"], [20, 70, 10])
    model = RVMClassifier(kernel).fit(X, y)
    assert len(model.relevance_) == 0
    assert_allclose(model.predict_proba(X[:1]), [[0.2, 0.7, 0.1]], atol=0.02)
    assert set(model.predict(X)) == {"b"}


def test_duplicate_rows_are_not_kept_twice():
    model = RVMClassifier().fit(np.tile(X_MOONS, (3, 1)), np.tile(Y_MOONS, 3))
    assert model.score(X_NEW, Y_NEW) > 0.9
    assert len(np.unique(model.relevance_vectors_, axis=0)) == len(model.relevance_)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_separable_data_need_few_vectors(kernel):
    X, y = make_blobs(200, centers=[[-9, 0], [9, 0]], random_state=0)
    model = RVMClassifier(kernel).fit(X, y)
    assert model.predict_proba(X)[np.arange(200), y].min() > 0.9
    assert len(model.relevance_) <= 8


def test_random_labels_give_modest_probabilities():
    model = RVMClassifier().fit(X_NEW, np.random.default_rng(0).integers(2, size=500))
    assert len(model.relevance_) < 10
    assert np.abs(model.predict_proba(X_MOONS) - 0.5).mean() < 0.1


@pytest.mark.parametrize(("intercepts", "winner"), [([1e-20], 1), ([50.0, 60.0, -3.0], 1)])
def test_log_odds_decide_where_probabilities_round_to_a_tie(intercepts, winner):
    X = np.zeros((6, 1))
    model = RVMClassifier().fit(X, np.arange(6) % max(2, len(intercepts)))
    model.intercept_ = np.array(intercepts)
    assert_array_equal(model.predict(X), winner)
    assert_array_equal(model.predict_proba(X).argmax(axis=1), winner)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 2**32 - 1),
    n_rows=st.integers(4, 60),
    n_features=st.integers(1, 4),
    n_classes=st.integers(2, 4),
    kernel=st.sampled_from(["rbf", "linear", "poly"]),
    gamma=st.sampled_from(["scale", 1e-6, 1.0, 1e4]),
    scale=st.sampled_from([1e-6, 1.0, 1e6]),
    decimals=st.sampled_from([0, 8]),
    learnable=st.booleans(),
)
def test_any_small_problem_gives_coherent_probabilities(
    seed, n_rows, n_features, n_classes, kernel, gamma, scale, decimals, learnable
):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features)).round(decimals) * scale
    order = X[:, 0].argsort().argsort() if learnable else rng.permutation(n_rows)
    model = RVMClassifier(kernel, gamma).fit(X, order * n_classes // n_rows)
    X_new = np.vstack([X, 100 * X])
    probabilities = model.predict_proba(X_new)
    assert probabilities.min() >= 0
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(model.predict(X_new), probabilities.argmax(axis=1))
    assert np.isfinite(model.log_evidence_).all()


def test_it_warns_exactly_when_steps_were_left_to_take():
    needed = int(RVMClassifier().fit(X_MOONS, Y_MOONS).n_iter_[0])
    assert RVMClassifier(max_iter=needed).fit(X_MOONS, Y_MOONS).n_iter_ == needed
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = RVMClassifier(max_iter=needed - 1).fit(X_MOONS, Y_MOONS)
    assert model.n_iter_ == needed - 1
    assert model.score(X_NEW, Y_NEW) > 0.9


def test_fitting_stays_within_its_memory_limit():
    X, y = make_moons(1500, noise=0.3, random_state=0)
    assert peak_bytes(lambda: RVMClassifier(max_memory_gb=0.037).fit(X, y)) < 0.037e9


def test_prediction_works_in_blocks_that_do_not_change_the_result():
    model = RVMClassifier(gamma=100.0).fit(X_MOONS, Y_MOONS)
    many = np.tile(X_NEW, (200, 1))
    whole_kernel_bytes = 8 * len(many) * len(model.relevance_)
    assert peak_bytes(lambda: model.decision_function(many)) < whole_kernel_bytes / 4
    expected = np.tile(model.decision_function(X_NEW), 200)
    assert_allclose(model.decision_function(many), expected, atol=1e-9)


def test_too_many_rows_are_refused_before_any_kernel_is_computed():
    def kernel(A, B):
        pytest.fail("The kernel was evaluated.")

    with pytest.raises(ValueError, match=r"100,000 rows needs 81\.2 GB.*subsample.*max_memory_gb"):
        RVMClassifier(kernel).fit(np.zeros((100_000, 1)), np.arange(100_000) % 2)


def test_a_model_that_outgrows_the_memory_limit_is_refused():
    X = np.arange(600.0)[:, None]
    with pytest.raises(ValueError, match=r"too many relevance vectors.*Lower gamma"):
        RVMClassifier(gamma=100.0, max_memory_gb=0.011).fit(X, np.arange(600) % 3 == 0)


@pytest.mark.parametrize(
    ("parameters", "scale", "cause"),
    [
        ({"kernel": "sigmoid"}, 1, "kernel must be"),
        ({"gamma": "wide"}, 1, "gamma must be"),
        ({"gamma": 0}, 1, "gamma must be"),
        ({"degree": 1.5}, 1, "degree must be"),
        ({"coef0": np.nan}, 1, "coef0 must be"),
        ({"tol": 0}, 1, "tol must be"),
        ({"max_iter": 0}, 1, "max_iter must be"),
        ({"max_memory_gb": None}, 1, "max_memory_gb must be"),
        ({"kernel": "precomputed"}, 1, "square"),
        ({"kernel": lambda A, B: A}, 1, "must return a matrix"),
        ({"kernel": lambda A, B: A @ B.T * np.nan}, 1, "kernel gave NaN"),
        ({"kernel": lambda A, B: A @ B.T * 1j}, 1, "real"),
        ({"kernel": "poly", "degree": 900}, 1, "Scale the features"),
        ({}, 1e200, "variance of X"),
        ({}, np.nan, "NaN"),
        ({}, 1j, "Complex"),
    ],
)
def test_bad_input_is_named(parameters, scale, cause):
    with pytest.raises(ValueError, match=cause):
        RVMClassifier(**parameters).fit(X_MOONS * scale, Y_MOONS)


def test_a_failed_refit_leaves_no_stale_model():
    model = RVMClassifier().fit(X_MOONS, Y_MOONS)
    with pytest.raises(ValueError, match="memory"):
        model.set_params(max_memory_gb=1e-6).fit(X_MOONS, Y_MOONS + 5)
    with pytest.raises(NotFittedError):
        model.predict(X_NEW)
