import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from skjam.datasets import (
    make_emitter_scenarios,
    make_jamming,
    make_jamming_scenarios,
    make_modulations,
)
from skjam.simulation import MODULATIONS


def test_protocol_has_every_combination_equally_and_nothing_else():
    S, Y = make_jamming_scenarios(7, n_clean=0, echo_snr_db=None, random_state=0)
    assert np.bincount(Y @ [1, 2, 4, 8]).tolist() == [0] + [7] * 15
    np.testing.assert_array_equal(~np.isnan(S[:, :4]), Y)
    assert np.isnan(S[:, 4]).all()
    assert len(set(S[:, 5])) == len(S)


def test_default_has_clean_records_and_echoes_in_both_kinds_and_is_shuffled():
    S, Y = make_jamming_scenarios(100, random_state=0)
    clean, has_echo = ~Y.any(axis=1), ~np.isnan(S[:, 4])
    assert clean.sum() == 100
    assert 0.35 < has_echo[clean].mean() < 0.65
    assert 0.45 < has_echo[~clean].mean() < 0.55
    assert len(np.unique(Y[:200], axis=0)) == 16


def test_chosen_jammers_set_the_columns_of_y():
    S, Y = make_jamming_scenarios(2, jammers=["noise_fm", "isrj"], random_state=0)
    np.testing.assert_array_equal(~np.isnan(S[:, [2, 0]]), Y)
    assert np.isnan(S[:, [1, 3]]).all()


@pytest.mark.parametrize(("n_jammers", "counts"), [(1, [0, 4]), ((2, 4), [0, 0, 6, 4, 1])])
def test_number_of_simultaneous_jammers(n_jammers, counts):
    _, Y = make_jamming_scenarios(1, n_jammers=n_jammers, n_clean=0)
    assert np.bincount(Y.sum(axis=1)).tolist() == counts


def test_a_jnr_range_is_covered():
    S, _ = make_jamming_scenarios(30, jnr_db=(-5, 20), n_clean=0, random_state=0)
    total_db = 10 * np.log10(np.nansum(10 ** (S[:, :4] / 10), axis=1))
    np.testing.assert_allclose(np.percentile(total_db, [0, 50, 100]), [-5, 7.5, 20], atol=1.5)


def test_labels_do_not_leak_through_the_noise():
    X, Y = make_jamming(20, jnr_db=-60, echo_snr_db=None, random_state=0)
    assert cross_val_score(KNeighborsClassifier(1), X.real, Y, cv=2).mean() < 0.15


def test_emitters_are_balanced_and_shuffled():
    S, y = make_emitter_scenarios(50, snr_db=(-5, 30), random_state=0)
    assert np.bincount(y).tolist() == [50] * 6
    assert len(set(y[:50])) == 6
    np.testing.assert_array_equal(S[:, 0], y)
    assert -5 <= S[:, 1].min() < 0 < 25 < S[:, 1].max() <= 30


@pytest.mark.parametrize(
    "arguments",
    [
        {"n_per_combination": 0},
        {"jnr_db": np.nan},
        {"jnr_db": (10, 0)},
        {"power_ratio_db": np.inf},
        {"jammers": ["comb"]},
        {"jammers": "isrj"},
        {"jammers": ["isrj", "isrj"]},
        {"n_jammers": 5},
        {"n_clean": -1},
        {"echo_snr_db": "high"},
        {"random_state": -1},
    ],
)
def test_impossible_arguments_are_named(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        make_jamming_scenarios(**arguments)


def clean_pulses(name, **arguments):
    X, _ = make_modulations(60, snr_db=100, modulations=[name], random_state=0, **arguments)
    return [x[np.abs(x) > 5e4] / 1e5 for x in X]


def frequencies(pulse):
    return np.angle(pulse[1:] * pulse[:-1].conj()) / (2 * np.pi)


def test_modulations_are_balanced_shuffled_and_repeatable():
    X, y = make_modulations(5, modulations=list(MODULATIONS), n_samples=256, random_state=0)
    assert (X.shape, X.dtype) == ((95, 256), np.complex64)
    assert sorted(y) == sorted(list(MODULATIONS) * 5)
    assert len(set(y[:20])) > 8
    first, second = (make_modulations(1, random_state=0)[0] for _ in range(2))
    assert first.shape == (12, 1024)
    np.testing.assert_array_equal(first, second)


def test_modulation_snr_is_the_power_during_the_pulse():
    X, _ = make_modulations(50, snr_db=-6, random_state=0)
    mean_duty = 0.75
    assert 10 * np.log10((np.mean(np.abs(X) ** 2) - 1) / mean_duty) == pytest.approx(-6, abs=0.2)


@pytest.mark.parametrize(("name", "mirrored"), [("lfm_up", False), ("t3", True), ("t4", False)])
def test_sweeps_span_a_twentieth_to_a_tenth_of_the_band(name, mirrored):
    pulses = clean_pulses(name, carrier=0)
    # A sweep of B crosses zero B / 2 times a sample if it is centred, and B times if not.
    crossings = [np.mean(np.diff(np.signbit((x / x[0]).real))) for x in pulses]
    sweeps = np.array(crossings) * (1 if mirrored else 2)
    np.testing.assert_allclose([sweeps.min(), sweeps.max()], [0.05, 0.1], atol=0.007)


def test_pulse_lengths_and_carriers_cover_their_ranges():
    pulses = clean_pulses("unmodulated")
    lengths, carriers = [len(x) for x in pulses], [frequencies(x).mean() for x in pulses]
    assert 512 <= min(lengths) < 560 < 980 < max(lengths) <= 1024
    assert -0.25 <= min(carriers) < -0.21 < 0.21 < max(carriers) <= 0.25


@pytest.mark.parametrize(
    ("name", "n_steps"),
    [
        ("barker", {3, 5, 6}),
        ("p3", {35, 48, 63}),
        ("frank", {n * n - n - 1 for n in (6, 7, 8)}),
        ("zadoff_chu", {35, 48, 63}),
    ],
)
def test_codes_have_the_usual_sizes(name, n_steps):
    pulses = clean_pulses(name, carrier=0)
    assert {np.count_nonzero(np.abs(frequencies(x)) > 1e-3) for x in pulses} == n_steps


def test_costas_pulses_have_three_to_six_hops():
    steps = (np.diff(frequencies(x)) for x in clean_pulses("costas"))
    assert {1 + np.count_nonzero(np.abs(step) > 1 / 31) for step in steps} == {3, 4, 5, 6}


@pytest.mark.parametrize(
    "arguments",
    [
        {"n_per_modulation": 0},
        {"snr_db": 900},
        {"modulations": "p4"},
        {"modulations": ["p5"]},
        {"carrier": 1e6},
        {"n_samples": 100},
    ],
)
def test_impossible_modulation_arguments_are_named(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        make_modulations(**arguments)
