"""A labelled recording to try the commands on: episodes of jamming over one noise floor."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from skjam._validation import Seed, check_number, make_rng
from skjam.io import Recording
from skjam.simulation import jammers
from skjam.simulation._base import MAX_LEVEL_DB
from skjam.simulation.waveforms import Signal, phasor, radar_pulse, white_noise

SAMPLE_RATE, CENTER_FREQUENCY = 20e6, 9.4e9
EPISODES = (
    ("noise_fm",),
    ("isrj",),
    ("frequency_hopping",),
    ("comb",),
    ("dense_false_target", "band_noise"),
)
# In samples: the radar sends a pulse every 100 us, and an episode lasts five of them.
_PULSE_INTERVAL, _EPISODE, _PAUSE = 2000, 10_000, 6000
# This many make 6 s, or 1 GB.
_MAX_ROUNDS = 1500


def make_demonstration(n_rounds: int = 1, jnr_db: float = 15.0, seed: Seed = 0) -> Recording:
    """Return the episodes ``n_rounds`` times over, with new parameters in each round."""
    check_number("--rounds", n_rounds, at_least=1, at_most=_MAX_ROUNDS, integer=True)
    check_number("--jnr-db", jnr_db, at_least=-MAX_LEVEL_DB, at_most=MAX_LEVEL_DB)
    rng = make_rng(seed)
    step = _PAUSE + _EPISODE
    samples = np.empty(n_rounds * len(EPISODES) * step + _PAUSE, np.complex64)
    samples[:_PAUSE] = white_noise(rng, _PAUSE)
    annotations = []
    for index, names in enumerate(EPISODES * n_rounds):
        start = _PAUSE + index * step
        samples[start : start + step] = white_noise(rng, step)
        for name in names:
            signal = _MAKERS[name](rng)
            gain = 10 ** (jnr_db / 20) / np.sqrt(np.mean(np.abs(signal) ** 2))
            samples[start : start + len(signal)] += gain * signal
            annotations.append((start, start + len(signal), name))
    return Recording(samples, SAMPLE_RATE, CENTER_FREQUENCY, annotations)


def _replies(reply: Signal, rng: Generator) -> Signal:
    """Return a repeater's reply to each pulse of the episode, ending with the last reply."""
    train = np.zeros((_EPISODE // _PULSE_INTERVAL, _PULSE_INTERVAL), np.complex64)
    train[:, : len(reply)] = phasor(rng.random((len(train), 1))) * reply
    return train.ravel()[: _EPISODE - _PULSE_INTERVAL + len(reply)]


def _chirp(n_samples: int, center: float, rng: Generator) -> Signal:
    return radar_pulse(n_samples, 1, carrier=center, chirp_rate=rng.uniform(0.45, 0.55) / n_samples)


def _noise_fm(rng: Generator) -> Signal:
    sweep, period = rng.uniform(0.55, 0.75), rng.uniform(1500, 1900)
    return jammers.noise_fm(rng, _EPISODE, 1, sweep, period, deviation=0.04, bandwidth=0.1)


def _isrj(rng: Generator) -> Signal:
    pulse = _chirp(1250, rng.uniform(-0.1, 0.1), rng)
    return _replies(jammers.isrj(pulse, int(rng.integers(105, 125)), n_repeats=2), rng)


def _frequency_hopping(rng: Generator) -> Signal:
    channels = np.cumsum(rng.integers(2, 15, _EPISODE // 250)) % 16
    return jammers.frequency_hopping((channels - 7.5) * rng.uniform(0.04, 0.05), dwell=250)


def _comb(rng: Generator) -> Signal:
    teeth = (np.arange(7) - 3) * rng.uniform(0.08, 0.11) + rng.uniform(-0.05, 0.05)
    return jammers.comb(_EPISODE, teeth, phasor(rng.random(len(teeth))))


def _dense_false_target(rng: Generator) -> Signal:
    gaps = rng.integers(180, 260, 4).tolist()
    return _replies(jammers.dense_false_target(rng, _chirp(500, 0.13, rng), gaps), rng)


def _band_noise(rng: Generator) -> Signal:
    noise = jammers.band_noise(rng, _EPISODE, rng.uniform(0.1, 0.14))
    return noise * jammers.tone(_EPISODE, rng.uniform(-0.33, -0.28))


_MAKERS: dict[str, Callable[[Generator], Signal]] = {
    maker.__name__[1:]: maker
    for maker in (_noise_fm, _isrj, _frequency_hopping, _comb, _dense_false_target, _band_noise)
}
