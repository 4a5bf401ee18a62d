"""The Laplace approximation of a logistic model with independent Gaussian weight priors.

Throughout, ``basis`` has one basis function per row and one training row per column, ``signs``
holds +1 or -1 for each training row, and ``precisions`` holds each weight's inverse prior variance.
LAPACK is called directly because the matrices are so small that SciPy's checks would dominate.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from skjam.classifiers._kernels import Floats

_MAX_NEWTON_STEPS = 100
_MAX_HALVINGS = 40
# Keeps curvatures, and the products that they enter, clear of slow subnormal numbers.
_MAX_MARGIN = 100.0


class Point(NamedTuple):
    """Weights, and the unnormalised log posterior around them."""

    weights: Floats
    log_posterior: float
    residuals: Floats  # label minus probability, for each training row
    curvatures: Floats  # probability * (1 - probability), for each training row


def evaluate(basis: Floats, signs: Floats, precisions: Floats, weights: Floats) -> Point:
    """Return the log posterior at ``weights``, accurate however large the margins are."""
    margins = signs * (weights @ basis)
    odds = np.exp(-np.minimum(np.abs(margins), _MAX_MARGIN))
    likelier = 1 / (1 + odds)
    rarer = odds * likelier
    log_likelihood = np.minimum(margins, 0).sum() + np.log(likelier).sum()
    return Point(
        weights,
        log_posterior=log_likelihood - (precisions * weights) @ weights / 2,
        residuals=signs * np.where(margins > 0, rarer, likelier),
        curvatures=rarer * likelier,
    )


def weighted_gram(basis: Floats, curvatures: Floats) -> Floats:
    """Return the inner products of the basis functions, with rows weighted by curvature."""
    scaled = basis * np.sqrt(curvatures)
    return scaled @ scaled.T


def covariance_root(gram: Floats, precisions: Floats) -> Floats:
    """Return the triangular ``R`` for which ``R.T @ R`` is the posterior covariance."""
    hessian = gram + np.diag(precisions)
    factor, failed = dpotrf(hessian, lower=True)
    jitter = 1e-14
    while failed:
        # Nearly collinear basis functions under wide priors: rounding has hidden the priors.
        if jitter > 1:
            raise np.linalg.LinAlgError("The posterior covariance is singular. Scale the features.")
        factor, failed = dpotrf(hessian + np.diag(jitter * hessian.diagonal()), lower=True)
        jitter *= 10
    return dtrtri(factor, lower=True)[0]


def find_mode(basis: Floats, signs: Floats, precisions: Floats, start: Floats, tol: float) -> Point:
    """Maximise the posterior by Newton's method, until a step promises less than ``tol``."""
    point = evaluate(basis, signs, precisions, start)
    if point.log_posterior < -len(signs) * np.log(2):
        # Worse than tossing a coin, and Newton's method is slow to leave saturated sigmoids.
        point = evaluate(basis, signs, precisions, np.zeros_like(start))
    for _ in range(_MAX_NEWTON_STEPS):
        root = covariance_root(weighted_gram(basis, point.curvatures), precisions)
        slope = root @ (basis @ point.residuals - precisions * point.weights)
        step = slope @ root
        for _ in range(_MAX_HALVINGS):
            trial = evaluate(basis, signs, precisions, point.weights + step)
            if trial.log_posterior >= point.log_posterior:
                break
            step /= 2
        else:
            break
        point = trial
        if slope @ slope < 2 * tol:
            break
    return point


def log_evidence(basis: Floats, precisions: Floats, mode: Point) -> float:
    """Return the Laplace approximation of the log marginal likelihood."""
    root = covariance_root(weighted_gram(basis, mode.curvatures), precisions)
    return mode.log_posterior + np.log(root.diagonal() * np.sqrt(precisions)).sum()
