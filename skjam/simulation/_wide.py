"""The simulator that draws everything that differs between laboratories."""

import cmath
from collections.abc import Callable, Sequence
from math import isnan, radians, sqrt
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags

from skjam._validation import check_choice, check_number
from skjam.simulation import impairments
from skjam.simulation._base import ScenarioSimulator, SignalAdder
from skjam.simulation._scene import Scene
from skjam.simulation._wide_jammers import BUILT_IN, NEED_SHORT_PULSE, REPEATERS
from skjam.simulation.waveforms import Signal

WIDE_JAMMERS = tuple(BUILT_IN)

Jammer: TypeAlias = str | Callable[[Scene], ArrayLike]


class WideJammingSimulator(ScenarioSimulator):
    """Turn scenario rows into records of any radar, jammer and receiver.

    A row holds the JNR in dB of each of ``jammers`` (mean power over the record; NaN where absent),
    the SNR in dB of a target echo (power during the pulse; NaN for none) and a seed. The seed
    draws the radar's pulse, every jammer's parameters and the receiver's faults. They are drawn
    relative to the sample rate, so the records stand for any rate.

    Parameters
    ----------
    jammers : sequence of str or callable, default=WIDE_JAMMERS
        Any of the fourteen names, and functions of your own. A function takes a
        :class:`~skjam.simulation.Scene` and returns a signal, which is then given its power and
        a random phase and start.
    n_samples : int, default=2000
        Record length, at least 256.
    impair : bool, default=True
        Pass some records through multipath, phase noise, a frequency offset, a filter, IQ
        imbalance, a DC offset, clipping and quantisation, and keep only the real part of a few.

    Examples
    --------
    >>> def reversed_pulse(scene):
    ...     return scene.pulse[::-1]
    >>> simulator = WideJammingSimulator(["tone", reversed_pulse])
    >>> simulator.transform([[10, 5, float("nan"), 42]]).shape
    (1, 2000)
    """

    def __init__(
        self,
        jammers: Sequence[Jammer] = WIDE_JAMMERS,
        *,
        n_samples: int = 2000,
        impair: bool = True,
    ) -> None:
        self.jammers = jammers
        self.n_samples = n_samples
        self.impair = impair

    @property
    def scenario_columns(self) -> tuple[str, ...]:  # type: ignore[override]
        """The meaning of each column of a scenario row."""
        names = jammer_names(self.jammers)
        return (*(f"{name}_jnr_db" for name in names), "echo_snr_db", "seed")

    def _signal_adder(self, scenarios: NDArray[np.float64]) -> SignalAdder:
        check_number("n_samples", self.n_samples, at_least=256, integer=True)
        check_choice("impair", self.impair, (True, False))
        names = jammer_names(self.jammers)
        makers = [BUILT_IN[kind] if isinstance(kind, str) else kind for kind in self.jammers]

        def add_signals(record: Signal, scenario: list[float], rng: np.random.Generator) -> None:
            *jnrs_db, echo_snr_db = scenario
            present = {names[i]: i for i, jnr_db in enumerate(jnrs_db) if not isnan(jnr_db)}
            scene = Scene(rng, self.n_samples)
            scene.draw_radar(
                longest_share=1 if NEED_SHORT_PULSE.isdisjoint(present) else 0.3,
                any_waveform=REPEATERS.isdisjoint(present),
            )
            # Repeaters often follow the echo closely, and then lie on top of each other.
            echo_start = _start(scene, len(scene.pulse))
            follows_echo = scene.chance(0.4)
            arriving = np.zeros_like(record)
            for name, index in present.items():
                signal = _checked(name, makers[index](scene))
                start = _start(scene, len(signal))
                if follows_echo and name in REPEATERS:
                    delay = scene.chance(0.7) * scene.uniform(0, 0.3) * len(scene.pulse)
                    start = min(echo_start + int(delay), _latest_start(scene, len(signal)))
                _add(arriving, signal, start, scene, mean_power=10 ** (jnrs_db[index] / 10))
            if not isnan(echo_snr_db):
                _add(arriving, scene.pulse * 10 ** (echo_snr_db / 20), echo_start, scene)
            if self.impair:
                record[:] = _receive(_propagate(arriving, scene) + record, scene)
            else:
                record += arriving

        return add_signals

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def jammer_names(jammers: Sequence[Jammer]) -> list[str]:
    """Return the label of each jammer: its name, or its function's."""
    if isinstance(jammers, str) or not np.iterable(jammers) or not len(jammers):
        raise ValueError(f"jammers must be a list of names or functions; got {jammers!r}.")
    for kind in jammers:
        if not callable(kind):
            check_choice("Each of jammers, unless it is a function,", kind, WIDE_JAMMERS)
    names = [str(getattr(kind, "__name__", kind)) for kind in jammers]
    if len(set(names)) < len(names):
        raise ValueError(f"jammers must have distinct names; got {names}.")
    return names


def _checked(name: str, signal: ArrayLike) -> Signal:
    samples = np.asarray(signal, np.complex64)
    if samples.ndim != 1 or not 0 < np.vdot(samples, samples).real < np.inf:
        raise ValueError(
            f"The jammer {name} must return one array of finite samples, not all zero."
        )
    return samples


def _latest_start(scene: Scene, length: int) -> int:
    return max(0, scene.n_samples - (length - length // 5))


def _start(scene: Scene, length: int) -> int:
    """Return a start at which the signal fits or, sometimes, loses up to a fifth over an edge."""
    if length >= scene.n_samples:
        return 0
    overhang = length // 5 * scene.chance(0.3)
    return round(scene.uniform(-overhang, scene.n_samples - length + overhang))


def _add(
    record: Signal, signal: Signal, start: int, scene: Scene, mean_power: float | None = None
) -> None:
    inside = signal[max(0, -start) : len(record) - start]
    if not inside.any():
        # All of a sparse signal fell over the edge: move it in, so that its label stays true.
        inside, start = np.trim_zeros(signal)[: len(record)], 0
    energy = float(np.vdot(inside, inside).real)
    gain = 1 if mean_power is None else sqrt(mean_power * len(record) / energy)
    start = max(0, start)
    record[start : start + len(inside)] += cmath.rect(gain, scene.uniform(0, cmath.tau)) * inside


def _propagate(signal: Signal, scene: Scene) -> Signal:
    if scene.chance(0.15):
        # Short paths only: a long one would make an echo into false targets.
        gain = cmath.rect(scene.uniform(0.05, 0.4), scene.uniform(0, cmath.tau))
        signal = impairments.add_multipath(signal, [scene.whole(1, 4)], [gain])
    if scene.chance(0.15):
        signal = impairments.add_phase_noise(signal, scene.rng, scene.log_uniform(1e-8, 1e-5))
    if scene.chance(0.15):
        signal = impairments.shift_frequency(signal, scene.uniform(-0.002, 0.002))
    return signal


def _receive(record: Signal, scene: Scene) -> Signal:
    if scene.chance(0.45):
        return record
    rms = sqrt(np.vdot(record, record).real / len(record))
    if scene.chance(0.7):
        half_amplitude, transition = scene.uniform(0.85, 0.99), scene.log_uniform(0.01, 0.3)
        passband = half_amplitude - transition / 2
        record = impairments.filter_passband(record, passband, transition, scene.uniform(10, 80))
    if scene.chance(0.4):
        phase = radians(scene.uniform(-4, 4))
        record = impairments.unbalance_iq(record, scene.uniform(-0.6, 0.6), phase)
    if scene.chance(0.6):
        size = max(scene.log_uniform(0.03, 10), rms * scene.log_uniform(0.001, 0.05))
        record = impairments.add_dc_offset(record, cmath.rect(size, scene.uniform(0, cmath.tau)))
    peak = float(np.abs(record.view(np.float32)).max())
    if scene.chance(0.1):
        peak *= scene.uniform(0.5, 1)
        record = impairments.clip(record, peak)
    if scene.chance(0.3):
        record = impairments.quantize(record, scene.whole(8, 14), peak * scene.log_uniform(1, 12))
    return record.real.astype(np.complex64) if scene.chance(0.04) else record
