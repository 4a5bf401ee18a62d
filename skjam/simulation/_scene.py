"""What the jammers of one wide record share: its generator, its length and the radar."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import TypeVar

import numpy as np
from scipy import fft

from skjam.simulation.jammers import tone
from skjam.simulation.modulations import MODULATIONS, pick
from skjam.simulation.waveforms import Signal

Option = TypeVar("Option")

# Signals stay inside the narrowest receiver's passband, which is 85% of the band.
BAND_EDGE = 0.42
# Below this time-bandwidth product, slices of a chirp are just pulses of a carrier.
_MIN_TIME_BANDWIDTH = 30
_CHIRPS = {
    "lfm_up": 60,
    "lfm_down": 28,
    "nonlinear_fm": 7,
    "lfm_triangular": 2,
    "p4": 2,
    "frank": 1,
}


@dataclass
class Scene:
    """The setting of one record, which a jammer's function receives.

    Frequencies are in cycles per sample, and times in samples.

    Attributes
    ----------
    rng : Generator
        The source of every random choice, so that a scenario row always gives the same record.
    n_samples : int
        The record's length.
    pulse : ndarray of complex64
        The radar's pulse, as the jammer intercepts it.
    bandwidth, center : float
        The band of that pulse.
    """

    rng: np.random.Generator
    n_samples: int
    pulse: Signal = field(init=False, repr=False)
    bandwidth: float = field(init=False)
    center: float = field(init=False)

    def draw_radar(self, longest_share: float, any_waveform: bool) -> None:
        """Choose the pulse: a chirp or, if allowed, sometimes a short one of any waveform."""
        waveform = self.weighted(_CHIRPS)
        if any_waveform and self.chance(0.3):
            waveform, longest_share = self.pick(list(MODULATIONS)), 0.2
        if longest_share > 0.6 and self.chance(0.15):
            length = round(self.uniform(0.6, longest_share) * self.n_samples)
        else:
            longest = min(longest_share, 0.6) * self.n_samples
            length = round(self.log_uniform(min(100, self.n_samples / 8), longest))
        self.bandwidth = self.log_uniform(max(0.09, _MIN_TIME_BANDWIDTH / length), 1)
        one_sided = self.sign() * self.bandwidth / 2
        # The last may wrap around the band's edge, as it does in generators that sample directly.
        centers = {0.0: 35, one_sided: 20, self.offset(self.bandwidth): 33, self.rng.random(): 12}
        self.center = self.weighted(centers)
        shape = MODULATIONS[waveform](self.rng, length, self.bandwidth)
        self.pulse = shape * tone(length, self.center)

    def duration(self, shortest_share: float = 0.35) -> int:
        """Return how long a continuous jammer is on: mostly the whole record."""
        if self.chance(0.75):
            return self.n_samples
        return int(fft.prev_fast_len(ceil(self.uniform(shortest_share, 1) * self.n_samples)))

    def tuned(self, signal: Signal, bandwidth: float) -> Signal:
        """Return the signal moved to zero, to the radar's band, or anywhere else."""
        # A wide one may wrap around the band's edge, and still show through a receiver's filter.
        wraps = bandwidth > 0.3 and self.chance(0.2)
        anywhere = self.rng.random() if wraps else self.offset(bandwidth)
        on_radar = self.center if abs(self.center) + bandwidth / 2 < BAND_EDGE else anywhere
        center = self.pick([0.0, on_radar, anywhere, anywhere, anywhere])
        return signal * tone(len(signal), center) if center else signal

    def offset(self, bandwidth: float) -> float:
        """Return a centre frequency at which a signal of that width fits the passband."""
        room = max(0, BAND_EDGE - bandwidth / 2)
        return self.uniform(-room, room)

    def uniform(self, low: float, high: float) -> float:
        """Return a number in the range."""
        return low + (high - low) * self.rng.random()

    def log_uniform(self, low: float, high: float) -> float:
        """Return a number that favours no scale; ``high`` wins if the bounds cross."""
        return float(high * min(1, low / high) ** self.rng.random())

    def whole(self, low: float, high: float) -> int:
        """Return a whole number from ``low`` to ``high`` that favours no scale."""
        return int(self.log_uniform(low, max(low, high) + 1))

    def chance(self, probability: float) -> bool:
        """Return True with that probability."""
        return self.rng.random() < probability

    def sign(self) -> int:
        """Return 1 or -1."""
        return 1 if self.chance(0.5) else -1

    def pick(self, options: Sequence[Option]) -> Option:
        """Return one of the options."""
        return pick(self.rng, options)

    def weighted(self, options: Mapping[Option, float]) -> Option:
        """Return a key, with a chance in proportion to its value."""
        left = self.rng.random() * sum(options.values())
        for option, weight in options.items():
            left -= weight
            if left < 0:
                return option
        return option
