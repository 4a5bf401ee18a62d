"""Sparse Bayesian logistic regression by Tipping and Faul's sequential algorithm.

Around the posterior mode the problem is a linear-Gaussian regression with some marginal covariance
``C``. There, a basis function ``f`` has the sparsity ``S = f' inv(C) f`` and the quality
``Q = f' inv(C) targets``, and these two numbers give its best prior variance in closed form.
Zero variance means that it is out of the model.

Computing them for every candidate is the costly part, so that is done only now and then, to draw
up a shortlist. The many single steps in between see the model and the shortlist alone.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import dger

from skjam.classifiers._kernels import Floats, row_blocks
from skjam.classifiers._laplace import (
    Point,
    covariance_root,
    find_mode,
    log_evidence,
    weighted_gram,
)

# These three grow with the model, so that a large model needs few passes too.
_SHORTLIST_SIZE = 32
_STEPS_PER_MODE = 8
_ADDITIONS_PER_MODE = 3
# A shortlist goes stale as the mode moves.
_MODES_PER_SHORTLIST = 2
# A row whose residual is below this share of the largest has no say in a quick shortlist.
_SETTLED_RESIDUAL = 1e-4
# If the model explains all but this share of a candidate's energy, the rest may be rounding.
_COLLINEAR_SHARE = 1e-11
_ROUGH_MODE_TOL = 1e-3
_FINAL_MODE_TOL = 1e-10
# The first model: so many functions, whose priors together give the log-odds this variance.
# Less variance stalls more often under broad kernels; more gives models that extrapolate worse.
_START_SIZE = 24
_START_VARIANCE = 40.0
# Wide enough to be flat, so that at the start the bias cancels constant parts for free.
_FLAT_BIAS_VARIANCE = 1e12
# Functions whose squared correlation is this close to one are copies of each other.
_COPY_TOL = 1e-9
# The bias stays in the model, so that one without relevance vectors still knows the base rate.
_MIN_BIAS_VARIANCE = 1.0
# Labels that never vary would send a flat bias to infinity.
_CONSTANT_BIAS_VARIANCE = 100.0
# Floors for divisors that are positive but for rounding.
_MIN_SPARSITY = 1e-200
_MIN_GROWTH = 1e-12


class ModelTooLargeError(Exception):
    """The search needs more basis functions in memory than it was allowed."""


class SparseModel(NamedTuple):
    """A fitted binary model: log-odds are ``kernel[:, columns] @ weights + bias``."""

    columns: NDArray[np.intp]
    weights: Floats
    precisions: Floats
    bias: float
    bias_precision: float
    log_evidence: float
    n_steps: int
    converged: bool


def fit_sparse_logistic(
    kernel: Floats,
    labels: NDArray[np.bool_],
    *,
    symmetric: bool,
    tol: float,
    max_steps: int,
    max_functions: int,
) -> SparseModel:
    """Choose the columns of ``kernel``, and their priors, that maximise the evidence.

    Parameters
    ----------
    kernel : ndarray of shape (n_rows, n_candidates)
        One candidate basis function per column. It is not modified.
    labels : ndarray of shape (n_rows,)
        The yes-or-no targets.
    symmetric : bool
        Whether rows, which are quicker to read, may stand in for columns.
    tol : float
        The least gain in log evidence that is worth a step.
    max_steps : int
        The limit on additions, re-estimates and deletions together.
    max_functions : int
        The most basis functions to hold at once; needing more raises ModelTooLargeError.
    """
    search = _Search(kernel, labels, symmetric, tol, max_steps, max_functions)
    if labels.any() and not labels.all():
        search.run()
    return search.result()


def step_gain(sparsity: Floats, quality: Floats, change: Floats) -> Floats:
    """Return the gain in log evidence from adding ``change`` to each prior variance, alone."""
    growth = np.maximum(1 + change * sparsity, _MIN_GROWTH)
    return (quality * quality * change / growth - np.log(growth)) / 2


def best_step(sparsity: Floats, quality: Floats, lowest: Floats) -> tuple[Floats, Floats]:
    """Return the best change of each prior variance, and the gain in log evidence from it.

    With the change held at ``lowest`` or above, one formula covers adding, re-estimating and
    deleting.
    """
    change = np.maximum((quality * quality / sparsity - 1) / sparsity, lowest)
    return change, step_gain(sparsity, quality, change)


def candidate_factors(
    kernel: Floats, basis: Floats, precisions: Floats, mode: Point, rows: NDArray[np.intp]
) -> tuple[Floats, Floats]:
    """Return the sparsity and quality of every column of ``kernel``, judged on ``rows`` alone.

    A column that the model already spans gets the quality zero.
    """
    basis, curvatures, residuals = basis[:, rows], mode.curvatures[rows], mode.residuals[rows]
    root = covariance_root(weighted_gram(basis, curvatures), precisions)
    whitened = (root @ basis) * curvatures
    # Without the other rows the mode is slightly elsewhere: one Newton step accounts for that.
    slope = root @ (basis @ residuals - precisions * mode.weights)
    probes = np.vstack([residuals - slope @ whitened, whitened])
    products = np.zeros((len(probes), kernel.shape[1]))
    energy = np.zeros(kernel.shape[1])
    for part in row_blocks(len(rows), kernel.shape[1], min_rows=len(probes)):
        block = kernel[rows[part]]
        products += probes[:, part] @ block
        energy += curvatures[part] @ np.square(block, out=block)
    sparsity = energy - np.einsum("ij,ij->j", products[1:], products[1:])
    usable = _is_independent(sparsity, energy)
    return np.where(usable, sparsity, 1), products[0] * usable


def pool_factors(pool: Floats, precisions: Floats, mode: Point) -> tuple[Floats, Floats, Floats]:
    """Return ``pool @ inv(C) @ pool.T``, whose diagonal is the sparsity, and quality and energy.

    The first rows of ``pool`` are the model's own basis functions. Their entries come from the
    posterior covariance, which avoids a cancellation, so their energy is given as zero.
    """
    size = len(precisions)
    gram = weighted_gram(pool, mode.curvatures)
    root = covariance_root(gram[:size, :size], precisions)
    explained = np.hstack([root * -precisions, root @ gram[:size, size:]])
    quality = pool @ mode.residuals
    slope = root @ (quality[:size] - precisions * mode.weights)
    quality[:size] = precisions * mode.weights
    gram[:size] = gram[:, :size] = 0
    energy = gram.diagonal().copy()
    gram[:size, :size] = np.diag(precisions)
    gram -= explained.T @ explained
    return gram, quality - slope @ explained, energy


def apply_step(overlaps: Floats, quality: Floats, index: int, change: float) -> None:
    """Update the results of pool_factors in place, for a change of one prior variance."""
    column = overlaps[index].copy()
    scale = change / max(1 + change * column[index], _MIN_GROWTH)
    quality -= scale * quality[index] * column
    dger(-scale, column, column, a=overlaps.T, overwrite_a=True)


def _is_independent(sparsity: Floats, energy: Floats) -> NDArray[np.bool_]:
    return sparsity > _COLLINEAR_SHARE * energy + _MIN_SPARSITY


def _has_copy(overlaps: Floats, index: int, among: NDArray[np.bool_]) -> bool:
    squares = overlaps.diagonal()[among] * overlaps[index, index]
    return bool((np.abs(overlaps[index, among] ** 2 - squares) < _COPY_TOL * squares).any())


class _Search:
    """The state of one binary fit. The pool holds the bias, the model, and then the shortlist."""

    def __init__(
        self,
        kernel: Floats,
        labels: NDArray[np.bool_],
        symmetric: bool,
        tol: float,
        max_steps: int,
        max_functions: int,
    ) -> None:
        self.kernel = kernel
        self.functions = kernel if symmetric else kernel.T
        self.signs = np.where(labels, 1.0, -1.0)
        self.max_steps = max_steps
        self.max_functions = max_functions
        self.n_steps = 0
        self.converged = True
        # The bias is numbered after the kernel's columns.
        self.members = np.array([kernel.shape[1]])
        self.pool = np.ones((1, len(labels)))
        self.tol = tol
        self.hurdles = np.full(kernel.shape[1] + 1, tol, dtype=float)
        self.directions = np.zeros(kernel.shape[1] + 1)
        self._set_priors(np.array([_CONSTANT_BIAS_VARIANCE]), np.zeros(1))

    @property
    def basis(self) -> Floats:
        return self.pool[: len(self.precisions)]

    def run(self) -> None:
        self._start()
        moved = True
        while moved and self.converged:
            # Only a shortlist drawn from all rows may end the search.
            moved = self._explore(_SETTLED_RESIDUAL) or self._explore(0.0)

    def result(self) -> SparseModel:
        mode = find_mode(
            self.basis, self.signs, self.precisions, self.mode.weights, _FINAL_MODE_TOL
        )
        return SparseModel(
            columns=self.members[1 : len(self.precisions)],
            weights=mode.weights[1:],
            precisions=self.precisions[1:],
            bias=mode.weights[0],
            bias_precision=self.precisions[0],
            log_evidence=log_evidence(self.basis, self.precisions, mode),
            n_steps=self.n_steps,
            converged=self.converged,
        )

    def _set_priors(self, variances: Floats, weights: Floats) -> None:
        self.precisions = 1 / variances
        self.mode = find_mode(self.basis, self.signs, self.precisions, weights, _ROUGH_MODE_TOL)

    def _start(self) -> None:
        """Begin with a spread of functions, for the search to prune and improve.

        The usual start from one function often stalls under a broad kernel, where functions that
        are useful together are useless alone.
        """
        self._set_priors(np.array([_FLAT_BIAS_VARIANCE]), self.mode.weights)
        sparsity, quality = self._screen(0.0)
        # One column for each distinct correlation with the labels, so that copies count once.
        _, ranked = np.unique((quality / np.sqrt(sparsity)).round(9), return_index=True)
        chosen = ranked[np.linspace(0, len(ranked) - 1, min(_START_SIZE, len(ranked)), dtype=int)]
        functions = self.functions[chosen]
        spreads = functions.var(axis=1)
        varying = _is_independent(spreads, np.mean(functions**2, axis=1))
        self._fill_pool(chosen[varying])
        variances = np.r_[_FLAT_BIAS_VARIANCE, _START_VARIANCE / len(chosen) / spreads[varying]]
        self._set_priors(variances, np.r_[self.mode.weights, np.zeros(varying.sum())])
        # From here on the bias has an estimated prior, like every other weight.
        variances[0] = _MIN_BIAS_VARIANCE + self.mode.weights[0] ** 2
        self._set_priors(variances, self.mode.weights)

    def _fill_pool(self, columns: NDArray[np.intp]) -> None:
        size = len(self.precisions)
        if size + len(columns) > self.max_functions:
            raise ModelTooLargeError
        self.members = np.concatenate([self.members[:size], columns])
        self.pool = np.vstack([self.basis, self.functions[columns]])

    def _screen(self, settled_residual: float) -> tuple[Floats, Floats]:
        errors = np.abs(self.mode.residuals)
        rows = np.flatnonzero(errors >= settled_residual * errors.max())
        return candidate_factors(self.kernel, self.basis, self.precisions, self.mode, rows)

    def _explore(self, settled_residual: float) -> bool:
        """Draw up a shortlist, climb with it, and return whether the model changed."""
        self._fill_pool(self._shortlist(settled_residual))
        steps_before = self.n_steps
        for _ in range(_MODES_PER_SHORTLIST):
            if not self._climb():
                break
        return self.n_steps > steps_before

    def _shortlist(self, settled_residual: float) -> NDArray[np.intp]:
        _, gains = best_step(*self._screen(settled_residual), lowest=np.zeros(1))
        gains[self.members[1 : len(self.precisions)]] = 0
        ranked = np.flatnonzero(gains > self.hurdles[:-1])
        ranked = ranked[np.argsort(-gains[ranked], kind="stable")]
        size = _SHORTLIST_SIZE + len(self.precisions) // 2
        if len(ranked) <= size:
            return ranked
        # The best candidates are mostly near copies of each other, so thin out down the ranking.
        places = np.arange(size)
        return ranked[places + ((len(ranked) - size) * (places / size) ** 3).astype(int)]

    def _climb(self) -> bool:
        """Take the best steps around the present mode, then move it. Return whether any were."""
        size = len(self.precisions)
        overlaps, quality, energy = pool_factors(self.pool, self.precisions, self.mode)
        variances = np.zeros(len(self.pool))
        variances[:size] = 1 / self.precisions
        hurdles, directions = self.hurdles[self.members], self.directions[self.members]
        # The approximation holds only near the mode, and additions move the mode furthest.
        additions_left = _ADDITIONS_PER_MODE + size // 4
        steps_before = self.n_steps
        for _ in range(_STEPS_PER_MODE + size):
            index, change = self._choose(overlaps.diagonal(), quality, energy, variances, hurdles)
            if change == 0:
                break
            if variances[index] == 0:
                if _has_copy(overlaps, index, variances > 0):
                    hurdles[index] = np.inf
                    continue
                if (additions_left := additions_left - 1) < 0:
                    break
            if self.n_steps == self.max_steps:
                self.converged = False
                break
            if change * directions[index] < 0:
                # Each new mode shifts the objective, so steps can undo each other for ever.
                # Asking twice the gain after every reversal ends such cycles.
                hurdles[index] *= 2
            directions[index] = np.sign(change)
            variances[index] += change
            apply_step(overlaps, quality, index, change)
            self.n_steps += 1
        self.hurdles[self.members], self.directions[self.members] = hurdles, directions
        if self.n_steps == steps_before:
            return False
        variances[0] = max(variances[0], _MIN_BIAS_VARIANCE)  # in case of rounding
        order = np.argsort(variances == 0, kind="stable")
        self.members, self.pool = self.members[order], self.pool[order]
        kept = order[: np.count_nonzero(variances)]
        self._set_priors(variances[kept], variances[kept] * quality[kept])
        return True

    def _choose(
        self, sparsity: Floats, quality: Floats, energy: Floats, variances: Floats, hurdles: Floats
    ) -> tuple[int, float]:
        """Return the member with the greatest gain and its change of variance, or no change."""
        usable = _is_independent(sparsity, energy)
        sparsity = np.where(usable, sparsity, 1)
        lowest = -variances
        lowest[0] += _MIN_BIAS_VARIANCE
        changes, gains = best_step(sparsity, quality, lowest)
        worthwhile = usable & (gains > hurdles)
        if not worthwhile.any():
            # A function that would not be worth adding is not worth keeping.
            changes, gains = lowest, step_gain(sparsity, quality, lowest)
            worthwhile = usable & (variances > 0) & (gains > -self.tol)
            worthwhile[0] = False
        index = int(np.where(worthwhile, gains, -np.inf).argmax())
        return index, changes[index] if worthwhile[index] else 0.0
