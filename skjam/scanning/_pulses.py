"""Name each pulse, or call it unknown."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from skjam._validation import Records
from skjam.features._arrays import Floats, Signals
from skjam.features._pulse import measure_pulses
from skjam.io._samples import MemorySamples, Samples
from skjam.scanning._events import UNKNOWN_LABEL, Event
from skjam.scanning._model import Scorer
from skjam.scanning._noise import padded_with_noise
from skjam.scanning._pulse_search import PulseSearch, Sighting

_BATCH_SAMPLES = 2**19
# Noise alone seldom measures as a pulse with this much energy (SNR times width in samples).
_LEAST_ENERGY_DB = 16


class _Pulse(NamedTuple):
    """An event, and its band in cycles per sample."""

    start: int
    stop: int
    label: str
    score: float
    carrier: float
    bandwidth: float

    def meets(self, other: "_Pulse") -> bool:
        """Tell whether the two share both time and frequency."""
        apart = abs((self.carrier - other.carrier + 0.5) % 1 - 0.5)
        in_time = self.start < other.stop and other.start < self.stop
        return in_time and apart < (self.bandwidth + other.bandwidth) / 2


class PulseScanner:
    """Finds the events of an emitter model: one for each pulse."""

    # Pulses are narrow, so those within a part of the band can still be named.
    least_coverage = 0.25

    def __init__(self, scorer: Scorer, real: bool, ignored: Collection[str]) -> None:
        self._ignored = ignored
        self._scorer, self._search = scorer, PulseSearch(scorer.window, real)

    def __call__(self, samples: Samples, reach: Callable[[int], object]) -> Iterator[Event]:
        """Yield the events in finite samples, and tell ``reach`` how far the scan has come."""
        n_samples, window = len(samples), self._scorer.window
        if n_samples < window:
            samples = MemorySamples(padded_with_noise(samples[:], window))
        sightings, pulses = self._search(samples, reach), list[_Pulse]()
        while batch := list(islice(sightings, max(1, _BATCH_SAMPLES // window))):
            pulses += self._identify(batch)
        for start, stop, label, score, _, _ in _without_repeats(pulses):
            if start < n_samples and label not in self._ignored:
                yield Event(start, min(stop, n_samples), label, score)

    def _identify(self, sightings: list[Sighting]) -> list[_Pulse]:
        pulses = self._name(sightings, np.array([seen.record for seen in sightings]))
        # An unknown pulse may be only a piece of a known one, such as one chip of a keyed burst.
        doubtful = [
            row
            for row, (seen, pulse) in enumerate(zip(sightings, pulses, strict=True))
            if pulse.label == UNKNOWN_LABEL and seen.crowd is not None
        ]
        if again := [sightings[row] for row in doubtful]:
            wholes = self._name(again, np.array([seen.crowd for seen in again]))
            for row, whole in zip(doubtful, wholes, strict=True):
                if whole.label != UNKNOWN_LABEL and whole.meets(pulses[row]):
                    pulses[row] = whole
        return pulses

    def _name(self, sightings: list[Sighting], records: Signals) -> list[_Pulse]:
        names = ("start", "width", "carrier", "bandwidth", "snr_db")
        table = measure_pulses(Records(records).unit_power(), names, 1.0, 0.0)
        pulses = []
        for seen, (label, score), (offset, width, carrier, bandwidth, snr_db) in zip(
            sightings, self._verdicts(records), table.tolist(), strict=True
        ):
            start = seen.origin + round(offset)
            stop = max(seen.origin + round(offset + width), start + 1)
            is_long = seen.stop - seen.start > self._scorer.window
            is_faint = snr_db + 10 * np.log10(width) < _LEAST_ENERGY_DB
            if is_faint or (is_long and width < 0.8 * self._scorer.window):
                # What was measured is a flicker of noise, and not what was seen.
                start, stop, label, score = seen.start, seen.stop, UNKNOWN_LABEL, 0.5
                bandwidth = 2.0 if is_long else bandwidth
            elif is_long:
                start, stop = seen.start, seen.stop
            pulses.append(_Pulse(start, stop, label, score, carrier, bandwidth + 2 / width))
        return pulses

    def _verdicts(self, records: Signals) -> Iterator[tuple[str, float]]:
        known = self._scorer.known_pulses
        novelties: Floats = np.zeros(len(records)) if known is None else known.novelty(records)
        for chosen, scores, novelty in zip(*self._scorer(records), novelties, strict=True):
            if novelty > 1 or not chosen.any():
                yield UNKNOWN_LABEL, max(float(novelty / (1 + novelty)), 0.5)
            else:
                column = np.where(chosen, scores, -1).argmax()
                yield self._scorer.labels[column], float(scores[column])


def _without_repeats(pulses: Iterable[_Pulse]) -> Iterator[_Pulse]:
    """Join the sightings of one pulse, under the name of the longest."""
    open_pulses: list[_Pulse] = []
    for pulse in sorted(pulses):
        yield from (other for other in open_pulses if other.stop <= pulse.start)
        open_pulses = [other for other in open_pulses if other.stop > pulse.start]
        same = [other for other in open_pulses if other.meets(pulse)]
        open_pulses = [other for other in open_pulses if other not in same]
        same.append(pulse)
        longest = max(same, key=lambda other: other.stop - other.start)
        start, stop = min(other.start for other in same), max(other.stop for other in same)
        open_pulses.append(longest._replace(start=start, stop=stop))
    yield from open_pulses
