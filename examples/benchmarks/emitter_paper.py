"""How accurate is the emitter paper's chain, trained at 30 dB only, and which parts matter?

Given --data, it instead scores the chain on your own records, split by recording.
"""

import argparse

import numpy as np
from scipy.signal import welch
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from skjam.classifiers import RVMClassifier
from skjam.datasets import make_emitters
from skjam.features import CLACFeatures, SHLAReducer, WVDAutoTerm, unpack_auto_terms, wigner_ville
from skjam.pipelines import make_emitter_pipeline


def chains(seed, X_target=None):
    def paper(X_target=None):
        return make_emitter_pipeline(method="paper", X_target=X_target, random_state=seed)

    def paper_with(reducer):
        on_counts = make_column_transformer((reducer, slice(251)), remainder="passthrough")
        return paper().set_params(features__reducer=on_counts)

    steps = WVDAutoTerm(), CLACFeatures(), SHLAReducer(random_state=seed), RVMClassifier()
    yield "four steps at their defaults", make_pipeline(*steps)
    if X_target is not None:
        yield "paper pipeline, with target data", paper(X_target)
    yield "paper pipeline, without target data", paper()
    yield "paper pipeline, PCA in SHLA's place", paper_with(PCA(25, random_state=seed))
    yield "paper pipeline, counts dropped", paper_with("drop")


def print_table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |")


def score_on_protocol(quick):
    seeds, n_train, n_test = ([3], 20, 10) if quick else ([3, 4, 5], 200, 500)
    snrs_db = [-5, 10] if quick else [-10, -5, 0, 10, 30]
    scores = {}
    for seed in seeds:
        # Training, target and test sets are successive, and so independent, draws.
        rng = np.random.default_rng(seed)
        X, y = make_emitters(n_train, snr_db=30, random_state=rng)
        X_target, _ = make_emitters(n_train, snr_db=(-5, 30), random_state=rng)
        tests = [make_emitters(n_test, snr_db=snr_db, random_state=rng) for snr_db in snrs_db]
        for name, model in chains(seed, X_target):
            model.fit(X, y)
            scores.setdefault(name, []).append([model.score(*test) for test in tests])
    print(f"Accuracy: mean (lowest) of {len(seeds)} run(s), {n_test} test records per emitter.\n")
    rows = [
        [name, *(f"{np.mean(runs):.3f} ({min(runs):.3f})" for runs in np.transpose(table))]
        for name, table in scores.items()
    ]
    print_table(["model", *(f"{snr_db} dB" for snr_db in snrs_db)], rows)


def cross_term_share(image, frequencies, separation):
    """Return the energy midway between two carriers at +-separation / 2 over that on them."""
    energy, distance = np.sum(image**2, axis=0), np.abs(frequencies) / separation
    return energy[distance < 0.25].sum() / energy[np.abs(distance - 0.5) < 0.25].sum()


def measure_cross_terms():
    t = np.arange(2048) - 1024
    noise = np.random.default_rng(0).normal(scale=np.sqrt(0.05), size=4096).view(complex)
    rows = []
    for separation in (0.005, 0.01, 0.02, 0.2):
        X = [(np.abs(t) < 500) * 2 * np.cos(np.pi * separation * t) + noise]
        axis = np.fft.fftshift(np.fft.fftfreq(4096))
        before = cross_term_share(wigner_ville(X)[0], axis, separation)
        kept = unpack_auto_terms(WVDAutoTerm().fit_transform(X))
        after = cross_term_share(kept.images[0], kept.frequencies[0], separation)
        fall = f"{10 * np.log10(before / after):.0f} dB" if after else "none is left"
        rows.append([f"{1000 * separation:g} MHz", fall])
    print("\nTwo simultaneous 1 us pulses, each at 10 dB, sampled at 1 GHz.\n")
    print_table(["carriers apart", "fall in cross-term energy, relative to auto-terms"], rows)


def log_spectrum(X):
    return np.log(welch(X, return_onesided=False, detrend=False)[1] + 1e-12)


def score_on_file(path, quick):
    with np.load(path) as file:
        X, y, groups = file["X"], file["y"], file["groups"]
    # Random carriers show how much of a score rests on each device's carrier offset.
    offsets = np.random.default_rng(0).uniform(-0.5, 0.5, (len(X), 1))
    shifted = X * np.exp(2j * np.pi * offsets * np.arange(X.shape[1]))
    folds = StratifiedGroupKFold(2 if quick else 5, shuffle=True, random_state=0)
    baseline = make_pipeline(
        FunctionTransformer(log_spectrum), StandardScaler(), LogisticRegression(max_iter=2000)
    )
    rows = []
    for name, model in [*chains(seed=0), ("log Welch spectrum, logistic regression", baseline)]:
        guesses = (cross_val_predict(model, x, y, groups=groups, cv=folds) for x in (X, shifted))
        rows.append([name, *(f"{np.mean(guess == y):.3f}" for guess in guesses)])
    print(f"Accuracy on {len(X)} records, in {folds.n_splits} folds split by group.\n")
    print_table(["model", "as recorded", "random frequency shifts"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="an .npz file with complex X, labels y and groups")
    parser.add_argument("--quick", action="store_true", help="a small run, to check the script")
    arguments = parser.parse_args()
    if arguments.data:
        score_on_file(arguments.data, arguments.quick)
    else:
        score_on_protocol(arguments.quick)
        measure_cross_terms()
