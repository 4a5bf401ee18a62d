import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from skjam import WideJammingSimulator
from skjam.datasets import make_wide_jamming, make_wide_jamming_scenarios
from skjam.simulation import WIDE_JAMMERS


def alone(jammer, n=60, jnr_db=60, **parameters):
    options = {"n_jammers": 1, "jnr_db": jnr_db, "echo_snr_db": None, "random_state": 0}
    S, _ = make_wide_jamming_scenarios(n, jammers=[jammer], **options)
    return WideJammingSimulator([jammer], impair=False, **parameters).transform(S)


def spectra(X):
    return signal.welch(X, nperseg=250, return_onesided=False, detrend=False)


@pytest.mark.parametrize("name", WIDE_JAMMERS)
@pytest.mark.parametrize("n_samples", [256, 2000])
def test_every_kind_reaches_its_jnr(name, n_samples):
    power = np.mean(np.abs(alone(name, n_samples=n_samples)) ** 2, axis=1)
    np.testing.assert_allclose(10 * np.log10(power), 60, atol=0.01)


@given(st.integers(256, 5000), st.integers(0, 2**32))
@settings(derandomize=True, max_examples=15, deadline=None)
def test_a_row_gives_one_finite_record_in_any_order(n_samples, seed):
    S, _ = make_wide_jamming_scenarios(4, n_jammers=(0, 14), random_state=seed)
    simulator = WideJammingSimulator(n_samples=n_samples)
    X = simulator.transform(S)
    assert np.isfinite(X).all()
    np.testing.assert_array_equal(simulator.transform(S[::-1]), X[::-1])


def test_band_noise_leaves_a_visible_floor():
    _, power = spectra(alone("band_noise", 200))
    shares = np.mean(power > 0.1 * np.quantile(power, 0.99, axis=1, keepdims=True), axis=1)
    assert shares.min() < 0.05
    assert 0.55 < shares.max() < 0.72


def test_a_tone_stays_clear_of_dc():
    carriers = np.fft.fftfreq(2000)[np.abs(np.fft.fft(alone("tone", 300))).argmax(axis=1)]
    assert 0.011 < np.abs(carriers).min() < 0.03


def test_a_receiver_passes_most_of_the_band():
    options = {"n_jammers": 0, "echo_snr_db": None, "random_state": 0}
    _, power = spectra(make_wide_jamming(60, n_samples=16000, **options)[0])
    shares = np.mean(power > 0.2 * np.median(power, axis=1, keepdims=True), axis=1)
    assert 0.84 < shares.min() < 0.92


def test_radars_differ_in_length_bandwidth_direction_and_centre():
    scenes = []

    def echo(scene):
        scenes.append(scene)
        return scene.pulse

    alone(echo, 300)
    lengths, bandwidths, centers = np.transpose(
        [(len(s.pulse), s.bandwidth, s.center) for s in scenes]
    )
    assert lengths.min() < 120 < 1800 < lengths.max()
    assert bandwidths.min() < 0.1 < 0.95 < bandwidths.max()
    assert centers.min() < -0.3 < 0.3 < centers.max()
    bends = [
        np.angle(np.sum(s.pulse[2:] * s.pulse[:-2] * s.pulse[1:-1].conj() ** 2)) for s in scenes
    ]
    assert 0.2 < np.mean(np.array(bends) < 0) < 0.5


def test_some_continuous_jammers_start_or_stop_within_the_record():
    shares = np.mean(np.abs(alone("tone", 100)) > 100, axis=1)
    assert 0.1 < np.mean(shares < 0.95) < 0.4


def test_scenarios_keep_to_their_limits():
    options = {"n_jammers": (1, 3), "jnr_db": (0, 60), "spread_db": 10, "random_state": 0}
    S, Y = make_wide_jamming_scenarios(3000, **options)
    jnrs, echoes = S[:, :14], S[:, 14]
    np.testing.assert_array_equal(Y, ~np.isnan(jnrs))
    np.testing.assert_allclose(np.bincount(Y.sum(axis=1)), [0, 1000, 1000, 1000], rtol=0.1)
    np.testing.assert_allclose(Y.mean(axis=0), 2 / 14, rtol=0.2)
    assert 0 <= np.nanmin(jnrs) < 1 < 59 < np.nanmax(jnrs) <= 60
    assert 9.5 < np.max(np.nanmax(jnrs, axis=1) - np.nanmin(jnrs, axis=1)) <= 10
    assert np.nanmax(echoes - np.nanmin(jnrs, axis=1)) <= 10
    assert np.isnan(echoes).mean() == pytest.approx(0.5, abs=0.04)


def test_a_function_is_a_new_kind():
    def carrier(scene):
        return np.ones(scene.n_samples)

    X, Y = make_wide_jamming(40, jammers=["tone", carrier], n_jammers=1, jnr_db=40, random_state=0)
    at_dc = np.abs(np.fft.fftfreq(2000)[np.abs(np.fft.fft(X)).argmax(axis=1)]) < 0.005
    np.testing.assert_array_equal(at_dc, Y[:, 1])


def test_a_sparse_signal_is_never_lost_over_the_edge():
    X = alone(lambda scene: np.arange(1500) == 0, 200)
    assert np.abs(X).max(axis=1).min() > 40000


@pytest.mark.parametrize(
    ("jammers", "cause"),
    [
        ("tone", "a list"),
        ([], "a list"),
        (["barrage"], "one of"),
        (["tone", "tone"], "distinct"),
        ([lambda scene: np.zeros(9)], "not all zero"),
        ([lambda scene: np.full(9, np.nan)], "finite"),
        ([lambda scene: np.ones((2, 9))], "one array"),
    ],
)
def test_impossible_jammers(jammers, cause):
    with pytest.raises(ValueError, match=cause):
        make_wide_jamming(3, jammers=jammers, n_jammers=1)
