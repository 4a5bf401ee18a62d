"""The radar-emitter simulator and its table of emitters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skjam._validation import check_choice, check_number, check_range
from skjam.simulation._base import ScenarioSimulator, SignalAdder, add_anywhere
from skjam.simulation.impairments import shift_frequency
from skjam.simulation.modulations import MIN_PULSE_SAMPLES, MODULATIONS
from skjam.simulation.waveforms import BARKER_7, Signal, frank_code, radar_pulse


@dataclass(frozen=True)
class Emitter:
    """One row of an emitter table.

    Parameters
    ----------
    bands : sequence of (low, high)
        Radio-frequency bands (Hz). The carrier is uniform over their union.
    width : float or (low, high)
        Pulse width (s), drawn uniformly.
    chirp_rate : float, default=0
        Sweep (Hz/s), centred on the carrier.
    phase_code : sequence of float, default=(0,)
        Phases (radians) of equal chips that fill the pulse.
    waveform : str, default=None
        A name in ``skjam.simulation.MODULATIONS``, in place of ``chirp_rate`` and ``phase_code``.
        What the name leaves open, such as the Costas sequence, is drawn for each pulse.
    bandwidth : float or (low, high), default=None
        The band (Hz) of ``waveform``, drawn uniformly. Only "unmodulated" and "barker" (then of
        13 chips) can do without.
    """

    bands: Sequence[tuple[float, float]]
    width: float | tuple[float, float]
    chirp_rate: float = 0.0
    phase_code: Sequence[float] = (0.0,)
    waveform: str | None = None
    bandwidth: float | tuple[float, float] | None = None


PAPER_EMITTERS = (
    Emitter(((4890e6, 5050e6), (5240e6, 5370e6), (5510e6, 5630e6)), (0.6e-6, 1.2e-6), 7.8e12),
    Emitter(((5010e6, 5220e6), (5350e6, 5510e6)), (0.2e-6, 0.5e-6)),
    Emitter(((5260e6, 5550e6),), (0.3e-6, 0.7e-6), phase_code=BARKER_7),
    Emitter(((5410e6, 5510e6), (5630e6, 5680e6)), (0.6e-6, 1.1e-6), phase_code=frank_code(4)),
    Emitter(((5290e6, 5580e6),), (0.3e-6, 0.6e-6), 0.1e12),
    Emitter(((5500e6, 5620e6), (5660e6, 5730e6)), (1.0e-6, 1.4e-6), phase_code=frank_code(4)),
)


class EmitterSimulator(ScenarioSimulator):
    """Turn scenario rows into records that each hold one radar pulse.

    A row holds an index into ``emitters``, the SNR in dB (power during the pulse over the noise
    power in the whole band) and a seed. The same row always gives the same record. The defaults
    are the protocol of the emitter-recognition paper.

    Parameters
    ----------
    emitters : sequence of Emitter, default=None
        The table. None is ``PAPER_EMITTERS``, where index 0 is the paper's emitter 1.
    sample_rate : float, default=1e9
        Complex samples per second.
    center_frequency : float, default=5310e6
        The radio frequency (Hz) at the middle of the record's band.
    n_samples : int, default=2048
        Record length.

    Examples
    --------
    >>> table = [Emitter(bands=[(9.39e9, 9.41e9)], width=4e-6, chirp_rate=2e12)]
    >>> simulator = EmitterSimulator(table, sample_rate=100e6, center_frequency=9.4e9)
    >>> simulator.transform([[0, 10, 42]]).shape
    (1, 2048)
    """

    scenario_columns = ("emitter", "snr_db", "seed")

    def __init__(
        self,
        emitters: Sequence[Emitter] | None = None,
        *,
        sample_rate: float = 1e9,
        center_frequency: float = 5310e6,
        n_samples: int = 2048,
    ) -> None:
        self.emitters = emitters
        self.sample_rate = sample_rate
        self.center_frequency = center_frequency
        self.n_samples = n_samples

    def _signal_adder(self, scenarios: NDArray[np.float64]) -> SignalAdder:
        check_number("center_frequency", self.center_frequency)
        emitters = check_emitter_table(self.emitters)
        makers = [self._pulse_maker(f"emitters[{i}]", row) for i, row in enumerate(emitters)]
        if np.isnan(scenarios).any():
            raise ValueError("Scenarios contain NaN: each row needs an emitter and an SNR.")
        if not np.isin(scenarios[:, 0], range(len(emitters))).all():
            raise ValueError(f"The emitter column must hold indices from 0 to {len(emitters) - 1}.")

        def add_pulse(record: Signal, scenario: list[float], rng: np.random.Generator) -> None:
            index, snr_db = scenario
            add_anywhere(record, makers[int(index)](rng), 10 ** (snr_db / 20), rng)

        return add_pulse

    def _pulse_maker(self, name: str, emitter: Emitter) -> Callable[[np.random.Generator], Signal]:
        """Return what draws the emitter's pulses, once they are known to fit."""
        rate, code = self.sample_rate, np.asarray(emitter.phase_code)
        if code.ndim != 1 or not code.size or np.iscomplexobj(code) or not np.isfinite(code).all():
            raise ValueError(f"{name}.phase_code must be a list of phases in radians.")
        check_number(f"{name}.chirp_rate", emitter.chirp_rate)
        bandwidths = self._bandwidths(name, emitter)
        widths = check_range(
            f"{name}.width (a sample per chip, and within the record)",
            emitter.width,
            at_least=(len(code) if emitter.waveform is None else MIN_PULSE_SAMPLES) / rate,
            at_most=self.n_samples / rate,
        )
        bands = self._bands(name, emitter, abs(emitter.chirp_rate) * widths[1] + bandwidths[1])

        def make_pulse(rng: np.random.Generator) -> Signal:
            length = round(rng.uniform(*widths) * rate)
            carrier = _draw_from_union(bands, rng) - self.center_frequency
            if emitter.waveform is None:
                return radar_pulse(
                    length, rate, carrier=carrier, chirp_rate=emitter.chirp_rate, phase_code=code
                )
            # Without a bandwidth, a code is as long as it can be.
            share = rng.uniform(*bandwidths) / rate or 1
            pulse = MODULATIONS[emitter.waveform](rng, length, share)
            return shift_frequency(pulse, carrier / rate)

        return make_pulse

    def _bandwidths(self, name: str, emitter: Emitter) -> tuple[float, float]:
        """Check the emitter's named waveform, and return its bandwidths, or zeros for none."""
        if emitter.waveform is not None:
            check_choice(f"{name}.waveform", emitter.waveform, MODULATIONS)
            if emitter.chirp_rate or np.any(emitter.phase_code):
                raise ValueError(f"{name} has a waveform, so it takes no chirp_rate or phase_code.")
        elif emitter.bandwidth is not None:
            raise ValueError(f"{name} has a bandwidth, so it needs a waveform.")
        if emitter.bandwidth is None and emitter.waveform in (None, "unmodulated", "barker"):
            return 0, 0
        return check_range(
            f"{name}.bandwidth", emitter.bandwidth, above=0, at_most=self.sample_rate
        )

    def _bands(self, name: str, emitter: Emitter, sweep: float) -> list[tuple[float, float]]:
        """Return the emitter's disjoint bands, where pulses ``sweep`` Hz wide must fit."""
        if not np.iterable(emitter.bands) or {np.shape(b) for b in emitter.bands} != {(2,)}:
            raise ValueError(f"{name}.bands must be a list of (low, high) pairs in hertz.")
        reach = (self.sample_rate - sweep) / 2
        bands: list[tuple[float, float]] = []
        for low, high in sorted(
            check_range(
                f"{name}.bands (with its chirp or bandwidth, "
                "within center_frequency +- sample_rate / 2)",
                band,
                at_least=self.center_frequency - reach,
                at_most=self.center_frequency + reach,
            )
            for band in emitter.bands
        ):
            if bands and low <= bands[-1][1]:
                bands[-1] = (bands[-1][0], max(high, bands[-1][1]))
            else:
                bands.append((low, high))
        return bands


def check_emitter_table(emitters: Sequence[Emitter] | None) -> Sequence[Emitter]:
    """Return the table, or the paper's for None."""
    if emitters is None:
        return PAPER_EMITTERS
    is_table = isinstance(emitters, Sequence) and all(isinstance(e, Emitter) for e in emitters)
    if not (is_table and emitters):
        raise ValueError(f"emitters must be a non-empty list of Emitter; got {emitters!r}.")
    return emitters


def _draw_from_union(bands: list[tuple[float, float]], rng: np.random.Generator) -> float:
    # The floor of 1 Hz gives fixed channels, which have no width, equal chances.
    ends = np.cumsum([max(high - low, 1.0) for low, high in bands])
    return rng.uniform(*bands[np.searchsorted(ends, rng.random() * ends[-1])])
