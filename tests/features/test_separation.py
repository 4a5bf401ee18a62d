"""separate_pulses against the truth of scenes that are built here."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skjam.features import separate_pulses

TIME = np.arange(2048)
BARKER_7 = np.pi * np.array([0, 0, 0, 1, 1, 0, 1])
FRANK_16 = np.pi / 2 * np.outer(range(4), range(4)).ravel()


def pulse(start, width, carrier, sweep=0.0, code=(0.0,), snr_db=10):
    share = (TIME - start) / width
    chips = np.take(code, (share * len(code)).astype(int), mode="clip")
    phase = 2 * np.pi * (carrier * TIME + sweep * width / 2 * (share - 0.5) ** 2) + chips
    return 10 ** (snr_db / 20) * np.exp(1j * phase) * ((share >= 0) & (share < 1))


def noise(seed=0, n=2048):
    return np.random.default_rng(seed).standard_normal(2 * n).view(complex) / np.sqrt(2)


def assert_found(found, truth, samples=15):
    start, width, carrier = np.transpose([row[:3] for row in truth])
    assert len(found.records) == len(truth)
    assert_allclose(found.start, start, atol=samples)
    assert_allclose(found.width, width, atol=samples)
    assert_allclose((found.carrier - carrier + 0.5) % 1, 0.5, atol=0.003)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    carrier=st.floats(-0.5, 0.5),
    gap=st.floats(0.1, 0.3),
    widths=st.lists(st.integers(600, 1200), min_size=3, max_size=3),
    shapes=st.lists(
        st.sampled_from([(), (0.02,), (0, BARKER_7), (0, FRANK_16)]), min_size=1, max_size=3
    ),
    snr_db=st.floats(8, 40),
)
def test_simultaneous_pulses_are_each_found(carrier, gap, widths, shapes, snr_db):
    truth = [(300 + 200 * i, widths[i], carrier + i * gap, *s) for i, s in enumerate(shapes)]
    record = noise() + sum(pulse(*row, snr_db=snr_db) for row in truth)
    assert_found(separate_pulses(record), truth)


def test_each_record_keeps_its_pulse_and_the_noise_and_loses_the_others():
    parts = [pulse(300, 900, 0.1, snr_db=20), pulse(600, 700, -0.2, 0.05, snr_db=20)]
    found = separate_pulses(noise() + sum(parts))
    for separated, part in zip(found.records, parts, strict=True):
        assert np.sum(abs(separated - part - noise()) ** 2) < 0.01 * np.sum(abs(part) ** 2)
        assert np.mean(abs(separated[1600:]) ** 2) == pytest.approx(1, abs=0.2)


def test_a_lone_pulse_comes_back_unchanged():
    record = (noise() + pulse(0, 700, 0.3))[:2001]
    assert_allclose(separate_pulses(record).records, [record], atol=1e-5)


@pytest.mark.parametrize(
    "truth",
    [
        pytest.param([(200, 1400, -0.1, 0.5), (300, 1400, 0.2, 0.5)], id="parallel chirps"),
        pytest.param([(0, 300, 0.2), (800, 300, 0.2), (1748, 300, 0.2)], id="pulse train"),
        pytest.param([(200, 900, 0.5, 0.1), (600, 900, 0.1)], id="across the band's edge"),
        pytest.param([(0, 2048, -0.3), (600, 300, 0.1)], id="continuous and pulsed"),
    ],
)
def test_harder_scenes(truth):
    assert_found(separate_pulses(noise() + sum(pulse(*row) for row in truth)), truth)


def test_a_weak_pulse_is_found_beside_a_strong_one():
    record = noise() + pulse(500, 800, 0.1, snr_db=40) + pulse(900, 600, 0.2, snr_db=10)
    assert_found(separate_pulses(record), [(500, 800, 0.1), (900, 600, 0.2)])


def test_noise_free_pulses_have_no_ghosts():
    truth = [(200, 900, 0.1), (600, 900, -0.2, 0, BARKER_7)]
    assert_found(separate_pulses(sum(pulse(*row) for row in truth)), truth)


def test_a_real_signal_has_no_mirror_images():
    truth = [(200, 900, 0.1), (600, 900, 0.3)]
    found = separate_pulses((noise() + sum(pulse(*row) for row in truth)).real)
    assert_found(found, truth)
    assert found.records.dtype == np.float32


def test_a_longer_window_resolves_closer_carriers():
    record = noise() + pulse(0, 2048, 0.1) + pulse(0, 2048, 0.11)
    assert len(separate_pulses(record).records) == 1
    assert_allclose(np.sort(separate_pulses(record, window=1024).carrier), [0.1, 0.11], atol=1e-4)


def test_plain_noise_has_no_pulses():
    assert sum(len(separate_pulses(noise(seed)).records) for seed in range(100)) == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n", [1, 2, 5, 64, 1000])
def test_silence_and_short_records(n):
    assert separate_pulses(np.zeros(n)).records.shape == (0, n)
    for record in (np.ones(n), noise(n=n), np.eye(1, n)[0]):
        assert all(np.isfinite(field).all() for field in separate_pulses(record))


@pytest.mark.parametrize("gain", [1e-6, 1e6])
def test_gain_units_and_layout(gain):
    record = noise() + pulse(200, 900, 0.1) + pulse(600, 900, -0.2)
    plain = separate_pulses(record)
    pairs = gain * np.stack([record.real, record.imag])
    found = separate_pulses(pairs, sample_rate=1e6, center_frequency=1e9)
    assert_allclose(found.records / gain, plain.records, atol=1e-3)
    assert_allclose([found.start * 1e6, found.width * 1e6], [plain.start, plain.width], atol=0.1)
    assert_allclose(found.carrier, [1e9 + 1e5, 1e9 - 2e5], rtol=0, atol=100)


@pytest.mark.parametrize(
    ("record", "params", "cause"),
    [
        (np.ones((2, 100), complex), {}, "one record"),
        (np.ones((3, 100)), {}, "one record"),
        ([], {}, "empty"),
        ([1, np.nan, 1], {}, "NaN"),
        (noise(), {"window": 102}, "multiple of 4"),
        (noise(), {"window": 2**30}, "window"),
        (noise(), {"false_alarm": 0}, "false_alarm"),
        (noise(), {"sample_rate": -1}, "sample_rate"),
        (pulse(0, 900, 0.1) + pulse(0, 900, 0.3), {"max_pulses": 1}, "max_pulses=1"),
    ],
)
def test_bad_input_is_refused_with_its_cause(record, params, cause):
    with pytest.raises(ValueError, match=cause):
        separate_pulses(record, **params)


@pytest.mark.parametrize("padding", [(0, 4096), (3000, 3000)])
def test_zero_padding_invents_no_pulses(padding):
    record = np.random.default_rng(0).normal(size=4096).view(complex)
    assert len(separate_pulses(np.pad(record, padding)).records) == 0
    record[500:1100] += 4 * np.exp(1.3j * np.arange(600))
    assert len(separate_pulses(np.pad(record, padding)).records) == 1
