import struct
import sys
import tracemalloc
import zipfile
import zlib

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

from skjam.io import read_labelled, read_recording


def save_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            is_text = np.asarray(array).dtype.kind == "U"
            file[name] = np.asarray(array, h5py.string_dtype()) if is_text else array


def save_v73(path, arrays):
    """Write as MATLAB does: a text block first, axes reversed, and text in cells of references."""

    def put(file, name, array):
        array, kind = np.atleast_2d(array).T, "double"
        if array.dtype.kind == "U":
            cells = [
                file.create_dataset(
                    f"#refs#/{name}{k}", data=np.array([[ord(c)] for c in text], "u2")
                )
                for k, text in enumerate(array.flat)
            ]
            for cell in cells:
                cell.attrs["MATLAB_class"] = np.bytes_("char")
            array, kind = np.array([[cell.ref] for cell in cells], h5py.ref_dtype), "cell"
        elif array.dtype.kind == "c":
            array = np.rec.fromarrays([array.real, array.imag], names="real,imag")
        file.create_dataset(name, data=array).attrs["MATLAB_class"] = np.bytes_(kind)

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in arrays.items():
            put(file, name, array)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


WRITERS = {
    "a.npz": lambda path, arrays: np.savez(path, **arrays),
    "packed.npz": lambda path, arrays: np.savez_compressed(path, **arrays),
    "a.mat": savemat,
    "v7.MAT": lambda path, arrays: savemat(path, arrays, appendmat=False, do_compression=True),
    "v73.mat": save_v73,
    "a.h5": save_hdf5,
}


@pytest.fixture(params=WRITERS)
def save(request, tmp_path):
    def save(**arrays):
        WRITERS[request.param](tmp_path / request.param, arrays)
        return tmp_path / request.param

    return save


def test_forms_of_one_signal(save, iq, encode):
    for arrays in [
        {"x": iq.astype(complex)[:, None]},
        {"x": encode(iq, "i2")},
        {"x": encode(iq, "u1").T},
        {"x": encode(iq, ">f8")},
        {"rx_Q": iq.imag, "rx_I": iq.real},
        {"imag": encode(iq, "i1")[:, 1], "real": encode(iq, "i1")[:, 0]},
        {"t_data": iq, "t": np.arange(300.0), "envelope": abs(iq), "gain": 3.0},
    ]:
        recording = read_recording(save(**arrays, Fs=2e6, center_freq_MHz=915))
        assert_array_equal(recording[:], iq, strict=True)
        assert (recording.sample_rate, recording.center_frequency) == (2e6, 915e6)
        assert not recording.is_real


def test_several_candidates_are_listed_and_key_chooses(save, iq, refused):
    path = save(rx=iq, tx=-iq[:50], a=iq.real, b=iq.imag)
    refused(path, "several arrays.*'rx'.*'tx'.*key=")
    refused(path, "no array 'x'.*'rx'", key="x")
    refused(path, "cannot be samples", key="rx,a")
    assert_array_equal(read_recording(path, key="tx")[:], -iq[:50])
    assert_array_equal(read_recording(path, key="a,b")[:], iq)
    refused(save(taps=iq[:5], signal=iq.real), "several arrays")


def test_records_are_laid_end_to_end(save, iq):
    path = save(X=iq.reshape(3, 100))
    assert_array_equal(read_recording(path)[:], iq)
    assert [part[:2] for part in read_recording(path).segments] == [
        (0, 100),
        (100, 200),
        (200, 300),
    ]
    assert_array_equal(read_recording(path, channel=1)[:], iq[100:200])


def test_ambiguous_axes(save, iq, refused):
    refused(save(x=iq.reshape(100, 3)), "3 channels")
    assert_array_equal(read_recording(save(x=iq.reshape(100, 3)), channel=2)[:], iq[2::3])
    for n_records in 2, 3:
        records = iq.reshape(n_records, -1)
        path = save(x=np.stack([records.real, records.imag, abs(records)], axis=-1))
        refused(path, "ambiguous.*layout=")
        refused(path, "does not fit", layout="samples,iq")
        assert_array_equal(read_recording(path, layout="records,samples,iq")[:], iq)


def test_labels_settle_which_axis_counts_records(save, iq):
    X = iq.reshape(6, 50)
    for stored in X, X.T, np.stack([X.real, X.imag], 1), np.stack([X.real.T, X.imag.T], -1):
        found = read_labelled(
            save(X=stored, labels=list("ababcc"), fs=1e3, group=[7, 7, 9, 9, 8, 8])
        )
        assert_array_equal(found.X, X, strict=True)
        assert (found.y.tolist(), found.groups.tolist()) == (list("ababcc"), [0, 0, 2, 2, 1, 1])
        assert (found.sample_rate, found.label_names) == (1e3, ("a", "b", "c"))


@pytest.mark.parametrize(
    ("y", "expected", "names"),
    [
        ([0, 2, 1], ["on", "of", "up"], ("of", "on", "up")),
        ([1.0, 3.0, 2.0], ["on", "of", "up"], ("of", "on", "up")),
        (np.eye(3)[[0, 2, 1]], ["on", "of", "up"], ("of", "on", "up")),
        ([0, 1, 7], [0, 1, 7], None),
        ([[1, 1, 0], [0, 0, 0], [0, 0, 1]], [[1, 1, 0], [0, 0, 0], [0, 0, 1]], ("on", "up", "of")),
    ],
)
def test_forms_of_labels(save, iq, y, expected, names):
    found = read_labelled(
        save(X=iq.reshape(3, 100), Y=y, Z=[5, 6, 7], class_names=["on", "up", "of"])
    )
    assert (found.y.tolist(), found.label_names) == (expected, names)


def test_windows_of_a_record_share_its_group(save, iq):
    X, y, groups = read_labelled(save(X=iq.reshape(3, 100), y=[4, 5, 4]), n_samples=40)
    assert_array_equal(X, iq.reshape(3, 100)[:, :80].reshape(6, 40))
    assert (y.tolist(), groups.tolist()) == ([4, 4, 5, 5, 4, 4], [0, 0, 1, 1, 2, 2])


def test_labelled_sets_that_are_refused(save, iq, refused):
    X = iq.reshape(3, 100)
    refused(save(X=X, snr=[1, 2, 3]), "no array could be the labels.*'snr'", read=read_labelled)
    refused(save(X=X, y=[1, 2]), "labels of its 3 record", read=read_labelled)
    refused(save(X=X, y=[1, 2, np.nan]), "NaN", read=read_labelled)
    refused(save(X=X, y=[1, 2, 1], fs=[1e6, 1e6, 2e6]), "several sample rates", read=read_labelled)
    refused(save(X=X, y=[1, 2, 1]), "n_samples", read=read_labelled, n_samples=101)
    path = save(X_train=X, y_train=[1, 2, 1], X_test=-X, y_test=[2, 2, 1])
    refused(path, "X_t.*X_t.*key=", read=read_labelled)
    assert read_labelled(path, key="X_test").y.tolist() == [2, 2, 1]


def test_matlab_cells_and_structures(tmp_path, iq, encode, refused):
    path, cell = tmp_path / "a.mat", np.empty(3, object)
    savemat(path, {"capture": {"data": encode(iq, "i2"), "info": {"fs": 5}, "note": "text"}})
    assert_array_equal(read_recording(path)[:], iq)
    assert read_recording(path).sample_rate == 5
    cell[:] = list(iq.reshape(3, 100))
    savemat(path, {"c": cell, "labels": np.array(["a", "bb", "a"], object)})
    refused(path, r"'c\{1\}'.*'c\{3\}'")
    assert_array_equal(read_recording(path, key="c{2}")[:], cell[1])
    structures = np.array(
        [*zip(cell, ["a", "bb", "a"], strict=True)], [("iq", "O"), ("label", "O")]
    )
    savemat(tmp_path / "b.mat", {"s": structures})
    for X, y, _ in read_labelled(path), read_labelled(tmp_path / "b.mat"):
        assert_array_equal(X.ravel(), iq)
        assert y.tolist() == ["a", "bb", "a"]


def element(code, body):
    return struct.pack("<II", code, len(body)) + body + bytes(-len(body) % 8)


def matlab_array(kind, shape, *parts, name=b"x"):
    flags = element(6, struct.pack("<II", kind | 0x800 * (len(parts) == 2), 0))
    head = flags + element(5, struct.pack("<2i", *shape)) + element(1, name)
    return element(
        14, head + b"".join(p if isinstance(p, bytes) else element(3, p.tobytes()) for p in parts)
    )


@pytest.mark.parametrize("in_cell", [False, True])
@pytest.mark.parametrize("n_parts", [1, 2])
@pytest.mark.parametrize(("kind", "scale"), [(6, 2**15), (10, 1)], ids=["double", "int16"])
def test_matlab_scales_by_class_not_by_storage(tmp_path, iq, encode, kind, scale, n_parts, in_cell):
    array = matlab_array(kind, (1, 300), *encode(iq, "<i2").T[:n_parts])
    array = matlab_array(1, (1, 1), array) if in_cell else array
    (tmp_path / "a.mat").write_bytes(b"MATLAB 5.0".ljust(124) + b"\0\1IM" + array)
    assert_array_equal(
        read_recording(tmp_path / "a.mat")[:], scale * (iq if n_parts == 2 else iq.real)
    )


def test_matlab_refusals(tmp_path, iq, refused):
    savemat(tmp_path / "a.mat", {"x": np.tile(iq, (70, 1)).T})
    refused(tmp_path / "a.mat", "a row or a column.*layout=")
    assert_array_equal(read_recording(tmp_path / "a.mat", layout="samples,records")[:300], iq)
    (tmp_path / "a.mat").write_text("# Created by Octave 7.3.0\n# name: x\n")
    refused(tmp_path / "a.mat", "save -v7")


def test_hdf5_compounds_and_attributes(tmp_path, iq, encode):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.attrs["sample_rate"] = 1.0
        file["a/data"] = encode(iq, "i2").view([("r", "i2"), ("i", "i2")])
        file["a/data"].attrs.update(sample_rate_numerator=100, sample_rate_denominator=8)
        file["b/data"] = np.rec.fromarrays([iq.imag, iq.real], names="Q,I")
        file["b"].attrs["sample_rate"] = 2.0
        file["c/data"] = iq
        file["c/loop"] = file["/"]
    for group, rate in ("a", 12.5), ("b", 2), ("c", 1):
        recording = read_recording(tmp_path / "a.h5", key=f"/{group}/data")
        assert_array_equal(recording[:], iq)
        assert recording.sample_rate == rate


class Trap:
    def __reduce__(self):
        return pytest.fail, ("unpickled",)


def test_nothing_is_unpickled(tmp_path, iq, refused):
    trap = np.array([Trap()] * 3)
    np.save(tmp_path / "a.npy", trap)
    refused(tmp_path / "a.npy", "pickled")
    np.savez(tmp_path / "a.npz", X=iq.reshape(3, 100), y=trap)
    assert_array_equal(read_recording(tmp_path / "a.npz")[:], iq)
    refused(tmp_path / "a.npz", "pickled", read=read_labelled)


def test_claimed_sizes_are_checked_before_memory_is_taken(tmp_path, iq, refused):
    with (tmp_path / "a.npy").open("wb") as file:
        header = {"descr": "<c8", "fortran_order": False, "shape": (2**40,)}
        np.lib.format.write_array_header_1_0(file, header)
    refused(tmp_path / "a.npy", "cut short")
    with zipfile.ZipFile(tmp_path / "a.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(tmp_path / "a.npy", "a.npy")
    refused(tmp_path / "a.npz", "cut short")
    (tmp_path / "a.mat").write_bytes(
        b"MATLAB 5.0".ljust(124) + b"\0\1IM" + matlab_array(1, (2**15, 2**14))
    )
    refused(tmp_path / "a.mat", "claims")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("X", (2**14, 2**14), "c8")
        file.create_dataset("y", (2**14,), "i1")
        file.create_dataset("long", (2**40,), "c8", chunks=True)
    refused(tmp_path / "a.h5", "claims", read=read_labelled, key="X")
    with pytest.raises(ValueError, match="in slices"):
        np.asarray(read_recording(tmp_path / "a.h5", key="long"))


def test_arrays_appended_to_one_npy_are_not_dropped(tmp_path, iq, refused):
    with (tmp_path / "a.npy").open("wb") as file:
        np.save(file, iq)
        np.save(file, iq)
    refused(tmp_path / "a.npy", "more than one array")


@pytest.mark.parametrize(
    ("module", "name"), [("h5py", "a.h5"), ("pandas", "a.csv"), ("soundfile", "a.flac")]
)
def test_a_missing_library_names_the_extra(tmp_path, monkeypatch, refused, module, name):
    (tmp_path / name).write_text("I,Q\n1,2\n")
    monkeypatch.setitem(sys.modules, module, None)
    refused(tmp_path / name, rf"{module}.*skjam\[io\]", ImportError)


def test_matlab_objects_beside_the_samples(tmp_path, iq, refused):
    names = b"".join(element(1, text) for text in (b"labels", b"MCOS", b"categorical"))
    reference = matlab_array(10, (1, 1), np.int16([1]), name=b"")
    path = tmp_path / "a.mat"
    savemat(path, {"X": iq.reshape(3, 100)})
    path.write_bytes(
        path.read_bytes() + element(14, element(6, struct.pack("<II", 17, 0)) + names + reference)
    )
    assert_array_equal(read_recording(path)[:], iq)
    refused(path, "cellstr", read=read_labelled)


SWOLLEN = {
    "cell": matlab_array(1, (2**12, 2**12)),
    "text": matlab_array(4, (2**12, 2**12), element(16, b"")),
    "fields": matlab_array(
        2,
        (1, 2**16),
        element(5, struct.pack("<i", 4)) + element(1, b"".join(b"f%02x\0" % k for k in range(256))),
    ),
    "bytes": matlab_array(6, (1, 1), struct.pack("<II", 9, 2**28)),
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("claim", SWOLLEN)
def test_sizes_claimed_within_matlab_cells_take_no_memory(tmp_path, refused, claim, packed):
    data = matlab_array(1, (1, 1), matlab_array(1, (1, 1), SWOLLEN[claim]))
    if packed:
        data = struct.pack("<II", 15, len(zlib.compress(data))) + zlib.compress(data)
    (tmp_path / "a.mat").write_bytes(b"MATLAB 5.0".ljust(124) + b"\0\1IM" + data)
    tracemalloc.start()
    refused(tmp_path / "a.mat", "claims")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**22


def test_a_time_axis_is_not_taken_for_i(save, iq, refused):
    path = save(x=np.c_[np.arange(300) / 1e6, iq.real])
    refused(path, "may be time.*layout='samples,channels' and channel=1")
    assert_array_equal(read_recording(path, layout="samples,channels", channel=1)[:], iq.real)


def test_an_antenna_array_is_not_taken_for_short_records(save, iq, refused):
    path = save(x=np.outer(iq, range(64)))
    refused(path, "64 channels")
    assert_array_equal(read_recording(path, channel=1)[:], iq)


def test_y_is_labels_only_if_it_counts_the_records(save, iq, refused):
    refused(save(y=iq.real, pulses=np.ones((200, 2))), "several arrays")
    assert len(read_recording(save(X=iq.real.reshape(3, 100), y=[1, 2, 1]))) == 300


def test_a_table_of_records_gives_its_i_and_q(tmp_path, iq):
    np.save(tmp_path / "a.npy", np.rec.fromarrays([range(300), iq.imag, iq.real], names="t,Q,I"))
    assert_array_equal(read_recording(tmp_path / "a.npy")[:], iq)


def test_hdf5_samples_in_another_file_are_read_or_missed_aloud(tmp_path, iq, refused):
    save_hdf5(tmp_path / "part.h5", {"x": iq})
    with h5py.File(tmp_path / "link.h5", "w") as file:
        file["rx"] = h5py.ExternalLink("part.h5", "x")
    with h5py.File(tmp_path / "virtual.h5", "w") as file:
        layout = h5py.VirtualLayout(iq.shape, iq.dtype)
        layout[:] = h5py.VirtualSource("part.h5", "x", iq.shape)
        file.create_virtual_dataset("rx", layout)
    paths = tmp_path / "link.h5", tmp_path / "virtual.h5"
    for path in paths:
        assert_array_equal(read_recording(path)[:], iq)
    (tmp_path / "part.h5").unlink()
    for path in paths:
        refused(path, r"'rx' is kept in part\.h5, which is missing")


def test_class_names_in_an_attribute_and_a_misspelt_option(tmp_path, iq, refused):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update(X=iq.reshape(3, 100), y=[1, 0, 1])
        file.attrs["class_names"] = ["off", "\u00f6n"]
    assert read_labelled(tmp_path / "a.h5").y.tolist() == ["\u00f6n", "off", "\u00f6n"]
    refused(tmp_path / "a.h5", "lables= does not apply", read=read_labelled, lables="y")


def test_matlab_cells_are_found_without_searching_the_file(tmp_path, iq, monkeypatch):
    save_v73(tmp_path / "a.mat", {"X": iq.reshape(3, 100), "labels": list("aba")})
    monkeypatch.setattr(h5py.Dataset, "name", property(lambda _: pytest.fail("searched")))
    assert read_labelled(tmp_path / "a.mat").y.tolist() == list("aba")
