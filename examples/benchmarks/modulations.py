"""How well does SpectrogramCNNClassifier name a radar pulse's modulation, against SNR?

One model learns the usual twelve classes and another all nineteen, from records at -8 to 4 dB. Each
is tested on 500 fresh records per class at each SNR.
"""

import argparse
from collections import Counter

import numpy as np

from skjam import SpectrogramCNNClassifier
from skjam.datasets import LPI_MODULATIONS, make_modulations
from skjam.simulation import MODULATIONS

# The classes, and the training records of each.
TASKS = {12: (LPI_MODULATIONS, 12_000), 19: (list(MODULATIONS), 4_000)}
SNRS_DB = (-10, -8, -6, -4, -2, 0, 4, 10)
TARGET_SNR_DB = -6


def report(names, n_train, n_test, seed):
    rng = np.random.default_rng(seed)
    # Simulated records are cheap, and fresh ones teach more than augmented ones.
    model = SpectrogramCNNClassifier(
        max_epochs=3,
        channels=(24, 48, 64, 64),
        time_shift=False,
        random_phase=False,
        add_noise=False,
        random_state=rng,
    )
    model.fit(*make_modulations(n_train, snr_db=(-8, 4), modulations=names, random_state=rng))
    print(f"\n{len(names)} classes, {n_train:,} training records each")
    for snr_db in SNRS_DB:
        X, y = make_modulations(n_test, snr_db=snr_db, modulations=names, random_state=rng)
        predicted = model.predict(X)
        print(f"{snr_db:4d} dB: {np.mean(predicted == y):.3f}")
        if snr_db == TARGET_SNR_DB:
            recalls = {name: np.mean(predicted[y == name] == name) for name in names}
            errors = Counter(
                " / ".join(sorted(pair))
                for pair in zip(y, predicted, strict=True)
                if len(set(pair)) > 1
            )
    print(f"Recall at {TARGET_SNR_DB} dB:", ", ".join(f"{n} {r:.3f}" for n, r in recalls.items()))
    commonest = ", ".join(f"{pair} {count}" for pair, count in errors.most_common(6))
    print(f"Of its {errors.total()} errors there: {commonest}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="a few records, to check the script")
    parser.add_argument("--classes", type=int, choices=TASKS, help="run only this task")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for n_classes in [args.classes] if args.classes else TASKS:
        names, n_train = TASKS[n_classes]
        report(names, *((10, 3) if args.quick else (n_train, 500)), args.seed)


if __name__ == "__main__":
    main()
