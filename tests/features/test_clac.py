from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator

from skjam.features import CLACFeatures, WVDAutoTerm
from skjam.features._clac import MASKS, clac_counts


def brute_force(heights, mask, step):
    cells = {(t, f, e) for (t, f), height in np.ndenumerate(heights) for e in range(height)}
    return sum(
        all((t + step * dt, f + step * df, e + step * de) in cells for dt, df, de in mask)
        for t, f, e in cells
    )


def row_of(image, centre=(0.5, 0.0), spans=(1.0, 1.0)):
    return np.r_[image.shape, centre, spans, image.ravel()][None]


def test_there_are_251_masks_and_none_is_a_translate_of_another():
    assert Counter(len(set(mask)) for mask in MASKS) == {1: 1, 2: 13, 3: 237}
    shapes = {frozenset(map(tuple, np.array(mask) - np.min(mask, axis=0))) for mask in MASKS}
    assert len(shapes) == 251


@settings(derandomize=True, deadline=None, max_examples=15)
@given(
    arrays(np.int8, array_shapes(min_dims=2, max_dims=2, min_side=3), elements=st.integers(0, 5)),
    st.integers(1, 2),
)
def test_counts_match_brute_force(heights, step):
    expected = [brute_force(heights, mask, step) for mask in MASKS]
    assert_array_equal(clac_counts(heights[None], step)[0], expected)


@pytest.mark.parametrize("step", [1, 30, 63])
def test_counts_in_the_tallest_full_block_do_not_overflow(step):
    extents = step * np.array([np.ptp(mask, axis=0) for mask in MASKS])
    expected = np.maximum([70, 80, 64] - extents, 0).prod(axis=1)
    assert_array_equal(clac_counts(np.full((1, 70, 80), 64, np.int8), step)[0], expected)


@pytest.mark.parametrize("step", [1, 2])
def test_columns_have_their_documented_names_and_scaling(step):
    heights = np.random.default_rng(0).integers(-2, 5, size=(4, 6))
    clac = CLACFeatures(step, n_levels=4).set_output(transform="pandas")
    features = clac.fit_transform(row_of(heights / 7, (0.3, -0.2), (0.25, 0.125))).iloc[0]
    for name in features.index[:251]:
        mask = [["mop".index(letter) - 1 for letter in cell] for cell in name.split("_")[1:]]
        count = brute_force(heights, mask, step)
        assert features[name] == pytest.approx(0.1 * np.sqrt(count / (4 * 6 * 4)))
    energy = np.maximum(heights, 0)
    time = 0.3 + 0.25 / 4 * (np.average(range(4), weights=energy.sum(axis=1)) - 1.5)
    frequency = -0.2 + 0.125 / 6 * (np.average(range(6), weights=energy.sum(axis=0)) - 2.5)
    names = ["mean_time", "mean_frequency", "log_time_span", "log_frequency_span"]
    assert_allclose(features[names], [0.1 * time, 10 * frequency, -4, -3])


def test_mean_frequency_past_the_band_edge_wraps():
    row = row_of(np.array([[0, 1], [0, 1]]), centre=(0.5, 0.49), spans=(1, 0.2))
    assert CLACFeatures().fit_transform(row)[0, 252] == pytest.approx(-4.6)


def test_moving_a_pulse_changes_only_its_location():
    t = np.arange(2048)
    chirp = (t < 600) * np.exp(2e-5j * np.pi * t**2)
    X = [np.roll(chirp, 256), np.roll(chirp, 1280) * np.exp(-2j * np.pi * 0.25 * t)]
    first, second = CLACFeatures().fit_transform(WVDAutoTerm().fit_transform(X))
    assert_allclose(second - first, [0] * 251 + [0.05, -2.5, 0, 0], atol=1e-3)


GOOD = np.vstack([row_of(np.eye(4, 6)), row_of(np.ones((4, 6)))])


@pytest.mark.parametrize(
    ("X", "parameters", "cause"),
    [
        (scale(GOOD), {}, "not the output of WVDAutoTerm"),
        (GOOD[:, :-1], {}, "23 cells"),
        (GOOD[:, :1], {}, "not the output of WVDAutoTerm"),
        (np.vstack([GOOD, row_of(np.eye(6, 4))]), {}, "different grid shapes"),
        (row_of(np.eye(3), spans=(1, 0)), {}, "span"),
        (GOOD * 1j, {}, "Complex"),
        (GOOD * np.nan, {}, "NaN"),
        (GOOD, {"step": 0}, "step"),
        (GOOD, {"step": 4}, "each side"),
        (GOOD, {"n_levels": 65}, "n_levels"),
    ],
)
def test_bad_input_is_refused_with_its_cause(X, parameters, cause):
    with pytest.raises(ValueError, match=cause):
        CLACFeatures(**parameters).fit_transform(X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_checks_pass_once_their_random_tables_have_a_header(monkeypatch):
    from skjam.features import _clac

    def with_header(table, unpack=_clac.unpack_auto_terms):
        return unpack(np.vstack([row_of(np.resize(row, (4, 4))) for row in table]))

    monkeypatch.setattr(_clac, "unpack_auto_terms", with_header)
    check_estimator(CLACFeatures())
