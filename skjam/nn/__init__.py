"""The neural classifiers. No other part of skjam imports torch."""

from skjam.nn._mlcr import MLCRCVCNNClassifier
from skjam.nn._spectrogram import SpectrogramCNNClassifier

__all__ = ["MLCRCVCNNClassifier", "SpectrogramCNNClassifier"]
