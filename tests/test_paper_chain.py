import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from skjam._paper_chain import paper_emitter_pipeline
from skjam.classifiers._rvm import RVMClassifier
from skjam.datasets import make_emitters
from skjam.features import CLACFeatures, SHLAReducer, WVDAutoTerm

X, y = make_emitters(6, snr_db=30, random_state=0)
TARGET, _ = make_emitters(6, snr_db=(-5, 30), random_state=1)


@pytest.fixture
def targets_seen(monkeypatch):
    seen, fit = [], SHLAReducer.fit

    def recording_fit(self, X, y=None, X_target=None):
        seen.append(X_target)
        return fit(self, X, y, X_target)

    monkeypatch.setattr(SHLAReducer, "fit", recording_fit)
    return seen


def target_features(energy_fraction=0.8, step=1):
    return CLACFeatures(step).fit_transform(WVDAutoTerm(energy_fraction).fit_transform(TARGET))


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(WVDAutoTerm(), CLACFeatures(), SHLAReducer(random_state=0), RVMClassifier()),
        paper_emitter_pipeline(TARGET, random_state=0),
    ],
    ids=["four steps", "paper"],
)
def test_trained_at_30_db_it_recognises_noisy_pulses_at_any_gain(model):
    model = clone(model).fit(*make_emitters(80, snr_db=30, random_state=2))
    for snr_db, floor in ((10, 0.87), (-5, 0.78)):
        X_test, y_test = make_emitters(30, snr_db=snr_db, random_state=3)
        predicted = model.predict(X_test)
        assert np.mean(predicted == y_test) > floor
    for gain in (1e-6, 1e6):
        assert_array_equal(model.predict(gain * X_test), predicted)


def test_search_applies_its_parameters_to_the_whole_target(targets_seen):
    assert len(TARGET) == len(X)
    candidates = [
        {"features__wvd__energy_fraction": [0.6]},
        {"features__clac__step": [2]},
        {"features__reducer__n_components": [3], "rvm__gamma": [0.5]},
    ]
    model = paper_emitter_pipeline(TARGET, random_state=0)
    GridSearchCV(model, candidates, cv=2, refit=False, error_score="raise").fit(X, y)
    expected = [target_features(energy_fraction=0.6), target_features(step=2), target_features()]
    assert_allclose(targets_seen, np.repeat(expected, 2, axis=0), atol=1e-3)


@pytest.mark.parametrize("routing", [False, True])
def test_sliced_or_nested_it_still_transforms_the_target(targets_seen, routing):
    model = paper_emitter_pipeline(TARGET, random_state=0)
    with config_context(enable_metadata_routing=routing):
        clone(model[:-1]).fit(X)
        make_pipeline(make_pipeline(clone(model))).fit(X, y)
    assert_allclose(targets_seen, [target_features()] * 2, atol=1e-3)


def test_location_and_scale_stay_beside_the_reduced_counts():
    step = paper_emitter_pipeline(X[::2], random_state=0)[:-1].set_output(transform="pandas")
    table = step.fit_transform(TARGET)
    kept = ["mean_time", "mean_frequency", "log_time_span", "log_frequency_span"]
    assert list(table) == [f"shla{index}" for index in range(25)] + kept
    assert_allclose(table[kept], target_features()[:, 251:], atol=1e-4)
    assert_allclose(step.transform(TARGET), table)


def test_another_reducer_fits_only_without_target_records():
    model = paper_emitter_pipeline(TARGET).set_params(features__reducer=PCA(5))
    with pytest.raises(ValueError, match="PCA cannot use target records"):
        model.fit(X, y)
    assert model.set_params(features__X_target=None).fit(X, y)[0].transform(X).shape == (36, 5)


@pytest.mark.parametrize(
    ("target", "cause"),
    [(TARGET[:, :255], "X_target has records of 255"), (TARGET * np.nan, "X_target contains NaN")],
)
def test_bad_target_is_named(target, cause):
    with pytest.raises(ValueError, match=cause):
        paper_emitter_pipeline(target).fit(X, y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_first_step_passes_scikit_learn_checks():
    step = paper_emitter_pipeline(random_state=0)[0]
    step.set_params(wvd__grid_shape=(4, 4), reducer__n_components=2, reducer__tol=1e-2)
    check_estimator(step, expected_failed_checks={"check_complex_data": "IQ records are complex"})
