import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.io import savemat

from skjam.io import Annotation, Recording, read_recording, write_sigmf

PAIRS = np.random.default_rng(1).integers(-(2**15), 2**15, (6000, 2), dtype=np.int16)
SAMPLES = (PAIRS @ [1, 1j] / 2**15).astype(np.complex64)


@pytest.fixture(scope="module")
def on_disk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lazy")
    PAIRS.tofile(folder / "a.cs16")
    soundfile.write(folder / "a.wav", PAIRS, 48000)
    soundfile.write(folder / "a.flac", PAIRS, 48000)
    np.save(folder / "a.npy", np.asfortranarray(PAIRS))
    np.savez(folder / "a.npz", X=PAIRS.reshape(60, 100, 2))
    with h5py.File(folder / "a.h5", "w") as file:
        file["X"] = PAIRS.reshape(60, 100, 2).transpose(0, 2, 1)
    files = [*folder.iterdir(), write_sigmf(folder / "a", Recording(SAMPLES))]
    return [read_recording(file) for file in files]


bounds = st.none() | st.integers(-7000, 7000)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(bounds, bounds, st.sampled_from([None, 1, 7, -1, -300]))
def test_every_container_slices_like_an_array(on_disk, start, stop, step):
    for recording in [*on_disk, Recording(SAMPLES)]:
        assert_array_equal(recording[start:stop:step], SAMPLES[start:stop:step], strict=True)


def test_pickles_hold_no_samples_and_survive_a_change_of_folder(on_disk, tmp_path, monkeypatch):
    monkeypatch.chdir(on_disk[0].path.parent)
    pickles = [pickle.dumps(read_recording(recording.path.name)) for recording in on_disk]
    monkeypatch.chdir(tmp_path)
    for data in pickles:
        assert len(data) < 3000
        assert_array_equal(np.asarray(pickle.loads(data).samples), SAMPLES)


def test_threads_share_a_recording(on_disk):
    for recording in on_disk:
        with ThreadPoolExecutor(4) as pool:
            parts = pool.map(
                recording.__getitem__, [slice(k, k + 500) for k in range(0, 6000, 500)]
            )
        assert_array_equal(np.concatenate(list(parts)), SAMPLES)


def test_a_slice_is_the_callers_own(on_disk):
    for recording in [*on_disk, Recording(SAMPLES.copy())]:
        recording[:10][:] = 0
        assert recording[3] == SAMPLES[3]


def test_long_slices_are_assembled_from_blocks(on_disk, monkeypatch):
    monkeypatch.setattr("skjam.io._samples.BLOCK", 333)
    for recording in on_disk:
        assert_array_equal(recording[5:], SAMPLES[5:])
    assert_array_equal(list(on_disk[0].samples), SAMPLES)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_reading_through_a_file_keeps_memory_small_and_imports_no_extra(tmp_path):
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.complex64, (2**24,))
    with (tmp_path / "a.cf32").open("wb") as file:
        file.truncate(2**27)
    program = """
import re, sys
from skjam.io import read_recording
assert not {"torch", "h5py", "soundfile", "sigmf"} & set(sys.modules)
def peak(): return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
before = peak()
for name in sys.argv[1:]:
    recording = read_recording(name)
    assert not any(recording[k : k + 2**18].any() for k in range(0, len(recording), 2**18))
print(peak() - before)
"""
    command = [sys.executable, "-c", program, tmp_path / "a.npy", tmp_path / "a.cf32"]
    assert int(subprocess.check_output(command)) < 40_000


def test_a_file_that_shrinks_after_opening_is_an_error(tmp_path):
    PAIRS.tofile(tmp_path / "a.cs16")
    recording = read_recording(tmp_path / "a.cs16")
    PAIRS[:10].tofile(tmp_path / "a.cs16")
    with pytest.raises(OSError, match="shrunk"):
        recording[:]


def test_split_gives_each_segment_its_tuning_and_annotations():
    marks = [(10, 30, "a"), (20, 25, "b")]
    recording = Recording(SAMPLES[:40], 1e3, None, marks, segments=[(0, 20, 1e6), (20, 40, 2e6)])
    first, second = recording.split()
    assert [r.center_frequency for r in (recording, first, second)] == [None, 1e6, 2e6]
    assert first.annotations == (Annotation(10, 20, "a"),)
    assert second.annotations == ((0, 10, "a"), (0, 5, "b"))
    assert_array_equal(second[:], SAMPLES[20:40])


def test_real_arrays_are_real_signals():
    recording = Recording(PAIRS[:, 0])
    assert recording.is_real
    assert not Recording(SAMPLES).is_real
    assert_array_equal(recording[:], SAMPLES.real)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"samples": PAIRS}, "1-D"),
        ({"samples": "capture.cf32"}, "read_recording"),
        ({"sample_rate": 0}, "sample_rate"),
        ({"center_frequency": np.nan}, "center_frequency"),
        ({"annotations": [(5, 7000, "a")]}, "stop"),
        ({"segments": [(0, 10, None), (20, 6000, None)]}, "cover"),
    ],
)
def test_bad_arguments(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Recording(**{"samples": SAMPLES, **arguments})


@pytest.mark.filterwarnings("ignore")
def test_a_file_cut_anywhere_is_whole_or_refused(on_disk, tmp_path):
    savemat(tmp_path / "a.mat", {"x": SAMPLES})
    described = [r.path for r in on_disk if r.path.suffix not in (".cs16", ".sigmf-meta")]
    for path in [*described, tmp_path / "a.mat"]:
        whole, cut = path.read_bytes(), tmp_path / f"cut{path.suffix}"
        for size in 1, 7, 20, 44, 100, 129, 200, len(whole) // 2, len(whole) - 4:
            cut.write_bytes(whole[:size])
            with pytest.raises(ValueError, match=cut.name):
                read_recording(cut)
