"""Sparse Bayesian logistic regression by Tipping and Faul's sequential algorithm."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import dger
from scipy.linalg.lapack import dposv, dpotrf, dtrtri

from skjam.classifiers._kernels import Floats, row_blocks

BIAS_VARIANCE = 1e6
_SHORTLIST = 32
_STEPS = 8
_ADDS = 3
_ROUNDS = 3
_SETTLED = 1e-4
_COLLINEAR = 1e-10
_NEWTON = 1e-3
_GROW = 2.0
STATS = [0, 0, 0]


class SparseModel(NamedTuple):
    columns: NDArray[np.intp]
    weights: Floats
    variances: Floats
    bias: float
    log_evidence: float
    n_steps: int
    converged: bool


class Mode(NamedTuple):
    weights: Floats
    residuals: Floats
    curvatures: Floats
    log_posterior: float


def _evaluate(basis, signs, precisions, weights):
    margins = signs * (weights @ basis)
    odds = np.exp(-np.minimum(np.abs(margins), 100))
    likelier = 1 / (1 + odds)
    rarer = odds * likelier
    value = np.minimum(margins, 0).sum() + np.log(likelier).sum() - precisions @ weights**2 / 2
    return Mode(weights, signs * np.where(margins > 0, rarer, likelier), rarer * likelier, value)


def _hessian(scaled, precisions):
    hessian = scaled @ scaled.T
    hessian.flat[:: len(hessian) + 1] = hessian.diagonal() * (1 + 1e-13) + precisions
    return hessian


def find_mode(basis, signs, precisions, start, tol):
    mode = _evaluate(basis, signs, precisions, start)
    if mode.log_posterior < -len(signs) * np.log(2):
        mode = _evaluate(basis, signs, precisions, 0 * start)
    for _ in range(100):
        STATS[2] += 1
        gradient = basis @ mode.residuals - precisions * mode.weights
        step = dposv(_hessian(basis * np.sqrt(mode.curvatures), precisions), gradient)[1]
        promise = gradient @ step
        for _ in range(40):
            trial = _evaluate(basis, signs, precisions, mode.weights + step)
            if trial.log_posterior >= mode.log_posterior:
                break
            step /= 2
        else:
            break
        mode = trial
        if promise < tol:
            break
    return mode


def _whitener(hessian):
    return dtrtri(dpotrf(hessian, lower=True)[0], lower=True)[0]


def screen(kernel, basis, precisions, mode):
    STATS[0] += 1
    size = np.abs(mode.residuals)
    rows = np.flatnonzero(size >= _SETTLED * size.max())
    basis, curvatures, residuals = basis[:, rows], mode.curvatures[rows], mode.residuals[rows]
    whitener = _whitener(_hessian(basis * np.sqrt(curvatures), precisions))
    whitened = whitener @ basis
    slope = whitener @ (basis @ residuals - precisions * mode.weights)
    probes = np.vstack([residuals - curvatures * (slope @ whitened), whitened * curvatures])
    products = np.zeros((len(probes), kernel.shape[1]))
    energy = np.zeros(kernel.shape[1])
    for part in row_blocks(len(rows), kernel.shape[1]):
        block = kernel[rows[part]]
        products += probes[:, part] @ block
        energy += curvatures[part] @ np.square(block, out=block)
    sparsity = energy - np.einsum("ij,ij->j", products[1:], products[1:])
    return products[0] ** 2 / np.where(sparsity > _COLLINEAR * energy, sparsity, np.inf)


def factors(pool, precisions, mode):
    STATS[1] += 1
    m = len(precisions)
    scaled = pool * np.sqrt(mode.curvatures)
    gram = scaled @ scaled.T
    hessian = gram[:m, :m].copy()
    hessian.flat[:: m + 1] = hessian.diagonal() * (1 + 1e-13) + precisions
    whitener = _whitener(hessian)
    floor = _COLLINEAR * gram.diagonal()
    floor[:m] = 0
    quality = pool @ mode.residuals
    slope = whitener @ (quality[:m] - precisions * mode.weights)
    quality[:m] = precisions * mode.weights
    cross = whitener @ np.hstack([-np.diag(precisions), gram[:m, m:]])
    gram[:m] = gram[:, :m] = 0
    gram[range(m), range(m)] = precisions
    return gram - cross.T @ cross, quality - slope @ cross, floor


def ascend(S, Q, floor, v, hurdle, last, max_steps, max_adds):
    s = S.diagonal()
    n = 0
    floor = floor + 1e-300
    floor[0] = np.inf
    while n < max_steps:
        usable = s > floor
        ratio = Q * Q / np.maximum(s, floor)
        removal = np.maximum(1 - v * s, 1e-12)
        u = np.maximum(ratio, removal)
        gain = (ratio - ratio / u - np.log(u)) * usable
        delete = (ratio <= removal) & (v > 0) & usable
        score = np.where(delete, gain + 1e-9, gain * (gain > 2 * hurdle))
        i = score.argmax()
        if score[i] <= 0:
            break
        if v[i] == 0:
            if max_adds == 0:
                break
            max_adds -= 1
        change = -v[i] if delete[i] else (u[i] - 1) / s[i]
        if change * last[i] < 0:
            hurdle[i] *= _GROW
        last[i] = np.sign(change)
        v[i] += change
        column = S[i].copy()
        Q -= (change / u[i] * Q[i]) * column
        dger(-change / u[i], column, column, a=S.T, overwrite_a=True)
        n += 1
    return n


def fit_sparse_logistic(kernel, labels, *, symmetric, tol, max_steps):
    n = len(labels)
    signs = 2.0 * labels - 1
    source = kernel if symmetric else kernel.T
    active = np.array([n])
    basis = np.ones((1, n))
    variances = np.array([BIAS_VARIANCE])
    mode = find_mode(basis, signs, 1 / variances, np.zeros(1), _NEWTON)
    hurdles = np.full(n + 1, float(tol))
    directions = np.zeros(n + 1)
    steps = 0
    converged = False
    while steps < max_steps and not converged:
        ratio = np.maximum(screen(kernel, basis, 1 / variances, mode), 1)
        gain = (ratio - 1 - np.log(ratio)) / 2
        gain[active[1:]] = 0
        ranked = np.flatnonzero(gain > hurdles[:n])
        ranked = ranked[np.argsort(-gain[ranked], kind="stable")]
        size = max(_SHORTLIST, len(active))
        if len(ranked) > size:
            k = np.arange(size)
            ranked = ranked[k + ((len(ranked) - size) * (k / size) ** 3).astype(int)]
        ids = np.concatenate([active, ranked])
        pool = np.vstack([basis, source[ranked]])
        for r in range(_ROUNDS):
            S, Q, floor = factors(pool, 1 / variances, mode)
            v = np.zeros(len(ids))
            v[: len(active)] = variances
            h, d = hurdles[ids], directions[ids]
            taken = ascend(S, Q, floor, v, h, d, min(max_steps - steps, _STEPS + len(active)), _ADDS + len(active) // 4)
            if not taken:
                converged = r == 0
                break
            steps += taken
            hurdles[ids], directions[ids] = h, d
            order = np.argsort(v == 0, kind="stable")
            m = np.count_nonzero(v)
            ids, pool = ids[order], pool[order]
            active, basis, variances = ids[:m], pool[:m], v[order[:m]]
            mode = find_mode(basis, signs, 1 / variances, (v * Q)[order[:m]], _NEWTON)
    mode = find_mode(basis, signs, 1 / variances, mode.weights, 1e-9)
    hessian = _hessian(basis * np.sqrt(mode.curvatures), 1 / variances)
    evidence = mode.log_posterior - (np.log(variances).sum() + np.linalg.slogdet(hessian)[1]) / 2
    return SparseModel(active[1:], mode.weights[1:], variances[1:], mode.weights[0], evidence, steps, converged)
