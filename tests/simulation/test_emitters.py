import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

from skjam import Emitter, EmitterSimulator, PulseFeatures
from skjam.datasets import make_emitters

# The paper's table: bands (MHz), widths (ns), chirp rate (MHz/us) and phases (quarter turns).
BARKER = [0, 0, 0, 2, 2, 0, 2]
FRANK = [0, 0, 0, 0, 0, 1, 2, 3, 0, 2, 0, 2, 0, 3, 2, 1]
TABLE = [
    ([(4890, 5050), (5240, 5370), (5510, 5630)], (600, 1200), 7.8, [0]),
    ([(5010, 5220), (5350, 5510)], (200, 500), 0, [0]),
    ([(5260, 5550)], (300, 700), 0, BARKER),
    ([(5410, 5510), (5630, 5680)], (600, 1100), 0, FRANK),
    ([(5290, 5580)], (300, 600), 0.1, [0]),
    ([(5500, 5620), (5660, 5730)], (1000, 1400), 0, FRANK),
]


def measure(record, code=(0,)):
    """Return carrier (MHz), width (ns), chirp rate (MHz/us) and the phase left unexplained."""
    pulse = record[np.abs(record) > np.abs(record).max() / 2]
    index = np.arange(len(pulse))
    phase = np.unwrap(np.angle(pulse / 1j ** np.take(code, index * len(code) // len(pulse))))
    time = (index - index.mean()) / 1000
    fit = np.polyfit(time, phase / (2 * np.pi), 2)
    residual = np.abs(phase / (2 * np.pi) - np.polyval(fit, time)).max()
    return 5310 + fit[1], len(pulse), 2 * fit[0], residual


@pytest.mark.parametrize("index", range(6))
def test_pulses_follow_the_papers_table(index):
    bands, (shortest, longest), chirp_rate, code = TABLE[index]
    X = EmitterSimulator().transform([[index, 100, seed] for seed in range(60)])
    carriers, widths, rates, residuals = np.transpose([measure(x, code) for x in X])
    in_band = np.array([(low <= carriers) & (carriers <= high) for low, high in bands])
    assert in_band.any(axis=0).all()
    assert in_band.any(axis=1).all()
    assert shortest <= widths.min() < widths.max() <= longest
    assert np.ptp(widths) > 0.85 * (longest - shortest)
    np.testing.assert_allclose(rates, chirp_rate, atol=0.01)
    assert residuals.max() < 1e-3


def test_a_pipeline_with_a_simulator_can_give_data_frames():
    pipe = make_pipeline(EmitterSimulator(), PulseFeatures()).set_output(transform="pandas")
    assert pipe.fit_transform([[1, 30, 0]])["snr_db"].item() == pytest.approx(30, abs=1)


def test_snr_is_the_power_during_the_pulse():
    X = EmitterSimulator([Emitter([(5.3e9, 5.4e9)], 512e-9)]).transform(
        [[0, 10, seed] for seed in range(100)]
    )
    assert 10 * np.log10((np.mean(np.abs(X) ** 2) - 1) * 4) == pytest.approx(10, abs=0.1)


def test_carrier_is_uniform_over_the_union_of_overlapping_bands():
    table = [Emitter([(5300e6, 5320e6), (5300e6, 5330e6), (5400e6, 5410e6)], 50e-9)]
    X, _ = make_emitters(600, snr_db=80, emitters=table, random_state=0)
    counts, _ = np.histogram([measure(x)[0] for x in X], [5300, 5310, 5320, 5330, 5410])
    np.testing.assert_allclose(counts / 600, 0.25, atol=0.06)


@pytest.mark.parametrize(
    ("table", "row", "cause"),
    [
        ([Emitter([(9e9, 9.1e9)], 1e-6)], [0, 0, 1], "bands"),
        ([Emitter([(5.8e9, 5.8e9)], 1e-6, chirp_rate=1e14)], [0, 0, 1], "chirp"),
        ([Emitter((5.3e9, 5.4e9), 1e-6)], [0, 0, 1], "pairs"),
        ([Emitter([(5.3e9, 5.4e9)], 1e-3)], [0, 0, 1], "width"),
        ([Emitter([(5.3e9, 5.4e9)], 1e-6, phase_code=[])], [0, 0, 1], "phase_code"),
        ([], [0, 0, 1], "non-empty"),
        (None, [6, 0, 1], "indices"),
        (None, [0, np.nan, 1], "NaN"),
    ],
)
def test_impossible_settings(table, row, cause):
    with pytest.raises(ValueError, match=cause):
        EmitterSimulator(table).transform([row])
