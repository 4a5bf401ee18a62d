"""PulseFeatures against the truth of signals that are built here, without the simulator."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from skjam.features import PulseFeatures
from skjam.features._pulse_detection import best_run

BARKER_13 = np.pi * np.array([0, 0, 0, 0, 0, 1, 1, 0, 0, 1, 0, 1, 0])
FRANK_16 = np.pi / 2 * np.outer(range(4), range(4)).ravel()


def pulse(n=2048, start=500, width=800, carrier=0.1, sweep=0.0, code=(0.0,)):
    """Return a unit pulse; frequencies are in cycles per sample."""
    frequency = carrier + sweep * ((np.arange(width) + 0.5) / width - 0.5)
    chips = np.asarray(code)[np.arange(width) * len(code) // width]
    record = np.zeros(n, complex)
    record[start : start + width] = np.exp(1j * (2 * np.pi * np.cumsum(frequency) + chips))
    return record


def noisy(record, snr_db, n_records=1, seed=0):
    noise = np.random.default_rng(seed).standard_normal((n_records, 2 * len(record))).view(complex)
    return record + noise * np.sqrt(10 ** (-snr_db / 10) / 2)


def measure(X, **params):
    """Return each measurement's median over the records."""
    features = PulseFeatures(**params).fit(X)
    medians = np.median(features.transform(X), axis=0)
    return dict(zip(features.get_feature_names_out(), medians, strict=True))


def frequency_error(measured, true):
    return abs((measured - true + 0.5) % 1 - 0.5)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    n=st.integers(500, 5000),
    duty=st.floats(0.2, 1),
    place=st.floats(0, 1),
    sweep=st.floats(-0.9, 0.9),
    offset=st.floats(-1, 1),
    snr_db=st.floats(10, 50),
)
def test_any_chirp_is_measured(n, duty, place, sweep, offset, snr_db):
    width = round(duty * n)
    start, carrier = round(place * (n - width)), offset * (1 - abs(sweep)) / 2
    found = measure(noisy(pulse(n, start, width, carrier, sweep), snr_db))
    assert found["start"] == pytest.approx(start, abs=0.005 * n + 2)
    assert found["width"] == pytest.approx(width, rel=0.03)
    assert frequency_error(found["carrier"], carrier) < 0.2 / width + 0.015 * abs(sweep)
    assert found["chirp_rate"] * width**2 == pytest.approx(sweep * width, abs=0.7)
    assert found["snr_db"] == pytest.approx(snr_db, abs=1.5)
    assert found["chirp_fit"] > 0.9


@pytest.mark.parametrize("sample_rate", [48e3, 2.5e9])
def test_units_are_si(sample_rate):
    X = noisy(pulse(sweep=0.2), 20)
    found = measure(X, sample_rate=sample_rate, center_frequency=3 * sample_rate)
    assert found["carrier"] == pytest.approx(3.1 * sample_rate, rel=1e-3)
    assert found["start"] == pytest.approx(500 / sample_rate, rel=0.01)
    assert found["width"] == pytest.approx(800 / sample_rate, rel=0.01)
    assert found["bandwidth"] == pytest.approx(0.2 * sample_rate, rel=0.03)
    assert found["chirp_rate"] == pytest.approx(0.2 / 800 * sample_rate**2, rel=0.01)
    assert found["time_bandwidth"] == pytest.approx(160, rel=0.03)
    offsets = [found[f"frequency_offset_{part}"] / sample_rate for part in range(1, 9)]
    assert_allclose(offsets, 0.2 * (np.arange(8) - 3.5) / 8, atol=0.004)


@pytest.mark.parametrize(
    "shape", [{}, {"sweep": 0.01}, {"sweep": -0.4}, {"code": BARKER_13}, {"code": FRANK_16}]
)
def test_pulses_below_the_noise_are_measured(shape):
    X = noisy(pulse(**shape), -4, n_records=20)
    carrier, width, snr_db = (
        PulseFeatures(measurements=["carrier", "width", "snr_db"]).fit_transform(X).T
    )
    assert np.quantile(abs(width - 800), 0.8) < 30
    assert np.quantile(abs(carrier - 0.1), 0.8) < 0.001 + 0.02 * abs(shape.get("sweep", 0))
    assert np.median(snr_db) == pytest.approx(-4, abs=1)


def test_fits_tell_the_modulation():
    shapes = ({}, {"sweep": 0.05}, {"code": BARKER_13}, {"code": FRANK_16})
    tone, chirp, barker, frank = (measure(noisy(pulse(**shape), 15)) for shape in shapes)
    assert tone["tone_fit"] > 0.95 > 0.4 > max(m["tone_fit"] for m in (chirp, barker, frank))
    assert chirp["chirp_fit"] > 0.95 > 0.7 > max(barker["chirp_fit"], frank["chirp_fit"])
    assert chirp["chirp_gain_db"] > 10 > 0.1 > tone["chirp_gain_db"]
    assert barker["binary_phase_fit"] > 0.9 > 0.6 > frank["binary_phase_fit"]
    assert frank["quaternary_phase_fit"] > 0.8 > 0.3 > chirp["quaternary_phase_fit"]
    assert tone["autocorrelation_1_4"] == pytest.approx(0.75, abs=0.08)
    assert barker["autocorrelation_1_4"] < 0.15
    assert frequency_error(barker["carrier"], 0.1) < 1e-4
    assert frequency_error(frank["carrier"], 0.1) < 1e-4


def test_frequency_spread_shows_where_the_phase_steps():
    found = measure(noisy(pulse(code=np.pi * (np.arange(16) >= 5)), 20))
    assert np.argmax([found[f"frequency_spread_{part}"] for part in range(1, 9)]) == 2


def test_envelope_ripple_follows_amplitude_modulation():
    envelope = 1 + 0.4 * np.cos(2 * np.pi * np.arange(2048) / 100)
    wide = pulse(start=0, width=2048, sweep=0.2)
    expected = envelope.std() / np.sqrt(np.mean(envelope**2))
    assert measure(noisy(wide * envelope, 30))["envelope_ripple"] == pytest.approx(
        expected, abs=0.03
    )
    assert measure(noisy(wide, 30))["envelope_ripple"] < 0.08


@pytest.mark.parametrize("carrier", [-0.5, 0.498, 0.0])
def test_a_band_that_wraps_around_is_one_band(carrier):
    found = measure(noisy(pulse(carrier=carrier, sweep=0.05), 20))
    assert frequency_error(found["carrier"], carrier) < 0.001
    assert found["bandwidth"] == pytest.approx(0.05, rel=0.1)


@pytest.mark.parametrize(("n", "width"), [(40, 20), (1009, 1009), (2048, 16), (100_003, 300)])
def test_extreme_lengths_and_duties(n, width):
    found = measure(noisy(pulse(n, n - width, width, -0.3), 25))
    assert found["width"] == pytest.approx(width, rel=0.03, abs=1)
    assert frequency_error(found["carrier"], -0.3) < 0.1 / width


@pytest.mark.parametrize("shape", [{}, {"sweep": 0.5}, {"code": BARKER_13}])
def test_noise_free_pulses(shape):
    found = measure([pulse(**shape)])
    assert (found["start"], found["width"]) == pytest.approx((500, 800), abs=2)
    assert found["snr_db"] > 15


def test_a_real_signal_is_measured_on_its_positive_frequencies():
    found = measure(noisy(pulse(carrier=-0.2, sweep=-0.1), 15, n_records=5).real)
    assert found["carrier"] == pytest.approx(0.2, abs=0.002)
    assert found["chirp_rate"] == pytest.approx(0.1 / 800, rel=0.02)
    assert found["width"] == pytest.approx(800, rel=0.01)
    assert found["snr_db"] == pytest.approx(15, abs=1)


def test_zero_padding_is_not_mistaken_for_a_low_noise_floor():
    X = np.pad(noisy(pulse(), 0, n_records=5), ((0, 0), (0, 4000)))
    found = measure(X)
    assert found["width"] == pytest.approx(800, rel=0.03)
    assert found["snr_db"] == pytest.approx(0, abs=1)


def test_plain_noise_has_little_energy():
    features = PulseFeatures(measurements=["snr_db", "width"])
    snr_db, width = features.fit_transform(noisy(np.zeros(2048), 0, n_records=50)).T
    assert np.all(snr_db + 10 * np.log10(width) < 17)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n", [1, 2, 3, 7, 33, 300, 2048])
def test_degenerate_records_give_finite_values(n):
    clipped = np.clip(noisy(pulse(n, 0, n), 10)[0].view(float), -0.1, 0.1).view(complex)
    spike = np.eye(1, n, n // 2)[0]
    X = np.vstack([np.zeros(n), np.ones(n), spike, 1j * spike, clipped, noisy(np.zeros(n), 0, 20)])
    assert np.isfinite(PulseFeatures().fit_transform(X)).all()


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    arrays(
        np.complex64,
        st.tuples(st.just(2), st.integers(1, 200)),
        elements=st.complex_numbers(max_magnitude=2.0**100, width=64),
    )
)
def test_any_finite_record_gives_a_pulse_within_it(X):
    table = PulseFeatures().fit_transform(X)
    carrier, start, width = table[:, :3].T
    assert np.isfinite(table).all()
    assert np.all((abs(carrier) <= 0.5) & (start >= 0) & (width > 0))
    assert np.all(start + width <= X.shape[1] + 1e-3)


@pytest.fixture(scope="module")
def mixed():
    shapes = ({}, {"sweep": 0.6}, {"code": FRANK_16}, {"width": 40}, {"start": 0, "width": 2048})
    return np.vstack([noisy(pulse(**shape), 10, 2) for shape in shapes])


def assert_same_measurements(actual, expected):
    scale = abs(expected).max(axis=0)
    assert_allclose(actual / scale, expected / scale, atol=1e-3)


@pytest.mark.parametrize("gain", [1e-6, 1e6, 1j])
def test_gain_changes_nothing(mixed, gain):
    features = PulseFeatures().fit(mixed)
    assert_same_measurements(features.transform(gain * mixed), features.transform(mixed))


def test_rows_do_not_depend_on_their_batch(mixed):
    features = PulseFeatures().fit(mixed)
    alone = np.vstack([features.transform(record[None]) for record in mixed])
    assert_same_measurements(alone, features.transform(mixed))


def test_memory_does_not_grow_with_the_number_of_records(mixed):
    def peak(n_records):
        X = np.broadcast_to(mixed[0].astype(np.complex64), (n_records, 2048))
        tracemalloc.start()
        PulseFeatures().fit_transform(X)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(1536) < 1.3 * peak(512)


def test_measurements_selects_and_orders_columns(mixed):
    features = PulseFeatures(measurements=["width", "carrier"]).fit(mixed)
    assert features.get_feature_names_out().tolist() == ["width", "carrier"]
    assert_allclose(features.transform(mixed), PulseFeatures().fit_transform(mixed)[:, [2, 0]])


@pytest.mark.parametrize(
    "params",
    [
        {"sample_rate": 0},
        {"center_frequency": np.nan},
        {"measurements": "width"},
        {"measurements": []},
        {"measurements": ["width", "width"]},
        {"measurements": ["colour"]},
    ],
)
def test_bad_parameters_are_named(mixed, params):
    with pytest.raises(ValueError, match=next(iter(params))):
        PulseFeatures(**params).fit(mixed)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.integers(-5, 5), min_size=1, max_size=12))
def test_best_run_matches_a_brute_force_search(gains):
    (start,), (stop,) = best_run(np.array([gains], float))
    best = max(sum(gains[i:j]) for j in range(1, len(gains) + 1) for i in range(j))
    assert start < stop
    assert sum(gains[start:stop]) == best


@pytest.mark.parametrize("width", [100, 400, 1500])
def test_a_noise_free_pulse_has_a_very_high_snr(width):
    record = np.zeros(2048, complex)
    record[300 : 300 + width] = np.exp(1.3j * np.arange(width))
    assert PulseFeatures(measurements=["snr_db"]).fit_transform([record]).item() > 60
