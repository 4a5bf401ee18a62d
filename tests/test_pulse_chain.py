import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV

from skjam._pulse_chain import default_emitter_pipeline
from skjam.datasets import make_emitter_scenarios, make_emitters
from skjam.features import separate_pulses
from skjam.simulation import Emitter, EmitterSimulator

QUICK = {"recognizer__estimator__n_steps": 200, "recognizer__n_copies": 4}


@pytest.fixture(scope="module")
def model():
    return default_emitter_pipeline(0).fit(*make_emitters(50, snr_db=30, random_state=0))


@pytest.fixture(scope="module")
def records():
    return make_emitters(10, snr_db=(0, 30), random_state=2)[0]


@pytest.mark.parametrize(("snr_db", "least"), [(-10, 0.8), (-5, 0.88), (20, 0.9)])
def test_clean_training_holds_at_low_snr(model, snr_db, least):
    assert model.score(*make_emitters(60, snr_db=snr_db, random_state=1)) > least


def test_another_receiver_and_emitters_that_differ_only_in_modulation():
    shapes = [(0, [0]), (5e12, [0]), (-5e12, [0]), (0, np.pi * np.array([0, 0, 0, 1, 0]))]
    table = [Emitter([(-10e6, 10e6)], (2e-6, 4e-6), *shape) for shape in shapes]
    simulator = EmitterSimulator(table, sample_rate=100e6, center_frequency=0, n_samples=500)

    def draw(snr_db, seed):
        scenarios, y = make_emitter_scenarios(25, snr_db=snr_db, emitters=table, random_state=seed)
        return simulator.transform(scenarios), y

    model = default_emitter_pipeline(0).set_params(**QUICK).fit(*draw(30, 0))
    assert model.score(*draw(0, 1)) > 0.95


def test_separated_pulses_are_named(model):
    def emit(band, width, seed, chirp_rate=0.0):
        return EmitterSimulator([Emitter([band], width, chirp_rate)]).transform([[0, 13, seed]])[0]

    record = emit((4.95e9, 4.96e9), 1.1e-6, 0, 7.8e12) + emit((5.1e9, 5.11e9), 0.4e-6, 1)
    pulses = separate_pulses(record)
    assert model.predict(pulses.records)[pulses.carrier.argsort()].tolist() == [0, 1]


@pytest.mark.parametrize("gain", [1e-6, 1e6])
def test_gain_changes_no_prediction(model, records, gain):
    assert_array_equal(model.predict(gain * records), model.predict(records))


def test_rows_do_not_depend_on_their_batch(model, records):
    alone = np.vstack([model.predict_proba(record[None]) for record in records[::6]])
    assert_allclose(alone, model.predict_proba(records)[::6], atol=5e-3)


def test_silence_gets_probabilities(model):
    assert model.predict_proba(np.zeros((1, 2048))).sum() == pytest.approx(1)


def test_the_fitted_state_is_plain_arrays(model):
    def leaves(value):
        if isinstance(value, BaseEstimator):
            value = vars(value)
        if isinstance(value, dict):
            value = list(value.values())
        if isinstance(value, list | tuple):
            return [leaf for item in value for leaf in leaves(item)]
        return [value]

    found = leaves(model)
    assert all(isinstance(leaf, np.ndarray | int | float | str | None) for leaf in found)
    arrays = [leaf for leaf in found if isinstance(leaf, np.ndarray)]
    assert arrays
    assert all(array.dtype != object for array in arrays)


def test_it_is_searchable_and_repeatable():
    X, y = make_emitters(4, random_state=0)
    pipeline = default_emitter_pipeline(0).set_params(
        recognizer__estimator__n_steps=50, recognizer__n_copies=1
    )
    grid = {"recognizer__transformer__measurements": [["snr_db"], ["carrier", "time_bandwidth"]]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, y)
    assert search.best_index_ == 1
    again = pipeline.set_params(**search.best_params_).fit(X, y)
    assert_array_equal(again.predict_proba(X), search.predict_proba(X))
