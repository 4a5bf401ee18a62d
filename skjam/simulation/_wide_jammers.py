"""The plausible range of each kind of jamming, less what would be another kind."""

from collections.abc import Callable
from math import ceil, inf, sqrt

import numpy as np

from skjam.simulation import jammers
from skjam.simulation._scene import BAND_EDGE, Scene
from skjam.simulation.waveforms import Signal, phasor

_SWEEP_SHAPES = {"sawtooth": 70, "triangle": 18, "sine": 12}
_FILTER_ORDERS = (1, 2, 4, 8, inf)


def isrj(scene: Scene) -> Signal:
    mode = scene.weighted({"direct": 35, "repeated": 40, "cyclic": 15, "interleaved": 10})
    n_repeats = 1 if mode == "direct" else scene.whole(2, 6)
    slots = n_repeats + 1.0
    if mode == "interleaved":
        slots = n_repeats
    elif scene.chance(0.4):
        slots = n_repeats + (scene.log_uniform(0.4, 5) if mode == "direct" else scene.uniform(1, 3))
    length = len(scene.pulse)
    n_slices = scene.log_uniform(1.3 if n_repeats > 1 else 1.8, min(30, length / (8 * slots)))
    slice_length = max(4, round(length / max(n_slices, 1.5) / slots))
    period = ceil(slots * slice_length)
    replays = jammers.isrj(scene.pulse, slice_length, n_repeats, period, mode == "cyclic")
    if 3 * len(replays) < scene.n_samples and scene.chance(0.08):
        # The record spans several of the radar's pulses.
        interval = round(scene.uniform(1.5 * len(replays), scene.n_samples / 2))
        return np.resize(np.pad(replays, (0, interval - len(replays))), scene.n_samples)
    return replays


def noise_am(scene: Scene) -> Signal:
    length, depth = scene.duration(), scene.log_uniform(0.2, 3.5)
    bandwidth = 1 if scene.chance(0.25) else scene.log_uniform(max(0.01, 16 / length), 1)
    carrier = scene.pick([0, scene.uniform(-0.06, 0.06), scene.offset(0), scene.offset(bandwidth)])
    order = scene.pick(_FILTER_ORDERS)
    if bandwidth < 0.6 and scene.chance(0.12):
        # Some generators modulate with complex noise.
        noise = jammers.band_noise(scene.rng, length, bandwidth, order) / sqrt(bandwidth)
        return jammers.tone(length, carrier) * (1 + depth * noise)
    return jammers.noise_am(scene.rng, length, 1, carrier, bandwidth, depth, order)


def noise_fm(scene: Scene) -> Signal:
    kind = scene.weighted({"frequency": 40, "phase": 9, "swept": 25, "swept noise": 26})
    length, order = scene.duration(0.45), scene.pick(_FILTER_ORDERS)
    if kind == "phase":
        deviation = scene.log_uniform(1, 6)
        bandwidth = scene.log_uniform(max(0.005, 12 / length), 0.6 / deviation)
        bandwidth = 1 if scene.chance(0.15) else bandwidth
        signal = jammers.noise_pm(scene.rng, length, deviation, bandwidth, order)
        return scene.tuned(signal, deviation * bandwidth)
    sweep = 0 if kind == "frequency" else scene.sign() * scene.log_uniform(0.15, 2.2)
    period = scene.log_uniform(min(200, length / 3), 1.5 * length)
    shape = scene.weighted(_SWEEP_SHAPES)
    start = scene.rng.random()
    if kind == "swept noise" and scene.chance(0.45):
        # It stops after a whole number of sweeps.
        length, start = round(scene.uniform(0.38, 1) * scene.n_samples), 0
        period = length / scene.whole(1, 3)
    # A sweep blurs its own line, and the noise must add visibly to that.
    narrowest = max(0.002, 3 / length, sqrt(abs(sweep) / period) / 4)
    if kind == "swept noise":
        bandwidth = scene.log_uniform(max(0.012, 3 * narrowest), 0.3)
        noise = jammers.band_noise(scene.rng, length, bandwidth, order + 1)
        signal = noise * jammers.swept_tone(length, sweep, period, start, shape)
        return scene.tuned(signal, abs(sweep))
    width = scene.log_uniform(narrowest, min(0.12, abs(sweep) / 4) if sweep else 0.4)
    bandwidth = 1 if scene.chance(0.3) else scene.log_uniform(max(0.004, 12 / length), 1)
    # Fast noise averages out, so it takes a larger deviation to give a line the same width.
    deviation = max(width, sqrt(width * bandwidth / 4))
    signal = jammers.noise_fm(
        scene.rng, length, 1, sweep, period, deviation, bandwidth, order, shape
    )
    return scene.tuned(signal, abs(sweep) + 2 * width)


def dense_false_target(scene: Scene) -> Signal:
    length, rng = len(scene.pulse), scene.rng
    room = max(scene.n_samples - length, 0.4 * scene.n_samples)
    closest = max(3 / scene.bandwidth, 0.015 * length)
    n_copies = scene.whole(3, min(8 if scene.chance(0.5) else 28, room / closest))
    gap = scene.log_uniform(closest, min(2 * length, room / (n_copies - 1)))
    gaps = gap * (
        np.ones(n_copies - 1) if scene.chance(0.5) else rng.uniform(0.2, 1.8, n_copies - 1)
    )
    gains = phasor(rng.random(n_copies) * scene.chance(0.7))
    if scene.chance(0.4):
        gains *= rng.uniform(0.35, 1, n_copies)
    return jammers.dense_false_target(rng, scene.pulse, np.ceil(gaps).astype(int).tolist(), gains)


def smeared_spectrum(scene: Scene) -> Signal:
    length = len(scene.pulse)
    n_subpulses = scene.whole(3, min(10, length / 20, length * scene.bandwidth / 10))
    signal = jammers.smeared_spectrum(length, scene.sign() * scene.bandwidth, n_subpulses)
    return signal * jammers.tone(len(signal), scene.center)


def noise_product(scene: Scene) -> Signal:
    narrowest = max(12 / len(scene.pulse), 0.06 * scene.bandwidth)
    bandwidth = scene.log_uniform(narrowest, 0.7 * scene.bandwidth)
    pulse = scene.pulse
    if scene.chance(0.12):
        # Smart noise: the product is taken with replayed slices.
        pulse, bandwidth = isrj(scene), scene.log_uniform(max(0.15, bandwidth), 1)
    return jammers.noise_product(scene.rng, pulse, bandwidth, scene.pick((3, 6, inf)))


def noise_convolution(scene: Scene) -> Signal:
    length = len(scene.pulse)
    noise_length = scene.log_uniform(max(40 / scene.bandwidth, 0.3 * length), 2 * length)
    return jammers.noise_convolution(scene.rng, scene.pulse, round(noise_length))


def comb(scene: Scene) -> Signal:
    length, n_teeth = scene.duration(), scene.whole(3, 20)
    spacing = scene.log_uniform(max(0.01, 8 / length), 2 * BAND_EDGE / n_teeth)
    places = np.arange(n_teeth) - (n_teeth - 1) / 2
    if scene.chance(0.2):
        places += scene.rng.uniform(-0.25, 0.25, n_teeth)
    gains = phasor(scene.rng.random(n_teeth))
    if scene.chance(0.4):
        gains *= scene.rng.uniform(0.5, 1, n_teeth)
    teeth = jammers.comb(length, spacing * places, gains)
    if scene.chance(0.2):
        teeth *= jammers.band_noise(scene.rng, length, spacing * scene.uniform(0.05, 0.25), 4)
    return scene.tuned(teeth, spacing * n_teeth)


def band_noise(scene: Scene) -> Signal:
    length, order = scene.duration(0.45), scene.pick((5, 8, 16, inf, inf))
    bandwidth = scene.log_uniform(max(0.02, 16 / length), 0.7 / (1 + 2 / order))
    return scene.tuned(jammers.band_noise(scene.rng, length, bandwidth, order), bandwidth)


def swept_tone(scene: Scene) -> Signal:
    length, sweep = scene.duration(0.6), scene.log_uniform(0.05, 1.2)
    period = scene.log_uniform(max(24, 10 / sweep), length / 2)
    shape = scene.weighted(_SWEEP_SHAPES)
    signal = jammers.swept_tone(length, scene.sign() * sweep, period, scene.rng.random(), shape)
    return scene.tuned(signal, sweep)


def tone(scene: Scene) -> Signal:
    return jammers.tone(scene.duration(0.45), scene.sign() * scene.uniform(0.012, BAND_EDGE))


def pulsed(scene: Scene) -> Signal:
    length = scene.duration(0.6)
    period = scene.log_uniform(32, length / 3)
    width = period * scene.log_uniform(max(0.02, 4 / period), 0.5)
    carrier, bandwidth = np.ones(length, np.complex64), 1 / width
    if scene.chance(0.2):
        bandwidth = scene.log_uniform(0.2, 1)
        carrier = jammers.band_noise(scene.rng, length, bandwidth)
    return scene.tuned(jammers.pulsed(carrier, width, period, scene.rng.random()), bandwidth)


def frequency_hopping(scene: Scene) -> Signal:
    length, span = scene.duration(0.6), scene.log_uniform(0.12, 2 * BAND_EDGE)
    dwell, n_channels = round(scene.log_uniform(max(24, 10 / span), length / 5)), scene.whole(5, 64)
    channels = np.cumsum(scene.rng.integers(1, n_channels, length // dwell + 2)) % n_channels
    hops = jammers.frequency_hopping(span * (channels / (n_channels - 1) - 0.5), dwell)
    if scene.chance(0.25):
        hops = jammers.pulsed(hops, scene.uniform(0.7, 0.95) * dwell, dwell)
    start = int(scene.uniform(0, dwell))
    return scene.tuned(hops[start : start + length], span)


def digital(scene: Scene) -> Signal:
    length, rng = scene.duration(0.45), scene.rng
    kind = scene.weighted({"bpsk": 25, "qpsk": 30, "8psk": 10, "16qam": 15, "fsk": 20})
    is_shaped = kind != "fsk" and scene.chance(0.7)
    rate = scene.log_uniform(max(0.025, 32 / length), 0.45 if is_shaped else 0.25)
    n_symbols = round(rate * length)
    if kind == "fsk":
        bits = 2 * rng.integers(2, size=n_symbols) - 1
        return scene.tuned(jammers.digital_fsk(bits, length, scene.pick((0.5, 1))), 2 * rate)
    if kind == "16qam":
        symbols = (rng.integers(4, size=2 * n_symbols) - 1.5).view(complex)
    else:
        n_phases = {"bpsk": 2, "qpsk": 4, "8psk": 8}[kind]
        symbols = phasor(rng.integers(n_phases, size=n_symbols) / n_phases)
    roll_off = scene.uniform(0.2, 0.6) if is_shaped else None
    return scene.tuned(jammers.digital(symbols, length, roll_off), 1.5 * rate)


BUILT_IN: dict[str, Callable[[Scene], Signal]] = {
    function.__name__: function
    for function in (
        isrj,
        noise_am,
        noise_fm,
        dense_false_target,
        smeared_spectrum,
        noise_product,
        noise_convolution,
        comb,
        band_noise,
        swept_tone,
        tone,
        pulsed,
        frequency_hopping,
        digital,
    )
}
# These are made from the radar's pulse. The first three need a short one, because with a long one
# they would be a swept tone, swept noise and band noise.
NEED_SHORT_PULSE = frozenset({"smeared_spectrum", "noise_product", "noise_convolution"})
REPEATERS = NEED_SHORT_PULSE | {"isrj", "dense_false_target"}
