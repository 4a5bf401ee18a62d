"""What every neural classifier promises through the shared wiring."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from skorch.callbacks import Callback, EarlyStopping, EpochScoring

from skjam import MLCRCVCNNClassifier, SpectrogramCNNClassifier

PAPER = {"channels": (8, 16, 16, 16), "n_hidden": 16}
MODELS = {
    "ML-CR-CV-CNN": MLCRCVCNNClassifier(**PAPER),
    "ML-CV-CNN": MLCRCVCNNClassifier(**PAPER, class_representations=False),
    "spectrogram": SpectrogramCNNClassifier(channels=(8, 8, 8, 8)),
}
ALL_COMBINATIONS = list(np.ndindex(2, 2, 2))


@pytest.fixture(params=MODELS)
def model(request):
    return clone(MODELS[request.param]).set_params(max_epochs=20, random_state=0)


@pytest.mark.parametrize(
    "combinations",
    [
        ALL_COMBINATIONS,
        [(1, 0, 0), (0, 1, 0), (1, 0, 1), (0, 1, 1)],
        [(1, 1, 0), (1, 0, 1), (0, 1, 1), (1, 1, 1)],
        [(1, 0, 0), (0, 1, 0), (1, 1, 0)],
    ],
    ids=["all", "one never alone", "none alone", "one never occurs"],
)
def test_learns_whichever_combinations_occur(model, make_tones, combinations):
    Y = np.resize(combinations, (240, 3))
    model.fit(make_tones(Y, seed=0), Y)
    assert model.score(make_tones(Y, seed=1), Y) > 0.95


@pytest.mark.parametrize("names", [["low", "high"], ["low", "high", "mid"]])
def test_one_dimensional_labels(model, make_tones, names):
    index = np.arange(180) % len(names)
    Y, y = np.eye(3)[index], np.array(names)[index]
    X = make_tones(Y, seed=1)
    probabilities = model.fit(make_tones(Y, seed=0), y).predict_proba(X)
    assert model.classes_.tolist() == sorted(names)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert model.score(X, y) > 0.95


@pytest.mark.parametrize(("n_samples", "n_labels"), [(1, 2), (17, 9), (1001, 3)])
def test_any_record_length_and_label_count(model, n_samples, n_labels):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(9, n_samples, 2)), rng.integers(2, size=(9, n_labels))
    probabilities = model.set_params(max_epochs=1).fit(X, Y).predict_proba(X)
    assert probabilities.shape == Y.shape
    assert np.isfinite(probabilities).all()


@pytest.fixture
def few(make_tones):
    Y = np.resize(ALL_COMBINATIONS, (24, 3))
    return make_tones(Y, seed=0), Y


def test_label_names_follow_the_latest_fit(model, few):
    X, Y = few
    model.set_params(max_epochs=1).fit(X, pd.DataFrame(Y, columns=["a", "b", "c"]))
    assert model.label_names_.tolist() == ["a", "b", "c"]
    assert model.predict(X).shape == (24, 3)
    assert model.fit(X, Y[:, :2]).predict(X).shape == (24, 2)
    assert not hasattr(model, "label_names_")


def test_ctrl_c_stops_the_fit_and_leaves_no_model(model, few):
    class CtrlC(Callback):
        def on_batch_end(self, net, **_):
            raise KeyboardInterrupt

    model.set_params(max_epochs=2).fit(*few)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(callbacks=[EarlyStopping("train_loss"), CtrlC()]).fit(*few)
    with pytest.raises(NotFittedError):
        model.predict(few[0])


def test_early_stopping_and_scoring_callbacks(model, few):
    callbacks = [
        EpochScoring("accuracy", name="exact_match", lower_is_better=False),
        EarlyStopping(patience=2, threshold=1e9, threshold_mode="abs"),
    ]
    model.set_params(callbacks=callbacks, validation_fraction=0.25).fit(*few)
    epochs = [epoch for epoch in model.history_ if epoch["stage"] == "train"]
    assert [epoch["epoch"] for epoch in epochs] == [1, 2, 3]
    assert 0 <= epochs[0]["exact_match"] <= 1
    assert epochs[0]["valid_loss"] > 0
    assert model.predict(few[0]).shape == (24, 3)


def test_scoring_callback_on_probabilities(model, few):
    scoring = EpochScoring("roc_auc", on_train=True, name="auc")
    model.set_params(callbacks=[scoring]).fit(few[0], few[1][:, 0])
    assert model.history_[-1]["auc"] > 0.7


def test_torchs_default_type_makes_no_difference(model, few):
    expected = model.set_params(max_epochs=1).fit(*few).predict_proba(few[0])
    torch.set_default_dtype(torch.float64)
    try:
        np.testing.assert_array_equal(model.fit(*few).predict_proba(few[0]), expected)
    finally:
        torch.set_default_dtype(torch.float32)


def test_divergence_is_an_error(model, few):
    with pytest.raises(ValueError, match="diverged"):
        model.set_params(lr=1e30).fit(*few)


def test_progress_is_shown_only_when_asked(model, few, capsys):
    model.set_params(max_epochs=1).fit(*few)
    assert capsys.readouterr() == ("", "")
    model.set_params(verbose=1).fit(*few)
    assert "train: 100%" in capsys.readouterr().err


def test_many_batches_equal_one_and_leave_the_thread_count_alone(model, few):
    X, n_threads = few[0], torch.get_num_threads()
    expected = model.set_params(max_epochs=1).fit(*few).predict_proba(X)
    many = np.tile(X, (70, 1))
    np.testing.assert_allclose(model.predict_proba(many), np.tile(expected, (70, 1)), atol=1e-4)
    assert torch.get_num_threads() == n_threads
    many[-1, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.predict(many)


def test_prediction_memory_does_not_grow_with_the_records(model, few):
    model.set_params(max_epochs=1).fit(*few)
    peaks = []
    for n_records in np.array([1536, 6144]) * torch.get_num_threads():
        X = np.broadcast_to(few[0][0], (n_records, few[0].shape[1]))
        tracemalloc.start()
        result = model.predict_proba(X)
        peaks.append(tracemalloc.get_traced_memory()[1] - result.nbytes)
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_gpu_model_predicts_where_there_is_no_gpu(model, few):
    expected = model.set_params(max_epochs=1, device="auto").fit(*few).predict_proba(few[0])
    moved = pickle.loads(pickle.dumps(model.set_params(device="cuda")))
    np.testing.assert_array_equal(moved.predict_proba(few[0]), expected)
    with pytest.raises(ValueError, match="no GPU"):
        moved.fit(*few)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_gpu_and_cpu_agree(model, few):
    on_gpu = model.set_params(device="cuda").fit(*few).predict_proba(few[0])
    on_cpu = model.set_params(device="cpu").predict_proba(few[0])
    np.testing.assert_allclose(on_cpu, on_gpu, atol=1e-2)


@pytest.mark.parametrize(
    ("parameters", "labels", "cause"),
    [
        ({"channels": (8, 8)}, None, "channels"),
        ({"device": "tpu"}, None, "device"),
        ({"callbacks": EarlyStopping()}, None, "callbacks"),
        ({"callbacks": [EarlyStopping()]}, None, "validation_fraction"),
        ({"callbacks": [("f1", EpochScoring("f1", use_caching=False))]}, None, "use_caching"),
        ({}, ["a", "b", None] * 8, "missing"),
        ({}, [["a"], ["a", "b"]] * 12, "MultiLabelBinarizer"),
        ({"validation_fraction": 0.99}, None, "leaves no records"),
        ({}, np.full((24, 2), 2), "0 and 1"),
        ({}, np.full((24, 2), np.nan), "NaN"),
        ({}, np.zeros(24), "one class"),
    ],
)
def test_impossible_settings(model, few, parameters, labels, cause):
    with pytest.raises(ValueError, match=cause):
        model.set_params(**parameters).fit(few[0], few[1] if labels is None else labels)
