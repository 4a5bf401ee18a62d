"""Cut each detected pulse out of its record: its band, then its edges, then its samples.

The work is done on the pulse's own band, at a rate that suits it, so narrow pulses cost little.
Records are grouped by the array size that each needs, which keeps rows independent of their batch.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from skjam._validation import Indices
from skjam.features._arrays import Floats, Signals, groups, inside, power_of, power_of_two
from skjam.features._pulse_detection import (
    LEAST_NOISE,
    Detection,
    best_run,
    detect,
    mean_inside,
    raised_run,
)


class Pulses(NamedTuple):
    """Some rows' pulses, each resampled to the same number of points between its edges."""

    rows: Indices
    samples: Signals
    start: Floats  # samples
    width: Floats  # samples
    center: Floats  # cycles per sample: the frequency that was moved to zero
    noise: Floats  # power per sample of the record, over the whole band
    mirrored: Floats  # 1 for a real record, of which only the positive frequencies are kept


def isolate(
    records: Signals, detection: Detection, *, keep_edges: bool = False
) -> Iterator[Pulses]:
    """Yield the pulses of all records, in groups of equal size."""
    n_samples = records.shape[1]
    n_fft = fft.next_fast_len(n_samples)
    spectra = fft.fft(records, n_fft)
    mirrored = detection.mirrored
    spectra[mirrored, n_fft // 2 + 1 :] = 0
    center_bin = np.rint(detection.center * n_fft).astype(np.intp)
    # The margin covers what the detection missed; 128 bins resolve a 128th of the record.
    sizes = np.minimum(power_of_two(np.maximum(1.5 * detection.span * n_fft, 128)), n_fft)
    for n_bins, rows in groups(sizes):
        offsets = np.arange(n_bins) - n_bins // 2
        band = spectra[rows[:, None], (center_bin[rows, None] + offsets) % n_fft]
        rate = 2 * n_bins / n_fft
        noise = detection.noise[rows]
        baseband = _baseband(band * np.float32(rate))
        start, stop = detection.start[rows], detection.stop[rows]
        if not keep_edges:
            span = detection.span[rows] / rate
            first, last = _edges(baseband, start * rate, stop * rate, span, noise * rate)
            start = np.clip(first / rate + 0.5, 0, n_samples - 1)
            stop = np.clip(last / rate + 0.5, start + 1, n_samples)
        width = stop - start
        for n_points, part in groups(power_of_two(np.maximum(width * rate / 2, 64))):
            shares = (np.arange(n_points) + 0.5) / n_points
            positions = (start[part, None] - 0.5 + width[part, None] * shares) * rate
            yield Pulses(
                rows=rows[part],
                samples=_interpolate(baseband[part], positions),
                start=start[part],
                width=width[part],
                center=center_bin[rows[part]] / n_fft,
                noise=noise[part],
                mirrored=mirrored[rows[part]].astype(float),
            )


def follow_chirps(records: Signals, chirp_rate: Floats, detection: Detection) -> Detection:
    """Return the exact boxes of chirps of known rate (cycles per sample squared).

    A box fits a wide chirp badly, and in noise catches only a piece. With the sweep taken out the
    chirp is a tone, whose edges are found far below the noise.
    """
    time = np.arange(records.shape[1]) + 0.5
    tones = records * phasor(-chirp_rate[:, None] / 2 * time**2)
    found = detect(tones)
    start, stop, center = np.empty((3, len(records)))
    for pulses in isolate(tones, found):
        start[pulses.rows], stop[pulses.rows] = pulses.start, pulses.start + pulses.width
        center[pulses.rows] = pulses.center
    return detection._replace(
        start=start,
        stop=stop,
        center=center + chirp_rate * (start + stop) / 2,
        span=np.abs(chirp_rate) * (stop - start) + found.span,
    )


def phasor(cycles: Floats) -> Signals:
    """Return ``exp(2j * pi * cycles)`` in single precision, however many the cycles."""
    angle = (cycles - np.rint(cycles)).astype(np.float32) * np.float32(2 * np.pi)
    signal = np.empty(angle.shape, np.complex64)
    signal.real, signal.imag = np.cos(angle), np.sin(angle)
    return signal


def _baseband(band: Signals) -> Signals:
    """Return the signal, oversampled by two, whose spectrum has zero frequency in its middle."""
    n_bins = band.shape[1]
    padded = np.zeros((len(band), 2 * n_bins), band.dtype)
    padded[:, n_bins - n_bins // 2 : 2 * n_bins - n_bins // 2] = band
    return fft.ifft(fft.ifftshift(padded, axes=1), overwrite_x=True)


def _edges(
    baseband: Signals, start: Floats, stop: Floats, span: Floats, density: Floats
) -> tuple[Floats, Floats]:
    """Refine the edges, in fractional indices of ``baseband``.

    ``span`` is a guess at the band in cycles per index, and ``density`` the noise power per cycle
    per index. Knowing the time sharpens the band and knowing the band sharpens the time, so the
    two are estimated in turn.
    """
    size = baseband.shape[1]
    spectrum = fft.fft(baseband)
    frequency = fft.fftfreq(size).astype(np.float32)
    middle = size // 4
    low, high = middle - size * span / 2, middle + size * span / 2 + 1
    start, stop = start - 0.5, np.maximum(stop, start + 1)
    for n_passes in (1, 2):
        gate = inside(start, stop, size)
        count = np.maximum(gate.sum(axis=1), 1)
        # Every other sample is enough for the spectrum, since they are oversampled by two.
        levels = fft.fftshift(power_of(fft.fft(baseband[:, ::2] * gate[:, ::2])), axes=1)
        levels /= (density * count / 4).astype(np.float32)[:, None]
        low, high = raised_run(levels, low, high)
        power = mean_inside(power_of(baseband), gate) - density / 2
        # The widest filter that keeps the pulse above the noise gives the sharpest edges.
        passband = np.clip(np.maximum(1.2 * (high - low) / size, power / density / 5), 4 / size, 2)
        offset = frequency - (((low + high - 1) / 2 - middle) / size).astype(np.float32)[:, None]
        offset *= (2 / passband).astype(np.float32)[:, None]
        response = 1 / (1 + np.square(np.square(np.square(offset))))
        envelope = np.abs(fft.ifft(spectrum * response, overwrite_x=True))
        start, stop = _strong_run(envelope, gate, density * np.minimum(passband, 0.5), n_passes)
    return start, stop


def _strong_run(
    envelope: Floats, gate: NDArray[np.bool_], noise: Floats, n_passes: int
) -> tuple[Floats, Floats]:
    """Return where the envelope passes half the pulse's amplitude, allowing for the noise."""
    power = np.square(envelope)
    for _ in range(n_passes):
        signal = np.maximum(mean_inside(power, gate) - noise, noise / 2)
        # The best threshold for on-off keying: half the amplitude once the noise is small.
        gains = envelope - np.sqrt(noise + signal / 4).astype(np.float32)[:, None]
        first, end = best_run(gains)
        gate = inside(first, end, envelope.shape[1])
    return _crossing(gains, first, -1), _crossing(gains, end - 1, 1)


def _crossing(gains: Floats, index: Indices, outwards: int) -> Floats:
    """Return the zero crossing next to ``index``, or a place beyond the record's end."""
    rows, beyond = np.arange(len(gains)), index + outwards
    above = np.maximum(gains[rows, index], 0)
    below = np.minimum(gains[rows, beyond % gains.shape[1]], -LEAST_NOISE)
    at_end = (beyond < 0) | (beyond == gains.shape[1])
    return index + outwards * np.where(at_end, 1, above / (above - below))


def _interpolate(signals: Signals, positions: Floats) -> Signals:
    """Return periodic ``signals`` at fractional indices, by Catmull-Rom cubics."""
    size = signals.shape[1]
    whole = np.floor(positions)
    share = (positions - whole).astype(np.float32)
    wrapped = signals[:, np.arange(-2, size + 3) % size].ravel()
    index = whole.astype(np.intp) % size + (size + 5) * np.arange(len(signals))[:, None]
    a, b, c, d = (wrapped.take(index + tap) for tap in (1, 2, 3, 4))
    cubic = 3 * (b - c) + d - a
    return b + share / 2 * (c - a + share * (2 * a - 5 * b + 4 * c - d + share * cubic))
