import subprocess
import sys
import tracemalloc

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skjam
from skjam import plot
from skjam.io import Annotation, Recording, write_sigmf

AWKWARD = [r"$\nosuch{$ 5%", "_hidden"]
RNG = np.random.default_rng(0)
y = np.arange(60) % 3
FEATURES = RNG.normal(size=(60, 2)) + y[:, None]
Y = pd.DataFrame(np.c_[y == 0, y < 2].astype(int), columns=AWKWARD)
RECORDS = RNG.normal(size=(60, 512)).view(complex) + 3 * np.exp(1j * np.outer(y, range(256)))


def noise(n_samples):
    parts = np.random.default_rng(1).standard_normal(2 * n_samples, np.float32)
    return parts.view(np.complex64) * np.float32(0.5**0.5)


@pytest.fixture
def ax():
    return Figure().subplots()


def legend(ax):
    ax.figure.draw_without_rendering()  # Raises on bad mathtext.
    return [text.get_text() for text in ax.get_legend().get_texts()]


def grid(ax):
    """Return the picture's values, and the times and frequencies of its cells."""
    values = np.ma.filled(ax.images[0].get_array(), np.nan)
    left, right, bottom, top = ax.images[0].get_extent()
    frequencies, times = ((np.arange(n) + 0.5) / n for n in values.shape)
    return values, left + (right - left) * times, bottom + (top - bottom) * frequencies


def brightest(ax):
    values, times, frequencies = grid(ax)
    row, column = np.unravel_index(np.nanargmax(values), values.shape)
    return times[column], frequencies[row]


def test_a_burst_appears_at_its_time_and_radio_frequency(ax, tmp_path):
    samples = noise(40_000)
    samples[30_000:30_400] += 10 * np.exp(2j * np.pi * -0.25 * np.arange(400))
    path = write_sigmf(tmp_path / "burst", Recording(samples, 20e6, 9.4e9))
    assert plot.spectrogram(path, ax=ax) is ax
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Time (ms)", "Frequency (MHz)")
    time, frequency = brightest(ax)
    assert 1.5 < time < 1.52
    assert frequency == pytest.approx(9395)
    zoomed = plot.spectrogram(path, start=29_000, stop=31_000, ax=Figure().subplots())
    assert zoomed.get_xlim() == pytest.approx((1.45, 1.55))
    assert 1.5 < brightest(zoomed)[0] < 1.52


@pytest.mark.parametrize("gain", [1e-25, 1, 1e25])
def test_white_noise_reads_its_density(gain, ax):
    plot.spectrogram(gain * noise(36_000), sample_rate=1e6, ax=ax)
    density_db = 10 * np.log10(np.mean(10 ** (grid(ax)[0].astype(float) / 10)))
    assert density_db == pytest.approx(20 * np.log10(gain) - 60, abs=0.1)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(1, 400_000), st.floats(0, 1))
def test_no_sample_is_skipped(n_samples, place):
    samples = np.zeros(n_samples, np.complex64)
    position = round(place * (n_samples - 1))
    samples[position] = 1
    values, times, _ = grid(plot.spectrogram(samples + 1e-9, ax=Figure().subplots()))
    assert values.max() > -100
    assert abs(times[values.max(axis=0).argmax()] - position) < 64 + n_samples / 600


def test_a_long_recording_takes_little_memory_and_keeps_a_short_burst(ax, tmp_path):
    samples = np.tile(noise(2**16), 2**7)
    samples[6_000_000:6_000_300] *= 10
    samples.tofile(tmp_path / "long.cf32")
    tracemalloc.start()
    plot.spectrogram(tmp_path / "long.cf32", ax=ax)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < samples.nbytes / 3
    assert ax.get_xlabel() == "Time (samples)"
    assert brightest(ax)[0] == pytest.approx(6e6, abs=7000)
    assert grid(ax)[0].max() > np.median(grid(ax)[0]) + 15


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("filler", [0, np.nan, np.inf])
def test_silence_and_gaps_are_drawn(filler, ax):
    samples = noise(4000)
    samples[2000:] = filler
    values, times, _ = grid(plot.spectrogram(samples, ax=ax))
    assert np.isfinite(values[:, times < 1900]).all()
    assert np.isfinite(values[:, times > 2100]).all() == (filler == 0)
    plot.spectrogram(samples[2000:], ax=Figure().subplots()).figure.draw_without_rendering()


def test_each_label_has_a_lane_with_its_literal_name(ax):
    first, second = AWKWARD
    marks = [(3000, 3500, first), (100, 900, first), (200, 300, second), (3900, 4000, "unseen")]
    events = (Annotation(*mark) for mark in marks)
    plot.spectrogram(noise(4000), events, sample_rate=1e9, stop=3800, title=first, ax=ax)
    ax.figure.draw_without_rendering()
    (lanes,) = ax.child_axes
    assert [text.get_text() for text in lanes.get_yticklabels()] == AWKWARD
    assert lanes.get_title() == first
    bars = [path.get_extents().intervalx for path in lanes.collections[0].get_paths()]
    np.testing.assert_allclose(bars, [(0.1, 0.9), (3.0, 3.5)])
    assert lanes.get_xlim() == ax.get_xlim() == pytest.approx((0, 3.8))


@pytest.mark.parametrize("carrier", [-0.2, 0.499])
def test_both_wvd_panels_follow_the_chirp_even_across_the_band_edge(carrier):
    n = np.arange(-256, 256)
    record = np.pad(np.exp(2j * np.pi * (carrier * n + 0.5e-4 * n**2)), (300, 212))
    axes = Figure().subplots(1, 2)
    assert plot.wvd(record, sample_rate=1e9, center_frequency=5e9, axes=axes) == tuple(axes)
    for ax in axes:
        values, times, frequencies = grid(ax)
        middle = abs(times - 0.556) < 0.15
        expected = 5000 + 1000 * carrier + 100 * (times[middle] - 0.556)
        error = frequencies[values[:, middle].argmax(axis=0)] - expected
        assert np.abs((error + 500) % 1000 - 500).max() < 2
    assert axes[0].axis() == axes[1].axis()


def test_the_cross_term_is_only_in_the_left_panel():
    record = 2 * np.cos(2 * np.pi * 0.1 * np.arange(256))
    between = [
        np.abs(values[np.abs(frequencies) < 0.03]).max()
        for values, _, frequencies in map(grid, plot.wvd(record, axes=Figure().subplots(1, 2)))
    ]
    assert between == pytest.approx([1, 0], abs=0.01)


def test_accuracy_counts_exact_matches_and_gives_wilsons_interval(ax):
    levels = [0] * 10 + [10] * 2 + [np.nan, -np.inf]
    predicted = np.ones((14, 2), int)
    predicted[:5, 1] = predicted[12:] = 0
    for name in AWKWARD:
        plot.accuracy(levels, np.ones((14, 2), int), predicted, label=name, ax=ax)
    assert ax.lines[0].get_xydata().tolist() == [[0, 0.5], [10, 1]]
    band = ax.collections[0].get_paths()[0].vertices
    assert np.unique(band[band[:, 0] == 0, 1]) == pytest.approx([0.2366, 0.7634], abs=1e-4)
    assert legend(ax) == AWKWARD


def test_accuracy_pools_continuous_levels(ax):
    levels = np.linspace(-10, 10, 400)
    plot.accuracy(levels, ["a"] * 400, np.where(levels > 0, "a", "b"), max_points=4, ax=ax)
    expected = [[-7.5, 0], [-2.5, 0], [2.5, 1], [7.5, 1]]
    np.testing.assert_allclose(ax.lines[0].get_xydata(), expected, atol=0.03)


def test_the_dots_are_the_thresholds_points_on_the_curves(ax):
    calibrator = skjam.ThresholdCalibrator(skjam.RVMClassifier())
    model = GridSearchCV(make_pipeline(calibrator), {}, cv=2).fit(FEATURES, Y)
    plot.precision_recall(model, FEATURES, Y.to_numpy(), ax=ax)
    thresholds = model.best_estimator_[-1].thresholds_
    assert legend(ax) == [
        f"{n}, threshold {t:.3g}" for n, t in zip(AWKWARD, thresholds, strict=True)
    ]
    reported = model.predict_proba(FEATURES) >= thresholds
    hits = (reported & Y).sum().to_numpy()
    dots = np.vstack([dot.get_offsets() for dot in ax.collections])
    np.testing.assert_allclose(dots, np.c_[hits / Y.sum(), hits / reported.sum(axis=0)])
    for dot, line in zip(dots, ax.lines, strict=True):
        assert cdist([dot], line.get_xydata()).min() < 1e-12
    with pytest.raises(ValueError, match="model's columns, in order"):
        plot.precision_recall(model, FEATURES, Y.iloc[:, ::-1])


def test_a_class_that_never_occurs_has_no_curve(ax):
    names = np.array(["c", "b", "a"])[y]
    model = GaussianNB().fit(FEATURES, names)
    assert legend(plot.precision_recall(model, FEATURES[y > 0], names[y > 0], ax=ax)) == ["a", "b"]


def test_prototypes_keep_their_distances_from_the_records(ax):
    model = make_pipeline(StandardScaler(), skjam.LVQClassifier(lr=0.3, random_state=0))
    plot.embeddings(FrozenEstimator(model.fit(FEATURES, y)), FEATURES, y, ax=ax)
    assert legend(ax) == ["0", "1", "2", "prototype"]
    drawn = cdist(ax.collections[1].get_offsets(), ax.collections[3].get_offsets())
    np.testing.assert_allclose(
        drawn, cdist(model[0].transform(FEATURES[y == 1]), model[1].prototypes_)
    )


def test_a_network_shows_its_stages_and_its_labels_means(ax):
    model = skjam.MLCRCVCNNClassifier(
        max_epochs=3, pretrain_epochs=2, channels=(2, 2, 2, 2), n_hidden=4, validation_fraction=0.2
    ).fit(RECORDS, Y)
    plot.history(make_pipeline(model), ax=ax)
    assert [line.get_xdata().tolist() for line in ax.lines] == [[1, 2], [3, 4, 5], [3, 4, 5]]
    assert ax.lines[2].get_ydata().tolist() == [row["valid_loss"] for row in model.history_[2:]]
    assert legend(ax)[2] == "train stage, validation set"

    ax = plot.embeddings(model, RECORDS, Y, ax=Figure().subplots())
    assert legend(ax) == ["_hidden", "several labels", "none", "label's mean"]
    alone, _, _, star, _ = (points.get_offsets() for points in ax.collections)
    np.testing.assert_allclose(star[0], alone.mean(axis=0), atol=1e-4)


BAYES = GaussianNB().fit(FEATURES, y)


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda: plot.spectrogram(RECORDS), "1-D array"),
        (lambda: plot.spectrogram(RECORDS[0], stop=999), "stop must be"),
        (lambda: plot.spectrogram(RECORDS[0], sample_rate=0), "sample_rate"),
        (lambda: plot.wvd(RECORDS), "one record"),
        (lambda: plot.wvd(np.ones(9000)), "limit is 8,192"),
        (lambda: plot.accuracy([0, 1], y, y), "inconsistent numbers"),
        (lambda: plot.accuracy([np.nan], [0], [0]), "no finite level"),
        (lambda: plot.precision_recall(GaussianNB(), FEATURES, y), "not fitted"),
        (lambda: plot.precision_recall(BAYES, FEATURES, y + 1), "classes that the model lacks"),
        (lambda: plot.embeddings(BAYES, FEATURES, y), "GaussianNB has no embeddings"),
        (lambda: plot.history(BAYES), "no training history"),
    ],
)
def test_bad_input_is_named_before_a_figure_opens(draw, cause):
    before = plt.get_fignums()
    with pytest.raises(ValueError, match=cause):
        draw()
    assert plt.get_fignums() == before


def test_the_extra_is_named_when_matplotlib_is_missing():
    program = "import sys; sys.modules['matplotlib'] = None; import skjam.plot"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "pip install 'skjam[plot]'" in result.stderr
