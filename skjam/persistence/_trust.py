"""The names that a file may use without ``trusted``, beyond those that skops itself allows.

A file can make skops call any of them with arguments of its choice. So nothing here may open a
file, import by name, evaluate text or index memory unchecked.
"""

from functools import cache
from typing import Any

from sklearn import feature_selection, metrics, model_selection

# Where each name lives today. A file's own record of the module is ignored, so modules may move;
# a name that has been released stays in this table for good.
SKJAM_HOMES = {
    **dict.fromkeys(
        (
            "CLACFeatures",
            "Emitter",
            "EmitterSimulator",
            "JammingSimulator",
            "KnownPulses",
            "LVQClassifier",
            "MLCRCVCNNClassifier",
            "NoiseAugmentedClassifier",
            "PulseFeatures",
            "RVMClassifier",
            "Receiver",
            "ReceiverImpairments",
            "SHLAReducer",
            "SpectrogramCNNClassifier",
            "ThresholdCalibrator",
            "WVDAutoTerm",
            "WideJammingSimulator",
        ),
        "skjam",
    ),
    "PretrainedClassifier": "skjam.pretrained",
    "PulseRecognizer": "skjam._pulse_chain",
    "RampNetworkClassifier": "skjam.classifiers._ramp_network",
    "TransferFeatures": "skjam._paper_chain",
    "SavedDistribution": "skjam.persistence._stand_ins",
    "SavedMapping": "skjam.persistence._stand_ins",
    "label_accuracy": "skjam.metrics",
    "partial_accuracy": "skjam.metrics",
}

_OTHER_NAMES = {
    "builtins": "range",
    "functools": "partial",
    "numpy": "dtype",
    "sklearn.calibration": "_CalibratedClassifier _SigmoidCalibration _TemperatureScaling",
    "sklearn.metrics._scorer": "_CurveScorer _MultimetricScorer _PassthroughScorer _Scorer",
    "sklearn.model_selection._search_successive_halving": (
        "HalvingGridSearchCV HalvingRandomSearchCV"
    ),
    "sklearn.model_selection._split": "_CVIterableWrapper",
    "sklearn.multiclass": "_ConstantPredictor",
    "sklearn.neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
    "sklearn.utils._bunch": "Bunch",
    "sklearn.utils._metadata_requests": "MetadataRequest MethodMetadataRequest",
    # Not the checkpoints and loggers, which would write wherever the file says at the next fit.
    "skorch.callbacks.logging": "EpochTimer PrintLog ProgressBar",
    "skorch.callbacks.lr_scheduler": "LRScheduler WarmRestartLR",
    "skorch.callbacks.regularization": "GradientNormClipping",
    "skorch.callbacks.scoring": "BatchScoring EpochScoring PassthroughScoring",
    "skorch.callbacks.training": "EarlyStopping Freezer Unfreezer",
    "skorch.utils": "freeze_parameter noop unfreeze_parameter",
    "torch.optim.lr_scheduler": (
        "CosineAnnealingLR CosineAnnealingWarmRestarts CyclicLR ExponentialLR LinearLR "
        "MultiStepLR OneCycleLR ReduceLROnPlateau StepLR"
    ),
}


@cache
def allowed_names() -> frozenset[str]:
    """Return the full names of skjam's parts, and of scores, splitters and callbacks."""
    scores = [n for n in metrics.__all__ if n.endswith(("_score", "_loss", "_error", "_corrcoef"))]
    members = [
        *(getattr(metrics, name) for name in scores),
        *(value for value in vars(model_selection).values() if hasattr(value, "get_n_splits")),
        feature_selection.chi2,
        feature_selection.f_classif,
        feature_selection.mutual_info_classif,
    ]
    return frozenset(
        [f"{module}.{name}" for name, module in SKJAM_HOMES.items()]
        + [f"{module}.{name}" for module, names in _OTHER_NAMES.items() for name in names.split()]
        + [full_name(member) for member in members]
    )


def full_name(item: Any) -> str:
    """Return the name under which a type or function is stored."""
    if isinstance(item, str):
        return item
    if not hasattr(item, "__name__"):
        raise TypeError(f"trusted must list types, functions or their full names; got {item!r}.")
    return f"{getattr(item, '__module__', None)}.{item.__name__}"
