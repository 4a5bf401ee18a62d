import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import skjam
from skjam.datasets import make_emitter_scenarios, make_emitters
from skjam.io import Recording
from skjam.scanning import NAN_LABEL, KnownPulses, Receiver, scan
from skjam.scanning._conversion import Conversion
from skjam.scanning._model import Tuning


def converted(samples, rate, center):
    """Return the samples as a receiver at a rate of 1 around 0 would have made them."""
    conversion = Conversion(Tuning(rate, center, np.isrealobj(samples)), Tuning(1.0, 0.0), 0.25)
    return conversion(Recording(samples).samples)


def density(samples):
    return signal.welch(samples, nperseg=64, detrend=False, return_onesided=False)[1]


@pytest.fixture(scope="module")
def tuned(detector):
    return make_pipeline(Receiver(1e6, 100e6), detector()).fit(np.full((1, 500), 1j))


@pytest.mark.parametrize(
    ("rate", "center"), [(2, 1001 / 2**15), (1.536, 0), (0.8, 0), (1, 1 / 16), (70, 0)]
)
def test_a_tone_keeps_its_frequency_amplitude_and_phase(rate, center):
    def tone(frequency, n_samples):
        return np.exp(2j * np.pi * frequency * np.arange(n_samples))

    n_samples = 100_000 if rate < 10 else 15_000
    result = converted(tone((0.123 - center) / rate, round(n_samples * rate)), rate, center)[:]
    assert len(result) == n_samples
    np.testing.assert_allclose(result[500:-500], tone(0.123, n_samples)[500:-500], atol=2e-3)


@pytest.mark.parametrize(("rate", "center", "cycles"), [(2, 0, 0.3), (1, 0.1, 0.45)])
def test_what_lies_outside_the_models_band_does_not_wrap_into_it(scene, rate, center, cycles):
    result = converted(scene(100_000, (0, 100_000, cycles, 30)), rate, center)[1000:-1000]
    assert density(result).max() < 1.5 / rate


@pytest.mark.parametrize(("rate", "center"), [(3, 0.7), (0.5, 0.1), (1, -0.08)])
def test_noise_stays_white_at_its_own_density(scene, rate, center):
    levels = density(converted(scene(100_000), rate, center)[:]) * rate
    np.testing.assert_allclose(levels, 1, atol=0.25)


def test_the_slopes_of_a_filter_are_filled_and_silence_is_not(scene):
    samples = signal.lfilter(signal.firwin(41, 0.8), 1, scene(100_000))
    samples[40_000:50_000] = 0
    result = converted(samples, 1, 0.2)[:]
    np.testing.assert_allclose(density(result[:40_000]), 1, atol=0.4)
    assert not result[40_100:49_900].any()


def test_a_real_signal_stays_real(scene):
    assert not converted(scene(10_000).real, 0.9, 0)[:].imag.any()


@settings(max_examples=10, deadline=None, derandomize=True, database=None)
@given(start=st.integers(0, 70_000), length=st.integers(0, 40_000))
def test_a_sample_does_not_depend_on_the_slice(scene, start, length):
    samples, span = scene(64_000), slice(start, start + length)
    np.testing.assert_array_equal(
        *(converted(samples, 0.9, 0)[span], converted(samples, 0.9, 0)[:][span])
    )


@pytest.mark.parametrize(("rate", "center"), [(1e6, 100e6), (2.5e6, 100.4e6), (0.96e6, 100.03e6)])
def test_events_are_in_the_recordings_own_samples(tuned, scene, assert_events, rate, center):
    high, outside = (100.2e6 - center) / rate, 0.45
    samples = scene(60_000, (10_000, 20_000, high), (40_000, 50_000, outside))
    samples[30_001:30_010] = np.nan
    events = scan(Recording(samples, rate, center), tuned)
    assert_events(events, [(10_000, 20_000, "high"), (30_001, 30_010, NAN_LABEL)], 60)
    assert (
        scan(Recording(samples, 1, 1), tuned, sample_rate=rate, center_frequency=center) == events
    )


def test_each_tuning_of_a_recording_is_converted_by_itself(tuned, scene):
    segments = [(0, 20_000, 100e6), (20_000, 40_000, 99.6e6)]
    samples = scene(40_000, (5_000, 9_000, 0.1), (25_000, 29_000, 0.1))
    events = scan(Recording(samples, 2e6, segments=segments), tuned)
    assert [event.label for event in events] == ["high", "low"]


@pytest.mark.parametrize(
    ("rate", "center", "cause"),
    [
        (None, 100e6, "does not give its sample rate"),
        (1e6, None, "does not give its centre frequency"),
        (0.5e6, 100e6, "covers 50%"),
        (1e6, 100.2e6, "covers 80%"),
        (1e6, 2.4e9, "covers 0%"),
        (1e9, 100e6, "over 500 times"),
    ],
)
def test_what_cannot_be_converted_is_refused(tuned, scene, rate, center, cause):
    with pytest.raises(ValueError, match=cause):
        scan(Recording(scene(2_000), rate, center), tuned)


def test_real_and_complex_are_not_mixed(tuned, scene):
    with pytest.raises(
        ValueError, match="trained on complex IQ records, but the recording is real"
    ):
        scan(Recording(scene(2_000).real, 1e6, 100e6), tuned)
    with pytest.raises(ValueError, match="cannot be shifted"):
        converted(scene(2_000).real, 2, 0.1)


def test_a_model_without_a_centre_scans_any_band(detector, scene):
    model = make_pipeline(Receiver(1e6), detector()).fit(np.full((1, 500), 1j))
    events = scan(Recording(scene(9_000, (0, 9_000, 0.1)), 2e6, 2.4e9), model)
    assert [event.label for event in events] == ["high"]


def test_every_way_of_declaring_a_receiver_survives_search_and_saving(scene, tmp_path):
    scenarios, y = make_emitter_scenarios(4, random_state=0)
    X = skjam.EmitterSimulator().transform(scenarios)
    ready = skjam.make_emitter_pipeline(sample_rate=1e9, center_frequency=5310e6, random_state=0)
    ready.set_params(recognizer__estimator__n_steps=20, recognizer__n_copies=1)
    features = skjam.PulseFeatures(sample_rate=1e9, center_frequency=5310e6)
    faster = signal.resample(X[:3].ravel(), 4 * 3 * 2048)
    for model, data in (
        (ready, X),
        (make_pipeline(features, GaussianNB()), X),
        (make_pipeline(skjam.EmitterSimulator(), skjam.PulseFeatures(), GaussianNB()), scenarios),
    ):
        search = GridSearchCV(clone(model), {}, cv=[(np.arange(24),) * 2]).fit(data, y)
        skjam.save(search, path := tmp_path / f"{model.steps[0][0]}.skjam")
        loaded = skjam.load(path)
        events = scan(Recording(faster, 4e9, 5310e6), loaded)
        assert [event.label for event in events] == search.predict(data[:3]).astype(str).tolist()
        with pytest.raises(ValueError, match="covers 0%"):
            scan(Recording(scene(9_000), 1e9, 9.4e9), loaded)


def test_pulses_within_a_narrower_recording_keep_their_names(emitter_model, scene):
    X, _ = make_emitters(6, snr_db=30, random_state=3)
    carriers = skjam.PulseFeatures(measurements=["carrier"]).fit_transform(X)[:, 0]
    X = X[np.abs(carriers - 0.15) < 0.18]
    samples = X.ravel() * np.exp(-2j * np.pi * 0.15 * np.arange(X.size))
    recording = Recording(signal.resample_poly(samples, 1, 2), 500e6, 5460e6)
    events = scan(recording, make_pipeline(Receiver(1e9, 5310e6).fit(X), emitter_model))
    assert [event.start // 1024 for event in events] == list(range(len(X)))
    assert np.mean([event.label for event in events] == emitter_model.predict(X).astype(str)) > 0.9


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("step", [Receiver(1e6), KnownPulses()], ids=repr)
def test_the_steps_pass_scikit_learn_checks(step):
    check_estimator(step, expected_failed_checks={"check_complex_data": "IQ records are complex"})


def test_a_centre_needs_a_rate():
    with pytest.raises(ValueError, match="needs a sample_rate"):
        Receiver(center_frequency=1e9).fit(np.ones((1, 8)))
