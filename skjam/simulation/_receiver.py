"""The transformer that passes records through an imperfect receiver."""

import cmath
from collections.abc import Callable
from hashlib import sha256
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from skjam._validation import Records, RecordsInputMixin, Seed, check_number, make_rng
from skjam.simulation import impairments
from skjam.simulation._base import MAX_LEVEL_DB
from skjam.simulation._draws import Draw, uniform_drawer
from skjam.simulation._jamming import Range
from skjam.simulation.waveforms import Signal

Receiver: TypeAlias = Callable[[Signal, np.random.Generator], Signal]

_DECIBELS = {"at_least": -MAX_LEVEL_DB, "at_most": MAX_LEVEL_DB}
_MAX_REFLECTIONS = 1000
# Single precision holds no finer steps.
_MAX_BITS = 24


class ReceiverImpairments(
    RecordsInputMixin,
    TransformerMixin,
    BaseEstimator,
    auto_wrap_output_keys=None,  # type: ignore[call-arg]
):
    """Pass IQ records through an imperfect channel and receiver, a different one for each record.

    The stages run in the order of the parameters. A ``(low, high)`` pair is drawn uniformly for
    each record, one number fixes the value, and None switches the stage off. The defaults are
    those of an ordinary software radio. Levels are relative to each record, which keeps its scale.

    Parameters
    ----------
    sample_rate : float, default=20e6
        Complex samples per second.
    n_reflections : int, pair or None, default=(0, 2)
        Multipath: copies that join the direct path, each with a random phase.
    reflection_delay : float or pair, default=(50e-9, 500e-9)
        Delay (s) of each, rounded to whole samples.
    reflection_gain_db : float or pair, default=(-30, -15)
        Power of each over that of the direct path.
    frequency_offset : float, pair or None, default=(-20e3, 20e3)
        Shift (Hz) of the whole spectrum.
    linewidth : float, pair or None, default=(0, 100)
        Phase noise: the half-power width (Hz) that a pure tone acquires.
    passband : float, pair or None, default=(0.85, 0.95)
        Share of the sample rate that the filter leaves flat. Its gain falls from there to the
        band's edge, or over ``transition`` if that ends sooner.
    transition : float or pair, default=0.15
        Share of the sample rate over which the filter rolls off, both sides together.
    stopband_db : float or pair, default=(30, 60)
        Attenuation beyond that.
    iq_gain_db, iq_phase : float, pair or None, default=(-0.3, 0.3) and (-0.03, 0.03)
        Gain and phase error (radians) of Q against I.
    dc_offset_db : float, pair or None, default=(-50, -30)
        Power of a constant of random phase, over the record's mean power.
    overdrive_db : float, pair or None, default=(-10, 1)
        The record's largest I or Q over the converter's full scale. Above 0 it clips. None is 0.
    n_bits : int, pair or None, default=(12, 16)
        Resolution of the converter.
    random_state : int, Generator, RandomState or None, default=None
        With an integer, the draws follow from the seed and the record itself, whatever its row,
        batch or fold. So different records get unrelated receivers, and copies of one record the
        same. None draws afresh for every row of every call.

    Examples
    --------
    >>> X = np.exp(2j * np.pi * np.outer([0.1, 0.2], np.arange(500)))
    >>> ReceiverImpairments(frequency_offset=(-1e6, 1e6), n_bits=8).fit_transform(X).shape
    (2, 500)
    """

    def __init__(
        self,
        *,
        sample_rate: float = 20e6,
        n_reflections: int | tuple[int, int] | None = (0, 2),
        reflection_delay: Range = (50e-9, 500e-9),
        reflection_gain_db: Range = (-30.0, -15.0),
        frequency_offset: Range | None = (-20e3, 20e3),
        linewidth: Range | None = (0.0, 100.0),
        passband: Range | None = (0.85, 0.95),
        transition: Range = 0.15,
        stopband_db: Range = (30.0, 60.0),
        iq_gain_db: Range | None = (-0.3, 0.3),
        iq_phase: Range | None = (-0.03, 0.03),
        dc_offset_db: Range | None = (-50.0, -30.0),
        overdrive_db: Range | None = (-10.0, 1.0),
        n_bits: int | tuple[int, int] | None = (12, 16),
        random_state: Seed = None,
    ) -> None:
        self.sample_rate = sample_rate
        self.n_reflections = n_reflections
        self.reflection_delay = reflection_delay
        self.reflection_gain_db = reflection_gain_db
        self.frequency_offset = frequency_offset
        self.linewidth = linewidth
        self.passband = passband
        self.transition = transition
        self.stopband_db = stopband_db
        self.iq_gain_db = iq_gain_db
        self.iq_phase = iq_phase
        self.dc_offset_db = dc_offset_db
        self.overdrive_db = overdrive_db
        self.n_bits = n_bits
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Check the parameters and the records, and note their length. Nothing is learnt."""
        self._receiver()
        make_rng(self.random_state)
        records = self._validate_records(X, reset=True)
        for rows in records.batches():
            records[rows]
        return self

    def transform(self, X: ArrayLike) -> Signal:
        """Return the impaired records, complex64 of shape (n_records, n_samples)."""
        receive, rng = self._receiver(), make_rng(self.random_state)
        is_fitted = hasattr(self, "n_features_in_")
        records = self._validate_records(X, reset=False) if is_fitted else Records(X)
        key = rng.bytes(16)
        result = np.zeros((len(records), records.n_samples), np.complex64)
        for rows in records.batches():
            for impaired, record in zip(result[rows], records[rows], strict=True):
                if peak := _peak(record):
                    draws = rng if self.random_state is None else _record_rng(key, record)
                    # Scaled by a power of two, which is exact, so that no gain overflows a stage.
                    exponent = int(np.frexp(peak)[1])
                    impaired[:] = _scaled(receive(_scaled(record, -exponent), draws), exponent)
        return result

    def set_output(self, *, transform: str | None = None) -> Self:
        """Let a pipeline set its output type. Records stay a complex array."""
        return self

    def _receiver(self) -> Receiver:
        """Check the parameters, and return what impairs one record."""
        rate = self.sample_rate
        check_number("sample_rate", rate, above=0)
        n_reflections = self._optional(
            "n_reflections", at_least=0, at_most=_MAX_REFLECTIONS, integer=True
        )
        delay = uniform_drawer("reflection_delay", self.reflection_delay, at_least=0, below=1)
        gain_db = uniform_drawer("reflection_gain_db", self.reflection_gain_db, **_DECIBELS)
        offset = self._optional("frequency_offset", at_least=-rate / 2, at_most=rate / 2)
        linewidth = self._optional("linewidth", at_least=0, at_most=rate)
        passband = self._optional("passband", above=0, at_most=1)
        transition = uniform_drawer("transition", self.transition, at_least=0, at_most=1)
        stopband_db = uniform_drawer("stopband_db", self.stopband_db, at_least=0)
        iq_gain_db = self._optional("iq_gain_db", **_DECIBELS)
        iq_phase = self._optional("iq_phase", above=-np.pi / 2, below=np.pi / 2)
        dc_offset_db = self._optional("dc_offset_db", **_DECIBELS)
        overdrive_db = self._optional("overdrive_db", **_DECIBELS)
        n_bits = self._optional("n_bits", at_least=1, at_most=_MAX_BITS, integer=True)

        def receive(x: Signal, rng: np.random.Generator) -> Signal:
            if n_reflections:
                delays = [round(delay(rng) * rate) for _ in range(n_reflections(rng))]
                gains = [_at_any_phase(gain_db(rng), rng) for _ in delays]
                x = impairments.add_multipath(x, delays, gains)
            if offset:
                x = impairments.shift_frequency(x, offset(rng) / rate)
            if linewidth:
                x = impairments.add_phase_noise(x, rng, linewidth(rng) / rate)
            if passband:
                flat = passband(rng)
                falling = min(transition(rng), 1 - flat)
                x = impairments.filter_passband(x, flat, falling, stopband_db(rng))
            if iq_gain_db or iq_phase:
                errors = (draw(rng) if draw else 0 for draw in (iq_gain_db, iq_phase))
                x = impairments.unbalance_iq(x, *errors)
            if dc_offset_db:
                rms = float(np.linalg.norm(x)) / len(x) ** 0.5
                x = impairments.add_dc_offset(x, rms * _at_any_phase(dc_offset_db(rng), rng))
            full_scale = _peak(x) / 10 ** (overdrive_db(rng) / 20 if overdrive_db else 0)
            if n_bits and full_scale:
                return impairments.quantize(x, n_bits(rng), full_scale)
            return impairments.clip(x, full_scale)

        return receive

    def _optional(self, name: str, **bounds: Any) -> Draw | None:
        limits = getattr(self, name)
        return None if limits is None else uniform_drawer(name, limits, **bounds)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.transformer_tags.preserves_dtype = []
        return tags


def _record_rng(key: bytes, record: Signal) -> np.random.Generator:
    """Return a generator that depends on the key and on the record, but not on its gain."""
    # Signs and rises survive scaling, and any noise makes them unique.
    parts = record.view(np.float32)
    shape = np.packbits(np.concatenate([parts > 0, parts[2:] > parts[:-2]]))
    return np.random.default_rng(int.from_bytes(sha256(key + shape.tobytes()).digest()))


def _at_any_phase(level_db: float, rng: np.random.Generator) -> complex:
    return cmath.rect(10 ** (level_db / 20), cmath.tau * rng.random())


def _peak(record: Signal) -> float:
    return float(np.abs(record.view(np.float32)).max())


def _scaled(record: Signal, exponent: int) -> Signal:
    return np.ldexp(record.view(np.float32), exponent).view(np.complex64)
