from math import floor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skjam import Emitter, EmitterSimulator, JammingSimulator
from skjam.simulation import codes
from skjam.simulation.modulations import MODULATIONS
from skjam.simulation.waveforms import white_noise

every_modulation = pytest.mark.parametrize("name", MODULATIONS)


def pulse(name, n_samples=2000, bandwidth=0.1, seed=0):
    return MODULATIONS[name](np.random.default_rng(seed), n_samples, bandwidth)


def frequency(x):
    return np.angle(x[1:] * x[:-1].conj()) / (2 * np.pi)


def band_edges(x, share=0.8):
    power = np.cumsum(np.fft.fftshift(np.abs(np.fft.fft(x, 2**14)) ** 2))
    return (
        np.interp([(1 - share) / 2, (1 + share) / 2], power / power[-1], range(2**14)) / 2**14 - 0.5
    )


def tones(x):
    """Return the tone number of each sample."""
    return np.unique(np.round(frequency(x).astype(float) + 1e-3 / 7, 3), return_inverse=True)[1]


@every_modulation
@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(16, 40) | st.integers(16, 5000), st.floats(1e-9, 1), st.integers(0, 99))
def test_any_size_gives_a_repeatable_pulse_of_unit_amplitude(name, n_samples, bandwidth, seed):
    x = pulse(name, n_samples, bandwidth, seed)
    assert (x.shape, x.dtype) == ((n_samples,), np.complex64)
    np.testing.assert_allclose(np.abs(x), 1, atol=1e-6)
    np.testing.assert_array_equal(x, pulse(name, n_samples, bandwidth, seed))


@pytest.mark.parametrize("name", sorted(set(MODULATIONS) - {"unmodulated", "barker"}))
@pytest.mark.parametrize(("n_samples", "bandwidth"), [(2000, 0.05), (400, 0.5)])
def test_a_pulse_is_centred_and_about_as_wide_as_asked(name, n_samples, bandwidth):
    edges = [band_edges(pulse(name, n_samples, bandwidth, seed)) for seed in range(8)]
    low, high = np.mean(edges, axis=0) / bandwidth
    assert abs(low + high) < 0.1
    assert (0.35 if name == "nonlinear_fm" else 0.65) < high - low < 1.15


def test_no_two_modulations_are_the_same():
    pulses = np.array([pulse(name, 1024, 1 / 16) for name in MODULATIONS])
    likeness = np.abs(pulses @ pulses.conj().T) / 1024 - np.eye(19)
    assert likeness.max() < 0.99


def test_frequency_laws():
    time = np.linspace(-1, 1, 2001)[1:-1]
    np.testing.assert_allclose(frequency(pulse("unmodulated")), 0)
    np.testing.assert_allclose(frequency(pulse("lfm_up")), 0.05 * time, atol=1e-6)
    np.testing.assert_allclose(frequency(pulse("lfm_down")), -0.05 * time, atol=1e-6)
    triangle = frequency(pulse("lfm_triangular"))
    np.testing.assert_allclose(triangle * np.sign(triangle[0]), 0.1 * abs(time) - 0.05, atol=1e-4)

    bent = frequency(pulse("nonlinear_fm"))
    bent *= np.sign(bent[-1])
    laws = [0.05 * np.tan(bend * time) / np.tan(bend) for bend in np.linspace(1.1, 1.4, 100)]
    assert np.abs(bent - laws).max(axis=1).min() < 3e-4

    # Only a sinusoid is proportional to the sum of its values a fixed time before and after.
    swing = frequency(pulse("sinusoidal_fm"))
    assert abs(np.corrcoef(swing[50:-50], swing[:-100] + swing[100:])[0, 1]) > 1 - 1e-6
    np.testing.assert_allclose([swing.min(), swing.max()], [-0.05, 0.05], atol=1e-4)


def test_costas_pulses_hop_through_costas_sequences_of_every_order():
    orders = set()
    for seed in range(60):
        numbers = tones(pulse("costas", 2000, 0.4, seed))
        hops = tuple(numbers[np.diff(numbers, prepend=-1) != 0])
        moves = [(j - i, hops[j] - hops[i]) for j in range(len(hops)) for i in range(j)]
        assert len(set(hops)) == len(hops)
        assert len(set(moves)) == len(moves)
        assert np.ptp(np.bincount(numbers)) <= 2
        orders.add(len(hops))
    assert orders == {3, 4, 5, 6, 7, 10, 12, 16}


def test_fsk_has_two_or_four_tones_and_is_never_a_costas_pulse():
    counts = set()
    for seed in range(300):
        numbers = tones(pulse("fsk", 400, 0.1, seed))
        counts.add(numbers.max() + 1)
        assert np.count_nonzero(np.diff(numbers)) > numbers.max()
    assert counts == {2, 4}


@pytest.mark.parametrize(
    ("name", "phases"),
    [
        *(("barker", codes.barker(length)) for length in (5, 7, 11, 13)),
        ("frank", codes.frank(7)),
        ("p1", codes.p1(7)),
        ("p2", codes.p2(6)),
        ("p3", codes.p3(50)),
        ("p4", codes.p4(50)),
    ],
)
def test_a_code_has_one_chip_per_unit_of_time_bandwidth(name, phases):
    expected = np.exp(1j * phases).repeat(10)
    np.testing.assert_allclose(pulse(name, len(expected), 0.1), expected, atol=1e-5)


def test_zadoff_chu_takes_every_root_but_those_of_p4():
    chips = np.array([pulse("zadoff_chu", 20, 1, seed) for seed in range(60)])
    roots = np.round(-np.angle(chips[:, 1]) * 20 / np.pi)
    assert set(roots) == {3, 7, 9, 11, 13, 17}


def test_polytime_codes_follow_their_textbook_formulas():
    n_states, k, T, sweep = 2, 4, 1024, 1 / 16
    segments = [(t, k * t // T) for t in range(T)]
    states = {
        "t1": [(k * t - j * T) * j * n_states / T for t, j in segments],
        "t2": [(k * t - j * T) * (2 * j - k + 1) / T * n_states / 2 for t, j in segments],
        "t3": [n_states * sweep * t**2 / (2 * T) for t in range(T)],
        "t4": [n_states * sweep * (t**2 / (2 * T) - t / 2) for t in range(T)],
    }
    bandwidths = {"t1": 24 / T, "t2": 12 / T, "t3": 2 * sweep, "t4": sweep}
    for name, steps in states.items():
        expected = np.exp(2j * np.pi / n_states * np.array([floor(step) for step in steps]))
        np.testing.assert_allclose(pulse(name, T, bandwidths[name]), expected, atol=1e-9)


@pytest.mark.parametrize("bits", [np.random.PCG64, np.random.MT19937, np.random.Philox])
def test_noise_is_circular_with_any_generator(bits):
    noise = white_noise(np.random.Generator(bits(0)), 20_000)
    moments = [noise.mean(), np.mean(noise**2), np.mean(np.abs(noise) ** 2)]
    np.testing.assert_allclose(moments, [0, 0, 1], atol=0.03)


@every_modulation
def test_every_echo_is_the_radars_own_pulse(name):
    simulator = JammingSimulator(waveform=name)
    own = simulator.radar_pulse()
    np.testing.assert_allclose(own, pulse(name, 400, 0.5), atol=1e-5)
    for record in simulator.transform([[*[np.nan] * 4, 60, seed] for seed in (1, 2)]):
        assert np.abs(np.correlate(record, own)).max() == pytest.approx(400_000, rel=1e-3)


def test_repeaters_replay_the_chosen_waveform():
    nan, simulator = np.nan, JammingSimulator(waveform="unmodulated", isrj_repeats=1)
    for record in simulator.transform([[60, nan, nan, nan, nan, 1], [nan, nan, nan, 60, nan, 1]]):
        assert np.abs(band_edges(record)).max() < 0.05


def test_an_emitter_sends_its_waveform_on_its_carrier_with_a_drawn_bandwidth():
    table = [Emitter([(5.4e9, 5.4e9)], 2048e-9, waveform="lfm_down", bandwidth=(50e6, 100e6))]
    X = EmitterSimulator(table).transform([[0, 100, seed] for seed in range(150)])
    sweeps, centres = np.polyfit(np.linspace(-0.5, 0.5, 2047), frequency(X.T) * 1e3, 1)
    np.testing.assert_allclose(centres, 90, atol=0.01)
    np.testing.assert_allclose([sweeps.min(), sweeps.max()], [-100, -50], atol=4)


def test_a_barker_emitter_needs_no_bandwidth():
    table = [Emitter([(0, 0)], 130, waveform="barker")]
    simulator = EmitterSimulator(table, sample_rate=1, center_frequency=0, n_samples=130)
    chips = simulator.transform([[0, 100, 0]])[0, ::10]
    np.testing.assert_allclose(chips / chips[0], np.exp(1j * codes.barker(13)), atol=1e-3)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"waveform": "chirp", "bandwidth": 1e7}, "waveform must be one of"),
        ({"waveform": "p4"}, "bandwidth must be"),
        ({"waveform": "p4", "bandwidth": 2e9}, "bandwidth must be"),
        ({"waveform": "p4", "bandwidth": 9e8}, "bands"),
        ({"waveform": "p4", "bandwidth": 1e7, "width": 1e-8}, "width"),
        ({"waveform": "p4", "bandwidth": 1e7, "chirp_rate": 1e12}, "no chirp_rate"),
        ({"waveform": "p4", "bandwidth": 1e7, "phase_code": [0, 1]}, "phase_code"),
        ({"bandwidth": 1e7}, "needs a waveform"),
    ],
)
def test_impossible_emitters(fields, cause):
    emitter = Emitter(**{"bands": [(5.3e9, 5.4e9)], "width": 1e-6, **fields})
    with pytest.raises(ValueError, match=cause):
        EmitterSimulator([emitter]).transform([[0, 0, 0]])


@pytest.mark.parametrize(
    "parameters", [{"waveform": "chirp"}, {"pulse_width": 0.5e-6, "waveform": "frank"}]
)
def test_impossible_radars(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        JammingSimulator(**parameters).radar_pulse()
