import json
import os
import pickle
import sys
import warnings
import zipfile
from functools import partial

import numpy as np
import pandas as pd
import pytest
import sklearn
import skops.io
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import model_selection
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, RandomizedSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from skorch import callbacks
from skorch.utils import noop

import skjam
from skjam import LVQClassifier, RVMClassifier, SpectrogramCNNClassifier, ThresholdCalibrator
from skjam.metrics import label_accuracy, partial_accuracy

RNG = np.random.default_rng(0)
y = np.arange(24) % 2
Y = pd.DataFrame({"=odd $1": y, "even ü": 1 - y})
FEATURES = RNG.normal(size=(24, 3)) + 2 * y[:, None]
RECORDS = RNG.normal(size=(24, 512)).view(complex) + 3 * np.exp(1j * np.outer(1 + y, range(256)))
TINY = {"max_epochs": 2, "channels": (2, 2, 2, 2), "random_state": 0}


def double(X):
    return 2 * X


class Foreign(BaseEstimator):
    def __init__(self, value=None):
        self.value = value


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.skops"


@pytest.fixture
def reloaded(path):
    def save_and_load(model, **options):
        skjam.save(model, path)
        return skjam.load(path, **options)

    return save_and_load


def edit(path, member, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    changed = change(members[member].decode())
    assert changed != members[member].decode()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in (members | {member: changed}).items():
            archive.writestr(name, data)


GRID = {"gamma": [0.1, 1.0]}
SCORERS = {
    "partial": make_scorer(partial_accuracy, at_least=1),
    "label": make_scorer(label_accuracy, label="even ü"),
    "named": "f1_macro",
    "partly applied": make_scorer(partial(f1_score, average="micro")),
}
WRAPPERS = {
    "scorers": (GridSearchCV(RVMClassifier(), GRID, scoring=SCORERS, refit="label", cv=2), Y),
    "splits": (GridSearchCV(RVMClassifier(), GRID, cv=[(np.arange(12), np.arange(12, 24))]), y),
    "steps": (
        GridSearchCV(
            make_pipeline(StandardScaler(), LVQClassifier()),
            [{"standardscaler": ["passthrough"]}, {"lvqclassifier__max_epochs": range(2)}],
            cv=model_selection.RepeatedStratifiedKFold(n_splits=2, n_repeats=1),
        ),
        y,
    ),
    "halving": (model_selection.HalvingGridSearchCV(RVMClassifier(), GRID, cv=2), y),
    "union": (make_pipeline(make_union(StandardScaler(), SelectKBest(k=1)), RVMClassifier()), y),
    "stacking": (StackingClassifier([("rvm", RVMClassifier())], cv=2), y),
    "one against the rest": (OneVsRestClassifier(RVMClassifier()), Y),
    "calibrated": (CalibratedClassifierCV(RVMClassifier(), cv=2), y),
    "tuned": (model_selection.TunedThresholdClassifierCV(RVMClassifier(), cv=2, thresholds=5), y),
    "frozen": (ThresholdCalibrator(FrozenEstimator(RVMClassifier().fit(FEATURES, Y))), Y),
    "boolean keys": (LogisticRegression(class_weight={True: 1.0, False: 9.0}), y == 1),
}


@pytest.mark.parametrize("name", WRAPPERS)
def test_pipelines_and_searches_load_without_trust_and_can_be_fitted_again(name, reloaded):
    model, labels = WRAPPERS[name]
    model = clone(model).fit(FEATURES, labels)
    loaded = reloaded(model)
    assert repr(loaded) == repr(model)
    np.testing.assert_array_equal(loaded.predict(FEATURES), model.predict(FEATURES))
    assert loaded.score(FEATURES, labels) == model.score(FEATURES, labels)
    np.testing.assert_equal(getattr(loaded, "best_score_", 0), getattr(model, "best_score_", 0))
    assert clone(loaded).fit(FEATURES, labels).score(FEATURES, labels) > 0.7


def test_a_random_search_draws_the_same_candidates_and_its_file_holds_no_source(reloaded, path):
    distributions = {"lr": stats.loguniform(0.001, b=0.1), "max_epochs": stats.randint(1, 5)}
    search = RandomizedSearchCV(LVQClassifier(), distributions, n_iter=3, cv=2, random_state=0)
    loaded = reloaded(search.fit(FEATURES, y))
    assert clone(loaded).fit(FEATURES, y).cv_results_["params"] == search.cv_results_["params"]
    assert b"def _parse_args" not in path.read_bytes()
    edit(path, "schema.json", lambda text: text.replace("loguniform", "describe"))
    with pytest.raises(ValueError, match="no distribution 'describe'"):
        skjam.load(path)


def test_metadata_requests_survive(reloaded):
    with sklearn.config_context(enable_metadata_routing=True):
        model = ThresholdCalibrator(RVMClassifier()).set_score_request(sample_weight="weights")
        search = GridSearchCV(model, {"cv": [0.3]}, cv=GroupKFold(2), scoring="accuracy")
        loaded = reloaded(search.fit(FEATURES, y, groups=np.arange(24) // 4))
        routing = loaded.estimator.get_metadata_routing()
        assert routing.score.requests == {"sample_weight": "weights"}


@pytest.mark.parametrize("make_seed", [np.random.default_rng, np.random.RandomState])
def test_a_generator_continues_where_it_was(make_seed, reloaded):
    model = LVQClassifier(random_state=make_seed(5)).fit(FEATURES, y)
    assert reloaded(model).random_state.random() == model.random_state.random()


def test_a_network_with_callbacks_and_starting_weights(reloaded):
    start = make_pipeline(SpectrogramCNNClassifier(**TINY)).fit(RECORDS, Y)
    extras = [
        callbacks.EarlyStopping(patience=7, load_best=True, sink=noop),
        ("rate", callbacks.LRScheduler(torch.optim.lr_scheduler.StepLR, step_size=3)),
        callbacks.EpochScoring("f1_macro", lower_is_better=False),
        callbacks.GradientNormClipping(1.0),
        callbacks.Freezer("head.bias"),
    ]
    model = SpectrogramCNNClassifier(**TINY, init=start, callbacks=extras, validation_fraction=0.25)
    loaded = reloaded(model.fit(RECORDS, Y))
    assert hasattr(extras[1][1], "lr_scheduler_"), "saving must leave the model as it was"
    assert loaded.label_names_.tolist() == list(Y.columns)
    assert loaded.history_ == model.history_
    assert (loaded.callbacks[0].patience, loaded.callbacks[1][1].step_size) == (7, 3)
    expected = model.predict_proba(RECORDS)
    np.testing.assert_array_equal(loaded.predict_proba(RECORDS), expected)
    np.testing.assert_array_equal(loaded.fit(RECORDS, Y).predict_proba(RECORDS), expected)


def test_the_pretrained_model_keeps_its_labels_and_probabilities(reloaded):
    model, X = skjam.load_pretrained(), skjam.datasets.make_wide_jamming(2, random_state=0)[0]
    loaded = reloaded(model)
    assert loaded.label_names_.tolist() == model.label_names_.tolist()
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_a_callback_that_writes_files_needs_trust(reloaded):
    model = SpectrogramCNNClassifier(callbacks=[callbacks.Checkpoint(), callbacks.EarlyStopping()])
    with pytest.raises(TypeError, match=r"trusted=\['skorch.callbacks.training.Checkpoint'\]"):
        reloaded(model)
    assert reloaded(model, trusted=[callbacks.Checkpoint]).callbacks[1].sink is print


@pytest.mark.parametrize("form", ["frame", "list", "memory map"])
def test_records_held_as_a_parameter_may_be_in_any_form(form, reloaded, tmp_path):
    np.save(tmp_path / "target.npy", RECORDS[:2])
    target = {
        "frame": pd.DataFrame(RECORDS[:2]),
        "list": RECORDS[:2].tolist(),
        "memory map": np.load(tmp_path / "target.npy", mmap_mode="r"),
    }[form]
    loaded = reloaded(skjam.make_emitter_pipeline("paper", X_target=target))
    np.testing.assert_array_equal(loaded["features"].X_target, RECORDS[:2])


def test_an_emitter_table_and_numpy_types(reloaded):
    table = skjam.simulation.PAPER_EMITTERS
    assert reloaded(skjam.EmitterSimulator(table)).emitters == table
    assert reloaded(OneHotEncoder(dtype=np.dtype("f4"))).dtype == np.float32


scalars = st.none() | st.booleans() | st.integers() | st.text() | st.floats(allow_nan=False)
values = st.recursive(
    scalars | st.complex_numbers(allow_nan=False),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner)
        | st.dictionaries(scalars | st.tuples(scalars), inner, max_size=3)
    ),
    max_leaves=6,
)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(values)
def test_any_plain_parameter_comes_back_equal(tmp_path_factory, value):
    path = tmp_path_factory.getbasetemp() / "plain.skops"
    skjam.save(Foreign(value), path)
    assert skjam.load(path, trusted=[Foreign]).value == value


def test_foreign_types_and_functions_need_trust_by_object_or_name(path):
    skjam.save(make_pipeline(FunctionTransformer(double), Foreign()), path)
    with pytest.raises(TypeError, match=r"not trusted.*Foreign.*double"):
        skjam.load(path)
    with pytest.raises(TypeError, match=r"trusted=\[[^,]*double'\]"):
        skjam.load(path, trusted=Foreign)
    with pytest.raises(TypeError, match="not be a bool"):
        skjam.load(path, trusted=True)
    assert skjam.load(path, trusted=[Foreign, f"{__name__}.double"])[0].func is double


def test_an_untrusted_module_is_not_even_imported(path):
    skjam.save(LVQClassifier(), path)
    edit(path, "schema.json", lambda text: text.replace('"skjam"', '"this"'))
    with pytest.raises(TypeError, match=r"this\.LVQClassifier"):
        skjam.load(path)
    assert "this" not in sys.modules


def test_skjams_own_functions_are_not_trusted_wholesale(reloaded):
    with pytest.raises(ValueError, match=r"skjam\.persistence.*save, which skjam .* does not load"):
        reloaded(FunctionTransformer(skjam.save))
    step = FunctionTransformer(skjam.separate_pulses)
    with pytest.raises(ValueError, match=r"pass trusted=\[.*separate_pulses"):
        reloaded(step)
    assert reloaded(step, trusted=[step.func]).func is step.func


def looped():
    model = Foreign()
    model.value = [model]
    return model


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (FunctionTransformer(lambda X: X), "lambda.*top level"),
        (GridSearchCV(RVMClassifier(), GRID, cv=model_selection.KFold().split(y)), "generator"),
        (looped(), "refers to itself"),
        ("model.skops", "estimator and then a path"),
    ],
)
def test_a_model_that_cannot_be_saved_leaves_the_old_file(model, cause, path):
    path.write_bytes(b"old")
    with pytest.raises(TypeError, match=cause):
        skjam.save(model, path)
    assert path.read_bytes() == b"old"


def test_a_full_disk_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def fail(descriptor):
        raise OSError("No space left on device")

    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        skjam.save(LVQClassifier(), path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (b"old", [path])


def test_saving_keeps_links_and_permissions_and_names_a_bad_place(path, tmp_path):
    path.touch(0o600)
    link = tmp_path / "latest"
    link.symlink_to(path)
    skjam.save(LVQClassifier(lr=0.5), link)
    assert link.is_symlink()
    assert (skjam.load(path).lr, path.stat().st_mode & 0o777) == (0.5, 0o600)
    with pytest.raises(FileNotFoundError, match=r"folder .*absent does not exist"):
        skjam.save(LVQClassifier(), tmp_path / "absent" / "model")
    with pytest.raises(OSError, match="is a folder"):
        skjam.save(LVQClassifier(), tmp_path)
    with pytest.raises(FileNotFoundError):
        skjam.load(tmp_path / "absent")


def test_damage_anywhere_is_reported_or_harmless(path):
    model = LVQClassifier().fit(FEATURES, y)
    skjam.save(model, path)
    whole, messages = path.read_bytes(), []
    for place in range(0, len(whole), 37):
        flipped = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        for data in (whole[:place], flipped):
            path.write_bytes(data)
            try:
                np.testing.assert_equal(vars(skjam.load(path)), vars(model))
            except ValueError as error:
                messages.append(str(error))
    assert len(messages) > len(whole) / 37
    assert all(message.startswith(f"{path} is damaged") for message in messages)


@pytest.mark.parametrize("dumps", [pickle.dumps, skops.io.dumps])
def test_other_kinds_of_model_file_are_refused(dumps, path):
    path.write_bytes(dumps(StandardScaler()))
    with pytest.raises(ValueError, match=r"not written by skjam\.save"):
        skjam.load(path)


def test_a_file_that_would_swell_is_refused(path):
    skjam.save(LVQClassifier(), path)
    edit(path, "schema.json", lambda text: text + " " * 10**7)
    with pytest.raises(ValueError, match="claims to hold 10,00"):
        skjam.load(path)


def test_a_newer_format_or_estimator_asks_for_an_upgrade(path):
    skjam.save(LVQClassifier(), path)
    edit(path, "schema.json", lambda text: text.replace("LVQClassifier", "FutureClassifier"))
    with pytest.raises(ValueError, match=r"FutureClassifier.*upgrade"):
        skjam.load(path)
    edit(path, "skjam.json", lambda text: json.dumps({"format": 99, "skjam": "7.0"}))
    with pytest.raises(ValueError, match=r"format 99, from skjam 7\.0.*Upgrade"):
        skjam.load(path)


def test_a_file_outlives_moved_modules_and_new_parameters(path):
    model = make_pipeline(LVQClassifier()).fit(FEATURES, y)
    expected = model.predict(FEATURES)
    del model[0].max_epochs, model.transform_input
    skops.io.dump(model, path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("skjam.json", '{"format": 1}')
    edit(path, "schema.json", lambda text: text.replace("skjam.classifiers._lvq", "skjam.gone"))
    loaded = skjam.load(path)
    assert (loaded[0].max_epochs, loaded.transform_input) == (10, None)
    np.testing.assert_array_equal(loaded.predict(FEATURES), expected)


def test_another_scikit_learn_warns_only_about_what_it_fitted_itself(path):
    skjam.save(make_pipeline(StandardScaler(), LVQClassifier()).fit(FEATURES, y), path)
    edit(path, "schema.json", lambda text: text.replace(sklearn.__version__, "0.99"))
    with pytest.warns(InconsistentVersionWarning) as caught:
        skjam.load(path)
    assert [warning.message.estimator_name for warning in caught] == ["StandardScaler"]
    with warnings.catch_warnings(action="error"), pytest.raises(InconsistentVersionWarning):
        skjam.load(path)
