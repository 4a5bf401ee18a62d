import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import RegularGridInterpolator

from skjam.datasets import make_emitters
from skjam.features import CLACFeatures, WVDAutoTerm, unpack_auto_terms, wigner_ville
from skjam.features._auto_term import strongest_cells
from skjam.features._zoom import Zooms
from skjam.features._zoomed_distributions import zoomed_distributions

GRIDS = [(48, 48), (21, 64), (80, 33)]


def noise(n_records, n_samples, power=1.0):
    parts = np.random.default_rng(0).normal(size=(n_records, 2 * n_samples))
    return parts.view(complex) * np.sqrt(power / 2)


def pulse(centre, width, carrier, sweep=0.0, n_samples=2048):
    t = np.arange(n_samples) - centre
    return (np.abs(t) < width / 2) * np.exp(2j * np.pi * (carrier + sweep * t / width / 2) * t)


def auto_term_of(record, **parameters):
    rows = WVDAutoTerm(**parameters).fit_transform(record[None])
    return tuple(field[0] for field in unpack_auto_terms(rows))


@pytest.mark.parametrize("grid_shape", GRIDS)
def test_kept_cells_are_those_of_the_full_distribution(grid_shape):
    t = np.arange(512) - 200
    record = np.exp(-(t**2) / (2 * 25**2) + 2j * np.pi * (-0.35 * t + 1e-4 * t**2))
    image, times, frequencies, _ = auto_term_of(record, grid_shape=grid_shape)
    axes = np.arange(512) / 512, np.fft.fftshift(np.fft.fftfreq(4096))
    full = RegularGridInterpolator(axes, wigner_ville(record[None], n_frequencies=4096)[0])
    expected = full(tuple(np.meshgrid(times, frequencies, indexing="ij")))
    expected /= expected.max()
    assert image.shape == grid_shape
    assert np.all(image[expected > 0.3] != 0)
    assert_allclose(image[image != 0], expected[image != 0], atol=0.01)


def test_spectrograms_match_their_closed_form_for_a_gaussian_pulse():
    t = np.arange(1024) - 500
    record = np.exp(-(t**2) / (2 * 30**2) + 2j * np.pi * 0.3 * t).astype(np.complex64)
    zooms = Zooms(*np.array([[500.0], [320.0], [0.3], [0.05]]))
    _, (cells,) = zoomed_distributions(record[None], zooms, (64, 64), np.array([0.5, 1, 2]))
    centres = (np.arange(64) - 31.5) / 64
    expected = 0
    for window in np.array([0.5, 1, 2]) * np.sqrt(320 / (2 * np.pi * 0.05)):
        joint = 30**2 + window**2
        in_time = np.exp(-((320 * centres) ** 2) / joint)
        in_frequency = np.exp(-((2 * np.pi * 0.05 * centres * 30 * window) ** 2) / joint)
        expected += 2 * np.sqrt(np.pi) * 30**2 * window / joint * np.outer(in_time, in_frequency)
    assert_allclose(cells, expected / 3, atol=0.01 * cells.max())


@pytest.mark.parametrize("grid_shape", GRIDS)
@pytest.mark.parametrize("separation", [0.015, 0.1, 0.6])
def test_cross_term_falls_by_20_db_and_both_components_stay(grid_shape, separation):
    record = pulse(1000, 1000, -separation / 2) + pulse(1000, 1000, separation / 2)
    record += noise(1, 2048, power=0.1)[0]

    def energy_near(centre, image, frequencies):
        return np.sum(image[:, np.abs(frequencies - centre) < separation / 4] ** 2)

    def cross_share(*plane):
        lower, upper = (energy_near(side * separation / 2, *plane) for side in (-1, 1))
        assert 0.5 < lower / upper < 2
        return energy_near(0, *plane) / (lower + upper)

    before = cross_share(wigner_ville(record[None])[0], np.fft.fftshift(np.fft.fftfreq(4096)))
    image, _, frequencies, _ = auto_term_of(record, grid_shape=grid_shape)
    assert before > 0.9
    assert cross_share(image, frequencies) < before / 100


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    centre=st.integers(600, 1400),
    width=st.integers(300, 1200),
    carrier=st.floats(-0.5, 0.5),
    grid_shape=st.sampled_from(GRIDS),
)
def test_zoom_finds_a_pulse_anywhere_even_on_the_band_edge(centre, width, carrier, grid_shape):
    record = pulse(centre, width, carrier) + noise(1, 2048, power=0.1)[0]
    image, times, frequencies, spans = auto_term_of(record, grid_shape=grid_shape)
    time, frequency = np.unravel_index(image.argmax(), grid_shape)
    assert abs(times[time] * 2048 - centre) < 0.1 * width
    assert abs((frequencies[frequency] - carrier + 0.5) % 1 - 0.5) < 0.2 / width
    assert 1.1 < spans[0] * 2048 / width < 1.5
    assert spans[1] * width < 4


@pytest.mark.parametrize("sweep", [0.002, -0.05, 0.9])
def test_long_chirp_of_any_bandwidth_is_followed_in_bounded_memory(sweep):
    record = pulse(50_000, 80_000, 0.02, sweep, n_samples=100_000)
    tracemalloc.start()
    image, times, frequencies, spans = auto_term_of(record)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 100e6
    assert abs(sweep) < spans[1] < 2 * abs(sweep)
    during = np.abs(times - 0.5) < 0.35
    ridge = frequencies[image.argmax(axis=1)]
    expected = 0.02 + sweep * (times - 0.5) / 0.8
    assert np.mean(np.abs(ridge - expected)[during] < spans[1] / 48) > 0.9


@pytest.mark.parametrize("bandwidth", [0.05, 0.3, 0.7, 0.9])
def test_noise_like_signal_is_not_mistaken_for_the_noise_floor(bandwidth):
    X = np.fft.ifft(noise(20, 2048) * (np.abs(np.fft.fftfreq(2048)) < bandwidth / 2))
    spans = unpack_auto_terms(WVDAutoTerm().fit_transform(X + noise(20, 2048, 1e-9))).spans
    assert np.mean((spans[:, 1] > bandwidth) & (spans[:, 1] < 2 * bandwidth)) >= 0.95


def test_noise_barely_moves_the_zoom_or_swells_the_kept_region():
    clean = pulse(900, 1200, -0.2, sweep=0.05)
    noisy = unpack_auto_terms(WVDAutoTerm().fit_transform(clean + noise(20, 2048, power=10**0.5)))
    image, _, _, spans = auto_term_of(clean)
    assert_allclose(np.median(noisy.spans, axis=0), spans, rtol=0.06)
    assert np.count_nonzero(noisy.images) / 20 < 1.4 * np.count_nonzero(image)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.floats(0.01, 0.99))
def test_strongest_cells_are_the_fewest_that_hold_the_share(fraction):
    energy = np.abs(noise(1, 35)).reshape(1, 5, 7)
    kept = strongest_cells(energy, fraction)
    assert energy[kept].min() > energy[~kept].max(initial=0)
    assert energy[kept].sum() - energy[kept].min() < fraction * energy.sum() <= energy[kept].sum()


def test_rows_depend_on_neither_batch_nor_gain():
    X, _ = make_emitters(12, snr_db=(-5, 30), random_state=0)
    X[3] = 0
    wvd = WVDAutoTerm().fit(X)
    rows = wvd.transform(X)
    assert_allclose(np.vstack([wvd.transform(record[None]) for record in X]), rows, atol=1e-5)
    for gain in (1e-6, 1e6):
        assert np.mean(np.abs(wvd.transform(gain * X) - rows) > 1e-3) < 1e-4


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    n_samples=st.integers(1, 40) | st.sampled_from([255, 256, 1001]),
    grid_shape=st.tuples(st.integers(2, 20), st.integers(2, 20)),
    energy_fraction=st.sampled_from([1e-6, 0.8, 1]),
    window_scales=st.sampled_from([(1,), (0.5, 1, 2), (1 / 16, 16)]),
)
def test_odd_records_give_finite_features(n_samples, grid_shape, energy_fraction, window_scales):
    (hiss,), t = noise(1, n_samples), np.arange(n_samples)
    clipped = np.sign(hiss.real) + 1j * np.sign(hiss.imag)
    X = np.array([0 * t, hiss, clipped, t == 0, t == t[-1], t >= 0, (-1) ** t, 1e-30 * hiss])
    wvd = WVDAutoTerm(energy_fraction, grid_shape=grid_shape, window_scales=window_scales)
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        features = CLACFeatures().fit_transform(wvd.fit_transform(X))
    assert np.isfinite(features).all()
    assert not features[0, :251].any()


def test_names_match_the_layout():
    record = pulse(500, 400, 0.25, sweep=0.02)
    table = WVDAutoTerm(grid_shape=(5, 7)).set_output(transform="pandas").fit_transform([record])
    row, (image,) = table.iloc[0], unpack_auto_terms(table).images
    assert_array_equal(row[["n_times", "n_frequencies"]], [5, 7])
    assert_allclose(row[["time_centre", "frequency_centre"]], [500 / 2048, 0.25], atol=0.002)
    assert row["wvd_t1_f2"] == image[1, 2] != 0


@pytest.mark.parametrize(
    "parameters",
    [
        {"energy_fraction": 0},
        {"energy_fraction": 80},
        {"grid_shape": 48},
        {"grid_shape": (1, 48)},
        {"grid_shape": (48, 10**6)},
        {"window_scales": ()},
        {"window_scales": (1, 0)},
    ],
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        WVDAutoTerm(**parameters).fit(noise(1, 8))
