import struct

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_array_equal

from skjam.io import read_recording


def chunk(name, body, size=None):
    return (
        name + struct.pack("<I", len(body) if size is None else size) + body + bytes(len(body) % 2)
    )


def wav(path, *chunks):
    description = chunk(b"fmt ", struct.pack("<HHIIHH", 1, 2, 8000, 32000, 4, 16))
    path.write_bytes(chunk(b"RIFF", b"WAVE" + description + b"".join(chunks)))
    return path


@pytest.fixture
def data(iq, encode):
    return encode(iq, "<i2").tobytes()


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64", "W64"])
@pytest.mark.parametrize(
    "subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW"]
)
def test_agrees_with_soundfile(tmp_path, container, subtype):
    path, noise = tmp_path / "a.WAV", np.random.default_rng(0).uniform(-1, 1, (301, 2))
    soundfile.write(path, noise, 192000, subtype, format=container)
    recording = read_recording(path)
    assert recording.sample_rate == 192000
    assert_array_equal(recording[:], (soundfile.read(path)[0] @ [1, 1j]).astype(np.complex64))


def test_mono_is_real_and_four_tracks_are_two_channels(tmp_path, iq, encode, refused):
    soundfile.write(tmp_path / "a.wav", encode(iq, "i2")[:, 0], 8000)
    assert read_recording(tmp_path / "a.wav").is_real
    assert_array_equal(read_recording(tmp_path / "a.wav")[:], iq.real)
    soundfile.write(tmp_path / "a.wav", encode(iq, "i2").reshape(-1, 4), 8000)
    refused(tmp_path / "a.wav", "2 channels")
    assert_array_equal(read_recording(tmp_path / "a.wav", channel=1)[:], iq[1::2])


def test_every_data_chunk_is_read(tmp_path, iq, data):
    blocks = [
        chunk(b"kiwi", bytes(10)) + chunk(b"data", data[k : k + 100]) for k in range(0, 1200, 100)
    ]
    assert_array_equal(read_recording(wav(tmp_path / "a.wav", *blocks))[3:], iq[3:])


@pytest.mark.parametrize("claimed", [0, 400, 1196, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_stale_size_does_not_shorten_the_recording(tmp_path, iq, data, claimed):
    assert_array_equal(
        read_recording(wav(tmp_path / "a.wav", chunk(b"data", data, claimed)))[:], iq
    )


@pytest.mark.parametrize(
    "tail", [chunk(b"LIST", b"INFOx"), b"TAG" + bytes(125), b"ID3\3" + bytes(60), bytes(2)]
)
def test_tags_are_not_samples(tmp_path, iq, data, tail):
    assert_array_equal(read_recording(wav(tmp_path / "a.wav", chunk(b"data", data), tail))[:], iq)


def test_a_size_that_wrapped_past_four_gigabytes(tmp_path, iq, data):
    path = wav(tmp_path / "a.wav", chunk(b"data", b"", len(data)))
    with path.open("r+b") as file:
        file.seek(2**32, 2)
        file.write(data + chunk(b"LIST", b"INFO"))
    recording = read_recording(path)
    assert len(recording) == 2**30 + len(iq)
    assert_array_equal(recording[-len(iq) :], iq)
    path.unlink()


def test_a_file_cut_short(tmp_path, iq, data, refused):
    path = wav(tmp_path / "a.wav", chunk(b"data", data, 4000))
    refused(path, "promises 4,000 bytes.*partial=True")
    assert_array_equal(read_recording(path, partial=True)[:], iq)


def test_centre_frequency_of_sdr_programs(tmp_path, data):
    date = struct.pack("<8H", 2024, 12, 0, 31, 23, 59, 59, 0)
    for body, expected in (
        (2 * date + struct.pack("<I", 7100000), 7.1e6),
        (("<?xml " * 9).encode("utf-16-le"), None),
    ):
        path = wav(tmp_path / "a.wav", chunk(b"auxi", body), chunk(b"data", data))
        assert read_recording(path).center_frequency == expected


@pytest.mark.parametrize("form", [{"format": "W64"}, {"endian": "BIG"}, {"format": "RF64"}])
def test_other_containers_cut_short(tmp_path, iq, encode, refused, form):
    path = tmp_path / "a.wav"
    soundfile.write(path, encode(iq, "i2"), 8000, **form)
    path.write_bytes(path.read_bytes()[:-400])
    refused(path, "cut short")
    assert_array_equal(read_recording(path, partial=True)[:], iq[:-100])


def test_zeros_that_fill_the_last_block_are_not_samples(tmp_path, iq, encode):
    soundfile.write(tmp_path / "a.wav", encode(iq, "i2"), 8000)
    (tmp_path / "a.wav").write_bytes((tmp_path / "a.wav").read_bytes().ljust(4096, b"\0"))
    assert_array_equal(read_recording(tmp_path / "a.wav")[:], iq)
