"""Each kind of jamming has its defining property, measured against an independent reference."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal, stats

from skjam.simulation import jammers

N = 2**14
PULSE = signal.chirp(np.arange(400) + 0.5, -0.2, 400, 0.2, complex=True).astype(np.complex64)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def frequency_of(x):
    return np.angle(x[1:] * x[:-1].conj()) / (2 * np.pi)


def share_within(x, bandwidth):
    frequencies, power = signal.periodogram(x, window="hann", return_onesided=False, detrend=False)
    return power[np.abs(frequencies) <= bandwidth / 2].sum() / power.sum()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"n_repeats": 1}, [1, 2, 0, 0, 5, 6, 0, 0, 9, 10]),
        ({"n_repeats": 1, "period": 5}, [1, 2, 0, 0, 0, 6, 7, 0, 0, 0, 11, 12]),
        ({"n_repeats": 2}, [1, 2, 1, 2, 0, 0, 7, 8, 7, 8]),
        ({"n_repeats": 2, "cyclic": True}, [1, 2, 0, 0, 0, 0, 7, 8, 1, 2]),
        ({"n_repeats": 2, "period": 4}, [1, 2, 1, 2, 5, 6, 5, 6, 9, 10, 9, 10]),
    ],
    ids=["direct", "low duty", "repeated", "cyclic", "chopped and interleaved"],
)
def test_isrj_replays_slices(options, expected):
    assert jammers.isrj(np.arange(1, 13, dtype=np.complex64), 2, **options).tolist() == expected


def test_noise_am_is_real_modulation_of_that_depth_and_width(rng):
    envelope = jammers.noise_am(rng, N, 1, 0.2, 0.1, 0.5) * np.exp(-0.4j * np.pi * np.arange(N))
    assert np.abs(envelope.imag).max() < 1e-4
    assert envelope.real.mean() == pytest.approx(1, abs=0.05)
    assert envelope.real.std() == pytest.approx(0.5, rel=0.02)
    assert share_within(envelope - 1, 0.1) > 0.99 > 0.6 > share_within(envelope - 1, 0.05)


def test_noise_fm_keeps_its_envelope_and_moves_its_frequency_or_phase(rng):
    fm = jammers.noise_fm(rng, N, 1, 0, 1, deviation=0.05, bandwidth=0.1)
    pm = jammers.noise_pm(rng, N, deviation=2, bandwidth=0.1)
    np.testing.assert_allclose(np.abs([fm, pm]), 1, atol=1e-6)
    assert frequency_of(fm).std() == pytest.approx(0.05, rel=0.02)
    assert share_within(frequency_of(fm), 0.1) > 0.99
    assert np.unwrap(np.angle(pm)).std() == pytest.approx(2, rel=0.02)


def test_false_targets_compress_to_their_delays_and_gains(rng):
    copies = jammers.dense_false_target(rng, PULSE, [50, 130], [1, 0.5j, -0.8])
    compressed = signal.correlate(copies, PULSE, "valid") / len(PULSE)
    np.testing.assert_allclose(compressed[[0, 50, 180]], [1, 0.5j, -0.8], atol=0.04)


def test_smeared_spectrum_sweeps_the_same_band_n_times_as_fast():
    subpulses = jammers.smeared_spectrum(400, 0.4, 4).reshape(4, 100)
    reference = signal.chirp(np.arange(100) + 0.5, -0.2, 100, 0.2, complex=True)
    np.testing.assert_allclose(np.abs(subpulses @ reference.conj()), 100, rtol=1e-4)


def test_noise_product_dechirps_to_narrowband_noise(rng):
    product = jammers.noise_product(rng, PULSE, 0.1)
    assert share_within(product * PULSE.conj(), 0.11) > 0.99 > 0.9 > share_within(product, 0.11)
    assert np.abs(product).std() > 0.3 * np.abs(product).mean()


def test_noise_convolution_compresses_to_a_block_of_the_noises_length(rng):
    smeared = jammers.noise_convolution(rng, PULSE, 300)
    power = np.abs(signal.correlate(smeared, PULSE)) ** 2
    assert len(smeared) == 699
    assert power[399:699].sum() > 0.97 * power.sum()
    assert power.max() < 0.03 * power.sum()


@given(st.integers(1, 3000), st.lists(st.floats(-0.5, 0.5), min_size=1, max_size=5))
@settings(derandomize=True, max_examples=20, deadline=None)
def test_comb_is_a_sum_of_tones(n_samples, frequencies):
    gains = 1j ** np.arange(len(frequencies))
    expected = np.exp(2j * np.pi * np.outer(np.arange(n_samples), frequencies)) @ gains
    np.testing.assert_allclose(jammers.comb(n_samples, frequencies, gains), expected, atol=1e-4)


def test_band_noise_is_gaussian_with_a_butterworth_spectrum(rng):
    noise = jammers.band_noise(rng, 8 * N, 0.2, order=3)
    frequencies, power = signal.welch(noise, nperseg=128, return_onesided=False, detrend=False)
    _, response = signal.freqs(*signal.butter(3, 0.1, analog=True), np.abs(frequencies))
    np.testing.assert_allclose(power, np.abs(response) ** 2, rtol=0.2)
    assert stats.kurtosis(noise.real) == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize(
    ("shape", "wave"),
    [
        ("sawtooth", signal.sawtooth),
        ("triangle", lambda angle: signal.sawtooth(angle, 0.5)),
        ("sine", lambda angle: -np.sin(angle)),
    ],
)
def test_swept_tone_follows_its_sweep(shape, wave):
    swept = jammers.swept_tone(1000, 0.6, 300, 0.1234, shape)
    expected = 0.3 * wave(2 * np.pi * (np.arange(1, 1000) / 300 + 0.1234))
    np.testing.assert_allclose(frequency_of(swept), expected, atol=1e-5)


def test_tone_is_one_line():
    assert np.abs(np.fft.fft(jammers.tone(1000, -0.125)))[-125] == pytest.approx(1000)


def test_pulsed_has_its_width_and_period():
    on = np.abs(jammers.pulsed(jammers.tone(1000, 0.1), 20, 100, 0.5)) > 0.5
    edges = np.flatnonzero(np.diff(on)) + 1
    assert edges.tolist() == [start + edge for start in range(50, 1000, 100) for edge in (0, 20)]


def test_frequency_hopping_dwells_on_each_channel():
    hops = jammers.frequency_hopping([0.1, -0.3, 0.25], 40).reshape(3, 40)
    assert (np.abs(np.fft.fft(hops)) > 39.9).nonzero()[1].tolist() == [4, 28, 10]


def test_digital_symbols_come_back_through_a_matched_filter(rng):
    symbols = 1j ** rng.integers(4, size=200)
    shaped = jammers.digital(symbols, 1600, 0.35)
    impulse = jammers.digital(np.arange(200) == 0, 1600, 0.35)
    received = np.fft.ifft(np.fft.fft(shaped) * np.fft.fft(impulse).conj())[::8]
    np.testing.assert_allclose(received / np.vdot(impulse, impulse), symbols, atol=1e-4)
    assert share_within(shaped, 1.36 / 8) > 0.9999 > 0.97 > share_within(shaped, 1 / 8)
    np.testing.assert_allclose(jammers.digital(symbols, 1600, None), symbols.repeat(8), atol=1e-6)


def test_digital_fsk_of_index_one_half_turns_a_quarter_per_symbol(rng):
    bits = rng.choice([-1, 1], 100)
    turns = frequency_of(jammers.digital_fsk(bits, 800, 0.5)[7::8])
    np.testing.assert_allclose(turns, bits[1:] / 4, atol=1e-5)
