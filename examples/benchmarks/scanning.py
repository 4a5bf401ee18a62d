"""How well and how fast does a scan find events?

With no flag every part runs. The jamming parts use the pretrained model unless --model names a
saved one. --memory writes a 4 GB file to a temporary folder, and needs Linux or macOS.
"""

import argparse
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter

import numpy as np

import skjam
from skjam.datasets import (
    make_emitter_scenarios,
    make_emitters,
    make_jamming,
    make_wide_jamming_scenarios,
)
from skjam.scanning import UNKNOWN_LABEL
from skjam.simulation import JAMMERS, PAPER_EMITTERS, WIDE_JAMMERS, Emitter
from skjam.simulation.waveforms import BARKER_7

RATE, BURST = 20e6, 2000
STRANGERS = (
    Emitter([(5760e6, 5790e6)], (0.2e-6, 0.5e-6)),  # A known shape in another band.
    Emitter([(5010e6, 5220e6)], (1.0e-6, 1.6e-6)),  # A known band, but wider.
    Emitter([(5240e6, 5370e6)], (0.6e-6, 1.2e-6), -7.8e12),  # A known sweep, reversed.
    Emitter([(5200e6, 5400e6)], (0.6e-6, 1.2e-6), 100e12),
    Emitter([(5260e6, 5550e6)], (0.3e-6, 0.7e-6), phase_code=np.repeat(BARKER_7, 2)[:-3]),
)


def noise(rng, n_samples):
    return rng.standard_normal(2 * n_samples, np.float32).view(np.complex64) * np.float32(0.5**0.5)


def spliced(records, spacing, rng):
    """Return noise with a record anywhere in the middle of each slot, and where they start."""
    samples, length = noise(rng, len(records) * spacing), records.shape[1]
    starts = spacing * np.arange(len(records)) + (spacing - 2 * length) // 2
    starts += rng.integers(length, size=len(records))
    samples[starts[:, None] + np.arange(length)] = records
    return samples, starts


def labels_within(events, starts, length):
    return [[e.label for e in events if e.start < at + length and e.stop > at] for at in starts]


def jamming_model(args):
    return skjam.load(args.model) if args.model else skjam.load_pretrained()


def false_events(args, rng):
    model, n_samples = jamming_model(args), 100_000 if args.quick else int(RATE)
    n_events = 0
    for _ in range(1 if args.quick else args.seconds):
        samples = noise(rng, n_samples)
        n_events += len(skjam.scan(samples, model, sample_rate=RATE))
    windows = samples.reshape(-1, BURST)
    n_labelled = model.predict(windows).any(axis=1).sum()
    seconds = n_samples / RATE * (1 if args.quick else args.seconds)
    print(
        f"Plain noise at 20 MHz: {n_events} events in {seconds:g} s. The model alone labels "
        f"{n_labelled} of {len(windows):,} windows."
    )


def bursts(args, rng):
    model, n_bursts = jamming_model(args), 2 if args.quick else args.n_bursts
    print("\n| 100 us at 10 dB | found | with its label | and no other |\n|---|---|---|---|")
    for source, kinds in (("paper", JAMMERS), ("wide", WIDE_JAMMERS)):
        names, outcomes = kinds[:2] if args.quick else kinds, []
        for name in names:
            options = {"jammers": [name], "jnr_db": 10, "echo_snr_db": None, "random_state": rng}
            if source == "paper":
                records, _ = make_jamming(n_bursts, n_clean=0, **options)
            else:
                scenarios, _ = make_wide_jamming_scenarios(n_bursts, n_jammers=1, **options)
                records = skjam.WideJammingSimulator([name], impair=False).transform(scenarios)
            samples, starts = spliced(records, 10 * BURST, rng)
            found = labels_within(skjam.scan(samples, model, sample_rate=RATE), starts, BURST)
            outcomes.append(np.mean([(bool(f), name in f, f == [name]) for f in found], axis=0))
        for name, shares in [*zip(names, outcomes, strict=True), ("all", np.mean(outcomes, 0))]:
            print(f"| {source}: {name} | " + " | ".join(f"{s:.3f}" for s in shares) + " |")


def emitters(args, rng):
    n_train, n_test = (10, 1) if args.quick else (200, 100)
    X, y = make_emitters(n_train, snr_db=30, random_state=rng)
    print(
        "\n| method | SNR | one event | named rightly | model alone | called unknown "
        "| strangers called unknown |\n|---|---|---|---|---|---|---|"
    )
    for method in ("paper",) if args.quick else ("default", "paper"):
        model = skjam.make_emitter_pipeline(method, random_state=args.seed).fit(X, y)
        for snr_db in (10,) if args.quick else (30, 10, 0, -5):
            table = PAPER_EMITTERS + STRANGERS
            scenarios, truth = make_emitter_scenarios(
                n_test, snr_db=snr_db, emitters=table, random_state=rng
            )
            records = skjam.EmitterSimulator(table).transform(scenarios)
            samples, starts = spliced(records, 5000, rng)
            found = labels_within(skjam.scan(samples, model), starts, records.shape[1])
            known = truth < len(PAPER_EMITTERS)
            unknown = np.array([labels == [UNKNOWN_LABEL] for labels in found])
            right = np.array([labels == [str(t)] for labels, t in zip(found, truth, strict=True)])
            shares = (
                np.mean([len(labels) == 1 for labels in found]),
                right[known].mean(),
                model.score(records[known], truth[known]),
                unknown[known].mean(),
                unknown[~known].mean(),
            )
            print(f"| {method} | {snr_db} dB | " + " | ".join(f"{s:.3f}" for s in shares) + " |")
    n_samples = 100_000 if args.quick else 5 * int(RATE)
    print(f"\n{len(skjam.scan(noise(rng, n_samples), model))} pulses in {n_samples:,} of noise.")


def write_capture(path, n_samples, rng):
    """Write noise with a burst every 10 ms, a block at a time."""
    records, _ = make_jamming(1, n_clean=0, random_state=rng)
    with open(path, "wb") as file:
        for written in range(0, n_samples, len(records) * 200_000):
            spliced(records, 200_000, rng)[0][: n_samples - written].tofile(file)


def seconds_of(function, *arguments, **options):
    began = perf_counter()
    function(*arguments, **options)
    return perf_counter() - began


def rate(args, rng):
    n_samples = 200_000 if args.quick else 2 * int(RATE)
    X, y = make_emitters(3 if args.quick else 200, random_state=rng)
    jamming, emitter = jamming_model(args), skjam.make_emitter_pipeline(random_state=0).fit(X, y)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "capture.cf32")
        write_capture(path, n_samples, rng)
        samples = np.fromfile(path, np.complex64)
        quiet = Path(folder, "quiet.cf32")
        noise(rng, n_samples).tofile(quiet)
        quiet_samples = np.fromfile(quiet, np.complex64)
        pulses = spliced(X[: n_samples // 200_000], 200_000, rng)[0]
        jobs = {
            "noise: model alone": lambda: jamming.predict(quiet_samples.reshape(-1, BURST)),
            "noise: scan, overlap=0": lambda: skjam.scan(quiet, jamming, overlap=0),
            "noise: scan, overlap=0.5": lambda: skjam.scan(quiet, jamming),
            "bursts: model alone": lambda: jamming.predict(samples.reshape(-1, BURST)),
            "bursts: scan, overlap=0": lambda: skjam.scan(
                path, jamming, sample_rate=RATE, overlap=0
            ),
            "bursts: scan, overlap=0.5": lambda: skjam.scan(path, jamming, sample_rate=RATE),
            "emitter model alone": lambda: emitter.predict(
                pulses[: len(pulses) // 2048 * 2048].reshape(-1, 2048)
            ),
            "scan, a pulse every 200,000 samples": lambda: skjam.scan(pulses, emitter),
        }
        # In turns, so that a slow spell of the machine falls on every job.
        turns = [list(map(seconds_of, jobs.values())) for _ in range(1 if args.quick else 3)]
    seconds = np.min(turns, axis=0)
    print("\n| job | million samples a second | of the model's rate |\n|---|---|---|")
    for name, own, alone in zip(jobs, seconds, seconds[[0, 0, 0, 3, 3, 3, 6, 6]], strict=True):
        print(f"| {name} | {n_samples / own / 1e6:.1f} | {alone / own:.0%} |")
    dense = len(X) / seconds_of(skjam.scan, X.ravel(), emitter)
    print(f"\nWith a pulse every 2,048 samples: {dense:,.0f} pulses a second.")


def scan_and_measure(path, args):
    model, began = jamming_model(args), perf_counter()
    n_events = len(skjam.scan(path, model, sample_rate=RATE, overlap=0))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return n_events, perf_counter() - began, peak * (1 if sys.platform == "darwin" else 1024)


def memory(args, rng):
    n_samples = 200_000 if args.quick else 2**32 // 8
    fresh = ThreadPoolExecutor() if args.quick else ProcessPoolExecutor(1, get_context("spawn"))
    with tempfile.TemporaryDirectory() as folder, fresh:
        path = Path(folder, "capture.cf32")
        write_capture(path, n_samples, rng)
        n_events, seconds, peak = fresh.submit(scan_and_measure, path, args).result()
    print(
        f"\n{8 * n_samples / 2**30:.3g} GiB with overlap=0: {n_events:,} events in {seconds:.1f} s "
        f"({n_samples / seconds / 1e6:.1f} million samples a second), peak {peak / 1e6:.0f} MB."
    )


# A child process starts with its parent's peak memory, so that part comes first.
PARTS = {part.__name__: part for part in (memory, false_events, bursts, emitters, rate)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in PARTS:
        parser.add_argument(f"--{name.replace('_', '-')}", action="store_true")
    parser.add_argument("--model", help="a saved multi-label model of 2,000-sample records")
    parser.add_argument("--seconds", type=int, default=10, help="of noise, for --false-events")
    parser.add_argument("--n-bursts", type=int, default=100, help="of each kind, for --bursts")
    parser.add_argument("--seed", type=int, default=11)
    parser.add_argument("--quick", action="store_true", help="a tiny run, to check the script")
    args = parser.parse_args()
    for name in [name for name in PARTS if getattr(args, name)] or PARTS:
        PARTS[name](args, np.random.default_rng(args.seed))
