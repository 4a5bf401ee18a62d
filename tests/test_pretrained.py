from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from scipy import signal
from sklearn.base import clone, is_classifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import skjam
from skjam.datasets import make_jamming, make_wide_jamming
from skjam.simulation import WIDE_JAMMERS


@pytest.fixture(scope="module")
def model():
    return skjam.load_pretrained()


@pytest.fixture(scope="module")
def wide():
    return make_wide_jamming(200, n_jammers=(1, 2), jnr_db=(5, 40), spread_db=6, random_state=101)


def noise(*shape):
    return np.random.default_rng(0).normal(size=(*shape, 2)).view(complex)[..., 0]


def labels_of(model, record):
    return model.label_names_[model.predict(record[None])[0] == 1].tolist()


def test_weights_are_small_plain_arrays(model):
    path = files("skjam") / "pretrained" / "weights.npz"
    assert len(path.read_bytes()) < 3e6
    assert {a.dtype.kind for a in np.load(path, allow_pickle=False).values()} == set("fiU")
    assert is_classifier(model)
    assert tuple(model.label_names_) == WIDE_JAMMERS


def test_it_knows_the_papers_protocol(model):
    X, Y = make_jamming(10, jnr_db=10, random_state=101)
    assert np.mean(np.all(model.predict(X)[:, :4] == Y, axis=1)) >= 0.95


@pytest.mark.parametrize("n_samples", [512, 777, 2000, 6001, 16384])
def test_signals_made_elsewhere_are_named_at_any_length(model, n_samples):
    time = np.arange(n_samples)
    sweep = np.cumsum(0.3 * signal.sawtooth(2 * np.pi * time / 150))
    made = {
        "tone": np.exp(0.4j * np.pi * time),
        "swept_tone": np.exp(2j * np.pi * sweep),
        "pulsed": np.exp(0.4j * np.pi * time) * (signal.square(2 * np.pi * time / 100, 0.2) + 1),
        "comb": np.exp(
            2j * np.pi * np.outer(time + 30, np.arange(-3, 4) * 0.11 + 0.02)
            + 1j * np.arange(7) ** 2
        ).sum(1),
    }
    for name, record in made.items():
        assert labels_of(model, 5 * record + noise(n_samples)[::-1]) == [name]


@pytest.mark.parametrize("n_samples", [512, 2000, 9000])
def test_an_ordinary_receivers_noise_gets_no_label(model, n_samples):
    white = noise(100, n_samples)
    filtered = signal.lfilter(*signal.butter(8, 0.88), white) + 0.7
    assert model.predict(np.vstack([white, filtered, white.real])).any(axis=1).mean() <= 0.01
    assert not model.predict(np.zeros((1, n_samples))).any()


def test_hard_records_go_to_the_thorough_network(model, wide):
    X, Y = wide
    quick, thorough = (skjam.load_pretrained(confidence=c).predict_proba(X) for c in (0, 1))
    is_sure = np.maximum(quick, 1 - quick).prod(axis=1) >= model.confidence_
    assert 0 < is_sure.sum() < len(X)
    expected = np.where(is_sure[:, None], quick, thorough)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-4)
    assert model.score(X, Y) > max(0.8, np.all((quick >= 0.5) == Y, axis=1).mean())


def test_gain_phase_and_batch_do_not_matter(model, wide):
    X = wide[0][:12]
    expected = model.predict_proba(X)
    for gain in (1e-6, 1e6j):
        np.testing.assert_allclose(model.predict_proba(X * gain), expected, atol=2e-3)
    np.testing.assert_allclose(model.predict_proba(X[3:4]), expected[3:4], atol=1e-4)


@pytest.mark.parametrize("n_samples", [511, 16385])
def test_other_lengths_are_refused(model, n_samples):
    with pytest.raises(ValueError, match="512 to 16,384"):
        model.predict(np.ones((1, n_samples)))


def test_fine_tuning_on_few_records_beats_training_from_scratch():
    kinds = ["noise_product", "noise_convolution", "dense_false_target"]
    options = {"jammers": kinds, "n_jammers": 1, "jnr_db": (10, 30), "n_samples": 1024}
    X, Y = make_wide_jamming(60, random_state=101, **options)
    y = np.array(list("abc"))[Y.argmax(axis=1)]
    scores = {}
    for init in ("pretrained", None):
        network = skjam.SpectrogramCNNClassifier(init=init, max_epochs=10, random_state=0)
        scores[init] = cross_val_score(make_pipeline(network), X, y, cv=2).mean()
    assert scores["pretrained"] > scores[None] + 0.15


def test_fine_tuning_keeps_the_outputs_of_labels_that_it_knows(model, wide):
    X, Y = wide[0][:8], pd.DataFrame(wide[1][:8], columns=WIDE_JAMMERS)
    labels = Y[["tone", "isrj"]].assign(mine=1)
    tuned = clone(model).set_params(max_epochs=1, lr=1e-9).fit(X, labels)
    before = skjam.load_pretrained(confidence=1).predict_proba(X)
    np.testing.assert_allclose(tuned.predict_proba(X)[:, :2], before[:, [10, 0]], atol=1e-4)


def test_refitting_replaces_both_networks():
    X, y = noise(4, 100), ["a", "b", "a", "b"]
    tuned = skjam.load_pretrained().set_params(max_epochs=1).fit(X, y)
    assert tuned.predict_proba(X).shape == (4, 2)
    again = skjam.SpectrogramCNNClassifier(init=tuned, max_epochs=1, lr=1e-9).fit(X, y)
    np.testing.assert_allclose(again.predict_proba(X), tuned.predict_proba(X), atol=1e-4)


def test_impossible_settings():
    with pytest.raises(ValueError, match="confidence"):
        skjam.load_pretrained(confidence=80)
    with pytest.raises(ValueError, match="knows no waveform"):
        skjam.SpectrogramCNNClassifier(init="pretrained", pulse=[1j]).fit(noise(2, 9), [0, 1])
