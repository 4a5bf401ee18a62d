"""The RVM's mathematics against textbook formulas on full matrices, quadrature and sklearn-rvm."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_expit, logsumexp
from scipy.stats import multivariate_normal, norm
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics.pairwise import rbf_kernel

from skjam.classifiers import RVMClassifier, _laplace, _sparse_bayes

seeds = st.integers(0, 2**32 - 1)
quick = settings(max_examples=15, deadline=None, derandomize=True, database=None)


class Problem:
    """A random model at its mode, and the linear-Gaussian regression that approximates it."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.pool = rng.normal(size=(8, 30))
        self.basis = self.pool[:3]
        self.precisions = 10 ** rng.uniform(-1, 1, 3)
        self.variances = np.r_[1 / self.precisions, np.zeros(5)]
        self.labels = rng.random(30) < expit(self.pool[0] - self.pool[5])
        self.signs = np.where(self.labels, 1.0, -1.0)
        self.mode = self.find_mode(np.zeros(3))
        log_odds = self.mode.weights @ self.basis
        self.noise, self.targets = linearise(log_odds, self.labels)

    def find_mode(self, start):
        return _laplace.find_mode(self.basis, self.signs, self.precisions, start, 1e-14)

    def covariance(self, variances):
        return np.diag(self.noise) + (self.pool.T * variances) @ self.pool

    def factors(self, variances):
        solved = np.linalg.solve(self.covariance(variances), self.pool.T)
        return self.pool @ solved, self.targets @ solved

    def gain(self, index, change):
        changed = self.variances + change * (np.arange(8) == index)
        after, before = (
            multivariate_normal.logpdf(self.targets, cov=self.covariance(variances))
            for variances in (changed, self.variances)
        )
        return after - before


def linearise(log_odds, labels):
    noise = 1 / (expit(log_odds) * expit(-log_odds))
    return noise, log_odds + noise * (labels - expit(log_odds))


@quick
@given(seeds, st.sampled_from([0, 3, 1e4]))
def test_the_gradient_vanishes_at_the_mode_from_any_start(seed, distance):
    problem = Problem(seed)
    weights = problem.find_mode(distance * np.array([-1.0, 1.0, -1.0])).weights
    pull = problem.basis @ (problem.labels - expit(weights @ problem.basis))
    assert_allclose(pull, problem.precisions * weights, atol=1e-6)


def test_the_log_posterior_is_right_at_huge_margins():
    basis, signs = np.array([[-900.0, -30.0, 0.0, 30.0, 900.0]]), np.ones(5)
    point = _laplace.evaluate(basis, signs, np.array([2.0]), np.ones(1))
    assert point.log_posterior == pytest.approx(log_expit(basis).sum() - 1)
    assert_allclose(point.residuals[:4], expit(-basis[0, :4]))


def test_a_hessian_that_rounds_to_singular_still_has_a_root():
    root = _laplace.covariance_root(np.ones((2, 2)), np.full(2, 1e-30))
    assert np.sum((root @ np.ones(2)) ** 2) == pytest.approx(1, rel=1e-6)


def test_laplace_evidence_is_close_to_the_integral():
    rng = np.random.default_rng(0)
    basis, precisions = rng.normal(size=(2, 300)), np.array([0.5, 3.0])
    signs = np.where(rng.random(300) < expit(basis[0]), 1.0, -1.0)
    axis, spacing = np.linspace(-2.5, 2.5, 80, retstep=True)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    log_prior = norm.logpdf(grid, scale=precisions**-0.5).sum(axis=1)
    integral = logsumexp(log_expit(signs * (grid @ basis)).sum(axis=1) + log_prior, b=spacing**2)
    mode = _laplace.find_mode(basis, signs, precisions, np.zeros(2), 1e-12)
    assert _laplace.log_evidence(basis, precisions, mode) == pytest.approx(integral, abs=0.02)


@quick
@given(seeds)
def test_sparsity_and_quality_match_their_definitions(seed):
    problem = Problem(seed)
    overlaps, quality = problem.factors(problem.variances)
    found = _sparse_bayes.pool_factors(problem.pool, problem.precisions, problem.mode)
    assert_allclose(found[0], overlaps, atol=1e-7)
    assert_allclose(found[1], quality, atol=1e-7)


@quick
@given(seeds, st.sampled_from([1, 2]))
def test_screening_on_some_rows_is_exact_for_those_rows(seed, stride):
    problem = Problem(seed)
    rows = np.arange(0, 30, stride)
    covariance = problem.covariance(problem.variances)[np.ix_(rows, rows)]
    solved = np.linalg.solve(covariance, problem.pool.T[rows])
    sparsity, quality = _sparse_bayes.candidate_factors(
        problem.pool.T, problem.basis, problem.precisions, problem.mode, rows
    )
    assert_allclose(sparsity, np.diag(problem.pool[:, rows] @ solved), atol=1e-7)
    assert_allclose(quality, problem.targets[rows] @ solved, atol=1e-7)


@quick
@given(seeds, st.integers(0, 7))
def test_the_best_step_is_the_numerical_optimum_and_updates_exactly(seed, index):
    problem = Problem(seed)
    overlaps, quality = problem.factors(problem.variances)
    changes, gains = _sparse_bayes.best_step(overlaps.diagonal(), quality, -problem.variances)
    assert gains[index] == pytest.approx(problem.gain(index, changes[index]), abs=1e-7)
    optimum = minimize_scalar(
        lambda change: -problem.gain(index, change), bounds=(-problem.variances[index], 100)
    )
    assert gains[index] == pytest.approx(-optimum.fun, abs=1e-4)

    _sparse_bayes.apply_step(overlaps, quality, index, changes[index])
    problem.variances[index] += changes[index]
    expected_overlaps, expected_quality = problem.factors(problem.variances)
    assert_allclose(overlaps, expected_overlaps, atol=1e-7)
    assert_allclose(quality, expected_quality, atol=1e-7)


@pytest.mark.parametrize("seed", range(4))
def test_the_fit_is_a_local_optimum_of_the_brute_force_evidence(seed):
    X, y = make_moons(150, noise=0.35, random_state=seed)
    model = RVMClassifier(gamma=2.0, tol=1e-5).fit(X, y)
    kernel = rbf_kernel(X, gamma=2.0)
    basis = np.column_stack([np.ones(150), kernel[:, model.relevance_]])
    precisions = np.r_[model.intercept_alpha_, model.alpha_[0]]
    weights = np.r_[model.intercept_, model.dual_coef_[0]]
    log_odds = basis @ weights
    assert_allclose(basis.T @ (y - expit(log_odds)), precisions * weights, atol=1e-6)

    noise, targets = linearise(log_odds, y)
    hessian = (basis.T / noise) @ basis + np.diag(precisions)
    evidence = (
        log_expit((2 * y - 1) * log_odds).sum()
        + norm.logpdf(weights, scale=precisions**-0.5).sum()
        - np.linalg.slogdet(hessian / (2 * np.pi))[1] / 2
    )
    assert model.log_evidence_[0] == pytest.approx(evidence)

    # MacKay's fixed point for the vectors kept, and Tipping and Faul's test for those left out.
    determined = 1 - precisions * np.diag(np.linalg.inv(hessian))
    assert_allclose((precisions * weights**2)[1:], determined[1:], rtol=0.1)
    solved = np.linalg.solve(np.diag(noise) + (basis / precisions) @ basis.T, kernel)
    ratios = (targets @ solved) ** 2 / np.sum(kernel * solved, axis=0)
    assert np.delete(ratios, model.relevance_).max() < 1.05


@pytest.mark.filterwarnings("ignore:::sklearn_rvm")
@pytest.mark.parametrize(
    "data",
    [
        make_moons(600, noise=0.3, random_state=0),
        make_blobs(600, centers=[[0, 0], [2, 1]], random_state=1),
    ],
    ids=["moons", "blobs"],
)
def test_agreement_with_sklearn_rvm(data):
    oracle = pytest.importorskip("sklearn_rvm").EMRVC(gamma=0.5, max_iter=200)
    X, y = data
    oracle.fit(X[:80], y[:80])
    model = RVMClassifier(gamma=0.5).fit(X[:80], y[:80])
    # The two algorithms reach different local optima of the same evidence.
    assert np.mean(model.predict(X[80:]) == oracle.predict(X[80:])) > 0.95
    assert np.abs(model.predict_proba(X[80:]) - oracle.predict_proba(X[80:])).mean() < 0.05
    assert len(model.relevance_) <= len(oracle.relevance_vectors_) + 2
