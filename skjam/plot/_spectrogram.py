"""The spectrogram of a recording of any length, with its events."""

from collections import defaultdict
from collections.abc import Iterable
from math import ceil, log2, sqrt
from os import PathLike
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation, blended_transform_factory
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from skjam._validation import check_number
from skjam.io import Recording, read_recording
from skjam.plot._style import LITERAL, Units, colour, new_axes

# About one column a pixel, so that drawing does not average a short burst away again.
_MAX_COLUMNS = 1200
_MAX_FFT = 2**13
_VALUES_PER_BLOCK = 2**18
_MIN_RANGE_DB, _MAX_RANGE_DB = 20, 80
# In inches: a height relative to the axes would keep matplotlib's layout from settling.
_LANE_HEIGHT, _LANES_GAP = 0.21, 0.08
# With more events than this, lines at their ends would hide the picture.
_MAX_OUTLINED_EVENTS = 40


def spectrogram(
    recording: Recording | str | PathLike[str] | ArrayLike,
    events: Iterable[Any] = (),
    *,
    sample_rate: float | None = None,
    center_frequency: float | None = None,
    start: int = 0,
    stop: int | None = None,
    n_fft: int | None = None,
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a recording's spectrogram, and above it a lane of events for each label.

    The recording is read a block at a time. Where a column of the picture spans several spectra
    it holds their peak, so a short burst in a long recording stays visible. NaN is grey.

    Parameters
    ----------
    recording : Recording, path or array-like of shape (n_samples,)
    events : iterable of objects with ``start``, ``stop`` and ``label``, default=()
        The result of :func:`~skjam.scan`, or the recording's ``annotations``.
    sample_rate, center_frequency : float, default=None
        In hertz; None takes the recording's. Without a rate, the axes are in samples and cycles
        per sample.
    start, stop : int, default=0 and None
        The samples to show. Times still count from the start of the recording.
    n_fft : int, default=None
        Samples in each Hann window, up to 8,192. None grows with the length, up to 512.
    title : str, default=None
    ax : matplotlib Axes, default=None

    Examples
    --------
    >>> ax = spectrogram(np.exp(0.5j * np.arange(4000)), sample_rate=20e6)
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('Time (µs)', 'Frequency offset (MHz)')
    """
    if isinstance(recording, str | PathLike):
        recording = read_recording(recording)
    elif not isinstance(recording, Recording):
        recording = Recording(np.asarray(recording))
    sample_rate = recording.sample_rate if sample_rate is None else sample_rate
    center_frequency = recording.center_frequency if center_frequency is None else center_frequency
    stop = len(recording) if stop is None else stop
    check_number("start", start, at_least=0, below=len(recording), integer=True)
    check_number("stop", stop, above=start, at_most=len(recording), integer=True)
    if n_fft is None:
        n_fft = _default_n_fft(stop - start)
    check_number("n_fft", n_fft, at_least=1, at_most=min(_MAX_FFT, stop - start), integer=True)
    units = Units.choose(sample_rate, center_frequency, stop)

    with np.errstate(divide="ignore"):
        image = 20 * np.log10(_peak_spectra(recording, start, stop, n_fft))
    image -= 10 * np.log10(sample_rate or 1)
    finite = image[np.isfinite(image)]
    top = finite.max() if finite.size else 0
    # The lower quartile is in the noise floor unless nearly everything is jammed.
    floor = np.percentile(finite, 25) if finite.size else top
    bottom = max(floor, top - _MAX_RANGE_DB)

    ax = new_axes(size=(10.0, 5.0)) if ax is None else ax
    low = -(n_fft // 2 + 0.5) / n_fft
    image = np.c_[image, image[:, 0]]  # The lowest bin is also the top edge of the band.
    shown = ax.imshow(
        np.where(image == -np.inf, bottom, image).T,
        extent=units.extent(start, stop, low, low + 1 + 1 / n_fft),
        origin="lower",
        aspect="auto",
        cmap=colormaps["magma"].with_extremes(bad="0.6"),
        vmin=bottom,
        vmax=max(top, bottom + _MIN_RANGE_DB),
    )
    limits = units.extent(start, stop, -0.5, 0.5)
    ax.set(xlim=limits[:2], ylim=limits[2:])
    units.label(ax)
    unit = "dB/Hz" if sample_rate else "dB"
    ax.figure.colorbar(shown, ax=ax, pad=0.015, label=f"Peak power density ({unit})")
    visible = [event for event in events if event.start < stop and event.stop > start]
    upper = _draw_events(ax, visible, units.per_sample) if visible else ax
    if title is not None:
        upper.set_title(title, **LITERAL)
    return ax


def _default_n_fft(n_samples: int) -> int:
    """Return about a column's width, or for a short record what blurs both axes alike."""
    ideal = max(n_samples / _MAX_COLUMNS, min(sqrt(2 * n_samples), 64))
    return min(n_samples, 512, 2 ** round(log2(ideal)))


def _peak_spectra(recording: Recording, start: int, stop: int, n_fft: int) -> NDArray[np.float32]:
    """Return, for each column of the picture, the largest magnitudes among its spectra."""
    n_samples = stop - start
    n_columns = min(_MAX_COLUMNS, n_samples)
    # Windows overlap by half or more, so no sample falls between them.
    per_column = ceil(2 * n_samples / n_columns / n_fft)
    n_frames = n_columns * per_column
    window = np.hanning(n_fft + 2)[1:-1].astype(np.float32)
    window /= np.linalg.norm(window)
    peaks = np.full((n_columns, n_fft), np.nan, np.float32)
    step = _VALUES_PER_BLOCK // n_fft
    for first in range(0, n_frames, step):
        frames = np.arange(first, min(first + step, n_frames))
        centres = (frames + 0.5) * (n_samples / n_frames)
        offsets = start + np.clip(np.round(centres - n_fft / 2).astype(int), 0, n_samples - n_fft)
        block = recording[offsets[0] : offsets[-1] + n_fft]
        with np.errstate(invalid="ignore"):
            windowed = sliding_window_view(block, n_fft)[offsets - offsets[0]] * window
        spectra = np.abs(fft.fft(windowed, overwrite_x=True))
        columns, firsts = np.unique(frames // per_column, return_index=True)
        for column, part in zip(columns, np.split(spectra, firsts[1:]), strict=True):
            np.fmax(peaks[column], np.fmax.reduce(part), out=peaks[column])
    return fft.fftshift(peaks, axes=1)


def _draw_events(ax: Axes, events: list[Any], per_sample: float) -> Axes:
    """Add the lanes above the axes, in order of first appearance, and return them."""
    spans = defaultdict(list)
    for event in sorted(events, key=lambda event: event.start):
        name = "no label" if event.label is None else str(event.label)
        spans[name].append((event.start * per_sample, (event.stop - event.start) * per_sample))
    height = min(_LANE_HEIGHT * len(spans), 0.5 * ax.bbox.height / ax.figure.dpi)
    top = ScaledTranslation(0, 1, ax.transAxes)  # type: ignore[arg-type]
    place = blended_transform_factory(ax.transAxes, ax.figure.dpi_scale_trans + top)
    lanes = ax.inset_axes((0, _LANES_GAP, 1, height), transform=place, sharex=ax)
    lanes.set_autoscalex_on(False)
    for lane, ranges in enumerate(spans.values()):
        # The edge keeps an event that is shorter than a pixel visible.
        lanes.broken_barh(ranges, (lane - 0.36, 0.72), color=colour(lane), linewidth=0.8, zorder=2)
        if len(events) <= _MAX_OUTLINED_EVENTS:
            ends = np.cumsum(ranges, axis=1).ravel()
            across = ax.get_xaxis_transform()
            ax.vlines(ends, 0, 1, "white", "dashed", linewidth=0.6, alpha=0.7, transform=across)
    font_size = min(10, 65 * height / len(spans))
    names = [name if len(name) <= 40 else name[:39] + "…" for name in spans]
    lanes.set_yticks(range(len(spans)), names, fontsize=font_size, **LITERAL)
    lanes.set_ylim(len(spans) - 0.5, -0.5)
    lanes.tick_params(bottom=False, labelbottom=False, left=False)
    lanes.grid(axis="y", color="0.9")
    lanes.spines[:].set_visible(False)
    return lanes
