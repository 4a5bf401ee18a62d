import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import skjam
from skjam.datasets import make_jamming_scenarios
from skjam.scanning import scan
from skjam.scanning._model import Scorer
from skjam.simulation import JammingSimulator, ReceiverImpairments

CYCLES = np.array([0, -0.2, 0.2])
KINDS = np.arange(60) % 3
MATRIX = np.eye(3, dtype=int)[KINDS, 1:]
NAMES = np.array(["Clean", "low", "high"])[KINDS]


def band_shares(X):
    power = np.abs(np.fft.fft(X)).reshape(len(X), 4, -1) ** 2
    return 10 * power.sum(axis=2) / power.sum(axis=(1, 2))[:, None]


def on_bands(classifier):
    return make_pipeline(FunctionTransformer(band_shares), classifier)


@pytest.fixture(scope="module")
def records(scene):
    return np.array(
        [scene(400, (0, 400, CYCLES[k], 3 * (k > 0)), seed=i) for i, k in enumerate(KINDS)]
    )


@pytest.fixture(scope="module")
def samples(scene):
    return scene(30_000, (5_100, 9_000, -0.2), (20_150, 20_550, 0.2), seed=99)


MULTILABEL = [
    OneVsRestClassifier(LogisticRegression()),
    MultiOutputClassifier(GaussianNB()),
    RandomForestClassifier(5, random_state=0),
    RidgeClassifier(),
    skjam.ThresholdCalibrator(KNeighborsClassifier()),
    GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 3]}, cv=2),
]
MULTICLASS = [
    LogisticRegression(),
    RidgeClassifier(),
    skjam.RVMClassifier(),
    skjam.LVQClassifier(),
    skjam.ThresholdCalibrator(LogisticRegression()),
]


@pytest.mark.parametrize(
    ("classifier", "y"),
    [*((model, MATRIX) for model in MULTILABEL), *((model, NAMES) for model in MULTICLASS)],
    ids=lambda value: type(value).__name__,
)
def test_any_classifier_scans_by_its_own_rule(classifier, y, records, samples, assert_events):
    model = on_bands(clone(classifier)).fit(records, y)
    names = ["low", "high"] if y is MATRIX else None
    events = scan(samples, model, labels=names)
    assert_events(events, [(5_100, 9_000, "low"), (20_150, 20_550, "high")])

    blends = records[:30] + np.linspace(0, 1, 30)[:, None] * records[1:31]
    scorer = Scorer(model, real=False, window=None, threshold=None, labels=None)
    chosen, _ = scorer(blends)
    given = chosen if y is MATRIX else np.array(scorer.labels)[chosen.argmax(axis=1)]
    np.testing.assert_array_equal(given, model.predict(blends))


def test_wrapped_models_give_the_same_events(records, samples):
    model = on_bands(skjam.ThresholdCalibrator(KNeighborsClassifier())).fit(records, MATRIX)
    search = GridSearchCV(model, {"thresholdcalibrator__cv": [0.2]}, cv=2).fit(records, MATRIX)
    events = scan(samples, model)
    assert [event.label for event in events] == ["0", "1"]
    for wrapped in (search, FrozenEstimator(search), make_pipeline("passthrough", model)):
        assert scan(samples, wrapped) == events


def test_a_calibrators_thresholds_decide_unless_one_is_given(detector, scene):
    samples = scene(9_000, (0, 9_000, 0.2, 0.4))
    model = skjam.ThresholdCalibrator(detector(), "prefit").fit(
        scene(1000).reshape(2, -1), np.eye(2)
    )
    model.thresholds_ = np.array([0.99, 0.99])
    assert scan(samples, model) == []
    assert [event.label for event in scan(samples, model, threshold=0.5)] == ["high"]
    model.thresholds_ = np.array([0.99, 0.5])
    assert [event.label for event in scan(samples, model)] == ["high"]


def test_a_yes_or_no_model_reports_yes_at_its_own_threshold(records, scene):
    low = KINDS == 1
    samples = np.convolve(scene(20_000, (5_100, 9_000, -0.2)), [1, 0.3], "same") + 1
    for threshold, labels in ((0.5, ["True"]), (1.0, [])):
        model = on_bands(FixedThresholdClassifier(LogisticRegression(), threshold=threshold))
        assert [event.label for event in scan(samples, model.fit(records, low))] == labels


def test_a_model_with_no_clean_class_is_not_believed_in_plain_noise(
    records, samples, assert_events
):
    model = on_bands(LogisticRegression()).fit(records[KINDS > 0], NAMES[KINDS > 0])
    assert_events(scan(samples, model), [(5_100, 9_000, "low"), (20_150, 20_550, "high")])


def test_a_class_that_looks_like_noise_is_reported_where_it_is_louder(
    records, scene, assert_events
):
    model = on_bands(LogisticRegression()).fit(records, np.where(KINDS, NAMES, "barrage"))
    samples = scene(30_000)
    samples[10_000:14_000] *= 3
    assert_events(scan(samples, model), [(10_000, 14_000, "barrage")])
    assert scan(samples, model, ignore="BARRAGE") == []


def test_a_model_of_real_signals_gets_real_windows(records, samples, assert_events):
    real_only = FunctionTransformer(validate=True)
    model = make_pipeline(real_only, on_bands(LogisticRegression())).fit(records.real, KINDS > 0)
    assert_events(scan(samples.real, model), [(5_100, 9_000, "True"), (20_150, 20_550, "True")])


@pytest.mark.parametrize("calibrate", [False, True])
def test_simulation_steps_are_skipped_and_left_in_place(calibrate, scene):
    def concentration(X):
        return band_shares(X).max(axis=1, keepdims=True)

    model = make_pipeline(
        FunctionTransformer(lambda scenarios: scenarios[:, :6]),
        make_pipeline(JammingSimulator(), ReceiverImpairments(frequency_offset=5e6)),
        FunctionTransformer(concentration),
        LogisticRegression(),
    )
    model = skjam.ThresholdCalibrator(model) if calibrate else model
    scenarios, Y = make_jamming_scenarios(15, jammers=["isrj"], echo_snr_db=None, random_state=0)
    model.fit(scenarios, Y[:, 0])
    samples = scene(40_000, (10_000, 20_000, 0.1))
    assert [event.label for event in scan(samples, model, sample_rate=20e6)] == ["1"]
    assert model.score(scenarios, Y[:, 0]) > 0.9
    with pytest.raises(ValueError, match="trained at 20000000"):
        scan(samples, model)


def test_unusable_models_are_refused_with_the_cause(records, samples):
    for unfitted in (
        skjam.make_emitter_pipeline(),
        make_pipeline(JammingSimulator(), GaussianNB()),
    ):
        with pytest.raises(NotFittedError):
            scan(samples, unfitted)
    with pytest.raises(TypeError, match="fitted classifier"):
        scan(samples, "model.skjam")
    with pytest.raises(TypeError, match="must be a classifier"):
        scan(samples, on_bands(LinearRegression()).fit(records, KINDS))
    with pytest.raises(ValueError, match="predict_proba"):
        scan(samples, on_bands(RidgeClassifier()).fit(records, KINDS), threshold=0.9)
