import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from skorch.callbacks import Callback

from skjam import JammingSimulator, MLCRCVCNNClassifier, ThresholdCalibrator
from skjam.datasets import make_jamming_scenarios

Y = np.resize(list(np.ndindex(2, 2, 2)), (96, 3))


def small(**parameters):
    defaults = {"channels": (4, 4, 4, 8), "n_hidden": 8, "max_epochs": 2, "pretrain_epochs": 2}
    return MLCRCVCNNClassifier(**defaults | parameters, random_state=0)


class StartingWeights(Callback):
    def on_train_begin(self, net, **_):
        self.weights = {name: p.detach().clone() for name, p in net.module_.named_parameters()}


@pytest.mark.parametrize("class_representations", [True, False])
def test_only_the_first_three_convolutions_are_frozen(make_tones, class_representations):
    start = StartingWeights()
    model = small(callbacks=[start], class_representations=class_representations)
    model.fit(make_tones(Y, 0), Y)
    unchanged = {n for n, w in start.weights.items() if np.array_equal(w, model.weights_[n])}
    early = {f"early_blocks.{i}.{name}" for i in range(3) for name in ("weight", "bias")}
    assert unchanged == (early if class_representations else set())
    assert hasattr(model, "prototypes_") == class_representations
    assert len(model.history_) == (4 if class_representations else 2)


def test_pretraining_sees_only_single_type_records(make_tones):
    X, other = make_tones(Y, 0), make_tones(Y, 1)
    changed = np.where(Y.sum(axis=1, keepdims=True) == 1, X, other)
    np.testing.assert_array_equal(
        small().fit(X, Y).prototypes_, small().fit(changed, Y).prototypes_
    )


def test_learning_rate_halves_on_schedule(make_tones):
    model = small(max_epochs=5, lr_halving_epochs=2).fit(make_tones(Y, 0), Y)
    rates = [epoch["event_lr"] for epoch in model.history_ if epoch["stage"] == "train"]
    assert rates == [0.01, 0.01, 0.005, 0.005, 0.0025]


def test_prototypes_sit_among_their_classes_embeddings(make_tones):
    y = np.arange(150) % 3
    X = make_tones(np.eye(3)[y], 0)
    model = small(max_epochs=12).fit(X, y)
    assert np.mean(cdist(model.embed(X), model.prototypes_).argmin(axis=1) == y) > 0.95


def test_prototypes_of_labels_that_never_occur_or_never_alone(make_tones):
    labels = np.resize([(1, 0, 0), (1, 1, 0)], (40, 3))
    prototypes = small().fit(make_tones(labels, 0), labels).prototypes_
    assert prototypes.any(axis=1).tolist() == [True, True, False]
    assert not np.allclose(prototypes[0], prototypes[1])


@pytest.mark.parametrize("cache_size", [0, 0.05])
def test_a_small_cache_gives_the_same_model(make_tones, cache_size):
    X = make_tones(Y, 0)
    bounded, whole = small(cache_size=cache_size).fit(X, Y), small().fit(X, Y)
    np.testing.assert_allclose(bounded.predict_proba(X), whole.predict_proba(X), atol=1e-3)


def test_records_too_long_for_the_dense_layer_are_refused():
    with pytest.raises(ValueError, match="Lower n_hidden"):
        MLCRCVCNNClassifier().fit(np.ones((2, 100_000)), [0, 1])


def test_search_from_scenarios_to_thresholds():
    S, labels = make_jamming_scenarios(3, random_state=0)
    pipe = make_pipeline(JammingSimulator(n_samples=512), ThresholdCalibrator(small()))
    grid = {"thresholdcalibrator__estimator__lr": [0.003, 0.01]}
    best = GridSearchCV(pipe, grid, cv=2, error_score="raise").fit(S, labels).best_estimator_
    np.testing.assert_array_equal(best[1:].predict(best[0].transform(S)), best.predict(S))
    assert best[-1].thresholds_.shape == (4,)
