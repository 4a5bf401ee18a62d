"""What a scan returns."""

from typing import NamedTuple

NAN_LABEL = "nan_samples"
UNKNOWN_LABEL = "unknown"


class Event(NamedTuple):
    """Something found in ``recording[start:stop]``.

    Attributes
    ----------
    start, stop : int
        In samples of the recording, whatever the model's sample rate.
    label : str
        One of the model's labels, ``"unknown"`` for a pulse unlike any in training, or
        ``"nan_samples"`` for a stretch that NaN or infinity kept from being scanned.
    score : float
        From 0 to 1: the model's mean probability for the label, or 1 if it gives none. For an
        unknown pulse it rises from 0.5 with the distance from the known ones.
    """

    start: int
    stop: int
    label: str
    score: float
