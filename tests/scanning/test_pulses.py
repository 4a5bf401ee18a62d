import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import skjam
from skjam.datasets import make_emitters, make_modulations
from skjam.scanning import NAN_LABEL, UNKNOWN_LABEL, KnownPulses, scan
from skjam.simulation import Emitter, EmitterSimulator

STRANGERS = [
    Emitter([(5760e6, 5790e6)], (0.2e-6, 0.5e-6)),
    Emitter([(5010e6, 5220e6)], (1.0e-6, 1.6e-6)),
    Emitter([(5240e6, 5370e6)], (0.6e-6, 1.2e-6), -7.8e12),
    Emitter([(5200e6, 5400e6)], (0.6e-6, 1.2e-6), 100e12),
]
# A carrier and a width that only the second of the paper's emitters has.
CYCLES, WIDTH, NAME = -0.2, 300, "1"


def labels_by_record(events, X):
    assert [(e.start + e.stop) // 2 // X.shape[1] for e in events] == list(range(len(X)))
    return np.array([event.label for event in events])


def strangers(snr_db):
    return EmitterSimulator(STRANGERS).transform([[i % 4, snr_db, i] for i in range(12)])


@pytest.fixture(scope="module")
def paper_model():
    return skjam.make_emitter_pipeline("paper", random_state=0).fit(
        *make_emitters(40, random_state=0)
    )


@pytest.mark.parametrize(
    ("name", "snr_db"),
    [("emitter_model", 60), ("emitter_model", 10), ("emitter_model", -3), ("paper_model", 5)],
)
def test_known_pulses_are_named_and_strangers_are_not(request, name, snr_db):
    model = request.getfixturevalue(name)
    X, _ = make_emitters(6, snr_db=snr_db, random_state=1)
    labels = labels_by_record(scan(X.ravel(), model), X)
    assert np.mean(labels == UNKNOWN_LABEL) < 0.06
    assert np.mean(labels == model.predict(X).astype(str)) > 0.85
    X = strangers(snr_db)
    assert set(labels_by_record(scan(X.ravel(), model), X)) == {UNKNOWN_LABEL}


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(start=st.one_of(st.integers(5_600, 8_900), st.integers(0, 20_000 - WIDTH)))
def test_a_pulse_gives_one_event_wherever_it_falls(emitter_model, scene, assert_events, start):
    events = scan(scene(20_000, (start, start + WIDTH, CYCLES)), emitter_model)
    assert_events(events, [(start, start + WIDTH, NAME)], 4)


def test_a_dense_train_on_one_carrier_across_blocks(emitter_model, scene, assert_events):
    starts = [0, *range(185_000, 210_000, 701), 220_000 - WIDTH]
    samples = scene(220_000, *((start, start + WIDTH, CYCLES) for start in starts))
    events = scan(samples, emitter_model)
    assert_events(events, [(start, start + WIDTH, NAME) for start in starts], 6)
    assert scan(samples, emitter_model, chunk_size=3_001) == events


def test_pulses_at_the_same_time_are_told_apart(emitter_model, scene, assert_events):
    samples = scene(9_000, (4_000, 4_450, CYCLES, 10), (4_100, 4_350, -0.27, 3))
    assert_events(scan(samples, emitter_model), [(4_000, 4_450, NAME), (4_100, 4_350, NAME)], 10)


def test_a_pulse_that_jumps_in_frequency_is_one_event(emitter_model, scene, assert_events):
    hops = [(3_000 + 300 * i, 3_300 + 300 * i, f) for i, f in enumerate([-0.28, -0.12, -0.2])]
    (event,) = scan(scene(9_000, *hops), emitter_model)
    assert event.label == UNKNOWN_LABEL
    kinds = ["frank", "p3", "p4", "t3", "costas"]
    X, _ = make_modulations(2, snr_db=25, modulations=kinds, random_state=0)
    X = np.hstack([X, scene(X.size).reshape(X.shape)])
    labels_by_record(scan(X.ravel(), emitter_model), X)


def test_long_signals_and_bursts_of_noise_are_single_unknowns(emitter_model, scene, assert_events):
    samples = scene(150_000, (10_000, 30_000, CYCLES))
    samples[100_000:101_000] *= 5
    expected = [(10_000, 30_000, UNKNOWN_LABEL), (100_000, 101_000, UNKNOWN_LABEL)]
    assert_events(scan(samples, emitter_model), expected)


def test_noise_of_any_colour_or_level_holds_no_pulse(emitter_model, scene):
    white = scene(500_000)
    uneven = white * np.repeat([1, 2, 0, 1, 1], 100_000)
    narrow = signal.lfilter(signal.firwin(61, 0.3), 1, white)
    narrow[300_000:301_000] = 0
    for samples in (white, uneven, narrow, white + 10, 0 * white, white[:3_000], white[:3]):
        assert scan(samples, emitter_model) == []


def test_a_steady_interferer_is_not_measured_in_the_pulses_place(
    emitter_model, scene, assert_events
):
    samples = scene(50_000, (0, 50_000, 0, 10), (30_000, 30_000 + WIDTH, CYCLES))
    assert_events(scan(samples, emitter_model), [(30_000, 30_000 + WIDTH, NAME)], 4)


@pytest.mark.parametrize("gain", [1e-20, 1e20])
def test_noise_free_pulses_between_zeros_at_any_gain(emitter_model, scene, assert_events, gain):
    starts = range(1_000, 40_000, 9_000)
    samples = scene(40_000, *((at, at + WIDTH, CYCLES) for at in starts)) - scene(40_000)
    assert_events(scan(gain * samples, emitter_model), [(at, at + WIDTH, NAME) for at in starts], 2)


def test_short_recordings_and_nan(emitter_model, scene, assert_events):
    samples = scene(9_000, (300, 300 + WIDTH, CYCLES))
    samples[900:5_000] = np.nan
    assert_events(scan(samples, emitter_model), [(300, 600, NAME), (900, 5_000, NAN_LABEL)], 4)


def test_real_pulses(scene, assert_events):
    records = [scene(512, (100, 300, 0.1 + 0.2 * (i % 2), 30), seed=i).real for i in range(12)]
    model = make_pipeline(
        KnownPulses(), skjam.PulseFeatures(measurements=["carrier"]), GaussianNB()
    )
    model.fit(records, ["a", "b"] * 6)
    samples = scene(9_000, (1_000, 1_200, 0.3), (4_000, 4_200, 0.1), (7_000, 7_200, 0.2), seed=50)
    expected = [(1_000, 1_200, "b"), (4_000, 4_200, "a"), (7_000, 7_200, UNKNOWN_LABEL)]
    assert_events(scan(samples.real, model), expected, 6)


def test_a_keyed_burst_that_was_trained_whole_is_named_whole(scene):
    def keyed(start, cycles):
        return [(start + at, start + at + 150, cycles, 10) for at in (0, 500, 1_000)]

    records = [scene(2_048, *keyed(300, 0.1 + 0.2 * (i % 2)), seed=i) for i in range(12)]
    model = make_pipeline(
        KnownPulses(), skjam.PulseFeatures(measurements=["carrier"]), GaussianNB()
    )
    events = scan(scene(20_000, *keyed(9_000, 0.3), seed=50), model.fit(records, ["a", "b"] * 6))
    assert {event.label for event in events} == {"b"}


def test_a_carrier_left_out_of_the_features_makes_no_stranger(emitter_model, scene):
    model = clone(emitter_model).set_params(
        recognizer__transformer__measurements=["width", "time_bandwidth"], recognizer__n_copies=0
    )
    samples = scene(9_000, (4_000, 4_000 + WIDTH - 50, 0.47))
    assert [event.label for event in scan(samples, emitter_model)] == [UNKNOWN_LABEL]
    model.fit(*make_emitters(10, random_state=0))
    assert scan(samples, model)[0].label != UNKNOWN_LABEL


def test_training_on_weak_pulses_leaves_strong_ones_known():
    known = KnownPulses().fit(*make_emitters(30, snr_db=-3, random_state=0))
    assert np.mean(known.novelty(make_emitters(10, snr_db=40, random_state=1)[0]) > 1) < 0.04
    assert (known.novelty(strangers(40)) > 1).all()
    assert (known.set_params(tolerance=100).novelty(strangers(40)) < 1).all()


def test_per_pulse_overrides_the_kind_of_model(detector, emitter_model, scene):
    samples = scene(9_000, *((start, start + 200, 0.2) for start in (3_000, 3_400, 3_800)))
    assert len(scan(samples, detector())) == 1
    assert [event.label for event in scan(samples, detector(), per_pulse=True)] == ["high"] * 3
    assert UNKNOWN_LABEL not in {e.label for e in scan(samples, emitter_model, per_pulse=False)}
