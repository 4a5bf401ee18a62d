"""Pictures of recordings and models. Each function draws on the given axes and returns them."""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ImportError("Plots need matplotlib: pip install 'skjam[plot]'")

from skjam.plot._models import embeddings, history, precision_recall
from skjam.plot._scores import accuracy
from skjam.plot._spectrogram import spectrogram
from skjam.plot._wvd import wvd

__all__ = ["accuracy", "embeddings", "history", "precision_recall", "spectrogram", "wvd"]
