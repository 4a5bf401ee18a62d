"""Recognise jamming and radar emitters in IQ records, the scikit-learn way."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skjam import classifiers, datasets, features, metrics, nn, pipelines, simulation
    from skjam.classifiers import (
        LVQClassifier,
        NoiseAugmentedClassifier,
        RVMClassifier,
        ThresholdCalibrator,
    )
    from skjam.features import (
        CLACFeatures,
        PulseFeatures,
        SHLAReducer,
        WVDAutoTerm,
        separate_pulses,
    )
    from skjam.nn import MLCRCVCNNClassifier, SpectrogramCNNClassifier
    from skjam.pipelines import make_emitter_pipeline, make_jamming_pipeline
    from skjam.simulation import Emitter, EmitterSimulator, JammingSimulator

__version__ = "0.1.0"

__all__ = [
    "CLACFeatures",
    "Emitter",
    "EmitterSimulator",
    "JammingSimulator",
    "LVQClassifier",
    "MLCRCVCNNClassifier",
    "NoiseAugmentedClassifier",
    "PulseFeatures",
    "RVMClassifier",
    "SHLAReducer",
    "SpectrogramCNNClassifier",
    "ThresholdCalibrator",
    "WVDAutoTerm",
    "classifiers",
    "datasets",
    "features",
    "make_emitter_pipeline",
    "make_jamming_pipeline",
    "metrics",
    "nn",
    "pipelines",
    "separate_pulses",
    "simulation",
]

# Searched in this order, so that torch loads only for a name that needs it.
_MODULES = ("simulation", "classifiers", "features", "datasets", "metrics", "pipelines", "nn")


def _load(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"skjam.{name}")
    if name in __all__:
        for module in map(_load, _MODULES):
            if name in module.__all__:
                return getattr(module, name)
    raise AttributeError(f"module 'skjam' has no attribute {name!r}")


if not TYPE_CHECKING:  # A visible __getattr__ would hide users' typos from their type checker.
    __getattr__ = _load


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
