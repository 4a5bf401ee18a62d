import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skjam.simulation import ReceiverImpairments, impairments

STAGES = """
    n_reflections frequency_offset linewidth passband iq_gain_db iq_phase dc_offset_db
    overdrive_db n_bits
"""
TIME = np.arange(2000)


def only(X, **parameters):
    settings = dict.fromkeys(STAGES.split()) | {"random_state": 0} | parameters
    return ReceiverImpairments(**settings).transform(X)


def noise(n_records=1, n_samples=2000, seed=0):
    parts = np.random.default_rng(seed).normal(size=(n_records, 2 * n_samples))
    return parts.astype(np.float32).view(np.complex64)


def tone(cycles_per_sample):
    return np.exp(2j * np.pi * cycles_per_sample * TIME)[None]


def power_db(x):
    return 10 * np.log10(np.mean(np.abs(x) ** 2))


def offsets(impaired, X, sample_rate=20e6):
    turns = np.unwrap(np.angle(impaired * X.conj())) / (2 * np.pi)
    return turns[:, -1] / (X.shape[1] - 1) * sample_rate


def test_with_every_stage_off_nothing_changes():
    np.testing.assert_array_equal(only(noise(3)), noise(3))


def test_frequency_offsets_are_in_hertz_and_cover_their_range():
    X = noise(200, 100)
    found = offsets(only(X, sample_rate=1e6, frequency_offset=(-1e3, 3e3)), X, 1e6)
    np.testing.assert_allclose(np.percentile(found, [0, 50, 100]), [-1e3, 1e3, 3e3], atol=300)


def test_phase_noise_gives_a_lorentzian_line():
    X = noise(100)
    carrier = only(X, linewidth=200e3) / X
    np.testing.assert_allclose(np.abs(carrier), 1, atol=1e-5)
    power = np.mean(np.abs(np.fft.fft(carrier)) ** 2, axis=0)
    # A Lorentzian holds half its power within its half-power width.
    within = np.abs(np.fft.fftfreq(2000, 1 / 20e6)) <= 100e3
    assert power[within].sum() / power.sum() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(("gain_db", "phase"), [(1, None), (None, 0.1), (-0.5, -0.05)])
def test_image_rejection_ratio(gain_db, phase):
    spectrum = np.fft.fft(only(tone(0.1), iq_gain_db=gain_db, iq_phase=phase)[0])
    gain = 10 ** ((gain_db or 0) / 20)
    cross = 2 * gain * np.cos(phase or 0)
    expected = (1 + gain**2 + cross) / (1 + gain**2 - cross)
    assert abs(spectrum[200] / spectrum[-200]) ** 2 == pytest.approx(expected, rel=1e-3)


def test_dc_offset_is_relative_to_the_record_and_of_any_phase():
    X = 50 * noise(100)
    added = only(X, dc_offset_db=-20) - X
    assert power_db(added.mean(axis=1)) - power_db(X) == pytest.approx(-20, abs=0.01)
    assert abs(np.mean(added / np.abs(added))) < 0.25


def test_filter_response():
    impulse = signal.unit_impulse(2000, "mid")[None]
    taps = only(impulse, passband=0.5, transition=0.2, stopband_db=40)[0]
    response = np.fft.fft(np.fft.ifftshift(taps))
    np.testing.assert_allclose(response.imag, 0, atol=1e-4)
    share = 2 * np.abs(np.fft.fftfreq(2000))
    np.testing.assert_allclose(response[share <= 0.5], 1, atol=1e-3)
    np.testing.assert_allclose(response[[600, -600]], 0.505, atol=1e-3)
    np.testing.assert_allclose(response[share >= 0.7], 0.01, atol=1e-3)


def test_the_filter_does_not_wrap_the_end_round_to_the_start():
    X = noise() * (TIME > 1900)
    assert power_db(only(X, passband=0.5)[0, :100]) < -70


def test_a_reflection_has_its_delay_and_gain():
    impulse = signal.unit_impulse(100)[None]
    taps = only(impulse, n_reflections=1, reflection_delay=1e-6, reflection_gain_db=-20)[0]
    assert np.flatnonzero(taps).tolist() == [0, 20]
    np.testing.assert_allclose(np.abs(taps[[0, 20]]), [1, 0.1], rtol=1e-5)


def test_multipath_is_a_causal_filter_and_late_paths_miss_the_record():
    x = noise(1, 50)[0]
    result = impairments.add_multipath(x, [3, 1, 50, 70], [0.5j, -0.2, 1, 1])
    np.testing.assert_allclose(result, signal.lfilter([1, -0.2, 0, 0.5j], 1, x), atol=1e-5)


def test_overdrive_clips_i_and_q_and_headroom_does_not():
    parts = noise().view(np.float32)
    limit = np.abs(parts).max() / 2
    clipped = only(noise(), overdrive_db=20 * np.log10(2)).view(np.float32)
    np.testing.assert_allclose(clipped, np.clip(parts, -limit, limit), rtol=1e-6)
    np.testing.assert_array_equal(only(noise(), overdrive_db=-3), noise())


@pytest.mark.parametrize(("n_bits", "overdrive_db"), [(8, 0), (12, 0), (12, -10)])
def test_quantisation_noise_of_a_sine(n_bits, overdrive_db):
    X = tone(0.1234567)
    error = only(X, n_bits=n_bits, overdrive_db=overdrive_db) - X
    assert -power_db(error) == pytest.approx(6.02 * n_bits + 1.76 + overdrive_db, abs=0.4)


@pytest.mark.parametrize("n_bits", [1, 3])
def test_an_overdriven_converter_has_all_its_levels_and_no_more(n_bits):
    levels = np.unique(only(noise(), n_bits=n_bits, overdrive_db=10).view(np.float32))
    assert len(levels) == 2**n_bits
    np.testing.assert_array_equal(levels, -levels[::-1])


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (impairments.shift_frequency, [0.1]),
        (impairments.unbalance_iq, [1, 0.1]),
        (impairments.add_dc_offset, [1j]),
        (impairments.filter_passband, [0.8, 0, 40]),
        (impairments.add_multipath, [[1], [2]]),
        (impairments.clip, [0.5]),
        (impairments.quantize, [4, 2]),
        (lambda x, width: impairments.add_phase_noise(x, np.random.default_rng(0), width), [0.1]),
    ],
)
def test_functions_return_a_new_single_precision_record(function, arguments):
    x = noise()[0, ::2]
    result = function(x, *np.array(arguments))
    assert (result.shape, result.dtype) == (x.shape, np.complex64)
    assert not np.allclose(result, x)
    np.testing.assert_array_equal(x, noise()[0, ::2])


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(1, 300), st.integers(-30, 30), st.integers(0, 99))
def test_a_record_keeps_its_receiver_at_any_gain_and_in_any_batch(n_samples, decades, seed):
    X, receiver = noise(4, n_samples, seed), ReceiverImpairments(n_bits=None, random_state=seed)
    moved = receiver.transform(X[:0:-1] * 10.0**decades) / 10.0**decades
    np.testing.assert_allclose(moved, receiver.transform(X)[:0:-1], atol=1e-4)


def test_draws_are_unrelated_between_sets_and_between_seeds():
    train, test = noise(300, 100, seed=1), noise(300, 100, seed=2)
    draws = [
        offsets(only(X, frequency_offset=(-1e6, 1e6), random_state=seed), X)
        for X, seed in ((train, 0), (test, 0), (train, 1))
    ]
    assert np.abs(np.corrcoef(draws) - np.eye(3)).max() < 0.2


def test_labels_that_follow_the_row_order_do_not_leak_through_the_draws():
    # Draws that restarted with each call would pair every test row with a training row.
    receiver = ReceiverImpairments(dc_offset_db=(20, 40), random_state=0)
    mean = FunctionTransformer(lambda X: X.mean(axis=1, keepdims=True).view(np.float32))
    pipe = make_pipeline(receiver, mean, KNeighborsClassifier(1))
    X = noise(200, 64)
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    assert cross_val_score(pipe, X, np.arange(200) % 10, cv=2).mean() < 0.2


def test_without_a_seed_even_copies_get_their_own_receiver():
    X, receiver = tone(0.1).repeat(3, axis=0), ReceiverImpairments()
    assert len(np.unique(np.vstack([receiver.transform(X), receiver.transform(X)]), axis=0)) == 6


def test_the_default_receiver_keeps_the_scale_and_silence():
    X = 1000 * noise(20) * (np.arange(20) > 0)[:, None]
    impaired = ReceiverImpairments(random_state=0).fit_transform(X)
    assert not impaired[0].any()
    assert power_db(impaired) == pytest.approx(power_db(X), abs=1)


@pytest.mark.parametrize(
    "parameters",
    [
        {"frequency_offset": 11e6},
        {"linewidth": (2, 1)},
        {"passband": 17e6},
        {"iq_phase": 5},
        {"n_bits": 8.5},
        {"n_reflections": 10**9},
        {"reflection_delay": None},
        {"reflection_delay": 5},
        {"random_state": -1},
    ],
)
def test_impossible_parameters_are_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        ReceiverImpairments(**parameters).fit(noise())
