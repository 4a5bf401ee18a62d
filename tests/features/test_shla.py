import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression

from skjam.features import SHLAReducer
from skjam.features._shla import shla_loss

RNG = np.random.default_rng(0)
SOURCE = RNG.normal(size=(120, 6)) * [3, 2, 0.01, 0.01, 0.01, 0.01] + 5
TARGET = RNG.normal(size=(90, 6)) * [3, 2, 0.01, 0.01, 0.01, 3] + 5
TABLE = pd.DataFrame(SOURCE, columns=list("abcdef"))


def explained(reducer, X):
    hidden = reducer.transform(X)
    return 1 - (X - LinearRegression().fit(hidden, X).predict(hidden)).var(0).sum() / X.var(0).sum()


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(1, 4), st.integers(1, 4), st.none() | st.floats(0.1, 5), st.floats(1e-4, 1))
def test_gradient_matches_central_differences(n_inputs, n_hidden, target_weight, weight_decay):
    rng = np.random.default_rng(1)
    domains = [(rng.normal(size=(9, n_inputs)), 1.0)]
    if target_weight:
        domains.append((rng.normal(1, 2, size=(7, n_inputs)), target_weight))
    encoder = rng.normal(size=(n_inputs + 1, n_hidden))
    nudges = 1e-6 * np.eye(encoder.size).reshape(-1, *encoder.shape)
    up, down = (
        np.array([shla_loss(encoder + sign * nudge, domains, weight_decay)[0] for nudge in nudges])
        for sign in (1, -1)
    )
    gradient = shla_loss(encoder, domains, weight_decay)[1]
    assert_allclose(gradient.ravel(), (up - down) / 2e-6, rtol=1e-5, atol=1e-7)


def test_fitted_weights_give_the_documented_loss():
    model = SHLAReducer(3, target_weight=0.3, weight_decay=0.01, random_state=0)
    model.fit(SOURCE, X_target=TARGET)
    loss = 0.01 * np.sum(model.encoder_[:-1] ** 2)
    for X, decoder, weight in (
        (SOURCE, model.source_decoder_, 1),
        (TARGET, model.target_decoder_, 0.3),
    ):
        rebuilt = model.transform(X) @ decoder[:-1] + model.scale_ * decoder[-1] + model.mean_
        loss += weight * np.sum((rebuilt - X) ** 2) / len(X) / SOURCE.var(axis=0).sum()
        loss += 0.01 * np.sum(decoder[:-1] ** 2)
    assert model.loss_ == pytest.approx(loss)


def test_plain_autoencoder_keeps_the_geometry_that_pca_finds():
    model = SHLAReducer(random_state=0).fit(SOURCE)
    assert model.target_decoder_ is None
    assert explained(model, SOURCE) > 0.999
    distances = pdist(model.transform(SOURCE)), pdist(PCA(2).fit_transform(SOURCE))
    assert np.corrcoef(distances)[0, 1] > 0.98


def test_target_data_teach_a_direction_that_the_source_lacks():
    def fitted(**options):
        return SHLAReducer(3, random_state=0, **options).fit(SOURCE, X_target=TARGET)

    plain = SHLAReducer(3, tol=1e-9, random_state=0).fit(SOURCE)
    assert explained(fitted(), TARGET) > 0.99
    assert_array_equal(fitted(target_weight=0, tol=1e-9).encoder_, plain.encoder_)
    assert np.linalg.norm(fitted().encoder_[5]) > 10 * np.linalg.norm(plain.encoder_[5])


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_output_has_the_units_of_the_input(unit):
    expected = SHLAReducer(random_state=0).fit_transform(SOURCE)
    assert_allclose(
        SHLAReducer(random_state=0).fit_transform(unit * SOURCE) / unit, expected, atol=1e-4
    )


@pytest.mark.parametrize("passthrough", [["f", "a"], [-1, 0], np.array([5, 0])])
def test_passthrough_columns_bypass_the_autoencoder(passthrough):
    model = SHLAReducer(2, passthrough=passthrough, random_state=0).set_output(transform="pandas")
    output = model.fit_transform(TABLE)
    assert list(output) == ["shla0", "shla1", "f", "a"]
    assert_array_equal(output[["f", "a"]], TABLE[["f", "a"]])
    alone = SHLAReducer(2, random_state=0).fit_transform(SOURCE[:, 1:5])
    assert_allclose(output.iloc[:, :2], alone, atol=1e-5)


def test_constant_data_give_finite_output():
    assert np.isfinite(SHLAReducer(random_state=0).fit_transform(np.full((7, 3), 0.1))).all()


def test_stopping_early_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        SHLAReducer(max_iter=1, random_state=0).fit(SOURCE)


@pytest.mark.parametrize(
    ("parameters", "X", "target", "cause"),
    [
        ({"passthrough": ["a"]}, SOURCE, None, "no column names"),
        ({"passthrough": ["z"]}, TABLE, None, "not a column"),
        ({"passthrough": "a"}, TABLE, None, "must be a list"),
        ({"passthrough": [6]}, SOURCE, None, "index in passthrough"),
        ({"passthrough": [True, False]}, SOURCE, None, "index in passthrough"),
        ({"passthrough": [5, -1]}, SOURCE, None, "twice"),
        ({"passthrough": range(6)}, SOURCE, None, "nothing to reduce"),
        ({"n_components": 0}, SOURCE, None, "n_components"),
        ({"target_weight": -1}, SOURCE, None, "target_weight"),
        ({"weight_decay": 0}, SOURCE, None, "weight_decay"),
        ({}, SOURCE, TARGET[:, :5], "X_target has 5 features"),
        ({}, SOURCE, TARGET * 1j, "X_target is complex"),
        ({}, SOURCE, TARGET * np.nan, "X_target contains NaN"),
        ({}, TABLE, TABLE.iloc[:, ::-1], "same column names"),
    ],
)
def test_bad_input_is_refused_with_its_cause(parameters, X, target, cause):
    with pytest.raises(ValueError, match=cause):
        SHLAReducer(**parameters).fit(X, X_target=target)
