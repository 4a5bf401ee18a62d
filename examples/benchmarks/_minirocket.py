"""MiniRocket and ridge regression on I, Q and magnitude. It needs aeon."""

import numpy as np
from aeon.transformations.collection.convolution_based import MiniRocket
from joblib import cpu_count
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
        # aeon takes -1 for every core of the machine, and fails if the process may use fewer.
        WithoutLabels(n_jobs=cpu_count(), random_state=seed),
        StandardScaler(with_mean=False),
        RidgeClassifierCV(alphas=np.logspace(-3, 3, 10)),
    )
