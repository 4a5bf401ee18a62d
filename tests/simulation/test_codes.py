from itertools import permutations
from math import gcd

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from skjam.simulation import codes


def is_costas(hops):
    """Check that no row of the difference triangle repeats a value."""
    rows = (np.subtract(hops[lag:], hops[:-lag]) for lag in range(1, len(hops)))
    return sorted(hops) == list(range(len(hops))) and all(len(set(r)) == len(r) for r in rows)


def peak_sidelobe(phases):
    chips = np.exp(1j * phases)
    return np.abs(np.correlate(chips, chips, "full"))[len(chips) :].max()


def periodic_sidelobe(phases):
    return np.abs(np.fft.ifft(np.abs(np.fft.fft(np.exp(1j * phases))) ** 2))[1:].max()


def assert_same_phases(actual, expected):
    np.testing.assert_allclose(np.exp(1j * actual), np.exp(1j * np.array(expected)), atol=1e-9)


@pytest.mark.parametrize("length", [2, 3, 4, 5, 7, 11, 13])
def test_barker_sidelobes_are_at_most_one(length):
    assert len(codes.barker(length)) == length
    assert peak_sidelobe(codes.barker(length)) == pytest.approx(1)


@pytest.mark.parametrize("n", [4, 5, 8])
def test_polyphase_codes_follow_their_textbook_formulas(n):
    cells = [(i, j) for j in range(1, n + 1) for i in range(1, n + 1)]
    chips, pi = range(1, n * n + 1), np.pi
    assert_same_phases(codes.frank(n), [2 * pi / n * (i - 1) * (j - 1) for i, j in cells])
    assert_same_phases(
        codes.p1(n), [-pi / n * (n - (2 * j - 1)) * ((j - 1) * n + i - 1) for i, j in cells]
    )
    assert_same_phases(
        codes.p2(n), [-pi / (2 * n) * (2 * i - 1 - n) * (2 * j - 1 - n) for i, j in cells]
    )
    assert_same_phases(codes.p3(n * n), [pi * (i - 1) ** 2 / n**2 for i in chips])
    assert_same_phases(codes.p4(n * n), [pi * (i - 1) ** 2 / n**2 - pi * (i - 1) for i in chips])


def test_polyphase_codes_have_their_known_sidelobes():
    for phases in (codes.frank(10), codes.p1(10), codes.p2(10)):
        assert peak_sidelobe(phases) == pytest.approx(1 / np.sin(np.pi / 10))
    for phases in (codes.p3(100), codes.p4(100)):
        assert 20 * np.log10(peak_sidelobe(phases) / 100) == pytest.approx(-26.3, abs=0.1)
    for phases in (codes.frank(7), codes.p1(7), codes.p3(50), codes.p4(49)):
        assert periodic_sidelobe(phases) < 1e-9


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(3, 1024), st.integers(1, 1023))
def test_zadoff_chu_has_zero_periodic_autocorrelation(length, root):
    assume(gcd(length, root) == 1)
    assert periodic_sidelobe(codes.zadoff_chu(length, root)) < 1e-8


def test_zadoff_chu_of_root_minus_one_is_p4():
    assert_same_phases(np.roll(codes.zadoff_chu(16, -1), 8), codes.p4(16))


@pytest.mark.parametrize(("order", "count"), [(3, 4), (4, 12), (5, 40), (6, 116), (7, 200)])
def test_the_search_finds_the_known_number_of_costas_arrays(order, count):
    found = codes.costas_sequences(order)
    assert len(set(found)) == len(found) == count
    assert all(map(is_costas, found))


def test_the_search_agrees_with_brute_force():
    assert set(codes.costas_sequences(5)) == set(filter(is_costas, permutations(range(5))))


@pytest.mark.parametrize(("prime", "n_primitive_roots"), [(11, 4), (13, 4), (17, 8)])
def test_welch_sequences_are_costas(prime, n_primitive_roots):
    found = set(codes.welch_costas_sequences(prime))
    assert len(found) == n_primitive_roots * (prime - 1)
    assert all(map(is_costas, found))
