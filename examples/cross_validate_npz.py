"""How well does a recogniser cross-validate on the records in my .npz file?

python examples/cross_validate_npz.py captures.npz --labels y --groups recording
"""

import argparse

import numpy as np
from sklearn.metrics import accuracy_score
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, cross_val_predict

import skjam

MODELS = {
    "spectrogram": skjam.SpectrogramCNNClassifier,
    "paper": skjam.MLCRCVCNNClassifier,
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("path", help="an .npz file")
parser.add_argument("--records", default="X", help="the array of IQ records (default: X)")
parser.add_argument("--labels", default="y", help="1-D labels or a 0/1 matrix (default: y)")
parser.add_argument("--groups", help="the recording of each row: folds never split one")
parser.add_argument("--rows", help="a true/false array that selects the rows to use")
parser.add_argument("--model", choices=MODELS, default="spectrogram")
parser.add_argument("--epochs", type=int, help="in place of the model's default")
parser.add_argument("--channels", type=int, nargs=4, help="in place of the model's default")
parser.add_argument("--shift", action="store_true", help="give each record a random carrier")
parser.add_argument("--seeds", type=int, nargs="+", default=[0])
args = parser.parse_args()

with np.load(args.path) as arrays:
    missing = {args.records, args.labels, args.groups, args.rows} - {None, *arrays}
    if missing:
        parser.error(f"{args.path} has no array {sorted(missing)}; it has {list(arrays)}")
    rows = arrays[args.rows].astype(bool) if args.rows else slice(None)
    X, y = arrays[args.records][rows], arrays[args.labels][rows]
    groups = arrays[args.groups][rows] if args.groups else None
if args.shift and not np.iscomplexobj(X):
    parser.error("--shift needs complex records")

options = {"max_epochs": args.epochs, "channels": args.channels}
options = {name: value for name, value in options.items() if value is not None}
if args.shift and args.model == "spectrogram":
    options["frequency_shift"] = True

scores = []
for seed in args.seeds:
    records = X
    if args.shift:
        shifts = np.random.default_rng(seed).uniform(-0.5, 0.5, (len(X), 1))
        records = X * np.exp(2j * np.pi * shifts * np.arange(X.shape[1]))
    combinations = np.unique(y, axis=0, return_inverse=True)[1].ravel()
    splitter = StratifiedKFold if groups is None else StratifiedGroupKFold
    folds = splitter(5, shuffle=True, random_state=seed).split(X, combinations, groups)
    model = MODELS[args.model](random_state=seed, **options)
    scores.append(accuracy_score(y, cross_val_predict(model, records, y, cv=list(folds))))
    print(f"seed {seed}: {scores[-1]:.3f}", flush=True)
print(f"Exact match on {len(X)} records, five folds: {np.mean(scores):.3f}")
