"""How accurate is the default jamming recogniser on the paper's protocol?"""

import argparse

import numpy as np

import skjam
from skjam.datasets import make_jamming

# Settings of both sets, numbers of jammers in training and test, and whether to give the pulse.
UNEQUAL = {"jnr_db": 15, "power_ratio_db": 15}
TASKS = {
    "0dB": ({"jnr_db": 0}, None, None, False),
    "minus5dB": ({"jnr_db": -5}, None, None, False),
    "unequal": (UNEQUAL, None, None, False),
    "unseen": ({"jnr_db": 15}, 1, (2, 4), False),
    "pulse-minus5dB": ({"jnr_db": -5}, None, None, True),
    "pulse-unequal": (UNEQUAL, None, None, True),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
parser.add_argument("--seeds", type=int, nargs="+", default=[11, 12, 13])
parser.add_argument("--quick", action="store_true", help="a tiny run, to check the script")
args = parser.parse_args()
n = 2 if args.quick else 100

print("| task | exact match | per seed | plain noise reported as jammed |\n|---|---|---|---|")
for task in args.tasks:
    settings, n_training_jammers, n_test_jammers, knows_pulse = TASKS[task]
    scores, false_alarms = [], []
    for seed in args.seeds[: 1 if args.quick else None]:
        rng = np.random.default_rng(seed)
        protocol = {"n_clean": 0, "echo_snr_db": None, "random_state": rng, **settings}
        pipe = skjam.make_jamming_pipeline(random_state=seed)
        pipe[-1].set_params(
            pulse=skjam.JammingSimulator().radar_pulse() if knows_pulse else None,
            max_epochs=1 if args.quick else None,
        )
        pipe.fit(*make_jamming(n, n_jammers=n_training_jammers, **protocol))
        scores.append(pipe.score(*make_jamming(3 * n, n_jammers=n_test_jammers, **protocol)))
        false_alarms.append(pipe.predict(rng.normal(size=(10 * n, 2000, 2))).any(axis=1).mean())
    per_seed = ", ".join(f"{score:.4f}" for score in scores)
    print(
        f"| {task} | {np.mean(scores):.4f} | {per_seed} | {np.mean(false_alarms):.2%} |", flush=True
    )
