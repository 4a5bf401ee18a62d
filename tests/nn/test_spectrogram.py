import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import signal
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from skjam import SpectrogramCNNClassifier
from skjam._validation import Records
from skjam.nn._spectrogram_network import ConvUnit
from skjam.nn._views import Views, view_channels

TIME = np.arange(2000)
CHIRP = np.exp(1j * np.pi * (TIME[:400] - 200) ** 2 / 800)


def small(**parameters):
    defaults = {"channels": (8, 8, 8, 8), "max_epochs": 15, "random_state": 0}
    return SpectrogramCNNClassifier(**defaults | parameters)


def noise(seed, n_records, n_samples=256):
    return np.random.default_rng(seed).normal(size=(n_records, 2 * n_samples)).view(complex)


def views(record, pulse=()):
    records = torch.from_numpy(Records(record[None]).unit_power())
    return Views(records, torch.tensor(pulse, dtype=torch.complex64))


def test_spectrogram_view_is_scipys_spectrogram_compressed():
    record = noise(0, 1, 2048)[0] + 3 * np.exp(0.9j * np.arange(2048))
    window = signal.get_window("hann", 64) ** 0.7
    power = signal.spectrogram(
        record, window=window, noverlap=32, detrend=False, return_onesided=False
    )
    power = np.fft.fftshift(power[2].T, axes=1)
    expected = np.log1p(power / (3 * np.exp(np.log(power).mean())))
    np.testing.assert_allclose(views(record).spectrogram()[0, 0], expected, atol=0.04)


def test_views_ignore_the_overall_phase():
    record = noise(0, 1, 2000)[0] + 1
    for name in view_channels(has_pulse=True):
        plain, turned = (getattr(views(record * turn, CHIRP), name)() for turn in (1, 0.6 + 0.8j))
        torch.testing.assert_close(plain, turned, atol=2e-3, rtol=0)


def test_residual_bares_a_weak_tone_under_a_wideband_constant_envelope():
    strong = np.exp(2j * np.pi * np.random.default_rng(0).random(2000))
    profiles = views(strong + 0.02 * np.exp(2j * np.pi * TIME / 8)).spectrogram()[0].mean(dim=1)
    contrast = profiles[:, 32 + 8] / profiles.median(dim=1).values
    assert contrast[0] < 1.5 < 5 < contrast[1]


@pytest.mark.parametrize(("n_phases", "lines"), [(1, [1, 1, 1]), (2, [0, 1, 1]), (4, [0, 0, 1])])
def test_phase_codes_collapse_into_lines_in_the_powers(n_phases, lines):
    code = np.random.default_rng(0).integers(n_phases, size=2000) / n_phases
    record = np.exp(2j * np.pi * (code + TIME / 16)) + 0.1 * noise(1, 1, 2000)[0]
    peaks, places = views(record).spectrum()[0, 1:4, 0].max(dim=1)
    assert (peaks > 4).tolist() == lines
    assert places[-1] == 256 + 4 * 512 / 16


def test_pulse_views_find_and_remove_the_pulse():
    record = noise(0, 1, 2000)[0]
    record[600:1000] += 2 * CHIRP
    assert views(record, CHIRP).compressed()[0, 0].argmax() == 600 / 4
    with_pulse, _, without = views(record, CHIRP).spectrogram()[0, :, 19:30].amax(dim=2).mean(dim=1)
    assert without < 0.6 * with_pulse


def test_folded_convolution_equals_batch_normalisation():
    rng = np.random.default_rng(0)
    unit, x = ConvUnit(2, 3, (3, 3), (2, 2), rng), torch.from_numpy(rng.random((4, 2, 8, 8), "f"))
    for _ in range(2):
        unit.train()(x * rng.random())
        expected = unit.eval().norm(torch.conv2d(x, unit.weight, None, 2, 1)).relu()
        torch.testing.assert_close(unit(x), expected, atol=1e-4, rtol=1e-4)


def test_tells_phase_codes_with_the_same_spectrum_apart():
    def make(seed):
        rng, y = np.random.default_rng(seed), np.arange(300) % 3
        n_phases = 2 ** (y[:, None] + 1)
        code = (rng.integers(n_phases, size=(300, 64)) / n_phases).repeat(4, axis=1)
        carrier = rng.uniform(-0.2, 0.2, (300, 1)) * np.arange(256)
        return 5 * np.exp(2j * np.pi * (code + carrier)) + noise(seed, 300), y

    assert small().fit(*make(0)).score(*make(1)) > 0.95


def test_sums_teach_unseen_combinations_and_plain_noise_stays_quiet(make_tones):
    singles, compounds = np.tile(np.eye(3, dtype=int), (60, 1)), 1 - np.tile(np.eye(3), (20, 1))
    X, X_compound = make_tones(singles, 0), make_tones(compounds, 1)
    model = small(max_epochs=25).fit(X, singles)
    assert model.score(X_compound, compounds) > 0.95
    assert model.predict(noise(2, 300)).any(axis=1).mean() <= 0.01
    assert small(mix_records=False).fit(X, singles).score(X_compound, compounds) < 0.9


@pytest.mark.parametrize("n_barrage", [6, 90])
def test_a_label_that_looks_like_noise_is_still_learnt(make_tones, n_barrage):
    Y = np.repeat([[1, 0, 0], [0, 1, 0], [0, 0, 1]], [60, 60, n_barrage], axis=0)
    model = small(max_epochs=25).fit(make_tones(Y * [1, 1, 0], 0), Y)
    assert np.mean(model.predict(noise(1, 100)) == [0, 0, 1], axis=0).min() > 0.9


def test_zero_padding_leaves_the_levels_alone():
    record = noise(0, 1, 2000)[0]
    whole, padded = (views(record * (n > TIME)).spectrogram()[0, 0, :48] for n in (2000, 1600))
    torch.testing.assert_close(padded, whole, atol=0.1, rtol=0)


@pytest.mark.parametrize("has_barrage", [False, True])
def test_noise_through_the_receivers_passband(make_tones, has_barrage):
    def receive(X):
        return signal.fftconvolve(X, signal.firwin(31, 0.7)[None], "same", axes=1)

    Y = np.tile(np.eye(3, dtype=int), (60, 1))
    model = small(max_epochs=25).fit(receive(make_tones(Y * [1, 1, not has_barrage], 0)), Y)
    reported = model.predict(receive(noise(1, 300))).mean(axis=0)
    np.testing.assert_allclose(reported, [0, 0, has_barrage], atol=0.01)


def test_real_signals_are_learnt_and_real_noise_stays_quiet(make_tones):
    Y = np.tile(np.eye(3, dtype=int), (60, 1))
    model = small(max_epochs=25).fit(make_tones(Y, 0).real, Y)
    assert model.score(make_tones(Y, 1).real, Y) > 0.95
    assert model.predict(noise(2, 300).real).any(axis=1).mean() <= 0.01


def test_the_pulse_reveals_an_echo_that_looks_like_noise():
    pulse = np.exp(2j * np.pi * np.random.default_rng(9).random(128))

    def make(seed):
        X, y = noise(seed, 200), np.arange(200) % 2
        X[:, 50:178] += 0.7 * y[:, None] * pulse
        return X, y

    assert small(pulse=pulse).fit(*make(0)).score(*make(1)) > 0.9
    assert small().fit(*make(0)).score(*make(1)) < 0.8


@pytest.mark.parametrize(
    "form", [lambda model: model, lambda m: m.weights_, FrozenEstimator, make_pipeline]
)
def test_starting_weights_survive_clone(make_tones, form):
    y = np.arange(120) % 3
    X = make_tones(np.eye(3)[y], 0)
    trained = small().fit(X, y)
    before = trained.predict_proba(X)
    tuned = clone(make_pipeline(small(init=form(trained), max_epochs=1, lr=1e-6))).fit(X, y)
    assert tuned.score(X, y) > 0.95
    np.testing.assert_array_equal(trained.predict_proba(X), before)


def test_new_labels_get_a_new_output_layer(make_tones):
    Y = np.tile(np.eye(3, dtype=int), (8, 1))
    X = make_tones(Y, 0)
    old = small(max_epochs=2).fit(X, pd.DataFrame(Y, columns=list("abc")))
    for labels in (Y[:, :2], pd.DataFrame(Y, columns=list("xyz"))):
        new = small(init=old, max_epochs=1, lr=1e-9, random_state=1).fit(X, labels)
        np.testing.assert_allclose(*(m.weights_["hidden.weight"] for m in (new, old)), atol=1e-6)
        assert not np.allclose(new.weights_["head.weight"][0], old.weights_["head.weight"][0])


def test_memory_mapped_records_are_never_copied_whole(tmp_path):
    X = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", np.int16, (8000, 512, 2))
    X[:] = np.random.default_rng(0).integers(-99, 99, X.shape)
    model = small(max_epochs=1, batch_size=64, channels=(2, 2, 2, 2)).fit(X[:9], np.arange(9) % 2)
    tracemalloc.start()
    model.fit(X, np.arange(8000) % 2).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes * 0.75


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"pulse": np.ones(999)}, "fit in a record"),
        ({"pulse": np.zeros(9)}, "non-zero"),
        ({"pulse": [1, np.nan]}, "pulse contains NaN"),
        ({"pulse": 20e-6}, "array of IQ"),
        ({"pulse": np.ones((1, 40))}, "array of IQ"),
        ({"init": SpectrogramCNNClassifier()}, "not fitted"),
        ({"init": "weights.npz"}, "init must be"),
        ({"init": {}}, "does not fit"),
        ({"frequency_shift": 1e6}, "frequency_shift"),
        ({"frequency_shift": True}, "real"),
        ({"mix_records": "yes"}, "mix_records"),
    ],
)
def test_impossible_settings(parameters, cause):
    with pytest.raises(ValueError, match=cause):
        small(**parameters).fit(noise(0, 4).real, [0, 1, 0, 1])


def test_a_model_given_as_its_own_start_keeps_its_weights():
    X, y = noise(0, 4), [0, 1, 0, 1]
    model = small(max_epochs=1).fit(X, y)
    with pytest.raises(ValueError, match="itself"):
        model.set_params(init=model).fit(X, y)
    assert model.predict(X).shape == (4,)
