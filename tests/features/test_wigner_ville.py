import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skjam.features import wigner_ville


def noise(n_records, n_samples, seed=0):
    return np.random.default_rng(seed).normal(size=(n_records, 2 * n_samples)).view(complex)


def frequency_axis(n_frequencies):
    return np.fft.fftshift(np.fft.fftfreq(n_frequencies))


def by_definition(record, n_frequencies):
    """Sum x(t + lag / 2) conj(x(t - lag / 2)) exp(-2j pi f lag), with x interpolated by sincs."""
    instants = np.arange(len(record))
    total = np.zeros((len(record), n_frequencies), complex)

    def at(times):
        within = (times >= 0) & (times <= len(record) - 1)
        return within * (np.sinc(times[:, None] - instants) @ record)

    for lag in range(-(n_frequencies // 2), n_frequencies // 2 + 1):
        weight = 0.5 if 2 * abs(lag) == n_frequencies else 1
        products = weight * at(instants + lag / 2) * at(instants - lag / 2).conj()
        total += np.outer(products, np.exp(-2j * np.pi * lag * frequency_axis(n_frequencies)))
    return total / n_frequencies


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 24), st.none() | st.integers(1, 60))
def test_matches_the_definition_on_any_grid(n_samples, n_frequencies):
    X = noise(2, n_samples)
    expected = [by_definition(record, n_frequencies or 2 * n_samples) for record in X]
    assert_allclose(wigner_ville(X, n_frequencies=n_frequencies), expected, atol=1e-5)


def test_gaussian_pulse_has_its_closed_form_and_both_marginals():
    t, f = np.arange(301) - 140.0, frequency_axis(602)
    pulse = np.exp(-(t**2) / (2 * 15**2) - 2j * np.pi * 0.4 * t)
    (distribution,) = wigner_ville(pulse[None])
    shape = np.outer(np.exp(-(t**2) / 15**2), np.exp(-((2 * np.pi * 15 * (f + 0.4)) ** 2)))
    assert_allclose(distribution, 2 * 15 * np.sqrt(np.pi) * shape / 602, atol=1e-6)
    assert_allclose(distribution.sum(axis=1), np.abs(pulse) ** 2, atol=1e-5)
    spectrum = np.abs(np.fft.fftshift(np.fft.fft(pulse, 602))) ** 2 / 602
    assert_allclose(distribution.sum(axis=0), spectrum, atol=1e-5)


def test_ridge_follows_a_chirp_across_the_whole_band():
    t = np.arange(400)
    (distribution,) = wigner_ville(np.exp(2j * np.pi * (-0.48 * t + 0.0012 * t**2))[None])
    ridge = frequency_axis(800)[distribution.argmax(axis=1)]
    assert_allclose(ridge[20:-20], (-0.48 + 0.0024 * t)[20:-20], atol=2 / 800)


@pytest.mark.parametrize("shape", [(700, 50), (3, 333)])
def test_batches_and_threads_change_nothing(shape):
    X = noise(*shape)
    whole = wigner_ville(X)
    assert_array_equal(wigner_ville(X, n_jobs=2), whole)
    assert_allclose(wigner_ville(X[-1:]), whole[-1:], atol=1e-5)
    assert_allclose(whole.sum(axis=2), np.abs(X) ** 2, atol=1e-4)


@pytest.mark.parametrize(
    ("X", "options", "cause"),
    [
        (np.zeros((1, 100_000)), {}, "GiB of memory"),
        (np.zeros((1, 64)), {"max_bytes": 1000}, "max_bytes=1000"),
        ([[1, np.nan]], {}, "NaN"),
        ([[1e30, 1]], {}, "too large"),
        (np.ones(8), {}, "Reshape"),
        ([[1, 2]], {"n_frequencies": 0}, "n_frequencies"),
        ([[1, 2]], {"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_input_is_refused_with_its_cause(X, options, cause):
    with pytest.raises(ValueError, match=cause):
        wigner_ville(X, **options)
