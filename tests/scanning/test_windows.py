import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from joblib import Parallel, delayed

from skjam.io import Recording
from skjam.scanning import NAN_LABEL, Event, scan

quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)


def test_runs_of_windows_become_events_with_the_bursts_own_edges(detector, scene, assert_events):
    samples = scene(30_000, (3_120, 9_870, 0.2), (8_000, 15_333, -0.2), (20_111, 20_611, 0.2))
    events = scan(samples, detector())
    assert_events(
        events, [(3_120, 9_870, "high"), (8_000, 15_333, "low"), (20_111, 20_611, "high")]
    )
    assert {tuple(map(type, event)) for event in events} == {(int, int, str, float)}
    assert all(0.9 < event.score <= 1 for event in events)


@quick
@given(start=st.integers(0, 5_623), overlap=st.sampled_from([0, 0.5, 0.8]))
def test_a_burst_is_found_wherever_it_falls(detector, scene, start, overlap):
    (event,) = scan(scene(6_123, (start, start + 500, 0.2)), detector(), overlap=overlap)
    assert 0 <= event.start <= start + 30
    assert start + 470 <= event.stop <= 6_123


def test_the_tail_is_scanned(detector, scene, assert_events):
    events = scan(scene(5_200, (5_050, 5_200, 0.2)), detector())
    assert_events(events, [(5_050, 5_200, "high")])


@quick
@given(chunk_size=st.integers(1, 30_000), overlap=st.sampled_from([0, 0.37, 0.5]))
def test_the_chunk_size_changes_nothing(detector, scene, chunk_size, overlap):
    samples = scene(20_077, (900, 1_500, 0.2), (4_000, 9_000, -0.2, 0.4), (19_700, 20_077, 0.2))
    samples[[6_000, 6_300, 12_000]] = np.nan
    samples[14_000:16_000] = 0
    model = detector(false_alarms=0.02)
    whole = scan(samples, model, overlap=overlap)
    assert len(whole) >= 6
    assert scan(samples, model, overlap=overlap, chunk_size=chunk_size) == whole


@pytest.mark.parametrize("false_alarms", [0.01, 0.3])
def test_confident_false_alarms_are_dropped_and_bursts_kept(detector, scene, false_alarms):
    starts = range(20_000, 1_000_000, 100_007)
    samples = scene(1_000_000, *((start, start + 500, -0.2) for start in starts))
    model = detector(false_alarms=false_alarms)
    assert model.predict(scene(500_000).reshape(-1, 500)).sum() > 3
    events = scan(samples, model)
    assert len(events) == len(starts)
    assert all(
        event.start < at + 250 < event.stop for event, at in zip(events, starts, strict=True)
    )


def test_false_alarms_are_dropped_in_coloured_noise_with_a_spur(detector, scene):
    samples = np.convolve(scene(500_000), [0.5, 1, 0.5], "same") + 0.5
    assert scan(samples, detector(false_alarms=0.01)) == []


def test_a_lasting_label_needs_no_rise_in_power(detector, scene, assert_events):
    assert_events(scan(scene(9_000, (0, 9_000, 0.2)), detector()), [(0, 9_000, "high")], 0)


def test_a_window_half_filled_by_a_burst_gives_no_label_of_its_own(detector, scene, assert_events):
    class MisreadsEdges(type(detector())):
        def predict_proba(self, X):
            halves = (np.abs(X) ** 2).reshape(len(X), 2, -1).mean(axis=2)
            scores = super().predict_proba(X)
            scores[halves.max(axis=1) > 1.5 * halves.min(axis=1)] = 1, 0
            return scores

    model = MisreadsEdges().fit(np.ones((1, 500)))
    samples = scene(20_000, (2_200, 2_700, 0.2), (8_100, 14_320, 0.2))
    for overlap in (0, 0.5):
        events = scan(samples, model, overlap=overlap)
        assert_events(events, [(2_200, 2_700, "high"), (8_100, 14_320, "high")])


@pytest.mark.parametrize("n_samples", [0, 1, 120, 499])
def test_recordings_shorter_than_a_window(detector, scene, n_samples):
    assert scan(scene(n_samples), detector()) == []
    if n_samples > 1:
        events = scan(scene(n_samples, (0, n_samples, 0.2)), detector())
        assert [event[:3] for event in events] == [(0, n_samples, "high")]


def test_a_model_of_many_lengths_gets_short_recordings_as_they_are(detector, scene):
    model, samples = detector(window=5_000), scene(100, (0, 100, 0.2, 1))
    assert scan(samples, model) == []
    model.shortest_record_ = 128
    assert [event[:3] for event in scan(samples, model)] == [(0, 100, "high")]


def test_nan_is_reported_and_everything_beside_it_scanned(detector, scene, assert_events):
    samples = scene(20_000, (4_000, 8_000, 0.2), (12_000, 12_200, -0.2))
    samples[:7] = np.inf
    samples[5_003:6_001] = np.nan
    samples[12_200:14_000:400] = complex(0, np.nan)
    events = scan(samples, detector())
    spoilt = [event for event in events if event.label == NAN_LABEL]
    assert [event[:2] for event in spoilt] == [(0, 7), (5_003, 6_001), (12_200, 13_801)]
    labelled = [event for event in events if event not in spoilt]
    assert_events(
        labelled, [(4_000, 5_003, "high"), (6_001, 8_000, "high"), (12_000, 12_200, "low")]
    )
    assert scan(samples * np.nan, detector()) == [Event(0, 20_000, NAN_LABEL, 1.0)]


def test_zeros_get_no_label_and_do_not_turn_noise_into_a_burst(detector, scene, assert_events):
    class TakesUnevenPowerForJamming(type(detector())):
        def predict_proba(self, X):
            assert X.any(axis=1).all()
            return np.maximum(super().predict_proba(X), np.c_[(X == 0).any(axis=1)] * [0, 1])

    model = TakesUnevenPowerForJamming().fit(np.ones((1, 500)))
    samples = scene(20_000)
    samples[5_100:9_100] = samples[15_000:15_100] = 0
    assert scan(samples, model) == scan(0 * samples, model) == []
    noise_free = scene(9_000, (4_100, 4_700, 0.2)) - scene(9_000)
    assert_events(scan(noise_free, model), [(4_100, 4_700, "high")], 1)


@pytest.mark.parametrize("gain", [1e-25, 1e25])
def test_gain_changes_nothing(detector, scene, gain):
    samples, model = scene(20_000, (3_120, 3_700, 0.2)), detector(false_alarms=0.2)
    assert scan(samples * np.float32(gain), model) == scan(samples, model) != []


def test_no_event_spans_a_break_in_the_recording(detector, scene, assert_events):
    segments = [(0, 4_000, None), (4_000, 9_000, None)]
    events = scan(Recording(scene(9_000, (3_000, 6_000, 0.2)), segments=segments), detector())
    assert_events(events, [(3_000, 4_000, "high"), (4_000, 6_000, "high")])


def test_files_scan_alike_in_parallel_and_in_turn(detector, scene, tmp_path):
    paths = [tmp_path / f"{seed}.cf32" for seed in range(3)]
    recordings = [scene(9_000, (2_000 * seed, 7_000, 0.2), seed=seed) for seed in range(3)]
    for path, samples in zip(paths, recordings, strict=True):
        samples.tofile(path)
    model = detector()
    found = Parallel(2, prefer="threads")(delayed(scan)(path, model) for path in paths)
    assert found == [scan(samples, model) for samples in recordings]
    assert all(found)


def test_a_file_is_never_read_whole(detector, scene, monkeypatch):
    recording, sizes = Recording(scene(200_000, (0, 200_000, 0.2))), []
    read = recording.samples._read
    monkeypatch.setattr(recording.samples, "_read", lambda a, b: sizes.append(b - a) or read(a, b))
    assert len(scan(recording, detector(), chunk_size=5_000)) == 1
    assert max(sizes) == 5_000


def test_progress_goes_to_standard_error_only_when_asked(detector, scene, capsys):
    scan(scene(2_000), detector())
    assert capsys.readouterr() == ("", "")
    scan(scene(2_000), detector(), progress=True)
    out, err = capsys.readouterr()
    assert (out, "100%" in err) == ("", True)


@pytest.mark.parametrize(
    "option",
    [
        {"overlap": 1},
        {"chunk_size": 0},
        {"window": 2.5},
        {"threshold": 0},
        {"per_pulse": "yes"},
        {"sample_rate": -1},
        {"center_frequency": np.nan},
        {"labels": ["one"]},
        {"labels": ["same", "same"]},
    ],
)
def test_impossible_options_are_named(detector, scene, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        scan(scene(1_000), detector(), **option)


def test_scanning_needs_no_torch():
    program = "import sys, skjam.scanning; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
