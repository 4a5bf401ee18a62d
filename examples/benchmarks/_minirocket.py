"""MiniRocket and ridge regression on I, Q and magnitude. It needs aeon."""

import numpy as np
from aeon.transformations.collection.convolution_based import MiniRocket
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler


class WithoutLabels(MiniRocket):
    """MiniRocket ignores y, but refuses a multi-label one."""

    def fit_transform(self, X, y=None):
        return super().fit_transform(X)


def make_minirocket(seed):
    return make_pipeline(
        FunctionTransformer(lambda X: np.stack([X.real, X.imag, np.abs(X)], axis=1)),
        WithoutLabels(n_jobs=-1, random_state=seed),
        StandardScaler(with_mean=False),
        RidgeClassifierCV(alphas=np.logspace(-3, 3, 10)),
    )
