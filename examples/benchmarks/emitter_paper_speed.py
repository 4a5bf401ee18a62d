"""How fast are wigner_ville and the emitter paper's chain?

The comparison needs tftb, which pins an old NumPy: pip install --no-deps tftb
"""

import argparse
import timeit
from functools import partial

from sklearn.pipeline import make_pipeline

from skjam.classifiers import RVMClassifier
from skjam.datasets import make_emitters
from skjam.features import CLACFeatures, SHLAReducer, WVDAutoTerm, wigner_ville
from skjam.pipelines import make_emitter_pipeline


def compare_with_tftb(seconds, lengths):
    try:
        from tftb.processing import WignerVilleDistribution
    except ImportError:
        print("tftb is not installed, so wigner_ville is not compared with it.\n")
        return

    def run_tftb(record, n_frequencies):
        return WignerVilleDistribution(record, n_fbins=n_frequencies).run()

    X, _ = make_emitters(1, snr_db=10, random_state=0)
    print("| times x frequencies | tftb | skjam | times faster |\n|---|---|---|---|")
    for length in lengths:
        record = X[0, :length]
        for n_frequencies in (length, 2 * length):
            peer = 1e3 * seconds(partial(run_tftb, record, n_frequencies))
            ours = 1e3 * seconds(partial(wigner_ville, record[None], n_frequencies=n_frequencies))
            grid = f"{length} x {n_frequencies}"
            print(f"| {grid} | {peer:.1f} ms | {ours:.2f} ms | {peer / ours:.1f} |")
    print()


def time_chain(seconds, n_per_emitter):
    X, y = make_emitters(n_per_emitter, snr_db=30, random_state=0)
    noisy, _ = make_emitters(n_per_emitter, snr_db=(-5, 30), random_state=1)
    features = make_pipeline(WVDAutoTerm(), CLACFeatures())
    four_steps = make_pipeline(WVDAutoTerm(), CLACFeatures(), SHLAReducer(), RVMClassifier())
    paper = make_emitter_pipeline(method="paper", X_target=noisy, random_state=0)
    jobs = {
        "WVDAutoTerm and CLACFeatures, -5 to 30 dB": partial(features.fit_transform, noisy),
        "fit the four steps": partial(four_steps.fit, X, y),
        "fit the paper pipeline, with as many target records": partial(paper.fit, X, y),
        "predict with the paper pipeline": partial(paper.predict, noisy),
    }
    print(f"| {len(X)} records | seconds | records a second |\n| --- | --- | --- |")
    for name, job in jobs.items():
        taken = seconds(job)
        print(f"| {name} | {taken:.2f} | {len(X) / taken:.0f} |")


def least_seconds(job, repeats):
    return min(timeit.repeat(job, repeat=repeats, number=1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a small run, to check the script")
    quick = parser.parse_args().quick
    lengths = [128] if quick else [512, 2048]
    compare_with_tftb(partial(least_seconds, repeats=1 if quick else 9), lengths)
    time_chain(partial(least_seconds, repeats=1 if quick else 3), 10 if quick else 200)
