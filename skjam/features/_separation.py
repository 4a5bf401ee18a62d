"""Split a record into its time-frequency components."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy import fft, ndimage, special

from skjam._validation import Records, check_number
from skjam.features._arrays import Floats, Signals, is_real, power_of
from skjam.features._pulse import check_receiver, measure_pulses
from skjam.features._pulse_detection import noise_power, window_length

_OVERLAP = 4
_SMOOTHING = np.array([0.25, 0.5, 0.25])
# After that smoothing along both axes, noise has the tail of a mean of this many free cells.
_FREE_CELLS = 1.8
# A component's core is what stays connected to its peak above this share of the peak.
_CORE_LEVEL = 0.06
# How a frame's power spills into its neighbours, generously.
_SPILL = np.array([0.01, 0.1, 0.25, 0.3, 0.25, 0.1, 0.01])
# Rounding errors of noise-free records stay below this share of the strongest cell.
_LEAST_LEVEL = 1e-7


class SeparatedPulses(NamedTuple):
    """The components of one record, in order of their start.

    Attributes
    ----------
    records : ndarray of shape (n_pulses, n_samples)
        For each component, the record with all the others taken out.
    start, width : ndarray of shape (n_pulses,)
        Leading edge and duration (s).
    carrier : ndarray of shape (n_pulses,)
        Carrier (Hz).
    """

    records: NDArray[np.inexact]
    start: Floats
    width: Floats
    carrier: Floats


class _Footprint(NamedTuple):
    """The power that a component is expected to have in each cell of some frames."""

    frames: slice
    power: Floats


def separate_pulses(
    record: ArrayLike,
    *,
    sample_rate: float = 1.0,
    center_frequency: float = 0.0,
    window: int | None = None,
    false_alarm: float = 1e-3,
    max_pulses: int = 64,
) -> SeparatedPulses:
    """Return each time-frequency component of a record as a record of its own.

    Each result keeps the length, the scale and the noise of the input, so a model fitted on single
    pulses can name it. Pulses that touch or cross in the time-frequency plane come back as one,
    and a pulse that jumps in frequency (hops, or a long polyphase code) as several. The noise is
    taken to be white.

    Parameters
    ----------
    record : array-like of shape (n_samples,)
        Complex samples, a real signal, or I and Q as (n_samples, 2) or (2, n_samples).
    sample_rate : float, default=1.0
        Samples per second. The default gives samples and cycles per sample.
    center_frequency : float, default=0.0
        The radio frequency (Hz) at the middle of the record's band, added to the carriers.
    window : int, default=None
        Frame length in samples, a multiple of 4. Pulses are told apart when they are about a
        window apart in time, or ``4 * sample_rate / window`` in frequency. None balances the two,
        with the power of two next above ``4 * sqrt(n_samples)``: 256 for 2,048 samples.
    false_alarm : float, default=0.001
        Roughly the chance that a record of white noise yields a component.
    max_pulses : int, default=64
        A record with more components is refused, since each takes as much memory as the record.

    Returns
    -------
    SeparatedPulses
        ``records``, ``start``, ``width`` and ``carrier``, all empty for plain noise.

    Examples
    --------
    >>> time = np.arange(2000) / 100e6
    >>> first = np.exp(2j * np.pi * 10e6 * time) * ((time >= 2e-6) & (time < 10e-6))
    >>> second = np.exp(-2j * np.pi * 25e6 * time) * ((time >= 6e-6) & (time < 16e-6))
    >>> pulses = separate_pulses(first + second, sample_rate=100e6)
    >>> pulses.records.shape
    (2, 2000)
    >>> (pulses.carrier / 1e6).round(1), (pulses.width * 1e6).round(1)
    (array([ 10., -25.]), array([ 8., 10.]))
    """
    check_receiver(sample_rate, center_frequency)
    check_number("false_alarm", false_alarm, above=0, below=1)
    check_number("max_pulses", max_pulses, at_least=1, integer=True)
    records = _one_record(record)
    if window is None:
        window = 2 * window_length(records.n_samples)
    check_number("window", window, at_least=8, at_most=max(records.n_samples, 64), integer=True)
    if window % _OVERLAP:
        raise ValueError(f"window must be a multiple of {_OVERLAP}; got {window}.")

    unit = records.unit_power()
    real = bool(is_real(unit)[0])
    cells = power_of(_analyse(unit, window))
    noise = noise_power(unit, _unpadded(cells, unit[0], window)[None])[0]
    noise *= 1 + 3 / np.sqrt(records.n_samples)  # Allow for the error of that estimate.
    levels = cells / max(noise, _LEAST_LEVEL * cells.max())
    footprints = _find_components(levels, real, false_alarm, max_pulses)
    separated = _extract(records[:], footprints, window)
    if real:
        separated.imag = 0

    table = np.empty((len(separated), 3))
    for row, part in enumerate(separated):
        table[row] = measure_pulses(
            Records(part[None]).unit_power(),
            ("start", "width", "carrier"),
            sample_rate,
            center_frequency,
        )
    order = np.argsort(table[:, 0])
    return SeparatedPulses((separated.real if real else separated)[order], *table[order].T)


def _one_record(record: ArrayLike) -> Records:
    samples = np.asarray(record)
    is_pairs = samples.ndim == 2 and 2 in samples.shape and not np.iscomplexobj(samples)
    if samples.ndim != 1 and not is_pairs:
        raise ValueError(
            "record must be one record: (n_samples,), or real I and Q as (n_samples, 2) or "
            f"(2, n_samples); got {samples.dtype} of shape {samples.shape}. Pass one row at a time."
        )
    return Records(samples[None], "record")


def _unpadded(cells: Floats, record: Signals, length: int) -> Floats:
    """Return the frames that reach neither past the record nor into zeros at its ends."""
    hop, sounding = length // _OVERLAP, record != 0
    first = 2 + -(-sounding.argmax() // hop)
    stop = len(cells) - 3 + -sounding[::-1].argmax() // hop
    middle = np.clip((first + stop) // 2, 0, len(cells) - 1)
    return cells[first:stop] if first < stop else cells[[middle]]


def _taper(length: int) -> Floats:
    """Return a Hann window of unit energy, so that white noise keeps its power in each cell."""
    return np.sqrt(8 / (3 * length)) * np.sin(np.pi * np.arange(length) / length) ** 2


def _analyse(record: Signals, length: int) -> Signals:
    """Return the spectra, (n_frames, length), of a (1, n_samples) record.

    The first frame is centred on the first sample, and the last on or after the end.
    """
    hop = length // _OVERLAP
    padded = np.pad(record[0], (length // 2, length // 2 + -record.shape[1] % hop))
    return fft.fft(sliding_window_view(padded, length)[::hop] * _taper(length))


def _overlap_add(frames: NDArray, n_samples: int) -> NDArray:
    n_frames, length = frames.shape
    parts = frames.reshape(n_frames, _OVERLAP, -1)
    total = np.zeros((n_frames + _OVERLAP - 1, parts.shape[2]), frames.dtype)
    for shift in range(_OVERLAP):
        total[shift : shift + n_frames] += parts[:, shift]
    return total.ravel()[length // 2 : length // 2 + n_samples]


def _find_components(
    levels: Floats, real: bool, false_alarm: float, max_pulses: int
) -> list[_Footprint]:
    """Take components off a spectrogram (in units of the noise power), the strongest first."""
    smooth = ndimage.convolve1d(levels, _SMOOTHING, axis=0, mode="constant")
    smooth = ndimage.convolve1d(smooth, _SMOOTHING, axis=1, mode="wrap")
    length = levels.shape[1]
    # What the components found so far should put in each cell.
    expected = np.zeros_like(smooth)
    if real:
        expected[:, length // 2 + 1 :] = np.inf
    threshold = special.gammainccinv(_FREE_CELLS, false_alarm / levels.size) / _FREE_CELLS
    footprints: list[_Footprint] = []
    while True:
        # Their sidelobes scatter much as noise does, so a new peak must stand as far above both.
        peak = (smooth - threshold * expected).argmax()
        if smooth.flat[peak] <= threshold * (1 + expected.flat[peak]):
            return footprints
        if len(footprints) == max_pulses:
            raise ValueError(
                f"The record holds more than max_pulses={max_pulses} components. Cut it into "
                "shorter records, or raise max_pulses."
            )
        floor = max(_CORE_LEVEL * smooth.flat[peak], threshold / 4)
        core = _connected(smooth > floor + 2 * expected, int(peak))
        frames, power = _footprint(smooth, core)
        if real:
            power += power[:, -np.arange(length)]
        expected[frames] += power
        footprints.append(_Footprint(frames, power))


def _connected(mask: NDArray[np.bool_], cell: int) -> NDArray[np.bool_]:
    """Return the part of ``mask`` that connects to a flat index, also across the band's edge."""
    length = mask.shape[1]
    frame, column = divmod(cell, length)
    # Nothing connects across an empty frame, so only the frames between two need labels.
    empty = np.r_[-1, np.flatnonzero(~mask.any(axis=1)), len(mask)]
    after = np.searchsorted(empty, frame, "right")
    first, end = min(empty[after - 1] + 1, frame), empty[after]
    labels, _ = ndimage.label(np.tile(mask[first:end], 2), np.ones((3, 3)))
    own = labels[frame - first, [column, column + length]]
    twice = (labels == own[0]) | (labels == own[1])
    connected = np.zeros_like(mask)
    connected[first:end] = twice[:, :length] | twice[:, length:]
    return connected


def _footprint(levels: Floats, core: NDArray[np.bool_]) -> _Footprint:
    """Spread a core's power out to where its sidelobes are expected.

    Pulse edges and phase steps are jumps, whose spectrum falls with the square of the distance in
    frequency, from a height set by the width of the core.
    """
    n_frames, length = core.shape
    used = np.flatnonzero(core.any(axis=1))
    reach = len(_SPILL) // 2
    frames = slice(max(used[0] - reach, 0), min(used[-1] + reach + 1, n_frames))
    power = levels[frames] * core[frames]
    half_width = np.count_nonzero(core) / len(used) / 2
    distance = length / np.pi * np.sin(np.pi * np.arange(length) / length)
    # Scaled to the sidelobes of a random binary code with a main lobe this wide.
    kernel = 0.15 * half_width / (distance**2 + (half_width / 2) ** 2)
    spilt = fft.rfft(ndimage.convolve1d(power, _SPILL, axis=0, mode="nearest"))
    near, skirt = (
        np.maximum(fft.irfft(spilt * fft.rfft(shape), length), 1e-9)
        for shape in (kernel * np.exp(-((distance / (2 * half_width)) ** 2)), kernel)
    )
    # A frame may hold no jump, or many. Where the skirt should show above the noise, follow what
    # is seen there, so that a strong plain pulse does not hide its weak neighbours.
    visible = (skirt > 2) & ~core[frames]
    n_visible = visible.sum(axis=1, keepdims=True)
    ratios = np.sort(np.where(visible, levels[frames] / skirt, np.inf), axis=1)
    seen = np.where(n_visible > 8 * half_width, np.take_along_axis(ratios, n_visible // 2, 1), 1)
    return _Footprint(frames, np.max([power, near, skirt * np.clip(seen, 1e-3, 20)], axis=0))


def _extract(record: Signals, footprints: list[_Footprint], length: int) -> Signals:
    """Return, for each footprint, the record less a Wiener estimate of all the others."""
    n_samples = record.shape[1]
    spectra, taper = _analyse(record, length), _taper(length)
    coverage = _overlap_add(np.tile(taper**2, (len(spectra), 1)), n_samples)
    total = np.ones(spectra.shape)
    for frames, power in footprints:
        total[frames] += power
    # Each is the noise's share of the record plus its own, which only its own frames hold.
    spectra *= 1 / total
    noise = _overlap_add(fft.ifft(spectra) * taper, n_samples)
    separated = np.empty((len(footprints), n_samples), np.complex64)
    for row, (frames, power) in enumerate(footprints):
        own = np.zeros_like(spectra)
        if power.any():
            own[frames] = fft.ifft(spectra[frames] * power) * taper
        separated[row] = (noise + _overlap_add(own, n_samples)) * (1 / coverage)
    return separated
