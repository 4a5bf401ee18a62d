"""Recognise jamming and radar emitters in IQ records, the scikit-learn way."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skjam import (
        classifiers,
        datasets,
        features,
        io,
        metrics,
        nn,
        persistence,
        pipelines,
        plot,
        pretrained,
        scanning,
        simulation,
    )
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
    from skjam.io import Recording, read_labelled, read_recording
    from skjam.nn import MLCRCVCNNClassifier, SpectrogramCNNClassifier
    from skjam.persistence import load, save
    from skjam.pipelines import make_emitter_pipeline, make_jamming_pipeline
    from skjam.pretrained import load_pretrained
    from skjam.scanning import Event, KnownPulses, Receiver, scan
    from skjam.simulation import (
        Emitter,
        EmitterSimulator,
        JammingSimulator,
        ReceiverImpairments,
        WideJammingSimulator,
    )

__version__ = "0.1.0"

__all__ = [
    "CLACFeatures",
    "Emitter",
    "EmitterSimulator",
    "Event",
    "JammingSimulator",
    "KnownPulses",
    "LVQClassifier",
    "MLCRCVCNNClassifier",
    "NoiseAugmentedClassifier",
    "PulseFeatures",
    "RVMClassifier",
    "Receiver",
    "ReceiverImpairments",
    "Recording",
    "SHLAReducer",
    "SpectrogramCNNClassifier",
    "ThresholdCalibrator",
    "WVDAutoTerm",
    "WideJammingSimulator",
    "classifiers",
    "datasets",
    "features",
    "io",
    "load",
    "load_pretrained",
    "make_emitter_pipeline",
    "make_jamming_pipeline",
    "metrics",
    "nn",
    "persistence",
    "pipelines",
    "plot",
    "pretrained",
    "read_labelled",
    "read_recording",
    "save",
    "scan",
    "scanning",
    "separate_pulses",
    "simulation",
]

# Names load on first use, so that a program pays only for the libraries that it needs.
_EXPORTS = {
    "classifiers": "LVQClassifier NoiseAugmentedClassifier RVMClassifier ThresholdCalibrator",
    "features": "CLACFeatures PulseFeatures SHLAReducer WVDAutoTerm separate_pulses",
    "io": "Recording read_labelled read_recording",
    "nn": "MLCRCVCNNClassifier SpectrogramCNNClassifier",
    "persistence": "load save",
    "pipelines": "make_emitter_pipeline make_jamming_pipeline",
    "pretrained": "load_pretrained",
    "scanning": "Event KnownPulses Receiver scan",
    "simulation": (
        "Emitter EmitterSimulator JammingSimulator ReceiverImpairments WideJammingSimulator"
    ),
}


def _load(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'skjam' has no attribute {name!r}")
    for module, names in _EXPORTS.items():
        if name in names.split():
            return getattr(import_module(f"skjam.{module}"), name)
    return import_module(f"skjam.{name}")


if not TYPE_CHECKING:  # A visible __getattr__ would hide users' typos from their type checker.
    __getattr__ = _load


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
