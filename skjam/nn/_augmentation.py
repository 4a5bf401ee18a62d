"""Label-preserving changes to training batches."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from skjam._validation import Records
from skjam.nn._plain_noise import Noise

Batch = NDArray[np.complex64]
Labels = NDArray[np.intp]

# Enough to move a record against the network's strides; more would often cut a pulse in two.
_MAX_TIME_SHIFT = 1 / 16
_PADDING_CHANCE = 0.15
_NOISE_CHANCE = 0.15
_NOISE_DB = (-30, -10)
_MIX_CHANCE = 0.5
_MAX_PARTNERS = 3
_MIX_SPREAD_DB = 1


@dataclass
class Augmenter:
    """Varies unit-power batches. Real signals stay real."""

    rng: np.random.Generator
    n_samples: int
    is_real: bool
    time_shift: bool
    frequency_shift: float
    random_phase: bool
    add_noise: bool
    mix_records: bool
    _white: Noise = field(init=False)
    # Each batch gains a record of one of these, with no label.
    unlabelled_noises: Sequence[Noise] = ()

    def __post_init__(self) -> None:
        self._white = Noise(self.rng, self.n_samples, self.is_real)

    def __call__(self, batch: Batch, labels: Labels, progress: float) -> tuple[Batch, Labels]:
        """Return a varied batch and its labels; ``progress`` runs from 0 to 1 over training."""
        # Sums and noise change the balance of labels and levels. They fade over the second half,
        # so that the network ends up calibrated on the user's own records.
        strength = min(1, 2 * (1 - progress))
        reach = int(_MAX_TIME_SHIFT * self.n_samples)
        if self.time_shift:
            wrapped = np.hstack([batch[:, self.n_samples - reach :], batch, batch[:, :reach]])
            starts = self.rng.integers(2 * reach + 1, size=len(batch))
            batch = sliding_window_view(wrapped, self.n_samples, 1)[range(len(batch)), starts]
        if self.frequency_shift:
            shifts = self.rng.uniform(-self.frequency_shift, self.frequency_shift, len(batch))
            batch = batch * _phasor(np.outer(shifts, np.arange(self.n_samples)))
        if self.random_phase:
            turns = self.rng.random((len(batch), 1))
            batch = batch * (
                _phasor(np.round(2 * turns) / 2).real if self.is_real else _phasor(turns)
            )
        if self.mix_records:
            batch, labels = self._mix(batch, labels, strength * _MIX_CHANCE)
        if self.add_noise:
            rows = np.flatnonzero(self.rng.random(len(batch)) < strength * _NOISE_CHANCE)
            gains = 10 ** (self.rng.uniform(*_NOISE_DB, (len(rows), 1)) / 20)
            batch[rows] += gains.astype(np.float32) * self._white.draw(len(rows))
        if self.unlabelled_noises:
            noise = self.unlabelled_noises[int(self.rng.integers(len(self.unlabelled_noises)))]
            batch = np.vstack([batch, noise.draw(1)])
            labels = np.vstack([labels, np.zeros_like(labels[:1])])
        if self.time_shift:
            # Some shifts leave zeros behind, as in a record padded to length.
            for row in np.flatnonzero(self.rng.random(len(batch)) < _PADDING_CHANCE):
                batch[row, self.n_samples - self.rng.integers(reach + 1) :] = 0
        return Records(batch).unit_power(), labels

    def _mix(self, batch: Batch, labels: Labels, chance: float) -> tuple[Batch, Labels]:
        """Add to some records others from the batch with which they share no label."""
        counts = labels.sum(axis=1)
        members, mixed = np.eye(len(batch), dtype=np.float32), labels.copy()
        # Clean records stay out: several of their echoes in one sum would look like false targets.
        growing = counts > 0
        for _ in range(_MAX_PARTNERS):
            draws = ((mixed @ labels.T == 0) & (counts > 0)) * self.rng.random(members.shape)
            growing &= draws.any(axis=1) & (self.rng.random(len(batch)) < chance)
            partners = draws.argmax(axis=1)[growing]
            members[growing, partners] = 1
            mixed[growing] += labels[partners]
        # Each label gets about the same power.
        gains_db = self.rng.uniform(-_MIX_SPREAD_DB, _MIX_SPREAD_DB, members.shape)
        gains = members * np.sqrt(np.maximum(counts, 1)) * 10 ** (gains_db / 20)
        gains /= np.linalg.norm(gains, axis=1, keepdims=True)
        # Through torch, since waking NumPy's thread pool would stall torch's.
        sums = torch.from_numpy(gains).float() @ torch.from_numpy(batch.view(np.float32))
        return sums.numpy().view(np.complex64), mixed


def _phasor(cycles: NDArray[np.floating]) -> Batch:
    angle = torch.from_numpy(cycles).frac().float().mul_(2 * np.pi)
    return torch.complex(angle.cos(), angle.sin()).numpy()
