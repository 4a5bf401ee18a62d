import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from skjam.classifiers._noise_augmentation import NoiseAugmentedClassifier


class Recorder(ClassifierMixin, BaseEstimator):
    """Keeps what it is given."""

    def fit(self, X, y):
        self.X_, self.y_ = X, y
        return self

    def predict(self, X):
        self.seen_ = X
        return self.y_[: len(X)]


def band_powers(X):
    spectrum = abs(np.fft.fft(X)) ** 2
    return np.log(spectrum.reshape(len(X), 4, -1).sum(axis=2) / spectrum.sum(axis=1)[:, None])


def tones(y, snr_db, seed):
    """Return records of class 0, a tone, or class 1, the same with a weak second tone."""
    time = 2j * np.pi * np.arange(256) / 256
    noise = np.random.default_rng(seed).standard_normal((len(y), 512)).view(complex)
    signal = np.exp(30 * time) + 0.6 * np.outer(y, np.exp(100 * time))
    return signal + noise * np.sqrt(10 ** (-snr_db / 10) / 2)


Y = np.arange(40) % 2
X = tones(Y, 40, 0)
FEATURES = FunctionTransformer(band_powers)


def test_copies_make_a_pipeline_hold_at_low_snr():
    pipeline = make_pipeline(FEATURES, LogisticRegression())
    augmented = NoiseAugmentedClassifier(pipeline, snr_db=(-3, 10), random_state=0).fit(X, Y)
    assert augmented.score(tones(Y, 0, 1), Y) > 0.9
    assert pipeline.fit(X, Y).score(tones(Y, 0, 1), Y) < 0.7


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    width=st.integers(100, 4000),
    snr_db=st.floats(-20, 30),
    gain=st.sampled_from([1e-25, 1e-6, 1, 1e6, 1e25]),
    phase=st.sampled_from([1, 1j]),
)
def test_snr_is_that_of_the_pulse_whatever_its_duty(width, snr_db, gain, phase):
    records = np.outer([gain * phase, 3 * gain * phase], np.arange(4000) < width)
    model = NoiseAugmentedClassifier(Recorder(), n_copies=1, snr_db=snr_db, random_state=0)
    seen = model.fit(records, [0, 1]).estimator_.X_
    noise_power = np.mean(abs((seen[2:] - records) / gain) ** 2, axis=1)
    assert_allclose(10 * np.log10([1, 9] / noise_power), snr_db, atol=0.5)
    assert np.iscomplexobj(seen) == (phase == 1j)


def test_originals_are_kept_and_each_record_s_copies_span_the_range():
    labels = np.array(["a", "b"])[Y]
    model = NoiseAugmentedClassifier(Recorder(), n_copies=3, snr_db=(-10, 20), random_state=0)
    inner = model.fit(X, labels).estimator_
    originals, *copies = inner.X_.reshape(4, *X.shape)
    assert_array_equal(originals, X.astype(np.complex64))
    assert_array_equal(inner.y_, np.tile(labels, 4))
    snr_db = 10 * np.log10(np.mean(abs(X) ** 2, axis=1) / np.mean(abs(copies - X) ** 2, axis=2))
    assert np.all(abs(snr_db - [[-5], [5], [15]]) < 6.5)
    assert np.all(snr_db.std(axis=1) > 2)


def test_prediction_adds_no_noise_and_never_drops_an_imaginary_part():
    model = NoiseAugmentedClassifier(Recorder(), n_copies=1).fit(X.real, Y)
    model.predict(np.stack([X.real, X.imag], axis=2))
    assert_array_equal(model.estimator_.seen_, X.astype(np.complex64))


def test_a_transformer_gives_the_same_model_as_a_pipeline():
    inside = NoiseAugmentedClassifier(make_pipeline(FEATURES, LogisticRegression()), random_state=1)
    beside = NoiseAugmentedClassifier(LogisticRegression(), transformer=FEATURES, random_state=1)
    assert_allclose(beside.fit(X, Y).predict_proba(X), inside.fit(X, Y).predict_proba(X), rtol=1e-4)


def test_a_transformer_keeps_the_copies_out_of_memory():
    records = np.tile(X.astype(np.complex64), (4, 1))
    model = NoiseAugmentedClassifier(Recorder(), transformer=FEATURES, n_copies=60)
    tracemalloc.start()
    model.fit(records, np.tile(Y, 4))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15 * records.nbytes


def test_blocks_keep_rows_and_labels_together(monkeypatch):
    monkeypatch.setattr("skjam.classifiers._noise_augmentation._BLOCK_SAMPLES", 7 * 256)
    model = NoiseAugmentedClassifier(KNeighborsClassifier(), transformer=FEATURES, snr_db=40)
    assert_array_equal(model.fit(X, Y).predict(X), Y)


def test_multi_label_outputs_have_a_column_per_label():
    labels = pd.DataFrame({"second": Y, "alone": 1 - Y, "never": 0 * Y})
    model = NoiseAugmentedClassifier(KNeighborsClassifier(), transformer=FEATURES, random_state=0)
    model.fit(X, labels)
    assert model.label_names_.tolist() == ["second", "alone", "never"]
    assert_array_equal(model.predict(X), labels)
    assert_allclose(model.predict_proba(X), labels)


def test_methods_follow_the_estimator():
    model = NoiseAugmentedClassifier(LinearSVC(), transformer=FEATURES, random_state=0).fit(X, Y)
    assert not hasattr(model, "predict_proba")
    assert_array_equal(model.decision_function(X) > 0, model.predict(X))


def test_only_unseeded_parts_get_a_seed():
    seeds = [
        NoiseAugmentedClassifier(make_pipeline(FEATURES, LinearSVC(random_state=own)), n_copies=0)
        .fit(X, Y)
        .estimator_[-1]
        .random_state
        for own in (None, 7)
    ]
    assert isinstance(seeds[0], int)
    assert seeds[1] == 7


def test_the_seed_fixes_the_noise_and_silent_records_stay_silent():
    records = X * (np.arange(len(X)) > 0)[:, None]
    first, again, other = (
        NoiseAugmentedClassifier(Recorder(), random_state=seed).fit(records, Y).estimator_.X_
        for seed in (0, 0, 1)
    )
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)
    assert not first[:: len(X)].any()


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"n_copies": -1}, "n_copies"),
        ({"n_copies": 10**9}, "max_bytes"),
        ({"snr_db": (10, 0)}, "snr_db"),
        ({"estimator": "svm"}, "estimator must have a predict"),
        ({"transformer": LinearSVC()}, "transformer must have a transform"),
    ],
)
def test_bad_parameters_are_refused_with_their_cause(params, cause):
    with pytest.raises(ValueError, match=cause):
        NoiseAugmentedClassifier(**{"estimator": Recorder(), **params}).fit(X, Y)
