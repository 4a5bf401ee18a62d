"""Named measurements of the strongest pulse in each record."""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skjam._validation import RecordsInputMixin, check_choice, check_number
from skjam.features._arrays import Floats, Signals
from skjam.features._pulse_detection import Detection, detect
from skjam.features._pulse_isolation import Pulses, follow_chirps, isolate
from skjam.features._pulse_modulation import LAG_DIVISORS, N_PARTS, measure

# Each measurement, with the power of the sample rate that turns it into SI units.
_RATE_POWERS = {
    "carrier": 1,
    "start": -1,
    "width": -1,
    "bandwidth": 1,
    "chirp_rate": 2,
    "snr_db": 0,
    "time_bandwidth": 0,
    "envelope_ripple": 0,
    "tone_fit": 0,
    "chirp_fit": 0,
    "chirp_gain_db": 0,
    "binary_phase_fit": 0,
    "quaternary_phase_fit": 0,
    **{f"autocorrelation_1_{divisor}": 0 for divisor in LAG_DIVISORS},
    **{f"frequency_offset_{part + 1}": 1 for part in range(N_PARTS)},
    **{f"frequency_spread_{part + 1}": 1 for part in range(N_PARTS)},
}
MEASUREMENTS = tuple(_RATE_POWERS)


def measure_pulses(
    records: Signals, names: Sequence[str], sample_rate: float, center_frequency: float
) -> Floats:
    """Return the named measurements, (n_records, n_names), of unit-power records in SI units."""
    detection = detect(records)
    table = _tabulate(isolate(records, detection), len(records))
    found = dict(zip(MEASUREMENTS, table.T, strict=True))
    sweep = np.abs(found["chirp_rate"]) * found["width"] ** 2
    wide = np.flatnonzero((sweep > 12) & (found["chirp_fit"] > 0.75))
    if len(wide):
        boxes = Detection._make(field[wide] for field in detection)
        boxes = follow_chirps(records[wide], found["chirp_rate"][wide], boxes)
        table[wide] = _tabulate(isolate(records[wide], boxes, keep_edges=True), len(wide))
    table *= float(sample_rate) ** np.array(list(_RATE_POWERS.values()))
    found["carrier"] += center_frequency
    return table[:, [MEASUREMENTS.index(name) for name in names]]


def _tabulate(groups: Iterable[Pulses], n_records: int) -> Floats:
    table = np.empty((n_records, len(MEASUREMENTS)))
    for pulses in groups:
        measured = measure(pulses)
        table[pulses.rows] = np.column_stack([measured[name] for name in MEASUREMENTS])
    return table


def check_receiver(sample_rate: float, center_frequency: float) -> None:
    """Raise a ValueError unless the two describe a receiver."""
    check_number("sample_rate", sample_rate, at_least=1e-30, at_most=1e30)
    check_number("center_frequency", center_frequency)


class PulseFeatures(RecordsInputMixin, TransformerMixin, BaseEstimator):
    """Measure the strongest pulse in each record, as an analyst would.

    Nothing is learnt: each row depends on its own record only, and not on the receiver's gain.
    The noise is taken to be white. A continuous signal is a pulse as wide as the record. A record
    with no imaginary part is a real signal, and is measured on its positive frequencies. Noise
    alone gives finite values, those of its likeliest flicker: its ``snr_db`` plus ten times the
    logarithm of its width in samples is around 12 dB, and seldom over 16 dB.

    ========================== ====== ==========================================================
    measurement                unit   meaning
    ========================== ====== ==========================================================
    carrier                    Hz     Carrier, or the middle of a sweep
    start, width               s      Leading edge and duration, at half amplitude
    bandwidth                  Hz     Span of the middle 80% of the power, over 0.8, which is
                                      the sweep of a wide chirp
    chirp_rate                 Hz/s   Slope of the linear chirp that fits best
    snr_db                     dB     Power during the pulse over the noise in the whole band
    time_bandwidth                    Width times bandwidth
    envelope_ripple                   Standard deviation of the envelope over its rms value
    tone_fit, chirp_fit               Share of the energy that the best tone or chirp explains
    chirp_gain_db              dB     How much more the chirp explains than the tone
    binary_phase_fit                  Near 1 for phases 180 degrees apart (and for a tone)
    quaternary_phase_fit              Near 1 for phases 90 degrees apart (and for the above)
    autocorrelation_1_<k>             Magnitude at a lag of width / k, for k = 32, 16, 8, 4, 2
    frequency_offset_<1 to 8>  Hz     Mean frequency less the carrier, in each eighth of the pulse
    frequency_spread_<1 to 8>  Hz     Its rms spread there, which phase steps raise
    ========================== ====== ==========================================================

    Parameters
    ----------
    sample_rate : float, default=1.0
        Samples per second. The default gives times in samples and frequencies in cycles per
        sample, which serves a classifier equally well.
    center_frequency : float, default=0.0
        The radio frequency (Hz) at the middle of the record's band, added to ``carrier``.
    measurements : sequence of str, default=None
        The columns to return, in order. None is all of them.

    Attributes
    ----------
    measurements_ : ndarray of str
        The names of the output columns.
    n_features_in_ : int
        The record length.

    Examples
    --------
    >>> import numpy as np
    >>> time = np.arange(1000) / 100e6
    >>> record = np.exp(2j * np.pi * 12e6 * time) * ((time >= 2e-6) & (time < 6e-6))
    >>> features = PulseFeatures(sample_rate=100e6, measurements=["carrier", "width"])
    >>> carrier, width = features.fit_transform([record])[0]
    >>> print(f"{carrier / 1e6:.1f} MHz for {width * 1e6:.1f} us")
    12.0 MHz for 4.0 us
    """

    def __init__(
        self,
        *,
        sample_rate: float = 1.0,
        center_frequency: float = 0.0,
        measurements: Sequence[str] | None = None,
    ) -> None:
        self.sample_rate = sample_rate
        self.center_frequency = center_frequency
        self.measurements = measurements

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Check the parameters and the records, (n_records, n_samples), and note their length."""
        check_receiver(self.sample_rate, self.center_frequency)
        names = MEASUREMENTS if self.measurements is None else self.measurements
        if np.ndim(names) != 1 or len(names) == 0 or len(set(names)) < len(names):
            raise ValueError(f"measurements must be a list of distinct names; got {names!r}.")
        for name in names:
            check_choice("Each of measurements", name, MEASUREMENTS)
        records = self._validate_records(X, reset=True)
        for rows in records.batches():
            records.unit_power(rows)
        self.measurements_ = np.array(names, dtype=str)
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return the measurements, of shape (n_records, n_measurements)."""
        records = self._validate_records(X, reset=False)
        names = self.measurements_.tolist()
        table = np.empty((len(records), len(names)))
        for rows in records.batches(2**20):
            table[rows] = measure_pulses(
                records.unit_power(rows), names, self.sample_rate, self.center_frequency
            )
        return table

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Return the names of the measurements, which do not depend on ``input_features``."""
        check_is_fitted(self)
        return self.measurements_.astype(object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags
