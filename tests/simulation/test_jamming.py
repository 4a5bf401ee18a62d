import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal, stats

from skjam import JammingSimulator
from skjam.datasets import make_jamming, make_jamming_scenarios
from skjam.simulation import JAMMERS, jammers

RATE = 20e6
TIME = np.arange(400) / RATE
CHIRP = signal.chirp(TIME + 0.5 / RATE, -5e6, 20e-6, 5e6, complex=True)


def power_db(records):
    return 10 * np.log10(np.mean(np.abs(records) ** 2))


def without_noise(scenarios, **parameters):
    simulator, silent = JammingSimulator(**parameters), np.array(scenarios)
    silent[:, :5] = np.nan
    return simulator.transform(scenarios) - simulator.transform(silent)


def alone(name, n=40, **parameters):
    options = {"jammers": [name], "n_clean": 0, "echo_snr_db": None, "random_state": 0}
    return without_noise(make_jamming_scenarios(n, jnr_db=40, **options)[0], **parameters) / 100


def test_radar_pulse_is_the_protocols_chirp():
    assert abs(np.vdot(JammingSimulator().radar_pulse(), CHIRP)) == pytest.approx(400, rel=1e-5)


def test_noise_is_white_circular_gaussian_of_unit_power():
    noise = JammingSimulator().transform([[np.nan] * 5 + [seed] for seed in range(100)]).ravel()
    assert power_db(noise) == pytest.approx(0, abs=0.05)
    assert stats.kstest(noise.view(np.float32), "norm", args=(0, 0.5**0.5)).pvalue > 0.001
    assert abs(np.mean(noise**2)) < 0.01
    assert np.abs(signal.correlate(noise, noise)[len(noise) :]).max() / len(noise) < 0.012


@pytest.mark.parametrize("jnr_db", [-5, 0, 25])
def test_measured_jnr(jnr_db):
    S, Y = make_jamming_scenarios(20, jnr_db=jnr_db, n_clean=0, echo_snr_db=None, random_state=1)
    jamming = without_noise(S)
    noise_db = power_db(JammingSimulator().transform(S) - jamming)
    for combination in np.unique(Y, axis=0):
        measured = power_db(jamming[(combination == Y).all(axis=1)]) - noise_db
        assert measured == pytest.approx(jnr_db, abs=0.1)


@pytest.mark.parametrize("other", ["isrj", "noise_am", "dense_false_target"])
@pytest.mark.parametrize("ratio_db", [-10, 0, 15])
def test_measured_power_ratio(other, ratio_db):
    S, _ = make_jamming_scenarios(
        10,
        power_ratio_db=ratio_db,
        jammers=["noise_fm", other],
        n_jammers=2,
        n_clean=0,
        echo_snr_db=None,
        random_state=2,
    )
    muted = S.copy()
    muted[:, JAMMERS.index(other)] = -300
    fm = without_noise(muted)
    assert power_db(fm) - power_db(without_noise(S) - fm) == pytest.approx(ratio_db, abs=0.1)


def test_echo_is_one_pulse_at_its_snr():
    for echo in without_noise([[np.nan] * 4 + [20, seed] for seed in range(5)]):
        assert np.count_nonzero(echo) == 400
        assert np.abs(signal.correlate(echo, CHIRP)).max() == pytest.approx(10 * 400, rel=1e-4)


def test_isrj_replays_each_slice_straight_after_taking_it():
    pulse = np.arange(1, 9).astype(np.complex64)
    assert jammers.isrj(pulse, 2, 2).real.tolist() == [1, 2, 1, 2, 0, 0, 7, 8, 7, 8]
    assert jammers.isrj(pulse[:7], 3, 1).real.tolist() == [1, 2, 3, 0, 0, 0, 7]


def test_isrj_slices_span_the_protocols_widths_and_repeats():
    widths, repeats = [], set()
    for record in alone("isrj", 200):
        edges = np.flatnonzero(np.diff(np.abs(record) > 0.1, prepend=False, append=False))
        on, off = np.diff(edges)[:2]
        widths.append(off)
        repeats.add(on / off)
    assert repeats == {1, 2, 3}
    assert 20 <= min(widths) <= 23
    assert 77 <= max(widths) <= 80


def test_noise_am_is_real_noise_on_a_carrier_with_half_the_power():
    for record in alone("noise_am", 5, am_carrier=0.7e6):
        baseband = record * np.exp(-2j * np.pi * 0.7e6 / RATE * np.arange(2000))
        baseband /= baseband.mean()
        assert np.abs(baseband.imag).max() < 1e-3
        assert baseband.real.std() == pytest.approx(1, abs=0.1)


def test_noise_am_keeps_to_a_narrow_bandwidth():
    spectrum = np.abs(np.fft.fft(alone("noise_am", am_carrier=0, am_bandwidth=4e6))) ** 2
    frequency = np.abs(np.fft.fftfreq(2000, 1 / RATE))
    assert spectrum[:, frequency > 2.01e6].sum() < 1e-6 * spectrum.sum()
    assert spectrum[:, frequency > 1e6].sum() / spectrum.sum() == pytest.approx(0.25, abs=0.02)


def test_noise_fm_has_a_constant_envelope_a_sweep_and_frequency_noise():
    def frequency(records):
        return np.angle(records[:, 1:] * records[:, :-1].conj()) * RATE / (2 * np.pi)

    np.testing.assert_allclose(np.abs(alone("noise_fm")), 1, atol=1e-4)
    assert frequency(alone("noise_fm", fm_sweep=0)).std() == pytest.approx(2e6, rel=0.02)
    slopes = np.median(np.diff(frequency(alone("noise_fm", fm_deviation=0))), axis=1) * RATE
    assert 39e-6 < (40e6 / slopes).min() < 45e-6
    assert 75e-6 < (40e6 / slopes).max() < 81e-6


def test_dense_false_targets_compress_to_equal_peaks():
    counts = set()
    for record in alone("dense_false_target"):
        compressed = np.abs(signal.correlate(record, CHIRP))
        peaks, _ = signal.find_peaks(compressed, height=0.75 * compressed.max())
        counts.add(len(peaks))
        assert np.all((np.diff(peaks) >= 19) & (np.diff(peaks) <= 201))
    assert counts == {3, 4, 5}


@settings(derandomize=True, deadline=None, max_examples=15)
@given(seed=st.integers(0, 2**32), rows=st.lists(st.integers(0, 15), min_size=1, max_size=6))
def test_a_row_gives_the_same_record_in_any_order_or_subset(seed, rows):
    S, _ = make_jamming_scenarios(1, random_state=seed)
    simulator = JammingSimulator()
    np.testing.assert_array_equal(simulator.transform(S[rows]), simulator.transform(S)[rows])


def test_a_row_gives_the_same_record_in_another_process():
    S, _ = make_jamming_scenarios(1, random_state=0)
    parts = joblib.Parallel(2)(joblib.delayed(JammingSimulator().transform)(s) for s in (S, S))
    np.testing.assert_array_equal(parts[1], make_jamming(1, random_state=0)[0])
    assert parts[1].dtype == np.complex64


def test_trains_longer_than_the_record_keep_their_power():
    records = alone("dense_false_target", n_samples=512)
    assert records.shape == (40, 512)
    assert power_db(records) == pytest.approx(0, abs=0.01)


def test_recordings_are_sent_to_the_rest_of_the_pipeline():
    X, _ = make_jamming(1, random_state=0)
    for recordings in (X, X.real, np.stack([X.real, X.imag], axis=2), X[:, :6]):
        with pytest.raises(ValueError, match=r"pipe\[1:\]"):
            JammingSimulator().transform(recordings)


def test_reordered_named_columns_are_refused():
    S, _ = make_jamming_scenarios(1, random_state=0)
    table = pd.DataFrame(S, columns=JammingSimulator.scenario_columns)
    with pytest.raises(ValueError, match="order"):
        JammingSimulator().transform(table.iloc[:, [1, 0, 2, 3, 4, 5]])


@pytest.mark.parametrize(
    ("parameters", "row", "cause"),
    [
        ({"bandwidth": 30e6}, [0, 0, 0, 0, 0, 1], "bandwidth"),
        ({"pulse_width": 1e-3}, [0, 0, 0, 0, 0, 1], "pulse_width"),
        ({"isrj_repeats": (3, 1)}, [0, 0, 0, 0, 0, 1], "ordered"),
        ({}, [0, 0, 0, 0, 0, 0.5], "seed"),
        ({}, [900, 0, 0, 0, 0, 1], "dB"),
    ],
)
def test_impossible_settings(parameters, row, cause):
    with pytest.raises(ValueError, match=cause):
        JammingSimulator(**parameters).transform([row])
