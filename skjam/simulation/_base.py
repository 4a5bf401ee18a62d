"""What the simulators share: scenario rows in, seeded records out."""

import cmath
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from skjam._validation import check_number
from skjam.simulation.waveforms import Signal, white_noise

# The largest whole numbers that a float64 column holds exactly.
SEED_LIMIT = 2**53
# Single precision keeps the noise floor under a signal only up to about here.
MAX_LEVEL_DB = 150

SignalAdder: TypeAlias = Callable[[Signal, list[float], np.random.Generator], None]


class ScenarioSimulator(TransformerMixin, BaseEstimator, ABC, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """A transformer from scenario rows, whose last column is a seed, to noisy records."""

    scenario_columns: ClassVar[tuple[str, ...]]
    n_samples: int

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Check the parameters and the scenarios. There is nothing to learn."""
        self._prepare(X, reset=True)
        return self

    def transform(self, X: ArrayLike) -> Signal:
        """Return one complex64 record per scenario row, over noise of unit power."""
        scenarios, add_signals = self._prepare(X, reset=False)
        records = np.empty((len(scenarios), self.n_samples), np.complex64)
        for record, (*scenario, seed) in zip(records, scenarios.tolist(), strict=True):
            rng = np.random.default_rng(int(seed))
            record[:] = white_noise(rng, self.n_samples)
            add_signals(record, scenario, rng)
        return records

    def set_output(self, *, transform: str | None = None) -> Self:
        """Let a pipeline set its output type. Records stay a complex array."""
        return self

    @abstractmethod
    def _signal_adder(self, scenarios: NDArray[np.float64]) -> SignalAdder:
        """Check parameters and scenario values, and return what adds a row's signals to noise."""

    def _prepare(self, X: Any, *, reset: bool) -> tuple[NDArray[np.float64], SignalAdder]:
        if hasattr(self, "sample_rate"):
            check_number("sample_rate", self.sample_rate, above=0)
        check_number("n_samples", self.n_samples, at_least=1, integer=True)
        table, columns = np.asarray(X), self.scenario_columns
        if np.iscomplexobj(table) or table.shape[1:] != (len(columns),):
            raise ValueError(
                f"{type(self).__name__} takes scenario rows with the {len(columns)} columns "
                f"{columns}, but got {table.dtype} of shape {table.shape}. If these are "
                "recordings, skip the simulator: use pipe[1:]."
            )
        names = tuple(getattr(X, "columns", columns))
        if names != columns and set(names) == set(columns):
            raise ValueError(f"Scenario columns must be in the order {columns}; got {names}.")
        scenarios = validate_data(
            self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan"
        )
        seeds = scenarios[:, -1]
        if not np.all((seeds >= 0) & (seeds == np.floor(seeds))):
            raise ValueError("Each seed (the last column) must be a whole number >= 0, not NaN.")
        levels = scenarios[:, [name.endswith("_db") for name in columns]]
        if np.any(levels > MAX_LEVEL_DB):
            raise ValueError(
                f"Signal levels must be at most {MAX_LEVEL_DB} dB; got {np.nanmax(levels):g}."
            )
        return scenarios, self._signal_adder(scenarios)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.transformer_tags.preserves_dtype = []
        return tags


def add_anywhere(record: Signal, signal: Signal, gain: float, rng: np.random.Generator) -> None:
    """Add ``gain`` times the signal to the record, at a random phase and anywhere it fits."""
    start = int(rng.random() * (len(record) - len(signal) + 1))
    record[start : start + len(signal)] += cmath.rect(gain, 2 * np.pi * rng.random()) * signal
