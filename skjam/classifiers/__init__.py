"""Classifiers and meta-estimators that need no torch."""

from skjam.classifiers._lvq import LVQClassifier
from skjam.classifiers._noise_augmentation import NoiseAugmentedClassifier
from skjam.classifiers._rvm import RVMClassifier
from skjam.classifiers._thresholds import ThresholdCalibrator

__all__ = ["LVQClassifier", "NoiseAugmentedClassifier", "RVMClassifier", "ThresholdCalibrator"]
