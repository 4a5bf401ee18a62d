"""How fast is the default jamming recogniser beside MiniRocket, at a JNR of 0 dB?

MiniRocket comes from aeon; docs/benchmarks.md says how to install it.
"""

import argparse
import timeit
from time import perf_counter

import numpy as np
from _minirocket import make_minirocket

import skjam
from skjam.datasets import make_jamming

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=11)
parser.add_argument("--quick", action="store_true", help="a tiny run, to check the script")
args = parser.parse_args()

n, rng = 3 if args.quick else 100, np.random.default_rng(args.seed)
(X, Y), (X_test, Y_test) = (
    make_jamming(n, jnr_db=0, n_clean=0, echo_snr_db=None, random_state=rng) for _ in range(2)
)


def default(max_epochs):
    pipe = skjam.make_jamming_pipeline(random_state=args.seed)
    return pipe.set_params(spectrogramcnnclassifier__max_epochs=max_epochs)


models = {
    "MiniRocket and ridge": make_minirocket(args.seed),
    "skjam, 2 epochs": default(2),
    "skjam, default": default(1 if args.quick else None),
}
# Neither side is charged for compiling or for its first imports.
for model in (models["MiniRocket and ridge"], default(1)):
    model.fit(X[:32], Y[:32]).predict(X[:32])

print("| model | exact match | fit | records a second | one record |\n|---|---|---|---|---|")
for name, model in models.items():
    start = perf_counter()
    model.fit(X, Y)
    fit_seconds = perf_counter() - start
    many = min(timeit.repeat(lambda model=model: model.predict(X_test), repeat=3, number=1))
    one = np.median(timeit.repeat(lambda model=model: model.predict(X[:1]), repeat=51, number=1))
    print(
        f"| {name} | {model.score(X_test, Y_test):.3f} | {fit_seconds:.1f} s "
        f"| {len(X_test) / many:,.0f} | {1e3 * one:.2f} ms |",
        flush=True,
    )
