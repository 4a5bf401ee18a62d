"""How long does every public estimator and function take, through each way of calling it?

Each row runs in a process of its own, so that its peak memory is its own. The inputs are not those
of the papers' protocols, on which the code was tuned.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from time import perf_counter

import numpy as np
from joblib.externals.loky import get_reusable_executor
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import skjam
from skjam import datasets, features, metrics

USUAL, SHORT, LONG = 1800, 600, 12000
SIZES = ["one", "usual", "ten times", "short", "long"]
BAND = [(5.1e9, 5.5e9)]


def jamming(n, length):
    return datasets.make_wide_jamming(n, n_samples=length, random_state=1)


def emitters(length):
    width = (0.2e-9 * length, 0.5e-9 * length)
    kinds = ("lfm_down", "costas", "barker", "sinusoidal_fm")
    return [skjam.Emitter(BAND, width, waveform=kind, bandwidth=(40e6, 80e6)) for kind in kinds]


def emitter_rows(n, length):
    options = {"snr_db": (3, 20), "emitters": emitters(length), "random_state": 1}
    return datasets.make_emitter_scenarios(max(1, n // 4), **options)


def pulses(n, length):
    S, y = emitter_rows(n, length)
    return skjam.EmitterSimulator(emitters(length), n_samples=length).transform(S), y


def through(*steps):
    def make(n, length):
        X, y = pulses(n, length)
        return make_pipeline(*(step() for step in steps)).fit_transform(X), y

    return make


def jamming_rows(n, _):
    return datasets.make_jamming_scenarios(max(1, n // 16), jnr_db=(-5, 40), random_state=1)


def wide_rows(n, _):
    return datasets.make_wide_jamming_scenarios(n, random_state=1)


images, counts = through(skjam.WVDAutoTerm), through(skjam.WVDAutoTerm, skjam.CLACFeatures)
# Each makes, for a record length, an estimator and its data. Networks train for one epoch.
ESTIMATORS = {
    "JammingSimulator": lambda L: (skjam.JammingSimulator(n_samples=L), jamming_rows),
    "WideJammingSimulator": lambda L: (skjam.WideJammingSimulator(n_samples=L), wide_rows),
    "EmitterSimulator": lambda L: (skjam.EmitterSimulator(emitters(L), n_samples=L), emitter_rows),
    "ReceiverImpairments": lambda _: (skjam.ReceiverImpairments(), jamming),
    "Receiver": lambda _: (skjam.Receiver(1e9), pulses),
    "KnownPulses": lambda _: (skjam.KnownPulses(), pulses),
    "PulseFeatures": lambda _: (skjam.PulseFeatures(), pulses),
    "WVDAutoTerm": lambda _: (skjam.WVDAutoTerm(), pulses),
    "CLACFeatures": lambda _: (skjam.CLACFeatures(), images),
    "SHLAReducer": lambda _: (skjam.SHLAReducer(), counts),
    "RVMClassifier": lambda _: (skjam.RVMClassifier(), counts),
    "LVQClassifier": lambda _: (skjam.LVQClassifier(), counts),
    "ThresholdCalibrator": lambda _: (skjam.ThresholdCalibrator(GaussianNB()), counts),
    "NoiseAugmentedClassifier": lambda _: (skjam.make_emitter_pipeline()[-1], pulses),
    "SpectrogramCNNClassifier": lambda _: (skjam.SpectrogramCNNClassifier(max_epochs=1), jamming),
    "MLCRCVCNNClassifier": lambda _: (
        skjam.MLCRCVCNNClassifier(max_epochs=1, pretrain_epochs=1, channels=(8, 16, 16, 32)),
        jamming,
    ),
}


def recording(n, length, suffix="cf32"):
    """Write a recording in which one record in ten is jammed, and return its path."""
    X, _ = jamming(-(-n // 10), length)
    samples = np.random.default_rng(0).normal(0, 0.7, (n, 2 * length)).astype(np.float32)
    samples.view(np.complex64)[::10] = X
    if suffix == "csv":
        np.savetxt("capture.csv", samples[: -(-n // 10)].reshape(-1, 2), "%.6g", ",")
    else:
        samples.tofile("capture.cf32")
    return f"capture.{suffix}"


def labelled(n, length):
    X, y = pulses(max(n, 8), length)
    np.savez("set.npz", X=X, y=y)
    return "set.npz"


def fitted(n, length):
    return skjam.make_emitter_pipeline("paper").fit(*pulses(max(n, 24), length))


def saved(n, length):
    skjam.save(fitted(n, length), "model.skops")
    return "model.skops"


def command(*words):
    return partial(
        subprocess.run, [sys.executable, *map(str, words)], check=True, stdout=subprocess.DEVNULL
    )


def cli(*words):
    return command("-m", "skjam", *words)


def trained(n, length):
    cli("train", labelled(n, length), "--task", "emitter", "-o", "own.skops", "--overwrite")()
    return "own.skops"


def picture(path):
    skjam.plot.spectrogram(path).figure.savefig("picture.png")


# Each prepares, for a number of records and their length, the call to time.
FUNCTIONS = {
    "load_pretrained().predict": lambda n, L: partial(
        skjam.load_pretrained().predict, jamming(n, L)[0]
    ),
    "make_modulations": lambda n, L: partial(datasets.make_modulations, -(-n // 12), n_samples=L),
    "wigner_ville, a hundredth as many, a tenth as long": lambda n, L: partial(
        features.wigner_ville, pulses(n, L)[0][::100, : L // 10]
    ),
    "separate_pulses, on a tenth of the records": lambda n, L: partial(
        lambda X: list(map(skjam.separate_pulses, X)), pulses(n, L)[0][:n:10]
    ),
    "partial_accuracy": lambda n, L: partial(metrics.partial_accuracy, *[wide_rows(n, L)[1]] * 2),
    "label_accuracy": lambda n, L: partial(metrics.label_accuracy, *[wide_rows(n, L)[1]] * 2),
    "read_recording, raw": lambda n, L: partial(
        lambda path: skjam.read_recording(path)[:], recording(n, L)
    ),
    "read_recording, CSV a tenth as long": lambda n, L: partial(
        skjam.read_recording, recording(n, L, "csv")
    ),
    "read_labelled": lambda n, L: partial(skjam.read_labelled, labelled(n, L)),
    "scan": lambda n, L: partial(skjam.scan, recording(n, L)),
    "scan, a pulse in every record": lambda n, L: partial(
        skjam.scan, pulses(n, L)[0].ravel(), skjam.make_emitter_pipeline().fit(*pulses(80, L))
    ),
    "plot.spectrogram": lambda n, L: partial(picture, recording(n, L)),
    "save": lambda n, L: partial(skjam.save, fitted(n, L), "model.skops"),
    "load": lambda n, L: partial(skjam.load, saved(n, L)),
    "skjam scan": lambda n, L: cli("scan", recording(n, L)),
    "skjam train, one epoch": lambda n, L: cli(
        "train", labelled(n, L), "--epochs", 1, "-o", "own.skops", "--overwrite"
    ),
    "skjam evaluate": lambda n, L: cli("evaluate", "-m", trained(80, L), labelled(n, L)),
    "skjam simulate": lambda n, L: cli(
        "simulate", "demo.sigmf-meta", "--rounds", -(-n * L // 86000), "--overwrite"
    ),
}
STARTS = {
    "import skjam": command("-c", "import skjam"),
    "skjam --help": cli("--help"),
    "from skjam import read_recording": command("-c", "from skjam import read_recording"),
    "from skjam import RVMClassifier": command("-c", "from skjam import RVMClassifier"),
    "skjam.load_pretrained()": command("-c", "import skjam; skjam.load_pretrained()"),
}


def timed(call):
    """Return the call's time as text: the best of as many runs as fit in a third of a second."""
    seconds = []
    while sum(seconds) < 0.3 and len(seconds) < 20:
        start = perf_counter()
        call()
        seconds.append(perf_counter() - start)
    return f"{min(seconds):.1f} s" if min(seconds) >= 1 else f"{1000 * min(seconds):.3g} ms"


def peak():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return f"{max(usage.ru_maxrss for usage in usages) / per_megabyte:.0f} MB"


def cases(n):
    return [(n, USUAL), (10 * n, USUAL), (n, SHORT), (n, LONG)]


def estimator_rows(name, n):
    fits, uses = [], []
    warm, make_data = ESTIMATORS[name](SHORT)
    warm.fit(*make_data(24, SHORT))  # Imports are timed by themselves.
    for n_records, length in cases(n):
        model, make_data = ESTIMATORS[name](length)
        X, y = make_data(n_records, length)
        fits.append(timed(partial(model.fit, X, y)))
        method = "predict" if is_classifier(model) else "transform"
        uses.append(timed(partial(getattr(model, method), X)))
        if len(uses) == 1:
            one, pipe = timed(partial(getattr(model, method), X[:1])), make_pipeline(model)
            piped_fit = timed(partial(clone(pipe).fit, X, y))
            piped = timed(partial(getattr(clone(pipe).fit(X, y), method), X))
            steps = [model] if is_classifier(model) else [model, DummyClassifier()]
            search = GridSearchCV(make_pipeline(*steps), {}, cv=2, refit=False, error_score="raise")
            searched = timed(partial(search.fit, X, y))
    return [
        [f"`{name}.fit`", "", *fits, piped_fit, searched, peak()],
        [f"`.{method}`", one, *uses, piped, "", ""],
    ]


def function_rows(name, n, quick):
    sizes = [(n, USUAL)] if quick else [(1, USUAL), *cases(n)]
    FUNCTIONS[name](1, USUAL)()
    return [[name, *(timed(FUNCTIONS[name](*size)) for size in sizes), peak()]]


def search_rows(name, n):
    model, X, y = {
        "network": lambda: (skjam.SpectrogramCNNClassifier(max_epochs=10), *jamming(5 * n, USUAL)),
        "emitters": lambda: (skjam.make_emitter_pipeline()[-1], *pulses(7 * n, USUAL)),
    }[name]()
    search = GridSearchCV(model, {"random_state": [0, 1]}, cv=2, refit=False, error_score="raise")
    times = [timed(partial(search.set_params(n_jobs=n_jobs).fit, X, y)) for n_jobs in (1, 2)]
    get_reusable_executor(reuse=True).shutdown()  # Idle workers would hold this process open.
    return [[name, *times]]


def in_folder(folder, function, *arguments):
    os.chdir(folder)
    warnings.simplefilter("ignore")
    return function(*arguments)


def table(header, function, names, *arguments):
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for name in names:
        if args.only and not any(word in name for word in args.only):
            continue
        pool = ProcessPoolExecutor(1, get_context("spawn"))
        with tempfile.TemporaryDirectory() as folder, pool:
            for row in pool.submit(in_folder, folder, function, name, *arguments).result():
                print(f"| {' | '.join(row)} |", flush=True)


def start_rows(name):
    return [[f"`{name}`", timed(STARTS[name])]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", help="run the rows whose names hold any of these")
    parser.add_argument("--quick", action="store_true", help="a tiny run, to check the script")
    args = parser.parse_args()
    n = 24 if args.quick else 600
    if args.quick and not args.only:
        args.only = ["RVM", "raw", "emitters"]
    table(["start", "time"], start_rows, STARTS)
    ways = ["`Pipeline`", "`GridSearchCV`"]
    table(["estimator", *SIZES, *ways, "peak memory"], estimator_rows, ESTIMATORS, n)
    sizes = ["usual"] if args.quick else SIZES
    table(["call", *sizes, "peak memory"], function_rows, FUNCTIONS, n, args.quick)
    table(["search", "`n_jobs=1`", "`n_jobs=2`"], search_rows, ["network", "emitters"], n)
