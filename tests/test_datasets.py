import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from skjam.datasets import make_emitter_scenarios, make_jamming, make_jamming_scenarios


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
