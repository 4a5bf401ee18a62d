"""How accurate and how fast is the default emitter recogniser?

It is trained on 200 records per emitter at 30 dB only, and tested on 500 fresh records per emitter
at each SNR. ``--tables`` scores it on other emitter tables instead, and ``--rtl433`` on a file of
labelled captures (arrays ``X``, ``y`` and ``groups``) in five grouped folds.
"""

import argparse
import time

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, cross_val_score

from skjam.datasets import make_emitter_scenarios
from skjam.pipelines import make_emitter_pipeline
from skjam.simulation import Emitter, EmitterSimulator
from skjam.simulation.waveforms import BARKER_7, frank_code


def binary_code(signs):
    return [np.pi * (sign == "-") for sign in signs]


def other_receivers():
    """Return simulators of tables that the paper's says little about."""
    band, width = [(5.2e9, 5.4e9)], (0.6e-6, 1.2e-6)
    codes = [[0], BARKER_7, binary_code("+++---+--+-"), binary_code("+++++--++-+-+")]
    codes += [
        frank_code(4),
        frank_code(5),
        *np.pi * np.random.default_rng(1).integers(0, 2, (2, 31)),
    ]
    rates = np.array([-400, -100, -20, 20, 100, 130, 400, 500]) * 1e12
    slow = [
        Emitter([(center - 5e6, center + 5e6)], (shortest, 1.4 * shortest), rate)
        for center in (-20e6, -8e6, 10e6)
        for shortest in (1.5e-6, 2.5e-6)
        for rate in (0, 4e12)
    ]
    return {
        "8 phase codes, same band and widths": EmitterSimulator(
            [Emitter(band, width, phase_code=code) for code in codes]
        ),
        "8 chirps up to 600 MHz wide, same band and widths": EmitterSimulator(
            [Emitter(band, width, rate) for rate in rates]
        ),
        "12 emitters at 100 MHz, 500 samples": EmitterSimulator(
            slow, sample_rate=100e6, center_frequency=0, n_samples=500
        ),
    }


def evaluate(simulator, snrs_db, seed, n_train, n_test):
    """Return the accuracies, the seconds to fit and the records predicted a second at each SNR."""
    rng = np.random.default_rng(seed)

    def draw(n_per_emitter, snr_db):
        scenarios, y = make_emitter_scenarios(
            n_per_emitter, snr_db=snr_db, emitters=simulator.emitters, random_state=rng
        )
        return simulator.transform(scenarios), y

    X, y = draw(n_train, 30)
    began = time.perf_counter()
    model = make_emitter_pipeline(random_state=seed).fit(X, y)
    fit_seconds = time.perf_counter() - began
    accuracies, rates = [], []
    for snr_db in snrs_db:
        X, y = draw(n_test, snr_db)
        began = time.perf_counter()
        accuracies.append(np.mean(model.predict(X) == y))
        rates.append(len(X) / (time.perf_counter() - began))
    return accuracies, fit_seconds, rates


def print_table(header, rows):
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(cells) + " |", flush=True)


def report_protocol(quick):
    snrs_db = (-10, -5, 10) if quick else (-15, -10, -5, 0, 5, 10, 20, 30)
    seeds, sizes = ([0], (40, 100)) if quick else ([0, 1, 2], (200, 500))
    runs = [evaluate(EmitterSimulator(), snrs_db, seed, *sizes) for seed in seeds]
    accuracies, fit_seconds, rates = (np.transpose(column) for column in zip(*runs, strict=True))
    print_table(
        ["SNR (dB)", "accuracy", "range over seeds", "records/s"],
        [
            [str(snr), f"{a.mean():.3f}", f"{a.min():.3f}-{a.max():.3f}", f"{np.median(rate):,.0f}"]
            for snr, a, rate in zip(snrs_db, accuracies, rates, strict=True)
        ],
    )
    print(f"\nFitting {6 * sizes[0]:,} records takes {np.median(fit_seconds):.1f} s.")


def report_other_tables(quick):
    snrs_db, sizes = (-10, -5, 0, 10, 30), (15, 15) if quick else (200, 200)
    rows = []
    for name, simulator in other_receivers().items():
        accuracies, _, rates = evaluate(simulator, snrs_db, 0, *sizes)
        rows.append([name, *(f"{a:.3f}" for a in accuracies), f"{np.median(rates):,.0f}"])
    print_table(["table", *(f"{snr} dB" for snr in snrs_db), "records/s"], rows)


def report_captures(path, quick):
    with np.load(path) as data:
        X, y, groups = data["X"], data["y"], data["groups"]
    shifts = np.random.default_rng(0).uniform(-0.5, 0.5, (len(X), 1))
    shifted = X * np.exp(2j * np.pi * shifts * np.arange(X.shape[1]))
    model, folds = make_emitter_pipeline(random_state=0), StratifiedGroupKFold(2 if quick else 5)
    print_table(
        ["records", "accuracy"],
        [
            [name, f"{cross_val_score(model, records, y, groups=groups, cv=folds).mean():.3f}"]
            for name, records in (("as recorded", X), ("randomly shifted in frequency", shifted))
        ],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="one seed and fewer records")
    task = parser.add_mutually_exclusive_group()
    task.add_argument("--tables", action="store_true", help="score other emitter tables")
    task.add_argument("--rtl433", metavar="FILE", help="score the captures in this .npz file")
    args = parser.parse_args()
    if args.rtl433:
        report_captures(args.rtl433, args.quick)
    elif args.tables:
        report_other_tables(args.quick)
    else:
        report_protocol(args.quick)


if __name__ == "__main__":
    main()
