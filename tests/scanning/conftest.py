import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

import skjam


class ToneDetector(ClassifierMixin, BaseEstimator):
    """Labels a window "low" or "high" when a tenth of its power is near -0.2 or 0.2 cycles."""

    def __init__(self, false_alarms=0.0):
        self.false_alarms = false_alarms

    def fit(self, X, y=None):
        self.n_features_in_, self.classes_ = np.shape(X)[1], np.arange(2)
        self.label_names_ = np.array(["low", "high"])
        return self

    def predict_proba(self, X):
        assert np.isfinite(X).all()
        power = np.abs(np.fft.fft(np.asarray(X, complex))) ** 2
        frequency = np.fft.fftfreq(X.shape[1])
        bands = np.abs(frequency[:, None] - [-0.2, 0.2]) < 0.01
        scores = np.minimum(5 * power @ bands / power.sum(axis=1, keepdims=True), 1)
        # Certain, and like a real model's: windows that share samples err together.
        phases = np.angle(X[:, :: X.shape[1] // 2][:, :2]) / (2 * np.pi) + 0.5
        scores[(phases < self.false_alarms / 2).any(axis=1), 0] = 1
        return scores

    def predict(self, X):
        return (self.predict_proba(X) >= 0.5).astype(int)


@pytest.fixture(scope="session")
def detector():
    return lambda window=500, **parameters: ToneDetector(**parameters).fit(np.ones((1, window)))


@pytest.fixture(scope="session")
def scene():
    def make(n_samples, *tones, seed=0):
        """Return noise of unit power with tones, each (start, stop, cycles, amplitude=3)."""
        samples = np.random.default_rng(seed).normal(0, 0.5**0.5, 2 * n_samples).view(complex)
        for start, stop, cycles, *amplitude in tones:
            tone = np.exp(2j * np.pi * cycles * np.arange(stop - start))
            samples[start:stop] += (amplitude or [3])[0] * tone
        return samples.astype(np.complex64)

    return make


@pytest.fixture(scope="session")
def assert_events():
    def check(events, expected, within=30):
        assert [event.label for event in events] == [label for *_, label in expected]
        spans = [span for *span, _ in expected]
        np.testing.assert_allclose([event[:2] for event in events], spans, rtol=0, atol=within)

    return check


@pytest.fixture(scope="session")
def emitter_model():
    model = skjam.make_emitter_pipeline(random_state=0)
    model.set_params(recognizer__estimator__n_steps=200, recognizer__n_copies=4)
    return model.fit(*skjam.datasets.make_emitters(50, snr_db=30, random_state=0))
