"""A pipeline step that remembers what the training pulses looked like."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from skjam._validation import Indices, Records, Seed, check_choice, check_number, make_rng
from skjam.classifiers._noise_augmentation import active_power, add_noise
from skjam.features._arrays import Floats, groups
from skjam.features._pulse import MEASUREMENTS, measure_pulses
from skjam.scanning._receiver import PassThrough

# The traits of a pulse that noise disturbs least, each with the least difference that counts.
_RESOLUTIONS = {
    "carrier": 0.005,  # cycles per sample
    "width": 0.1,  # logarithm
    "time_bandwidth": 0.2,  # logarithm
    "chirp_rate": 0.2,  # roughly the logarithm of the sweep, with its sign
    **{name: 0.1 for name in MEASUREMENTS if name.endswith("_fit") or "autocorrelation" in name},
}
# The energies (SNR times width in samples) at which the effect of noise is measured.
_ENERGIES_DB = np.array([17.0, 21.0, 25.0, 30.0, 36.0, 45.0])
_N_COPIES = 32


def _describe(records: Records, names: Sequence[str]) -> tuple[Floats, Floats, Floats]:
    """Return the named traits of each record's pulse, its energy in decibels and its SNR."""
    table = np.vstack(
        [
            measure_pulses(records.unit_power(rows), MEASUREMENTS, 1.0, 0.0)
            for rows in records.batches(2**20)
        ]
    )
    found = dict(zip(MEASUREMENTS, table.T, strict=True))
    width, snr_db = found["width"], found["snr_db"]
    # The best chirp of a pulse that is no chirp is an accident.
    is_chirp = np.clip((found["chirp_fit"] - 0.6) / 0.3, 0, 1)
    found["chirp_rate"] = is_chirp * np.arcsinh(found["chirp_rate"] * width**2 / 4)
    found["time_bandwidth"] = np.log(np.maximum(found["time_bandwidth"], 1))
    found["width"] = np.log(width)
    traits = np.array([found[name] for name in names]).reshape(len(names), len(table)).T
    return traits, snr_db + 10 * np.log10(width), 10 ** (snr_db / 10)


def _distance_to_nearest(values: Floats, ordered: Floats) -> Floats:
    above = np.minimum(np.searchsorted(ordered, values), len(ordered) - 1)
    return np.minimum(np.abs(ordered[above] - values), np.abs(ordered[above - 1] - values))


class KnownPulses(PassThrough):
    """Remember the training pulses, so that :func:`~skjam.scan` can call others unknown.

    A pulse is known if, for some emitter, each of its traits (carrier, width, time-bandwidth
    product, sweep, fits and autocorrelations) lies near a value that the emitter has shown.
    Near allows for how few pulses were seen, and for what noise does to that trait of that
    emitter at the pulse's own energy, which is measured on noisy copies.

    Both emitter pipelines hold one. Put it before the features in a pipeline of your own: the
    records pass through untouched.

    Parameters
    ----------
    measurements : sequence of str, default=None
        Compare only the traits among these names of :class:`~skjam.PulseFeatures`. Leave out
        ``carrier`` for emitters that hop at will. None compares them all.
    tolerance : float, default=1.0
        Scales what counts as near. More names more pulses, of known and unknown emitters alike.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the noisy copies. It is fixed by default, so that a seeded model repeats its result.

    Attributes
    ----------
    traits_ : ndarray of str
    values_ : list of ndarray
        For each emitter, the ordered values of each trait, (n_traits, n_pulses).
    margins_ : ndarray of shape (n_emitters, n_traits, n_energies)
    energies_db_ : ndarray of shape (n_emitters,)
        The median energy of each emitter's training pulses.

    Examples
    --------
    >>> from skjam.datasets import make_emitters
    >>> X, y = make_emitters(30, random_state=0)
    >>> known = KnownPulses().fit(X[y != 0], y[y != 0])
    >>> X, y = make_emitters(10, snr_db=5, random_state=1)
    >>> [float(np.mean(known.novelty(X[y == emitter]) > 1)) for emitter in (0, 3)]
    [1.0, 0.0]
    """

    def __init__(
        self,
        *,
        measurements: Sequence[str] | None = None,
        tolerance: float = 1.0,
        random_state: Seed = 0,
    ) -> None:
        self.measurements = measurements
        self.tolerance = tolerance
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Learn from records of one pulse each. Without ``y`` they are one emitter's."""
        check_number("tolerance", self.tolerance, above=0)
        chosen = MEASUREMENTS if self.measurements is None else self.measurements
        for name in chosen:
            check_choice("Each of measurements", name, MEASUREMENTS)
        rng = make_rng(self.random_state)
        records = self._validate_records(X, reset=True)
        emitters = _emitter_numbers(y, len(records))
        names = [name for name in _RESOLUTIONS if name in chosen]
        traits, energies_db, snrs = _describe(records, names)

        values, margins, typical_db = [], [], []
        for _, rows in groups(emitters):
            picked = np.resize(rng.permutation(rows), min(4 * len(rows), _N_COPIES))
            unit = records.unit_power(picked)
            originals = unit if unit.imag.any() else unit.real
            power = active_power(originals) * snrs[picked] / (1 + snrs[picked])
            energy = power * 10 ** (energies_db[picked] / 10) / snrs[picked]
            copies = [add_noise(originals, energy / 10 ** (db / 10), rng) for db in _ENERGIES_DB]
            noisy, _, _ = _describe(Records(np.vstack(copies)), names)
            errors = np.abs(noisy.reshape(len(copies), len(picked), len(names)) - traits[picked])
            by_noise = 2 * np.quantile(errors, 0.9, axis=1).T
            # Where few pulses were seen, the next may fall well away from them all.
            by_chance = 4 * np.ptp(traits[rows], axis=0) / len(rows)
            resolutions = np.array([_RESOLUTIONS[name] for name in names])
            margins.append(by_noise + (resolutions + by_chance)[:, None])
            values.append(np.sort(traits[rows].T.astype(np.float32, order="C"), axis=1))
            typical_db.append(np.median(energies_db[rows]))
        self.traits_, self.values_ = np.array(names, dtype=str), values
        self.margins_, self.energies_db_ = np.array(margins), np.array(typical_db)
        return self

    def novelty(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return how far each record's pulse is from the nearest emitter. Over 1 is unknown."""
        records = self._validate_records(X, reset=False)
        traits, energies_db, _ = _describe(records, self.traits_.tolist())
        nearest = np.full(len(records), np.inf)
        for values, margins, typical_db in zip(
            self.values_, self.margins_, self.energies_db_, strict=True
        ):
            # A clean pulse differs from noisy training pulses as much as the reverse.
            weaker_db, worst = np.minimum(energies_db, typical_db), np.zeros(len(records))
            for trait, seen, margin in zip(traits.T, values, margins, strict=True):
                allowed = np.interp(weaker_db, _ENERGIES_DB, margin)
                worst = np.maximum(worst, _distance_to_nearest(trait, seen) / allowed)
            nearest = np.minimum(nearest, worst)
        return nearest / self.tolerance


def _emitter_numbers(y: Any, n_records: int) -> Indices:
    """Return a number for each distinct label, or row of a 0/1 matrix."""
    if y is None:
        return np.zeros(n_records, np.intp)
    labels = np.asarray(y.toarray() if sparse.issparse(y) else y).astype(str)
    if labels.ndim == 0 or len(labels) != n_records:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: X has {n_records} rows, "
            f"but y has shape {labels.shape}."
        )
    return np.unique(labels, axis=0, return_inverse=True)[1].ravel()
