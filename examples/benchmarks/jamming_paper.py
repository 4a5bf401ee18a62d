"""How accurate is the compound-jamming paper's method on its own protocol?"""

import argparse

import numpy as np
from sklearn.metrics import accuracy_score, hamming_loss

import skjam
from skjam.datasets import make_jamming
from skjam.metrics import label_accuracy, partial_accuracy

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--jnr-db", type=float, nargs="+", default=[0, 10])
parser.add_argument("--epochs", type=int, default=120)
parser.add_argument("--seed", type=int, default=11)
parser.add_argument("--quick", action="store_true", help="a tiny network, to check that it runs")
args = parser.parse_args()

print("| JNR | exact match | without thresholds | Hamming loss | 3 of 4 right | per label |")
print("|---|---|---|---|---|---|")
for jnr_db in args.jnr_db:
    rng = np.random.default_rng(args.seed)
    protocol = {"jnr_db": jnr_db, "n_clean": 0, "echo_snr_db": None, "random_state": rng}
    n = 4 if args.quick else 100
    parts = make_jamming(n, **protocol), make_jamming(n * 3 // 2, n_jammers=1, **protocol)
    X, Y = map(np.vstack, zip(*parts, strict=True))
    X_test, Y_test = make_jamming(2 * n, **protocol)

    pipe = skjam.make_jamming_pipeline("paper", random_state=args.seed)
    pipe[-1].estimator.set_params(max_epochs=args.epochs, verbose=1)
    if args.quick:
        pipe[-1].estimator.set_params(max_epochs=1, pretrain_epochs=1, channels=(2, 2, 2, 2))
    predicted = pipe.fit(X, Y).predict(X_test)
    print(
        f"| {jnr_db:g} dB | {accuracy_score(Y_test, predicted):.3f} "
        f"| {pipe[-1].estimator_.score(X_test, Y_test):.3f} "
        f"| {hamming_loss(Y_test, predicted):.4f} | {partial_accuracy(Y_test, predicted):.3f} "
        f"| {', '.join(f'{share:.3f}' for share in label_accuracy(Y_test, predicted))} |",
        flush=True,
    )
