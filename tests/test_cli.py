import csv
import io
import json
import re
import subprocess
import sys

import numpy as np
import pytest
import sigmf
from hypothesis import given, settings
from hypothesis import strategies as st
from joblib import parallel_config
from matplotlib.image import imread
from sklearn.base import BaseEstimator, ClassifierMixin

import skjam
from skjam.cli import main
from skjam.cli._demonstration import make_demonstration
from skjam.cli._formats import as_csv, as_table
from skjam.cli._parser import hertz
from skjam.io import Recording, write_sigmf

RATE, BURST = 1e6, (3000, 5000)


class Loudness(ClassifierMixin, BaseEstimator):
    """Labels loud windows, so that no test here depends on what a network has learnt."""

    n_features_in_ = 256

    def __init__(self, label="loud"):
        self.label = label

    def fit(self, X=None, y=None):
        self.classes_ = np.array(["none", self.label])
        return self

    def predict(self, X):
        power = np.mean(np.abs(X) ** 2, axis=1)
        return self.classes_[((power > 0.01) & (power < 1)).astype(int)]


TRUST = ("--trust", f"{__name__}.Loudness")
MODEL = ("--model", "loud.skops", *TRUST)


def burst_samples(seed=0):
    samples = np.random.default_rng(seed).normal(0, 0.01, 16_000).view(complex)
    samples[slice(*BURST)] += 0.5 * np.exp(0.5j * np.arange(BURST[1] - BURST[0]))
    return samples.astype(np.complex64)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    skjam.save(Loudness().fit(), "loud.skops")
    write_sigmf("a", Recording(burst_samples(), RATE, 433e6, [(*BURST, "loud")]))
    (burst_samples(1).view(np.float32) * 2**15).astype("<i2").tofile("b.cs16")
    return tmp_path


@pytest.fixture
def run(capsys):
    def command(*words, status=0):
        try:
            actual = main(words)
        except SystemExit as exit:
            actual = exit.code
        out, err = capsys.readouterr()
        assert actual == status, err
        return err.splitlines() if status and not out else out if not status else (out, err)

    return command


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_help_needs_no_heavy_library():
    program = (
        "import runpy, sys\n"
        "try: runpy.run_module('skjam', run_name='__main__')\n"
        "finally: print({'numpy', 'sklearn', 'torch', 'joblib'} & set(sys.modules))"
    )
    for words in ([], ["scan"]):
        command = [sys.executable, "-c", program, *words, "--help"]
        result = subprocess.run(command, capture_output=True, text=True, check=True)
        assert result.stdout.startswith("usage: skjam")
        assert result.stdout.endswith("set()\n")


def test_every_format_gives_the_librarys_events(run):
    (event,) = skjam.scan("a.sigmf-meta", Loudness().fit())
    assert event[:2] == pytest.approx(BURST, abs=128)
    expected = {"file": "a.sigmf-meta", **event._asdict()}
    scan = ("scan", "a.sigmf-data", "a.sigmf-meta", *MODEL)
    assert json.loads(run(*scan, "--format", "json")) == expected
    rows = list(csv.DictReader(io.StringIO(run(*scan, "--format", "csv"))))
    assert rows == [{name: str(value) for name, value in expected.items()}]
    heading, header, row = run(*scan).splitlines()
    assert heading == "a.sigmf-meta: 8 ms at 1 MHz around 433 MHz, 1 event"
    assert header.split()[:4] == ["start", "(ms)", "stop", "(ms)"]
    assert row.split()[3:] == ["loud", "1.00"]
    assert float(row.split()[0]) == pytest.approx(event.start / 1000, abs=0.005)
    assert "start (samples)" in run("scan", "b.cs16", *MODEL)


def test_a_table_resolves_short_pulses_in_a_long_recording():
    recording = Recording(np.broadcast_to(np.complex64(0), 10**10), 1e9)
    text = as_table("x", recording, [skjam.Event(9_000_000_001, 9_000_000_251, "\x1b[2J\n", 0.5)])
    assert text.splitlines()[2].split() == [
        "9.000000001",
        "9.000000251",
        "250",
        r"\x1b[2J\n",
        "0.50",
    ]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("file", ["a.sigmf-meta", "b.cs16"])
def test_sigmf_output_is_valid_and_opens_the_scanned_samples(file, run, folder):
    before = contents(folder)
    assert run("scan", file, *MODEL, "--sample-rate", "1M", "-o", "found.sigmf-meta") == ""
    found = sigmf.fromfile("found.sigmf-meta")
    found.validate()
    (mark,) = found.get_annotations()
    assert (mark["core:label"], mark["skjam:score"]) == ("loud", 1)
    assert mark["core:sample_start"] == pytest.approx(BURST[0], abs=128)
    np.testing.assert_allclose(found.read_samples(), skjam.read_recording(file)[:])
    assert before.items() <= contents(folder).items()


def test_sigmf_output_for_a_container_claims_no_data_file(run):
    np.savez_compressed("c.npz", burst_samples())
    lines = run("scan", "c.npz", "b.cs16", *MODEL, "--format", "sigmf").splitlines()
    packed, raw = map(json.loads, lines)
    sigmf.validate.validate(packed)
    assert packed["global"]["core:metadata_only"]
    assert raw["global"]["core:datatype"] == "ci16_le"


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.text("=+-@ \t\r\n,;\"'a1é"))
def test_csv_text_is_never_a_formula_and_is_otherwise_unchanged(label):
    ((cell, number),) = csv.reader(io.StringIO(as_csv([(label, -1)]), newline=""))
    for piece in re.split(r"[;\t\r\n]", cell):  # As a spreadsheet in another language splits it.
        assert not piece.lstrip(' "').startswith(("=", "+", "-", "@"))
    assert (cell.replace("'", ""), number) == (label.replace("'", ""), "-1")
    assert cell == label or set(label) & set("=+-@\t\r")


def test_awkward_labels_reach_files_and_pictures_as_text(run, folder):
    label = r"=$\nosuch{$é"
    skjam.save(Loudness(label).fit(), "loud.skops")
    run("scan", "a.sigmf-meta", *MODEL, "-o", "events.csv", "--plot", "a.png")
    assert f",'{label},".encode() in (folder / "events.csv").read_bytes()
    picture = imread("a.png")[..., :3]
    assert picture.std() > 0.1
    assert picture[0].min() == 1, "nothing may run over the top edge"


def test_one_bad_file_does_not_lose_the_others(run, folder):
    (folder / "cut.cf32").write_bytes(b"12345")
    files = ("~$absent.wav", "a.sigmf-meta", "cut.cf32", "b.cs16")
    errors = run("scan", *files, *MODEL, "-o", "events.csv", status=1)
    assert [line.split(":")[2].strip() for line in errors] == ["~$absent.wav", "cut.cf32"]
    assert "another --dtype. Copy it again, or pass --partial to" in errors[1]
    rows = (folder / "events.csv").read_text().splitlines()
    assert [row.split(",")[0] for row in rows] == ["file", "a.sigmf-meta", "b.cs16"]
    run("scan", "cut.cf32", *MODEL, "-o", "events.csv", "--overwrite", status=1)
    assert (folder / "events.csv").read_text().splitlines() == rows


def test_jobs_change_neither_the_results_nor_their_order(run):
    words = ("scan", "b.cs16", "absent.cu8", "a.sigmf-meta", *MODEL, "--format", "json")
    # Threads keep the test quick; processes differ only in that the model is copied.
    with parallel_config("threading"):
        assert run(*words, "--jobs", "3", status=1) == run(*words, status=1)


def test_an_interruption_keeps_the_finished_files(run, folder, monkeypatch):
    def scan(recording, *arguments, **options):
        if recording.path.name == "b.cs16":
            raise KeyboardInterrupt
        return skjam.scan(recording, *arguments, **options)

    monkeypatch.setattr("skjam.cli._scan.scan", scan)
    errors = run("scan", "a.sigmf-meta", "b.cs16", *MODEL, "-o", "events.json", status=130)
    assert errors == ["skjam: error: interrupted"]
    assert json.loads((folder / "events.json").read_text())["file"] == "a.sigmf-meta"


def test_several_files_get_their_own_outputs_even_with_one_name(run, folder):
    for day in ("day1", "day2", "out"):
        (folder / day).mkdir()
    burst_samples().tofile("day1/x.cf32")
    burst_samples()[:2000].tofile("day2/x.cf32")
    run("scan", "day1/x.cf32", "day2/x.cf32", *MODEL, "--format", "sigmf", "-o", "out")
    documents = {path.name: json.loads(path.read_text()) for path in folder.glob("out/*")}
    counts = {name: len(document["annotations"]) for name, document in documents.items()}
    assert counts == {"day1_x.sigmf-meta": 1, "day2_x.sigmf-meta": 0}
    run("scan", "a.sigmf-meta", "b.cs16", *MODEL, "-o", "e.sigmf-meta")
    assert sorted(path.name for path in folder.glob("e*")) == ["e-a.sigmf-meta", "e-b.sigmf-meta"]


def test_reader_options_are_passed_on_and_named_as_options(run):
    np.savez("two.npz", first=burst_samples()[:2000], second=burst_samples())
    (error,) = run("scan", "two.npz", *MODEL, status=1)
    assert "--key" in error
    out = run("scan", "two.npz", *MODEL, "--key", "second", "--sample-rate", "2kHz")
    assert out.startswith("two.npz: 4 s at 2 kHz, 1 event\n")
    assert [hertz(text) for text in ("20e6", "1.1G", "250 kHz", "5")] == [2e7, 1.1e9, 2.5e5, 5]


SCAN = ("scan", "a.sigmf-meta", *MODEL)


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ((*SCAN, "-o", "b.cs16"), 1, "exists. Choose another name, or pass --overwrite"),
        ((*SCAN, "-o", "a.sigmf-meta", "--overwrite"), 1, "is an input"),
        ((*SCAN, "-o", "a.sigmf-data", "--overwrite"), 1, "is an input"),
        ((*SCAN, "-o", "link", "--overwrite"), 1, "is an input"),
        ((*SCAN, "-o", "loud.skops", "--overwrite"), 1, "is an input"),
        (("scan", "a", *MODEL, "-o", "a.sigmf-meta", "--overwrite"), 1, "is an input"),
        ((*SCAN, "-o", "x.png", "--plot", "x.png"), 1, "written twice"),
        ((*SCAN, "-o", "absent/x.csv"), 1, "does not exist"),
        ((*SCAN, "b.cs16", "--plot", "absent/"), 2, "folder absent/ does not exist"),
        ((*SCAN, "--plot", "x.doc"), 1, "end in .png"),
        ((*SCAN, "--overlap", "2"), 1, "overlap must be"),
        ((*SCAN, "--sample-rate", "fast"), 2, "invalid hertz value"),
        (SCAN[:-2], 1, f"pass --trust '{__name__}.Loudness'"),
        (("scan", "a.sigmf-meta", "-m", "b.cs16"), 1, "b.cs16 is damaged"),
        (("scan", "a.sigmf-meta", "-m", "absent"), 1, "absent: No such file"),
        (("scan",), 2, "required: FILE"),
        (("simulate", "a.sigmf-meta"), 1, "exists"),
        (("simulate", "x.wav"), 1, "ends in .sigmf-meta"),
        (("simulate", "x", "--rounds", "99999"), 1, "at most 1500"),
        (("simulate", "x", "--jnr-db", "nan"), 1, "--jnr-db must be"),
        (("train", "a.sigmf-meta", "-o", "loud.skops"), 1, "exists"),
        (("train", ".", "-o", "b.cs16", "--overwrite"), 1, "is an input"),
        (("train", "b.cs16", "-o", "x"), 1, "has no labels"),
        (("train", "a", "-o", "x", "--task", "emitter", "--epochs", "1"), 1, "only for --task"),
    ],
)
def test_a_refusal_is_one_line_and_changes_no_file(words, status, cause, run, folder):
    (folder / "link").symlink_to("a.sigmf-data")
    before = contents(folder)
    (line,) = run(*words, status=status)
    assert cause in line
    assert contents(folder) == before


def test_the_data_file_of_an_upper_case_pair_is_an_input(run, folder):
    info = {"core:datatype": "ci16_le", "core:dataset": "b.cs16"}
    (folder / "B.SIGMF-META").write_text(json.dumps({"global": info}))
    (error,) = run("scan", "B.SIGMF-META", *MODEL, "-o", "b.cs16", "--overwrite", status=1)
    assert "is an input" in error


def test_the_demonstration_has_its_stated_levels_over_one_noise_floor(run):
    run("simulate", "demo", "--jnr-db", "20", "--seed", "3")
    recording = skjam.read_recording("demo.sigmf-meta")
    np.testing.assert_array_equal(recording[:], make_demonstration(1, 20, 3)[:])
    assert (recording.sample_rate, len({mark.label for mark in recording.annotations})) == (2e7, 6)
    n_jammers = np.zeros(len(recording))
    for start, stop, _ in recording.annotations:
        n_jammers[start:stop] += 1
    power = np.abs(recording[:]) ** 2
    assert power[n_jammers == 0][:32_000].reshape(-1, 2000).mean(axis=1) == (
        pytest.approx(1, abs=0.1)
    )
    assert [power[n_jammers == n].mean() for n in (1, 2)] == pytest.approx([101, 201], rel=0.05)


def test_simulate_train_evaluate_and_scan_work_together(run):
    run("simulate", "demo.sigmf-meta")
    names = sorted({mark.label for mark in skjam.read_recording("demo").annotations})
    out = run("train", "demo.sigmf-meta", "-o", "m.skops", "--epochs", "1", "--n-samples", "512")
    assert "512 samples at 20 MHz around 9.4 GHz" in out
    model = skjam.load("m.skops")
    assert (model[0].sample_rate, model[-1].label_names_.tolist()) == (20e6, names)
    X, Y, _ = skjam.read_labelled("demo", n_samples=512)
    scores = json.loads(run("evaluate", "demo", "-m", "m.skops", "--format", "json"))
    assert scores["accuracy"] == model.score(X, Y)
    assert run("scan", "demo", "-m", "m.skops").startswith("demo: 4.3 ms")
    for command in ("scan", "evaluate"):
        (error,) = run(command, "a.sigmf-meta", "-m", "m.skops", status=1)
        assert "model" in error


def test_the_pretrained_model_is_the_default_and_can_be_fine_tuned(run):
    run("simulate", "demo")
    events = [json.loads(line) for line in run("scan", "demo", "--format", "json").splitlines()]
    for start, stop, _ in skjam.read_recording("demo").annotations:
        assert any(event["start"] < (start + stop) / 2 < event["stop"] for event in events)
    assert json.loads(run("evaluate", "demo", "--format", "json"))["accuracy"] > 0.5
    run("train", "demo", "-o", "m.skops", "--fine-tune", "--epochs", "1", "--max-windows", "8")
    assert skjam.load("m.skops")[-1].init == "pretrained"


def test_a_single_label_is_learnt_against_the_background(run):
    run("train", "a", "-o", "m.skops", "--epochs", "1", "--n-samples", "256")
    assert skjam.load("m.skops").classes_.tolist() == ["loud", "none"]


def test_an_emitter_model_is_trained_and_scored_on_arrays(run):
    for name, seed in (("train", 0), ("test", 1)):
        X, y = skjam.datasets.make_emitters(12, random_state=seed)
        np.savez(name, X=X[y < 2], y=y[y < 2])
    run("train", "train.npz", "-o", "m.skops", "--task", "emitter", "--sample-rate", "1G")
    assert run("evaluate", "test.npz", "-m", "m.skops").startswith("Accuracy 1.000 on 24 records")


def test_evaluate_matches_labels_by_name_and_counts_what_the_model_lacks(run, capsys):
    loud, quiet = np.full(256, 0.5j), np.full(256, 0.01j)
    X, y = [loud, loud, quiet, quiet, loud], ["loud", "Clean", "Clean", "loud", "other"]
    np.savez("set", X=X, y=y)
    words = ("evaluate", "set.npz", *MODEL)
    assert main([*words, "--format", "json"]) == 0
    out, err = capsys.readouterr()
    assert err == "skjam: warning: the model lacks ['other'], so those records count as wrong\n"
    scores = json.loads(out)
    assert scores["accuracy"] == 0.4
    assert scores["labels"] == {
        "loud": {"records": 2, "reported": 3, "precision": 1 / 3, "recall": 0.5, "f1": 0.4},
        "other": {"records": 1, "reported": 0, "precision": None, "recall": 0, "f1": 0},
    }
    np.savez("set", X=np.array(X)[:, :99], y=y)
    assert "99 samples. Lower --n-samples" in run(*words, status=1)[0]
    assert run(*words, "--n-samples", "99").startswith("Accuracy 0.400 on 5 records")
    np.savez("set", X=X, y=list("aabbb"))
    assert "not among the model's" in run(*words, status=1)[0]
