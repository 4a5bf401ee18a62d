"""How good and how fast is the pretrained model? Prints the model card's tables."""

import argparse
from time import perf_counter

import numpy as np
from _reporting import print_table
from scipy import signal
from sklearn.metrics import f1_score, precision_recall_fscore_support

import skjam
from skjam.datasets import make_jamming, make_jamming_scenarios, make_wide_jamming

WIDE_TEST = {"n_jammers": (1, 3), "jnr_db": (0, 60), "spread_db": 10}
PROTOCOL = {"jnr_db": 10, "n_clean": 0, "echo_snr_db": None}


def table(header, rows):
    print()
    print_table(header, [[f"{c:.3f}" if isinstance(c, float) else str(c) for c in r] for r in rows])


def exact(model, X, Y):
    """Exact match on as many of the model's first labels as ``Y`` has."""
    return np.all(model.predict(X)[:, : Y.shape[1]] == Y, axis=1).mean()


def independent():
    data = np.load(args.independent)
    return (data[key][data["comparable"]] for key in ("X", "Y4", "scenario"))


def clean_records(n_records):
    """Half from the wide simulator, and half through filters that training never saw."""
    X, _ = make_wide_jamming(n_records // 2, n_jammers=0, random_state=rng)
    echoes, Y = make_jamming(1, n_clean=n_records, echo_snr_db=(-5, 30), random_state=rng)
    others = echoes[~Y.any(axis=1)][: n_records // 2].reshape(2, -1, 2000)
    filters = signal.butter(8, 0.9), (signal.firwin(63, 0.87), 1)
    filtered = np.vstack(
        [signal.lfilter(*f, part) for f, part in zip(filters, others, strict=True)]
    )
    return np.vstack([X, filtered + rng.normal(size=(len(filtered), 2)).view(complex)])


def headline():
    sets = {
        "wide test set, 14 labels": make_wide_jamming(20 * n, **WIDE_TEST, random_state=rng),
        "paper's protocol at 10 dB": make_jamming(max(1, n // 3), **PROTOCOL, random_state=rng),
        "clean records left unlabelled": (clean_records(8 * n), np.zeros((1, 14))),
    }
    if args.independent:
        sets["independent generator"] = tuple(independent())[:2]
    rows = ([name, *(exact(m, *data) for m in models.values())] for name, data in sets.items())
    table(["exact match", *models], rows)


def labels():
    X, Y = make_wide_jamming(20 * n, **WIDE_TEST, random_state=rng)
    probabilities = model.predict_proba(X)
    predicted = probabilities >= 0.5
    columns = {"F1, wide test set": f1_score(Y, predicted, average=None, zero_division=0)}
    for jnr_db in (-10, -5, 0, 10, 30, 60):
        X_at, Y_at = make_wide_jamming(5 * n, n_jammers=(1, 3), jnr_db=jnr_db, random_state=rng)
        scores = precision_recall_fscore_support(Y_at, model.predict(X_at), zero_division=0)
        columns[f"{jnr_db} dB"] = [f"{p:.2f}, {r:.2f}" for p, r in zip(*scores[:2], strict=True)]
    table(["label", *columns], zip(model.label_names_, *columns.values(), strict=True))

    right = np.all(predicted == Y, axis=1)
    table(["components", "exact match"], ((k, right[Y.sum(axis=1) == k].mean()) for k in (1, 2, 3)))
    edges = [0, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1]
    bins = np.digitize(probabilities, edges[1:-1])
    rows = (
        (f"{edges[b]} to {edges[b + 1]}", probabilities[bins == b].mean(), Y[bins == b].mean())
        for b in np.unique(bins)
    )
    table(["probability", "mean probability", "share present"], rows)


def lengths():
    def at_length(n_samples):
        data = make_wide_jamming(3 * n, n_samples=n_samples, **WIDE_TEST, random_state=rng)
        return n_samples, exact(model, *data)

    def at_rate(rate):
        S, Y = make_jamming_scenarios(max(1, n // 10), **PROTOCOL, random_state=rng)
        simulator = skjam.JammingSimulator(sample_rate=rate, n_samples=round(100e-6 * rate))
        return f"{rate / 1e6:g} MHz", exact(model, simulator.transform(S), Y)

    table(["samples", "wide test set"], map(at_length, (512, 1000, 2000, 4500, 16384)))
    table(["100 us at", "paper's jammers at 10 dB"], map(at_rate, (12e6, 40e6, 60e6, 100e6)))


def fine_tuning():
    if not args.independent:
        return
    data = np.load(args.independent)
    X, Y, scenario = data["X"], data["Y"], data["scenario"]
    scores = {"pretrained": [], None: []}
    for seed in range(3):
        rows = [rng.permutation(np.flatnonzero(scenario == s))[:10] for s in np.unique(scenario)]
        train = np.isin(range(len(X)), rows)
        for init, found in scores.items():
            network = skjam.SpectrogramCNNClassifier(init=init, random_state=seed)
            found.append(network.fit(X[train], Y[train]).score(X[~train], Y[~train]))
    rows = ((init, np.mean(found), np.round(found, 3)) for init, found in scores.items())
    table(["init", "exact match", "per draw"], rows)


def speed():
    def rate(model, X):
        model.predict(X[:200])
        seconds = []
        for _ in range(3):
            start = perf_counter()
            model.predict(X)
            seconds.append(perf_counter() - start)
        return f"{len(X) / np.median(seconds):,.0f}"

    sets = {
        "clean": make_wide_jamming(15 * n, n_jammers=0, random_state=rng)[0],
        "paper's protocol at 10 dB": make_jamming(n, **PROTOCOL, random_state=rng)[0],
        "wide test set": make_wide_jamming(15 * n, **WIDE_TEST, random_state=rng)[0],
    }
    rows = ([name, *(rate(m, X) for m in models.values())] for name, X in sets.items())
    table(["records a second", *models], rows)


PARTS = {part.__name__: part for part in (headline, labels, lengths, fine_tuning, speed)}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
parser.add_argument("--independent", help="independent_jamming.npz, which does not ship")
parser.add_argument("--seed", type=int, default=2027)
parser.add_argument("--quick", action="store_true", help="a tiny run, to check the script")
args = parser.parse_args()
n = 2 if args.quick else 500
model = skjam.load_pretrained()
models = {"default": model} | {
    f"`confidence={c}`": skjam.load_pretrained(confidence=c) for c in (0, 1)
}
for name in args.parts:
    rng = np.random.default_rng([args.seed, list(PARTS).index(name)])
    PARTS[name]()
