"""How many of two or three simultaneous pulses are found and named correctly?

Each record holds pulses of different emitters of the paper's table, each at 10 dB. Every pulse
shares at least half of the shortest one's duration with all the others. Their main lobes (the
sweep, plus the chip rate or one over the width on each side) do not overlap, but may touch. The
models are trained on single pulses at 30 dB.

A pulse is found when a component's carrier is within its main lobe and the two share more than
half of the time that either covers. Every other component is spurious.
"""

import argparse
from typing import NamedTuple

import numpy as np

from skjam.datasets import make_emitters
from skjam.features import separate_pulses
from skjam.pipelines import make_emitter_pipeline
from skjam.simulation import PAPER_EMITTERS
from skjam.simulation.waveforms import radar_pulse, white_noise

SAMPLE_RATE, CENTER_FREQUENCY, N_SAMPLES = 1e9, 5310e6, 2048


class Pulse(NamedTuple):
    emitter: int
    start: int  # samples
    width: int  # samples
    carrier: float  # Hz from the centre
    half_band: float  # Hz


def draw_pulse(index, rng):
    emitter = PAPER_EMITTERS[index]
    spans = np.ptp(emitter.bands, axis=1)
    carrier = rng.uniform(*emitter.bands[rng.choice(len(spans), p=spans / spans.sum())])
    seconds = rng.uniform(*emitter.width)
    half_band = abs(emitter.chirp_rate) * seconds / 2 + len(emitter.phase_code) / seconds
    width = round(seconds * SAMPLE_RATE)
    start = rng.integers(N_SAMPLES - width + 1)
    return Pulse(index, start, width, carrier - CENTER_FREQUENCY, half_band)


def draw_scene(n_pulses, rng):
    """Return pulses that overlap in time but not in frequency."""
    emitters = rng.choice(len(PAPER_EMITTERS), n_pulses, replace=False)
    while True:
        pulses = [draw_pulse(index, rng) for index in emitters]
        _, start, width, carrier, half_band = np.array(sorted(pulses, key=lambda p: p.carrier)).T
        apart = np.all(np.diff(carrier) >= half_band[1:] + half_band[:-1])
        if apart and min(start + width) - max(start) >= min(width) / 2:
            return pulses


def render(pulses, snr_db, rng):
    record = white_noise(rng, N_SAMPLES)
    for pulse in pulses:
        emitter = PAPER_EMITTERS[pulse.emitter]
        gain = 10 ** (snr_db / 20) * np.exp(2j * np.pi * rng.random())
        record[pulse.start : pulse.start + pulse.width] += gain * radar_pulse(
            pulse.width,
            SAMPLE_RATE,
            carrier=pulse.carrier,
            chirp_rate=emitter.chirp_rate,
            phase_code=emitter.phase_code,
        )
    return record


def match(pulse, found):
    """Return the index of the component that is this pulse, or None."""
    starts = found.start * SAMPLE_RATE
    stops = starts + found.width * SAMPLE_RATE
    stop = pulse.start + pulse.width
    shared = np.minimum(stops, stop) - np.maximum(starts, pulse.start)
    overlap = shared / (np.maximum(stops, stop) - np.minimum(starts, pulse.start))
    overlap[abs(found.carrier - pulse.carrier) >= pulse.half_band] = 0
    return overlap.argmax() if np.any(overlap > 0.5) else None


def separate_scenes(n_scenes, n_pulses, rng, snr_db=10):
    """Return the records and emitters of the pulses found, and the count of spurious ones."""
    records, emitters, n_components = [], [], 0
    for _ in range(n_scenes):
        pulses = draw_scene(n_pulses, rng)
        found = separate_pulses(render(pulses, snr_db, rng), sample_rate=SAMPLE_RATE)
        n_components += len(found.records)
        for pulse in pulses:
            if (index := match(pulse, found)) is not None:
                records.append(found.records[index])
                emitters.append(pulse.emitter)
    return np.array(records), np.array(emitters), n_components - len(records)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="one seed and fewer records")
    quick = parser.parse_args().quick
    seeds, n_train, n_scenes, n_noise = ([0], 40, 30, 100) if quick else ([0, 1, 2], 200, 250, 3000)

    totals = {2: np.zeros(4), 3: np.zeros(4)}
    for seed in seeds:
        X, y = make_emitters(n_train, snr_db=30, random_state=seed)
        models = [make_emitter_pipeline(name, random_state=seed) for name in ("default", "paper")]
        for model in models:
            model.fit(X, y)
        for n_pulses, total in totals.items():
            rng = np.random.default_rng([seed, n_pulses])
            records, emitters, n_spurious = separate_scenes(n_scenes, n_pulses, rng)
            named = [np.sum(model.predict(records) == emitters) for model in models]
            total += [len(records), *named, n_spurious]

    print(
        "| pulses | found | and named, default | and named, paper's chain | spurious per record |"
    )
    print("|---|---|---|---|---|")
    for n_pulses, total in totals.items():
        shares = total / (len(seeds) * n_scenes) / [n_pulses, n_pulses, n_pulses, 1]
        print(f"| {n_pulses} | " + " | ".join(f"{share:.3f}" for share in shares) + " |")
    rng = np.random.default_rng(0)
    alarms = sum(len(separate_pulses(white_noise(rng, N_SAMPLES)).records) for _ in range(n_noise))
    print(f"\n{alarms} components in {n_noise:,} records of plain noise.")


if __name__ == "__main__":
    main()
