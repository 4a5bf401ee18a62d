import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skjam._validation import Records, make_rng

X = np.random.default_rng(0).normal(size=(3, 20)).view(complex)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(-30, 30), st.integers(-300, 300))
def test_unit_power_removes_any_gain(single_exponent, double_exponent):
    expected = X / np.sqrt(np.mean(np.abs(X) ** 2, axis=1, keepdims=True))
    for scaled in ((X * 10.0**single_exponent).astype(np.complex64), X * 10.0**double_exponent):
        np.testing.assert_allclose(Records(scaled).unit_power(), expected, atol=1e-5)


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32, np.float16, ">f4"])
def test_integer_and_big_endian_pairs(dtype):
    pairs = np.array([[[1, -2], [3, 4], [-5, 6]]], dtype)
    assert Records(pairs)[:].tolist() == [[1 - 2j, 3 + 4j, -5 + 6j]]


def test_object_columns_keep_their_imaginary_parts():
    np.testing.assert_allclose(Records(pd.DataFrame(X).astype(object))[:], X, rtol=1e-6)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (X[0], r"record\[None\]"),
        ([[1j, 2], [3]], "same length"),
        (np.ones((2, 5, 3)), "I and Q"),
        (np.ones((2, 5, 2), complex), "I and Q"),
        ([["a", "b"]], "numbers"),
        (np.ones((2, 0)), "empty"),
    ],
)
def test_bad_records(bad, cause):
    with pytest.raises(ValueError, match=cause):
        Records(bad)


def test_every_kind_of_seed_repeats_and_none_does_not():
    for make_seed in (int, np.random.RandomState, np.random.default_rng):
        assert make_rng(make_seed(3)).random() == make_rng(make_seed(3)).random()
    assert make_rng(None).random() != make_rng(None).random()
