"""From a recording and a fitted model to events."""

from collections.abc import Collection, Iterator, Sequence
from math import ceil, floor
from os import PathLike
from typing import Any, NamedTuple

from numpy.typing import ArrayLike
from tqdm.auto import tqdm

from skjam._validation import check_choice, check_number
from skjam.io import Recording, read_recording
from skjam.io._samples import PartOfSamples
from skjam.scanning._conversion import Conversion
from skjam.scanning._events import NAN_LABEL, UNKNOWN_LABEL, Event
from skjam.scanning._model import Scorer, Tuning
from skjam.scanning._pulses import PulseScanner
from skjam.scanning._receiver import check_tuning
from skjam.scanning._stretches import spoilt_spans
from skjam.scanning._windows import WindowScanner

# Few enough samples to stay in the cache between reading and checking.
_CHECKED_AT_ONCE = 2**17


class _Part(NamedTuple):
    """A stretch of the recording without a break, which is scanned by itself."""

    start: int
    stop: int
    conversion: Conversion


def scan(
    recording: Recording | str | PathLike[str] | ArrayLike,
    model: Any = None,
    *,
    sample_rate: float | None = None,
    center_frequency: float | None = None,
    labels: Sequence[str] | None = None,
    ignore: Collection[str] = ("background", "clean", "none"),
    threshold: float | None = None,
    overlap: float = 0.5,
    window: int | None = None,
    per_pulse: bool | None = None,
    chunk_size: int = 3_750_000,
    progress: bool | None = None,
) -> list[Event]:
    """Run a fitted model over a recording of any length, and return what happened when.

    A jamming model labels overlapping windows, and each run of one label becomes an event. An
    emitter model names each pulse, or calls it ``"unknown"``. Stretches of NaN are reported as
    ``"nan_samples"``, and exact zeros get no label.

    Parameters
    ----------
    recording : Recording, path or array-like of shape (n_samples,)
    model : fitted classifier of IQ records, default=None
        None is the pretrained model. If it knows its receiver, a recording from another is
        converted to it or refused. A simulator at the start of a pipeline is skipped.
    sample_rate, center_frequency : float, default=None
        The recording's, in hertz, in place of what it says itself.
    labels : sequence of str, default=None
        Names for the model's classes or label columns, in its order, in place of its own.
    ignore : collection of str, default=("background", "clean", "none")
        Labels, in any case, that mean nothing is there. So does 0 or False in a yes-or-no model.
    threshold : float, default=None
        The least probability that gives a label. None keeps the model's own rule.
    overlap : float, default=0.5
        The share of each window that the next one repeats. At 0.5, three quarters of a burst one
        window long fall in one window; 0 is twice as fast. Not used for pulses.
    window : int, default=None
        Samples per window. None is the model's record length, which most models insist on.
    per_pulse : bool, default=None
        Whether to name pulses or label windows. None names pulses if the model is an emitter
        pipeline, or chooses among classes from ``PulseFeatures`` or ``WVDAutoTerm``.
    chunk_size : int, default=3_750_000
        Samples handed to the model at a time. It sets the memory used, not the result.
    progress : bool, default=None
        Whether to show a progress bar on standard error. None shows one on a terminal.

    Returns
    -------
    list of Event
        In order of their start. Events with different labels may overlap.

    Examples
    --------
    >>> from skjam import make_emitter_pipeline
    >>> from skjam.datasets import make_emitters
    >>> model = make_emitter_pipeline(random_state=0).fit(*make_emitters(10, random_state=0))
    >>> records, emitters = make_emitters(1, snr_db=10, random_state=1)
    >>> [event.start // 2048 for event in scan(records.ravel(), model)]
    [0, 1, 2, 3, 4, 5]
    """
    check_tuning(sample_rate, center_frequency)
    check_number("overlap", overlap, at_least=0, at_most=0.99)
    check_number("chunk_size", chunk_size, at_least=1, integer=True)
    check_choice("per_pulse", per_pulse, (None, True, False))
    if isinstance(recording, str | PathLike):
        recording = read_recording(recording)
    elif not isinstance(recording, Recording):
        recording = Recording(recording)
    if model is None:
        from skjam.pretrained import load_pretrained  # Only this model needs torch.

        model = load_pretrained()

    real = recording.is_real
    scorer = Scorer(model, real=real, window=window, threshold=threshold, labels=labels)
    nothing = {str(name).casefold() for name in ([ignore] if isinstance(ignore, str) else ignore)}
    ignored = {label for label in (*scorer.labels, UNKNOWN_LABEL) if label.casefold() in nothing}
    scanner = (
        PulseScanner(scorer, real, ignored)
        if (scorer.names_pulses if per_pulse is None else per_pulse)
        else WindowScanner(scorer, real, ignored, overlap, chunk_size)
    )
    rate = recording.sample_rate if sample_rate is None else sample_rate
    parts = []
    for start, stop, own_center in recording.segments:
        tuning = Tuning(rate, own_center if center_frequency is None else center_frequency, real)
        parts.append(_Part(start, stop, Conversion(tuning, scorer.tuning, scanner.least_coverage)))

    hidden = None if progress is None else not progress
    style = {"total": len(recording), "unit": "sample", "unit_scale": True, "disable": hidden}
    with tqdm(desc="checking", leave=False, delay=0.5, **style) as bar:
        parts, events = _without_nan(recording, parts, scorer.window, chunk_size, bar)
    with tqdm(desc="scanning", **style) as bar:
        for part in parts:
            events += _scan_part(recording, part, scanner, bar)
        bar.update(len(recording) - bar.n)
    return sorted(events)


def _without_nan(
    recording: Recording, parts: list[_Part], window: int, chunk_size: int, bar: tqdm
) -> tuple[list[_Part], list[Event]]:
    """Return what is finite of the parts, and events for the rest."""
    finite, events = [], []
    for first, end, conversion in parts:
        samples, cursor = PartOfSamples(recording.samples, first, end), first
        least = ceil(window / conversion.ratio)
        step = min(max(chunk_size, window), _CHECKED_AT_ONCE)
        for start, stop in spoilt_spans(samples, least, step, bar.update):
            events.append(Event(first + start, first + stop, NAN_LABEL, 1.0))
            finite.append(_Part(cursor, first + start, conversion))
            cursor = first + stop
        finite.append(_Part(cursor, end, conversion))
    return [part for part in finite if part.start < part.stop], events


def _scan_part(
    recording: Recording, part: _Part, scanner: WindowScanner | PulseScanner, bar: tqdm
) -> Iterator[Event]:
    """Yield the part's events, in samples of the recording."""
    first, end, conversion = part
    samples, ratio = conversion(PartOfSamples(recording.samples, first, end)), conversion.ratio
    for event in scanner(samples, lambda place: bar.update(first + floor(place / ratio) - bar.n)):
        start, stop = first + floor(event.start / ratio), first + ceil(event.stop / ratio)
        # Beyond four decimals, a network's output depends on the size of its batch.
        yield Event(start, min(stop, end), event.label, round(event.score, 4))
