"""The compound-jamming simulator."""

from collections.abc import Callable
from math import isnan, sqrt
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from skjam._validation import check_choice, check_number
from skjam.simulation import jammers
from skjam.simulation._base import ScenarioSimulator, SignalAdder, add_anywhere
from skjam.simulation._draws import Draw, uniform_drawer
from skjam.simulation.modulations import MIN_PULSE_SAMPLES, MODULATIONS
from skjam.simulation.waveforms import Signal, radar_pulse

JAMMERS = ("isrj", "noise_am", "noise_fm", "dense_false_target")

Range: TypeAlias = float | tuple[float, float]


class JammingSimulator(ScenarioSimulator):
    """Turn scenario rows into records of compound jamming.

    A row holds the JNR in dB of each of ``isrj``, ``noise_am``, ``noise_fm`` and
    ``dense_false_target`` (mean power over the record; NaN where absent), the SNR in dB of a
    target echo (power during the pulse; NaN for none) and a seed. The same row always gives the
    same record.

    The defaults are the protocol of the compound-jamming paper. A ``(low, high)`` pair is drawn
    uniformly for each record, and one number fixes the value. A train of replays that is longer
    than the record is cut at the record's end.

    Parameters
    ----------
    sample_rate : float, default=20e6
        Complex samples per second.
    n_samples : int, default=2000
        Record length.
    pulse_width, bandwidth : float, default=20e-6 and 10e6
        Duration (s) and bandwidth (Hz) of the radar's pulse.
    waveform : str, default="lfm_up"
        Its modulation: a name in ``skjam.simulation.MODULATIONS``. The radar sends the same pulse
        in every record, the one that :meth:`radar_pulse` returns.
    isrj_slice_width : float or pair, default=(1e-6, 4e-6)
        Duration (s) of the slices that the repeater takes.
    isrj_repeats : int or pair, default=(1, 3)
        Replays of each slice.
    am_carrier, am_bandwidth : float or pair, default=(-1e6, 1e6) and (20e6, 40e6)
        Carrier offset and two-sided noise bandwidth (Hz) of ``noise_am``.
    fm_sweep, fm_period, fm_deviation : float or pair, default=40e6, (40e-6, 80e-6) and 2e6
        Sawtooth span (Hz), its period (s) and the rms frequency noise (Hz) of ``noise_fm``.
    n_false_targets : int or pair, default=(3, 5)
        Copies of the pulse in ``dense_false_target``.
    false_target_delay : float or pair, default=(1e-6, 10e-6)
        Time (s) from each copy to the next.

    Examples
    --------
    >>> nan = float("nan")
    >>> JammingSimulator().transform([[10, nan, 5, nan, nan, 42]]).shape
    (1, 2000)
    """

    scenario_columns = (*(f"{name}_jnr_db" for name in JAMMERS), "echo_snr_db", "seed")

    def __init__(
        self,
        *,
        sample_rate: float = 20e6,
        n_samples: int = 2000,
        pulse_width: float = 20e-6,
        bandwidth: float = 10e6,
        waveform: str = "lfm_up",
        isrj_slice_width: Range = (1e-6, 4e-6),
        isrj_repeats: int | tuple[int, int] = (1, 3),
        am_carrier: Range = (-1e6, 1e6),
        am_bandwidth: Range = (20e6, 40e6),
        fm_sweep: Range = 40e6,
        fm_period: Range = (40e-6, 80e-6),
        fm_deviation: Range = 2e6,
        n_false_targets: int | tuple[int, int] = (3, 5),
        false_target_delay: Range = (1e-6, 10e-6),
    ) -> None:
        self.sample_rate = sample_rate
        self.n_samples = n_samples
        self.pulse_width = pulse_width
        self.bandwidth = bandwidth
        self.waveform = waveform
        self.isrj_slice_width = isrj_slice_width
        self.isrj_repeats = isrj_repeats
        self.am_carrier = am_carrier
        self.am_bandwidth = am_bandwidth
        self.fm_sweep = fm_sweep
        self.fm_period = fm_period
        self.fm_deviation = fm_deviation
        self.n_false_targets = n_false_targets
        self.false_target_delay = false_target_delay

    def radar_pulse(self) -> Signal:
        """Return the radar's own waveform, as ``SpectrogramCNNClassifier(pulse=...)`` takes it."""
        rate = self.sample_rate
        check_number("sample_rate", rate, above=0)
        check_number("bandwidth (within the sample rate)", self.bandwidth, at_least=0, at_most=rate)
        check_choice("waveform", self.waveform, MODULATIONS)
        is_up_chirp = self.waveform == "lfm_up"
        check_number(
            "pulse_width (long enough for the waveform, and within the record)",
            self.pulse_width,
            at_least=(1 if is_up_chirp else MIN_PULSE_SAMPLES) / rate,
            at_most=self.n_samples / rate,
        )
        length = round(self.pulse_width * rate)
        if is_up_chirp:
            return radar_pulse(length, rate, chirp_rate=self.bandwidth / self.pulse_width)
        # A fixed seed, since a matched filter needs one code for all records.
        return MODULATIONS[self.waveform](np.random.default_rng(0), length, self.bandwidth / rate)

    def _signal_adder(self, scenarios: NDArray[np.float64]) -> SignalAdder:
        pulse, rate, n_samples = self.radar_pulse(), self.sample_rate, self.n_samples
        slice_width = self._drawer("isrj_slice_width", at_least=1 / rate, below=self.pulse_width)
        repeats = self._drawer("isrj_repeats", at_least=1, at_most=n_samples, integer=True)
        carrier = self._drawer("am_carrier", at_least=-rate / 2, at_most=rate / 2)
        am_bandwidth = self._drawer("am_bandwidth", above=0)
        sweep = self._drawer("fm_sweep", at_least=0)
        period = self._drawer("fm_period", above=0)
        deviation = self._drawer("fm_deviation", at_least=0)
        n_targets = self._drawer("n_false_targets", at_least=2, at_most=n_samples, integer=True)
        delay = self._drawer("false_target_delay", at_least=1 / rate, at_most=n_samples / rate)
        makers: tuple[Callable[[np.random.Generator], Signal], ...] = (
            lambda rng: jammers.isrj(pulse, round(slice_width(rng) * rate), repeats(rng)),
            lambda rng: jammers.noise_am(rng, n_samples, rate, carrier(rng), am_bandwidth(rng)),
            lambda rng: jammers.noise_fm(
                rng, n_samples, rate, sweep(rng), period(rng), deviation(rng)
            ),
            lambda rng: jammers.dense_false_target(
                rng, pulse, [round(delay(rng) * rate) for _ in range(n_targets(rng) - 1)]
            ),
        )

        def add_signals(record: Signal, scenario: list[float], rng: np.random.Generator) -> None:
            *jnrs_db, echo_snr_db = scenario
            for make, jnr_db in zip(makers, jnrs_db, strict=True):
                if not isnan(jnr_db):
                    signal = make(rng)[:n_samples]
                    power = float(np.vdot(signal, signal).real) / n_samples
                    add_anywhere(record, signal, sqrt(10 ** (jnr_db / 10) / power), rng)
            if not isnan(echo_snr_db):
                add_anywhere(record, pulse, 10 ** (echo_snr_db / 20), rng)

        return add_signals

    def _drawer(self, name: str, **bounds: Any) -> Draw:
        return uniform_drawer(name, getattr(self, name), **bounds)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
