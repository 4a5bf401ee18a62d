import tarfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skjam.io import read_recording


@pytest.mark.parametrize(
    ("dtype", "extensions"),
    [
        ("<f4", "cf32 CFILE complex fc32"),
        ("<f8", "cf64"),
        ("<i2", "cs16 sc16 C16 complex32s"),
        ("<u2", "cu16 complex32u"),
        ("i1", "cs8 complex16s"),
        ("u1", "cu8 complex16u"),
    ],
)
def test_extensions(tmp_path, iq, encode, dtype, extensions):
    for extension in extensions.split():
        encode(iq, dtype).tofile(tmp_path / f"a.{extension}")
        assert_array_equal(read_recording(tmp_path / f"a.{extension}")[:], iq, strict=True)


@pytest.mark.parametrize(
    ("stored", "dtype"),
    [("i1", "cs8"), (">i2", "ci16_be"), ("<i2", np.int16), ("<f8", complex), ("u1", "uint8")],
)
def test_an_untyped_name_needs_dtype(tmp_path, iq, encode, refused, stored, dtype):
    encode(iq, stored).tofile(tmp_path / "a.bin")
    refused(tmp_path / "a.bin", "dtype=.*HackRF")
    assert_array_equal(read_recording(tmp_path / "a.bin", dtype=dtype)[:], iq)


def test_compressed_urh(tmp_path, iq):
    iq.tofile(tmp_path / "inner")
    with tarfile.open(tmp_path / "a.coco", "w:bz2") as archive:
        archive.add(tmp_path / "inner")
    assert_array_equal(read_recording(tmp_path / "a.coco")[:], iq)


def test_half_a_sample_is_refused_unless_asked_for(tmp_path, iq, refused):
    (tmp_path / "a.cf32").write_bytes(iq.tobytes()[:-4])
    refused(tmp_path / "a.cf32", "cut short.*partial=True")
    assert_array_equal(read_recording(tmp_path / "a.cf32", partial=True)[:], iq[:-1])


def test_other_numbers_under_a_float_name_are_refused(tmp_path, refused):
    noise = np.random.default_rng(0).standard_normal(4000)
    for stored in noise, noise.astype("f4").astype("f8"), (20 * noise).astype("i2"):
        stored.tofile(tmp_path / "a.cfile")
        refused(tmp_path / "a.cfile", "absurd")
    for gain in 1e-12, 1e9, np.nan:
        (gain * noise).astype("f4").tofile(tmp_path / "a.cfile")
        assert len(read_recording(tmp_path / "a.cfile")) == 2000


def test_a_header_is_never_read_as_samples(tmp_path, iq, refused):
    with (tmp_path / "a.cf32").open("wb") as file:
        np.save(file, iq)
    assert_array_equal(read_recording(tmp_path / "a.cf32")[:], iq)
    refused(tmp_path / "a.cf32", "does not apply.*format='raw'", dtype="cf32")
    (tmp_path / "b.cfile").write_bytes(b"\t\7\2\0\4strt\t\7\2\0\7rx_rate...." + iq.tobytes())
    refused(tmp_path / "b.cfile", "GNU Radio's metadata")


@pytest.mark.parametrize(
    ("name", "rate", "tuning"),
    [
        ("gqrx_20240101_120000_433920000_1800000_fc.raw", 1.8e6, 433.92e6),
        ("g001_433.92M_250k.cu8", 250e3, 433.92e6),
        ("HackRF-20240101_120000-433_92MHz-2MSps-2MHz.complex16s", 2e6, 433.92e6),
        ("HDSDR_20240101_120000Z_7100kHz_RF.cs16", None, 7.1e6),
        ("wifi_20MHz.cs16", None, None),
    ],
)
def test_settings_in_names(tmp_path, iq, name, rate, tuning):
    iq.tofile(tmp_path / name)
    found = read_recording(tmp_path / name)
    assert (found.sample_rate, found.center_frequency) == (rate, tuning)
    stated = read_recording(tmp_path / name, sample_rate=5, center_frequency=0)
    assert (stated.sample_rate, stated.center_frequency) == (5, 0)


def test_bad_paths_and_options(tmp_path, iq, refused):
    refused(tmp_path / "a.cu8", "no such file", FileNotFoundError)
    refused(tmp_path, "folder", IsADirectoryError)
    (tmp_path / "a.cu8").touch()
    refused(tmp_path / "a.cu8", "empty")
    iq.tofile(tmp_path / "a.cu8")
    for name, value in {"dtype": "x", "format": "x", "channel": 1, "sample_rate": -1}.items():
        refused(tmp_path / "a.cu8", name, **{name: value})


@pytest.mark.parametrize("dtype", ["c8", "c16", "complex", "i8", "u8", "f16"])
def test_a_dtype_with_two_meanings_is_refused(tmp_path, iq, refused, dtype):
    iq.tofile(tmp_path / "a.bin")
    refused(tmp_path / "a.bin", "NumPy and another", dtype=dtype)
