"""One contract for every public estimator. A new export is found and checked without an edit."""

import inspect
import pickle
import random

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import estimator_checks_generator

import skjam
from skjam._validation import Records, RecordsInputMixin
from skjam.simulation._base import ScenarioSimulator

TINY_PAPER_NETWORK = {"max_epochs": 2, "pretrain_epochs": 1, "channels": (2, 2, 4, 4)}
SMALL = {
    "MLCRCVCNNClassifier": {**TINY_PAPER_NETWORK, "n_hidden": 8},
    "SpectrogramCNNClassifier": {"max_epochs": 2, "channels": (4, 4, 4, 4)},
    "ThresholdCalibrator": {"estimator": LogisticRegression()},
    "NoiseAugmentedClassifier": {"estimator": make_pipeline(skjam.PulseFeatures(), GaussianNB())},
    "SHLAReducer": {"n_components": 2},
}
SCENARIOS = {
    "JammingSimulator": skjam.datasets.make_jamming_scenarios(2, random_state=0)[0][:24],
    "WideJammingSimulator": skjam.datasets.make_wide_jamming_scenarios(24, random_state=0)[0],
    "EmitterSimulator": skjam.datasets.make_emitter_scenarios(4, random_state=0)[0],
}
LABELS = np.arange(24) % 2


def because(reason, checks):
    return {f"check_{check}": reason for check in checks.split()}


TRANSFORMING = """
    fit_score_takes_y estimators_dtypes dtype_object pipeline_consistency estimators_pickle
    f_contiguous_array_estimator transformer_data_not_an_array transformer_general
    transformer_preserve_dtypes methods_sample_order_invariance methods_subset_invariance
    dict_unchanged fit_idempotent
"""
FITTING = """
    estimators_overwrite_params dont_overwrite_parameters estimators_fit_returns_self
    readonly_memmap_input n_features_in_after_fitting positive_only_tag_during_fit complex_data
    estimators_empty_data_messages estimators_nan_inf estimator_sparse_tag estimator_sparse_array
    estimator_sparse_matrix transformers_unfitted_stateless fit2d_1sample fit2d_1feature
    fit_check_is_fitted n_features_in fit2d_predict1d
"""
NOT_SCENARIOS = because("random tables are not scenario rows", TRANSFORMING + FITTING)
COMPLEX = because("IQ records are complex", "complex_data")
EXPECTED_FAILURES = {
    "JammingSimulator": NOT_SCENARIOS,
    "EmitterSimulator": NOT_SCENARIOS,
    "WideJammingSimulator": NOT_SCENARIOS,
    "WVDAutoTerm": COMPLEX,
    "PulseFeatures": COMPLEX,
    "KnownPulses": COMPLEX,
    "Receiver": COMPLEX,
    "ReceiverImpairments": COMPLEX,
    "CLACFeatures": because("random tables lack WVDAutoTerm's header", TRANSFORMING),
    "ThresholdCalibrator": because("predict is not predict_proba's argmax", "classifiers_train"),
    "NoiseAugmentedClassifier": because("two samples hold no pulse", "classifiers_train"),
}

NAMES = [
    name
    for name in skjam.__all__
    if inspect.isclass(getattr(skjam, name)) and issubclass(getattr(skjam, name), BaseEstimator)
]


def build(name):
    estimator = getattr(skjam, name)(**SMALL.get(name, {}))
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=0)
    return estimator


def kind(name):
    if issubclass(getattr(skjam, name), ScenarioSimulator):
        return "scenarios"
    return "records" if issubclass(getattr(skjam, name), RecordsInputMixin) else "features"


def sample(name):
    rng = np.random.default_rng(0)
    if kind(name) == "scenarios":
        return SCENARIOS[name].copy()
    if kind(name) == "features" and name != "CLACFeatures":
        return rng.normal(size=(24, 5)) + LABELS[:, None]
    tones = 3 * np.exp(1j * np.outer(0.5 + LABELS, np.arange(256))) * (np.arange(256) > 90)
    records = (tones + rng.normal(size=(24, 512)).view(complex)).astype(np.complex64)
    return skjam.WVDAutoTerm().fit_transform(records) if name == "CLACFeatures" else records


def output(estimator, X):
    methods = ("predict_proba", "transform", "predict")
    return getattr(estimator, next(m for m in methods if hasattr(estimator, m)))(X)


def scikit_learn_checks():
    for name in NAMES:
        for estimator, check in estimator_checks_generator(build(name)):
            yield pytest.param(name, estimator, check, id=f"{name}-{check.func.__name__}")


every_estimator = pytest.mark.parametrize("name", NAMES)
every_reader_of_records = pytest.mark.parametrize(
    "name", [name for name in NAMES if kind(name) == "records"]
)


def test_every_subpackage_estimator_is_exported_and_so_checked():
    for package in (skjam.simulation, skjam.features, skjam.classifiers, skjam.nn, skjam.scanning):
        members = [getattr(package, name) for name in package.__all__]
        classes = [m for m in members if inspect.isclass(m) and issubclass(m, BaseEstimator)]
        assert classes
        assert {cls.__name__ for cls in classes} <= set(NAMES)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("name", "estimator", "check"), list(scikit_learn_checks()))
def test_scikit_learn_check(name, estimator, check, request):
    if reason := EXPECTED_FAILURES.get(name, {}).get(check.func.__name__):
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    check(estimator)


@every_estimator
def test_clones_and_pickles_repeat_the_result_without_global_randomness(name):
    def global_state():
        numpy_state = np.random.get_state()  # noqa: NPY002
        torch_state = torch.get_rng_state().numpy(), torch.get_num_threads()
        return pickle.dumps((random.getstate(), numpy_state, torch_state))

    X, before = sample(name), global_state()
    fitted = build(name).fit(X, LABELS)
    expected = output(fitted, X)
    np.testing.assert_array_equal(output(clone(fitted).fit(X, LABELS), X), expected)
    np.testing.assert_array_equal(output(pickle.loads(pickle.dumps(fitted)), X), expected)
    np.testing.assert_array_equal(X, sample(name))
    assert global_state() == before


@every_estimator
def test_fitted_state_is_plain(name):
    def is_plain(value):
        if isinstance(value, BaseEstimator):
            return is_plain(vars(value))
        if isinstance(value, dict):
            return is_plain(list(value.values()))
        if isinstance(value, list | tuple):
            return all(map(is_plain, value))
        return isinstance(value, np.ndarray | np.generic | str | int | float | None)

    assert is_plain(build(name).fit(sample(name), LABELS))


@every_estimator
def test_a_row_does_not_depend_on_its_batch(name):
    X = sample(name)
    fitted = build(name).fit(X, LABELS)
    singly = np.concatenate([output(fitted, row[None]) for row in X[:4]])
    np.testing.assert_allclose(singly, output(fitted, X)[:4], rtol=1e-3, atol=1e-4)


@every_estimator
def test_parallel_search_equals_serial_search(name):
    steps = [build(name)]
    if not is_classifier(steps[0]):
        steps += [FunctionTransformer(np.abs), GaussianNB()]
    pipe = make_pipeline(*steps)
    grid = {pipe.steps[0][0]: [build(name), build(name)]}
    serial, parallel = (
        GridSearchCV(pipe, grid, cv=2, n_jobs=n_jobs, error_score="raise").fit(sample(name), LABELS)
        for n_jobs in (1, 2)
    )
    np.testing.assert_allclose(*(s.cv_results_["mean_test_score"] for s in (serial, parallel)))


@every_estimator
def test_common_input_forms(name, tmp_path):
    X = sample(name)
    np.save(tmp_path / "X.npy", X)
    expected = output(build(name).fit(X, LABELS), X)
    for form in (
        X.tolist(),
        pd.DataFrame(X),
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        np.load(tmp_path / "X.npy", mmap_mode="r"),
    ):
        result = output(build(name).fit(form, LABELS), form)
        np.testing.assert_allclose(result, expected, rtol=1e-3, atol=1e-3)


@every_reader_of_records
def test_iq_forms_and_gains(name):
    def result(form):
        returns_records = name in ("KnownPulses", "Receiver", "ReceiverImpairments")
        values = output(fitted, form)
        return Records(values).unit_power() if returns_records else values

    X = sample(name)
    fitted = build(name).fit(X, LABELS)
    expected = result(X)
    for form in (
        np.stack([X.real, X.imag], axis=2),
        np.stack([X.real, X.imag], axis=1),
        X.astype(np.complex128),
        X * 1e-6,
        X * 1e6,
    ):
        np.testing.assert_allclose(result(form), expected, rtol=1e-3, atol=1e-3)
        assert build(name).fit(form, LABELS).n_features_in_ == X.shape[1]
    np.testing.assert_array_equal(output(fitted, X.real), output(fitted, X.real + 0j))
    assert not np.array_equal(result(X.real), expected)


@every_reader_of_records
def test_all_zero_records_give_finite_results(name):
    X = sample(name)
    X[:2] = 0
    assert np.isfinite(output(build(name).fit(X, LABELS), X)).all()


@every_estimator
def test_bad_input_names_its_cause(name):
    X = sample(name)
    fitted = build(name).fit(X, LABELS)
    for value, cause in ((np.nan, "NaN"), (np.inf, "infinity")):
        bad = X.copy()
        bad[-1, -1] = value
        with pytest.raises(ValueError, match=cause):
            build(name).fit(bad, LABELS)
        with pytest.raises(ValueError, match=cause):
            output(fitted, bad)
    with pytest.raises(ValueError, match=r"empty|0 sample"):
        build(name).fit(X[:0], LABELS[:0])
    with pytest.raises(ValueError, match=r"features|columns"):
        output(fitted, X[:, :-1])
    if is_classifier(fitted):
        with pytest.raises(ValueError, match="inconsistent numbers"):
            build(name).fit(X, LABELS[:-1])
    if get_tags(fitted).requires_fit:
        with pytest.raises(NotFittedError):
            output(build(name), X)


@every_estimator
@pytest.mark.parametrize("value", [-1, float("nan"), "nonsense"])
def test_impossible_numeric_parameters_are_named(name, value):
    may_be_negative = {"am_carrier", "center_frequency", "coef0", "frequency_offset", "iq_phase"}
    for parameter, default in build(name).get_params(deep=False).items():
        is_numeric = isinstance(default, int | float | tuple) and not isinstance(default, bool)
        is_signed = parameter in (*may_be_negative, "n_jobs") or parameter.endswith("_db")
        if is_numeric and parameter != "verbose" and (value != -1 or not is_signed):
            with pytest.raises(ValueError, match=parameter):
                build(name).set_params(**{parameter: value}).fit(sample(name), LABELS)
