"""How fast and how accurate is RVMClassifier beside fastrvm and sklearn-rvm?

Every model gets the same rows, the RBF kernel and the same gamma, and otherwise its own defaults.
Needs the ``benchmarks`` extra. Set OMP_NUM_THREADS=1 and OPENBLAS_NUM_THREADS=1 to compare on one
core.
"""

import argparse
import time
import tracemalloc
from functools import partial

import numpy as np
from fastrvm import RVC
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn_rvm import EMRVC

from skjam.classifiers import RVMClassifier
from skjam.datasets import make_emitters
from skjam.features import CLACFeatures, SHLAReducer, WVDAutoTerm

FIRST_SEED = 100
FASTRVM = {"fastrvm": RVC, "fastrvm, max_iter=300": partial(RVC, max_iter=300)}


def digits(n_rows, seed):
    X, y = load_digits(return_X_y=True)
    return train_test_split(X, y, train_size=n_rows, stratify=y, random_state=seed)


def emitters(n_rows, seed):
    """Return the emitter chain's features: trained at 30 dB, tested on fresh records at 10 dB."""
    rng = np.random.default_rng(seed)
    X_train, y_train = make_emitters(n_rows // 6, snr_db=30, random_state=rng)
    X_test, y_test = make_emitters(min(n_rows // 6, 200), snr_db=10, random_state=rng)
    chain = make_pipeline(WVDAutoTerm(), CLACFeatures(), SHLAReducer(random_state=seed))
    return chain.fit_transform(X_train), chain.transform(X_test), y_train, y_test


def measure(make_model, split):
    """Return the seconds to fit, the seconds to predict a row, and the test accuracy."""
    X_train, X_test, y_train, y_test = split
    model = make_model(kernel="rbf", gamma=1 / (X_train.shape[1] * X_train.var()))
    start = time.perf_counter()
    model.fit(X_train, y_train)
    fitted = time.perf_counter()
    predicted = model.predict(X_test)
    return (
        fitted - start,
        (time.perf_counter() - fitted) / len(X_test),
        np.mean(predicted == y_test),
    )


def compare(make_split, n_rows, n_splits, peers):
    """Print one table row for each model, with means over the splits."""
    splits = [make_split(n_rows, FIRST_SEED + number) for number in range(n_splits)]
    own_seconds = None
    for name, make_model in {"skjam": RVMClassifier, **peers}.items():
        seconds, per_row, accuracy = np.mean([measure(make_model, s) for s in splits], axis=0)
        own_seconds = own_seconds or seconds
        print(
            f"| {make_split.__name__} | {n_rows:,} | {n_splits} | {name} | {seconds:.2f} "
            f"| {seconds / own_seconds:.1f} | {per_row * 1e6:.1f} | {accuracy:.3f} |",
            flush=True,
        )


def report_large_fit(n_rows):
    split = emitters(n_rows, FIRST_SEED)
    tracemalloc.start()
    seconds, _, accuracy = measure(RVMClassifier, split)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"\nskjam fits {n_rows:,} emitter rows in {seconds:.1f} seconds and allocates at most "
        f"{peak / 1e9:.2f} GB; accuracy {accuracy:.3f}."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="tiny sets, to check that it runs")
    parser.add_argument("--capped", action="store_true", help="skip fastrvm's slow default run")
    args = parser.parse_args()
    quick, peers = args.quick, FASTRVM.copy()
    if args.capped:
        del peers["fastrvm"]
    print(
        "| data | training rows | splits | model | fit (s) | times skjam's fit "
        "| predict (µs a row) | accuracy |\n|---|--:|--:|---|--:|--:|--:|--:|"
    )
    n_rows, n_splits = (120, 1) if quick else (1200, 2)
    compare(emitters, n_rows, n_splits, peers)
    compare(digits, n_rows, n_splits, peers)
    compare(emitters, 18 if quick else 300, 1, {"sklearn-rvm": EMRVC})
    report_large_fit(600 if quick else 12_000)


if __name__ == "__main__":
    main()
