"""The emitter paper's four sweeps. Each function measures one cell: a setting and a seed."""

from functools import cached_property
from time import process_time

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.covariance import ShrunkCovariance
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from skjam import make_emitter_pipeline
from skjam.datasets import make_emitters

N_COUNTS = 251
TRAINING_SNR_DB = 30
USE_SNRS_DB = (-5, 30)


class MahalanobisClassifier(ClassifierMixin, BaseEstimator):
    """The nearest class mean, by a covariance that is shrunk because features outnumber rows."""

    def __init__(self, shrinkage=0.1, pooled=False):
        self.shrinkage = shrinkage
        self.pooled = pooled

    def fit(self, X, y):
        self.classes_, indices = np.unique(y, return_inverse=True)
        self.means_ = np.array([X[y == name].mean(axis=0) for name in self.classes_])
        residuals = X - self.means_[indices]
        covariance = ShrunkCovariance(shrinkage=self.shrinkage, assume_centered=True)
        if self.pooled:
            self.covariances_ = [covariance.fit(residuals)] * len(self.classes_)
        else:
            self.covariances_ = [clone(covariance).fit(residuals[y == c]) for c in self.classes_]
        return self

    def predict(self, X):
        pairs = zip(self.means_, self.covariances_, strict=True)
        distances = [np.sum((X - m) @ c.precision_ * (X - m), axis=1) for m, c in pairs]
        return self.classes_[np.argmin(distances, axis=0)]


PEERS = {
    "SVM": (SVC(), {"C": [1, 10, 100], "gamma": [0.1, 1, 10]}),
    "Mahalanobis": (
        MahalanobisClassifier(),
        {"shrinkage": [0.001, 0.03, 0.5], "pooled": [False, True]},
    ),
}


class Draw:
    """Labelled records, whose auto-terms and features are found once for all models."""

    def __init__(self, n_per_emitter, snr_db, seed):
        self.X, self.y = make_emitters(
            n_per_emitter, snr_db=snr_db, random_state=np.random.default_rng(seed)
        )

    @cached_property
    def auto_terms(self):
        return make_emitter_pipeline("paper")["features"].wvd.fit_transform(self.X)

    @cached_property
    def features(self):
        return self.clac()

    def clac(self, **parameters):
        clac = make_emitter_pipeline("paper")["features"].clac
        return clac.set_params(**parameters).fit_transform(self.auto_terms)


class Sweeps:
    """One seed's records, drawn independently for training, as target data and for testing."""

    def __init__(self, seed, n_train, n_test):
        self.seed, self.n_train, self.n_test = seed, n_train, n_test
        self.training = Draw(n_train, TRAINING_SNR_DB, [seed, 1])
        self.target = Draw(n_train, USE_SNRS_DB, [seed, 2])
        self.test = Draw(n_test, USE_SNRS_DB, [seed, 3])

    def fit_chain(self, features, y, target_features, **reducer_parameters):
        """Return the reducer and the RVM of the paper pipeline, fitted on CLAC features."""
        paper = make_emitter_pipeline("paper", random_state=self.seed)
        reducer = paper["features"].reducer.set_params(**reducer_parameters)
        rvm = paper["rvm"].fit(reducer.fit_transform(features, X_target=target_features), y)
        return make_pipeline(reducer, rvm)

    def fit_rivals(self, training, target):
        """Return the four compared models, and the CPU seconds that each took to fit."""
        features, y, target_features = training.features, training.y, target.features
        # The peers are tuned on the training records, and charged only for their last fit.
        svm, mahalanobis = (
            clone(peer).set_params(
                **GridSearchCV(peer, grid, cv=3, refit=False).fit(features, y).best_params_
            )
            for peer, grid in PEERS.values()
        )
        fits = {
            "chain": lambda: self.fit_chain(features, y, target_features),
            "default": lambda: make_emitter_pipeline(random_state=self.seed).fit(training.X, y),
            "svm": lambda: svm.fit(features, y),
            "mahalanobis": lambda: mahalanobis.fit(features, y),
        }
        models, seconds = {}, {}
        for name, fit in fits.items():
            start = process_time()
            models[name] = fit()
            seconds[f"{name}_seconds"] = process_time() - start
        return models, seconds

    @cached_property
    def models(self):
        """The four compared models, and the chain with one part taken out."""
        features, y = self.training.features, self.training.y
        rvm = make_emitter_pipeline("paper")["rvm"]

        def on_columns(columns, **reducer_parameters):
            select = make_column_transformer(("passthrough", columns)).fit(features)
            source, target = select.transform(features), select.transform(self.target.features)
            return make_pipeline(select, self.fit_chain(source, y, target, **reducer_parameters))

        location = [N_COUNTS, N_COUNTS + 1]
        drop_counts = make_column_transformer(("passthrough", slice(N_COUNTS, None)))
        return self.fit_rivals(self.training, self.target)[0] | {
            "no_target": self.fit_chain(features, y, None),
            "no_shla": clone(rvm).fit(features, y),
            "no_counts": make_pipeline(drop_counts, rvm).fit(features, y),
            "no_scale": on_columns(slice(N_COUNTS + 2), passthrough=location),
        }

    def snr(self, snr_db):
        # Each SNR has its own pulses, whichever other cells are run. Seeds cannot be negative.
        return predictions(self.models, Draw(self.n_test, snr_db, [self.seed, 4, snr_db + 100]))

    def step(self, step):
        source, target, test = (
            draw.clac(step=step) for draw in (self.training, self.target, self.test)
        )
        return self.vary_chain(source, target, test)

    def hidden(self, n_components):
        features = (draw.features for draw in (self.training, self.target, self.test))
        return self.vary_chain(*features, n_components=n_components)

    def size(self, n_per_emitter):
        training = Draw(n_per_emitter, TRAINING_SNR_DB, [self.seed, 5, n_per_emitter])
        target = Draw(n_per_emitter, USE_SNRS_DB, [self.seed, 6, n_per_emitter])
        models, seconds = self.fit_rivals(training, target)
        return predictions(models, self.test) | seconds

    def vary_chain(self, source, target, test, **reducer_parameters):
        """Score the chain, and the counts alone, which the other four columns would mask."""
        y = self.training.y
        chain = self.fit_chain(source, y, target, **reducer_parameters)
        # Without the location and scale the features are tiny, so the kernel must follow them.
        counts = source[:, :N_COUNTS]
        reducer = clone(chain[0]).set_params(passthrough=None)
        hidden = reducer.fit_transform(counts, X_target=target[:, :N_COUNTS])
        rvm = clone(chain[1]).set_params(gamma="scale").fit(hidden, y)
        return {
            "truth": self.test.y,
            "chain": chain.predict(test),
            "counts_only": rvm.predict(reducer.transform(test[:, :N_COUNTS])),
            "training_accuracy": chain.score(source, y),
        }


def predictions(models, test):
    return {"truth": test.y} | {
        name: model.predict(test.X if name == "default" else test.features)
        for name, model in models.items()
    }
