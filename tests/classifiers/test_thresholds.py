import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_iris, make_multilabel_classification
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GroupKFold, KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from skjam import RVMClassifier, ThresholdCalibrator
from skjam.classifiers._thresholds import best_f1_threshold


class Echo(ClassifierMixin, BaseEstimator):
    """Returns its input as probabilities, and remembers what it was fitted on."""

    def fit(self, X, y):
        self.seen_, self.classes_ = np.asarray(X), np.unique(y)
        return self

    def predict_proba(self, X):
        return np.asarray(X)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 8)), max_size=12))
def test_no_threshold_has_a_better_f1(pairs):
    truth, scores = np.transpose([*pairs, (True, 3)])
    truth, scores = truth == 1, scores / 8
    best = max(f1_score(truth, scores >= threshold) for threshold in set(scores) - {0})
    assert f1_score(truth, scores >= best_f1_threshold(truth, scores)) == pytest.approx(best)


def test_positives_that_score_zero_never_switch_a_label_on_for_good():
    truth = np.array([True, True, False, False])
    assert best_f1_threshold(truth, np.array([0, 0, 0, 0.2])) == 0.5
    assert best_f1_threshold(np.r_[True, truth], np.array([0.8, 0, 0, 0, 0])) == 0.4


def test_a_fitted_pipelines_labels_must_match():
    X, Y = make_multilabel_classification(40, n_classes=2, random_state=0)
    Y = pd.DataFrame(Y, columns=["a", "b"])
    model = ThresholdCalibrator(make_pipeline(RVMClassifier()).fit(X, Y), "prefit")
    assert model.fit(X, Y.astype("Sparse[int]")).label_names_.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="in order"):
        model.fit(X, Y[["b", "a"]])
    with pytest.raises(ValueError, match="0/1 matrix"):
        model.fit(X, Y["a"])


def test_routed_groups_reach_the_calibrator():
    groups = np.tile(np.arange(10), 6)
    X, y = np.c_[groups, groups] / 10, np.random.default_rng(0).integers(2, size=60)
    with config_context(enable_metadata_routing=True):
        pipe = make_pipeline(ThresholdCalibrator(Echo())).fit(X, y, groups=groups)
    assert np.unique(pipe[0].estimator_.seen_[:, 0], return_counts=True)[1].tolist() == [6] * 8


def test_neighbouring_floats_are_parted():
    scores = np.array([0.5, np.nextafter(0.5, 1)])
    assert (scores >= best_f1_threshold(np.array([False, True]), scores)).tolist() == [False, True]


@pytest.mark.parametrize("frozen", [False, True])
def test_thresholds_lie_mid_gap_and_default_to_a_half(frozen):
    X, Y = [[0.1, 0.9], [0.2, 0.8], [0.4, 0.7], [0.9, 0.1]], [[0, 0], [0, 0], [1, 0], [1, 0]]
    fitted = Echo().fit([[7, 7]], [[0, 1]])
    arguments = (FrozenEstimator(fitted),) if frozen else (fitted, "prefit")
    model = ThresholdCalibrator(*arguments).fit(X, Y)
    np.testing.assert_allclose(model.thresholds_, [0.3, 0.5])
    assert model.predict([[0.31, 0.49], [0.29, 0.5]]).tolist() == [[1, 0], [0, 1]]
    assert model.estimator_.seen_.tolist() == [[7, 7]]


def test_multiclass_takes_the_largest_probability_relative_to_its_threshold():
    fitted = Echo().fit([[0]] * 3, ["a", "b", "c"])
    X = [[0.9, 0.05, 0.05], [0.7, 0.25, 0.05]]
    model = ThresholdCalibrator(fitted, "prefit").fit(X, ["a", "b"])
    np.testing.assert_allclose(model.thresholds_, [0.8, 0.15, 0.5])
    assert model.predict([[0.7, 0.2, 0.1], [0.3, 0.05, 0.65]]).tolist() == ["b", "c"]


def test_default_keeps_the_model_that_the_thresholds_were_found_for():
    rng = np.random.default_rng(0)
    X, Y = rng.random((100, 2)), np.repeat([[0, 1], [1, 0], [1, 1], [0, 0]], 25, axis=0)
    model = ThresholdCalibrator(Echo()).fit(X, Y)
    held_out = ~np.isin(X[:, 0], model.estimator_.seen_[:, 0])
    assert np.unique(Y[held_out], axis=0, return_counts=True)[1].tolist() == [5] * 4
    assert model.thresholds_[0] == best_f1_threshold(Y[held_out, 0] == 1, X[held_out, 0])
    refitted = ThresholdCalibrator(Echo(), refit=True).fit(X, Y)
    assert len(refitted.estimator_.seen_) == 100
    np.testing.assert_array_equal(refitted.thresholds_, model.thresholds_)


@pytest.mark.parametrize("cv", [4, KFold(4), list(KFold(4).split(range(40)))])
def test_k_fold_pools_every_rows_held_out_score(cv):
    rng = np.random.default_rng(1)
    X, Y = rng.random((40, 2)), rng.integers(2, size=(40, 2))
    model = ThresholdCalibrator(Echo(), cv).fit(X, Y)
    assert [len(fold.seen_) for fold in model.estimators_] == [30] * 4
    assert model.thresholds_[1] == best_f1_threshold(Y[:, 1] == 1, X[:, 1])


@pytest.mark.parametrize("cv", [0.2, 5, GroupKFold(5)])
def test_groups_are_never_split(cv):
    groups = np.tile(np.arange(10), 6)
    X, Y = np.c_[groups, groups] / 10, np.random.default_rng(0).integers(2, size=(60, 2))
    for fold in ThresholdCalibrator(Echo(), cv).fit(X, Y, groups=groups).estimators_:
        assert np.unique(fold.seen_[:, 0], return_counts=True)[1].tolist() == [6] * 8


def test_a_rare_class_stays_in_training():
    X, y = np.arange(10.0)[:, None], [0, 0, 1, 2, 2, 2, 2, 2, 2, 2]
    assert len(ThresholdCalibrator(LogisticRegression()).fit(X, y).estimator_.classes_) == 3


@pytest.mark.parametrize(
    "estimator",
    [
        KNeighborsClassifier(),
        MultiOutputClassifier(KNeighborsClassifier()),
        OneVsRestClassifier(KNeighborsClassifier()),
    ],
)
@pytest.mark.filterwarnings("ignore:Label not")
def test_every_layout_of_multilabel_probabilities(estimator):
    X, Y = make_multilabel_classification(200, n_classes=3, random_state=0)
    Y = pd.DataFrame(np.c_[Y, np.zeros(200, int)], columns=["a", "b", "c", "never"])
    model = ThresholdCalibrator(estimator, refit=True).fit(X, Y)
    neighbours = KNeighborsClassifier().fit(X, Y).kneighbors(X)[1]
    np.testing.assert_allclose(model.predict_proba(X), Y.to_numpy()[neighbours].mean(axis=1))
    assert model.thresholds_[-1] == 0.5
    assert model.label_names_.tolist() == ["a", "b", "c", "never"]


def test_precomputed_kernels_need_refit():
    X, y = load_iris(return_X_y=True)
    model = ThresholdCalibrator(RVMClassifier(kernel="precomputed"))
    with pytest.raises(ValueError, match="refit=True"):
        model.fit(X @ X.T, y)
    assert model.set_params(refit=True).fit(X @ X.T, y).score(X @ X.T, y) > 0.9


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (ThresholdCalibrator(LinearSVC()), "predict_proba"),
        (ThresholdCalibrator(Echo(), "prefit"), "not fitted"),
        (ThresholdCalibrator(Echo().fit([[0]], [5]), "prefit"), "lacks"),
        (ThresholdCalibrator(Echo().fit([[0]], [5]), "prefit", refit=True), "discard"),
        (ThresholdCalibrator(Echo(), 1.5), "cv"),
        (ThresholdCalibrator(Echo()), "Too few"),
    ],
)
def test_impossible_settings(model, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(np.eye(2), [0, 1])
