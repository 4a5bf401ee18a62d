import hashlib
import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import sigmf
from numpy.testing import assert_array_equal

from skjam.io import Recording, read_recording, sigmf_metadata, write_sigmf


def core(**fields):
    return {f"core:{name}": value for name, value in fields.items()}


def pair(stem, data, captures=(), annotations=(), **info):
    stem.parent.mkdir(exist_ok=True)
    meta = stem.with_name(stem.name + ".sigmf-meta")
    fields = core(**{"datatype": "cf32_le", "version": "1.2.0", **info})
    meta.write_text(
        json.dumps({"global": fields, "captures": captures, "annotations": annotations})
    )
    meta.with_suffix(".sigmf-data").write_bytes(bytes(data))
    return meta


@pytest.mark.parametrize("kind", "cr")
@pytest.mark.parametrize("order", ["le", "be"])
@pytest.mark.parametrize("number", ["f32", "f64", "i32", "i16", "i8", "u32", "u16", "u8"])
def test_every_datatype_agrees_with_the_sigmf_package(tmp_path, iq, encode, kind, number, order):
    stored = encode(iq, f"{'<' if order == 'le' else '>'}{number[0]}{int(number[1:]) // 8}")
    stored = stored if kind == "c" else stored[:, 0]
    meta = pair(tmp_path / "a", stored.tobytes(), datatype=f"{kind}{number}_{order}")
    recording = read_recording(meta)
    assert recording.is_real == (kind == "r")
    assert_array_equal(recording[:], iq if kind == "c" else iq.real)
    assert_array_equal(recording[:], sigmf.fromfile(meta).read_samples())


def test_any_name_of_a_pair_opens_it(tmp_path, iq, refused):
    meta = pair(tmp_path / "a.1", iq.data)
    for name in "a.1", "a.1.sigmf-data":
        assert_array_equal(read_recording(tmp_path / name)[:], iq)
    meta.with_suffix(".sigmf-data").rename(tmp_path / "A.1.SIGMF-DATA")
    assert_array_equal(read_recording(meta.rename(tmp_path / "A.1.SIGMF-META"))[:], iq)
    (tmp_path / "A.1.SIGMF-META").unlink()
    refused(tmp_path / "A.1.SIGMF-DATA", "other half", FileNotFoundError)


def test_channels(tmp_path, iq, refused):
    meta = pair(tmp_path / "a", iq.data, num_channels=3)
    refused(meta, "3 channels.*channel=")
    assert_array_equal(read_recording(meta, channel=2)[10:], iq[2::3][10:])


@pytest.mark.parametrize(
    ("packing", "suffix"), [("tar", ""), ("gztar", ".gz"), ("xztar", ".xz"), ("zip", ".zip")]
)
def test_archives_pair_their_members_by_name(tmp_path, iq, refused, packing, suffix):
    (tmp_path / "in").mkdir()
    pair(tmp_path / "in/a/a", iq.data, sample_rate=1)
    pair(tmp_path / "in/b/b", (-iq).data, sample_rate=2)
    path = tmp_path / f"two.sigmf{suffix}"
    shutil.move(shutil.make_archive(tmp_path / "x", packing, tmp_path / "in"), path)
    refused(path, "2 SigMF recordings.*a/a.*key=")
    for key, rate, expected in ("a", 1, iq), ("b", 2, -iq):
        recording = read_recording(path, key=key)
        assert recording.sample_rate == rate
        assert_array_equal(recording[:], expected)
    path.write_bytes(path.read_bytes()[:1500])
    refused(path, "damaged", key="a")


def test_headers_trailers_and_another_dataset(tmp_path, iq):
    captures = [core(sample_start=0, header_bytes=5), core(sample_start=100, header_bytes=3)]
    meta = pair(tmp_path / "a", bytes(8), captures, dataset="b.dat", trailing_bytes=7)
    (tmp_path / "b.dat").write_bytes(
        b"head:%b---%btrailer" % (iq[:100].tobytes(), iq[100:].tobytes())
    )
    assert_array_equal(read_recording(meta)[:], iq)
    assert_array_equal(read_recording(meta)[99:101], iq[99:101])


@pytest.mark.parametrize(("capture", "mark"), [(1000, 1010), (0, 1010), (0, 10)])
def test_offset(tmp_path, iq, capture, mark):
    marks = [core(sample_start=mark, sample_count=5, label="a")]
    recording = read_recording(
        pair(tmp_path / "a", iq.data, [core(sample_start=capture)], marks, offset=1000)
    )
    assert recording.annotations == ((10, 15, "a"),)
    assert_array_equal(recording[:], iq)


def test_retuning_and_lost_samples_start_segments(tmp_path, iq):
    captures = [
        core(sample_start=0, frequency=1e9),
        core(sample_start=50),
        core(sample_start=100, frequency=2e9),
        core(sample_start=200, frequency=2e9, global_index=900),
        core(sample_start=250, frequency=2e9, global_index=950),
    ]
    recording = read_recording(pair(tmp_path / "a", iq.data, captures, [core(sample_start=120)]))
    assert recording.segments == ((0, 100, 1e9), (100, 200, 2e9), (200, 300, 2e9))
    assert recording.center_frequency is None
    assert recording.annotations == ((120, 200, None),)


def test_loosely_written_metadata(tmp_path, iq):
    marks = [{}, core(sample_start=1e1, sample_count="5", label=" a ", comment="b")]
    meta = pair(tmp_path / "a", iq.data, None, marks, sample_rate="2e6", datatype="cf32")
    meta.write_text(meta.read_text(), encoding="utf-8-sig")
    assert read_recording(meta).sample_rate == 2e6
    assert read_recording(meta).annotations == ((10, 15, "a"),)
    assert read_recording(meta, label_field="core:comment").annotations == ((10, 15, "b"),)


def test_missing_samples_are_never_silent(tmp_path, iq, refused):
    marks = [core(sample_start=90, sample_count=210, label="a")]
    with pytest.warns(UserWarning, match="describes 300 samples but the data holds 100"):
        assert read_recording(pair(tmp_path / "a", iq[:100].data, (), marks)).annotations == (
            (90, 100, "a"),
        )
    for kept in marks, []:
        meta = pair(tmp_path / "a", iq[:100].data, (), kept, sha512=hashlib.sha512(iq).hexdigest())
        refused(meta, "sha512.*partial=True")
        assert len(read_recording(meta, partial=True)) == 100


@pytest.mark.parametrize(
    ("info", "cause"),
    [
        ({"datatype": "ci12_le"}, "core:datatype"),
        ({"num_channels": 0}, "num_channels"),
        ({"num_channels": 2**40}, "whole number"),
        ({"trailing_bytes": 2**40}, "whole number"),
        ({"sample_rate": "fast"}, "sample_rate"),
        ({"dataset": "../b.dat"}, "beside it"),
        ({"metadata_only": True}, "metadata only"),
    ],
)
def test_invalid_fields(tmp_path, iq, refused, info, cause):
    refused(pair(tmp_path / "a", iq.data, **info), cause)


def test_invalid_metadata(tmp_path, refused):
    meta = pair(tmp_path / "a", np.random.default_rng(0).standard_normal(1000).data)
    refused(meta, "datatype 'cf32_le' is wrong")
    meta.write_text(f'{{"_metadata": {meta.read_text()}}}')
    refused(meta, "no 'global'.*_metadata.*format='raw'")
    meta.write_text("{")
    refused(meta, "not valid JSON")


@pytest.mark.parametrize("real", [False, True])
def test_written_files_are_valid_and_read_back(tmp_path, iq, real):
    samples = iq.real if real else iq
    meta = write_sigmf(tmp_path / "a.b", Recording(samples, 2e6, 1e9, [(9, 20, "é"), (1, 5, None)]))
    theirs, ours = sigmf.fromfile(meta), read_recording(meta)
    theirs.validate()
    assert_array_equal(theirs.read_samples(), samples)
    assert (ours.sample_rate, ours.center_frequency, ours.is_real) == (2e6, 1e9, real)
    assert ours.annotations == ((1, 5, None), (9, 20, "é"))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.b.sigmf-data", "a.b.sigmf-meta"]


def test_nothing_is_overwritten_unasked_or_lost_on_failure(tmp_path, iq):
    meta = write_sigmf(tmp_path / "a", Recording(iq))
    with pytest.raises(FileExistsError, match="exists"):
        write_sigmf(meta, Recording(-iq))
    iq.tofile(tmp_path / "gone.cf32")
    gone = read_recording(tmp_path / "gone.cf32")
    gone.path.unlink()
    with pytest.raises(FileNotFoundError):
        write_sigmf(meta, gone, overwrite=True)
    write_sigmf(meta, read_recording(meta), overwrite=True)
    assert_array_equal(read_recording(meta)[:], iq)


@pytest.mark.filterwarnings("error")
def test_scored_annotations_pass_the_validator(iq):
    events = [
        SimpleNamespace(start=np.int64(9), stop=20, label=3, score=np.float32(0.5)),
        (1, 5, "nan", np.nan),
    ]
    metadata = json.loads(json.dumps(sigmf_metadata(Recording(iq), events), allow_nan=False))
    sigmf.validate.validate(metadata)
    assert metadata["annotations"] == [
        core(sample_start=1, sample_count=4, label="nan"),
        {**core(sample_start=9, sample_count=11, label="3"), "skjam:score": 0.5},
    ]
