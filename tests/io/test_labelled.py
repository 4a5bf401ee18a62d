import shutil
import tarfile
import zipfile
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.signal import lfilter

from skjam.io import Recording, read_labelled, write_sigmf


def ramp(path, size, marks=(), rate=1e6, tuning=None):
    """Write samples that tell their own position."""
    path.parent.mkdir(exist_ok=True, parents=True)
    return write_sigmf(path, Recording(np.arange(size) + 1j, rate, tuning, marks), overwrite=True)


def starts(found):
    return found.X[:, 0].real.astype(int).tolist()


def noise(size, seed=0):
    return np.random.default_rng(seed).standard_normal((size, 2)) @ [1, 1j] / np.sqrt(2)


def file_under(folder, name, samples):
    (folder / name).parent.mkdir(exist_ok=True, parents=True)
    samples.astype(np.complex64).tofile(folder / name)


def test_long_annotations_are_filled_and_short_ones_centred(tmp_path):
    marks = [(0, 20, "b"), (300, 550, "a"), (700, 720, "b"), (800, 1000, None)]
    found = read_labelled(ramp(tmp_path / "a", 1000, marks, tuning=1e9), n_samples=100)
    X, y, groups = found
    assert (X.shape, starts(found)) == ((4, 100), [0, 325, 425, 660])
    assert (y.tolist(), groups.tolist()) == (list("baab"), [0, 1, 1, 2])
    assert (found.sample_rate, found.center_frequency, found.label_names) == (1e6, 1e9, ("a", "b"))


def test_overlap_makes_it_multi_label_with_background(tmp_path, refused):
    meta = ramp(tmp_path / "a", 500, [(100, 300, "a"), (200, 405, "b"), (405, 500, None)])
    found = read_labelled(meta, n_samples=100)
    labels = dict(zip(starts(found), found.y.tolist(), strict=True))
    assert labels == {0: [0, 0], 100: [1, 0], 200: [1, 1], 302: [0, 1]}
    refused(meta, "several labels", read=read_labelled, n_samples=100, multilabel=False)


def test_background_is_optional_and_never_swamps_the_labels(tmp_path):
    meta = ramp(tmp_path / "a", 100_000, [(0, 2000, "a")])
    assert read_labelled(meta, n_samples=100).y.tolist() == ["a"] * 20
    assert read_labelled(meta, n_samples=100, multilabel=True).y.tolist() == [[1]] * 20 + [[0]] * 20
    assert starts(read_labelled(meta, n_samples=100, max_windows=2)) == [500, 1500]


marks = st.tuples(st.integers(0, 900), st.integers(1, 300), st.sampled_from("abc"))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(marks, min_size=1, max_size=8))
def test_windows_hold_exactly_their_labels_and_groups_share_no_sample(tmp_path_factory, drawn):
    drawn = [(start, start + length, label) for start, length, label in drawn]
    meta = ramp(tmp_path_factory.getbasetemp() / "drawn", 1200, drawn)
    found, owners = read_labelled(meta, n_samples=64, multilabel=True), {}
    for window, row, group in zip(*found, strict=True):
        held = window[window.imag == 1].real
        present = {label for start, stop, label in drawn if start <= held[-1] and held[0] < stop}
        assert set(np.array(found.label_names)[row == 1]) == present
        assert {owners.setdefault(position, group) for position in held} == {group}


def test_default_length_fits_abutting_annotations(tmp_path):
    assert read_labelled(ramp(tmp_path / "a", 1024, [(0, 512, "a"), (512, 1024, "b")])).X.shape == (
        2,
        512,
    )
    assert read_labelled(ramp(tmp_path / "a", 9000, [(0, 5, "a"), (5000, 5005, "b")])).X.shape == (
        2,
        2048,
    )


def test_several_recordings_are_grouped_by_recording(tmp_path):
    metas = [
        ramp(tmp_path / "set" / name, 200, [(0, 100, "a"), (100, 200, "b")], tuning=tuning)
        for name, tuning in (("one", 1e9), ("two", 2e9))
    ]
    archive = shutil.move(
        shutil.make_archive(tmp_path / "x", "tar", tmp_path / "set"), tmp_path / "x.sigmf"
    )
    for path in tmp_path / "set", metas, archive:
        found = read_labelled(path)
        assert (found.y.tolist(), found.groups.tolist()) == (list("abab"), [0, 0, 1, 1])
        assert found.center_frequency is None


def test_a_folder_per_class(tmp_path):
    ramp(tmp_path / "a/deep/one", 100)
    file_under(tmp_path, "a/two.CF32", noise(200))
    file_under(tmp_path, "b/short.cfile", noise(30))
    for junk in "index.csv", "README.md", "a/notes.txt", "a/._two.CF32", "b/.DS_Store":
        (tmp_path / junk).write_text("junk")
    X, y, groups = read_labelled(tmp_path, n_samples=100, sample_rate=1e6, bursts=False)
    assert (y.tolist(), groups.tolist()) == (list("aaab"), [0, 1, 1, 2])
    assert_array_equal(X[3], np.pad(noise(30), (0, 70)).astype(np.complex64))


def test_rates_are_never_mixed(tmp_path, refused):
    ramp(tmp_path / "a/one", 100, rate=1e6)
    ramp(tmp_path / "b/two", 100, rate=2e6)
    for options in {}, {"sample_rate": 1e6}:
        refused(tmp_path, "rates differ.*one.*two", read=read_labelled, **options)
    ramp(tmp_path / "b/two", 100, rate=None)
    refused(tmp_path, "only some files", read=read_labelled)


def test_folders_or_annotations(tmp_path, refused):
    for day in "monday", "tuesday":
        ramp(tmp_path / day / "one", 200, [(0, 100, "a"), (100, 200, "b")])
    refused(tmp_path, "either its folders", read=read_labelled)
    assert read_labelled(tmp_path, labels="core:label").label_names == ("a", "b")
    assert read_labelled(tmp_path, labels="folder").label_names == ("monday", "tuesday")


@pytest.mark.parametrize(("snr_db", "width"), [(30, 40), (10, 200), (0, 1000), (10, 1800)])
@pytest.mark.parametrize("offset", [0, 20])
def test_each_pulse_in_silence_gets_one_window_that_holds_it(tmp_path, snr_db, width, offset):
    samples, places = noise(100_000) + offset, [500, 20_400, 47_777, 97_500]
    pulse = 10 ** (snr_db / 20) * np.exp(0.7j * np.arange(width))
    for place in places:
        samples[place : place + width] += pulse
    file_under(tmp_path, "a/one.cf32", samples)
    X = read_labelled(tmp_path).X
    firsts = [np.flatnonzero(samples.astype(np.complex64) == window[0])[0] for window in X]
    assert len(X) == len(places)
    assert all(
        first <= place <= first + 2048 - width for first, place in zip(firsts, places, strict=True)
    )


@pytest.mark.parametrize(
    "samples",
    [
        noise(40960),
        lfilter([1], [1, -0.9], noise(40960)),
        np.exp(0.3j * np.arange(40960)),
        np.zeros(40960),
    ],
    ids=["noise", "narrow noise", "tone", "zeros"],
)
def test_a_steady_recording_is_used_whole(tmp_path, samples):
    file_under(tmp_path, "a/one.cf32", samples)
    assert_array_equal(read_labelled(tmp_path).X.ravel(), samples.astype(np.complex64))


def test_a_recording_that_missed_the_burst_is_left_out(tmp_path):
    for seed, gain in enumerate([10, 10, 1]):
        samples = noise(20_480, seed)
        samples[5000:6000] *= gain
        file_under(tmp_path, f"a/{seed}.cf32", samples)
    file_under(tmp_path, "quiet/0.cf32", noise(20_480))
    with pytest.warns(UserWarning, match=r"2\.cf32: left out as silent"):
        assert read_labelled(tmp_path).y.tolist() == ["a"] * 2 + ["quiet"] * 10
    assert len(read_labelled(tmp_path, bursts=False).X) == 40


def test_windows_with_nan_are_left_out(tmp_path):
    file_under(tmp_path, "a/one.cf32", np.where(np.arange(300) == 150, np.nan, noise(300)))
    with pytest.warns(UserWarning, match="left out 1 window"):
        assert read_labelled(tmp_path, n_samples=100).X.shape == (2, 100)


def test_refusals_name_the_file_at_fault(tmp_path, refused):
    refused(tmp_path, "no class folders", read=read_labelled)
    refused(ramp(tmp_path / "one", 100, [(0, 50, None)]), "no annotation with", read=read_labelled)
    (tmp_path / "set/empty").mkdir(parents=True)
    refused(tmp_path / "set", "'empty' holds no recording", read=read_labelled)
    file_under(tmp_path, "set/empty/a.bin", noise(100))
    with pytest.raises(ValueError, match=r"a\.bin: .*dtype="):
        read_labelled(tmp_path / "set")
    assert read_labelled(tmp_path / "set", dtype="cf32").X.shape == (1, 100)


def test_a_wildcard_gives_each_pair_once(tmp_path):
    for name in "one", "two":
        ramp(tmp_path / name, 200, [(0, 100, "a"), (100, 200, "b")])
    for path in list(tmp_path.glob("two*")):
        path.rename(path.with_suffix(path.suffix.upper()))
    assert read_labelled([*sorted(tmp_path.iterdir()), tmp_path / "one"]).groups.tolist() == [
        0,
        0,
        1,
        1,
    ]


def test_train_and_test_are_not_taken_for_classes(tmp_path, refused):
    for name in "train/a", "train/b", "Test/a":
        file_under(tmp_path, f"{name}/one.cf32", noise(100))
    refused(tmp_path, "parts of a split", read=read_labelled)
    assert read_labelled(tmp_path, labels="folder").label_names == ("Test", "train")


@pytest.mark.parametrize(
    ("packing", "opener"), [("gztar", (tarfile, "open")), ("zip", (zipfile, "ZipFile"))]
)
def test_an_archive_is_opened_once_however_many_recordings_it_holds(tmp_path, packing, opener):
    for number in range(3):
        ramp(tmp_path / "set" / str(number), 100, [(0, 100, "a")])
    archive = shutil.make_archive(tmp_path / "x", packing, tmp_path / "set")
    with patch.object(*opener, wraps=getattr(*opener)) as opened:
        assert len(read_labelled(archive, format="sigmf").X) == 3
    assert opened.call_count == 1
