"""Ready, unfitted pipelines that take IQ records."""

from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline, make_pipeline

from skjam._paper_chain import paper_emitter_pipeline
from skjam._pulse_chain import default_emitter_pipeline
from skjam._validation import Seed, check_choice
from skjam.classifiers import ThresholdCalibrator
from skjam.scanning import Receiver

__all__ = ["make_emitter_pipeline", "make_jamming_pipeline"]

_METHODS = ("default", "paper")


def make_jamming_pipeline(
    method: str = "default",
    *,
    sample_rate: float | None = None,
    center_frequency: float | None = None,
    random_state: Seed = None,
) -> Pipeline:
    """Return a multi-label recogniser of jamming.

    Parameters
    ----------
    method : {"default", "paper"}, default="default"
        The default is a :class:`~skjam.SpectrogramCNNClassifier`. ``"paper"`` is a
        :class:`~skjam.MLCRCVCNNClassifier` inside a :class:`~skjam.ThresholdCalibrator`.
    sample_rate, center_frequency : float, default=None
        The receiver of the training records, in hertz. If given, a :class:`~skjam.Receiver` step
        keeps it, so that :func:`~skjam.scan` converts or refuses recordings from another.
    random_state : int, Generator, RandomState or None, default=None

    Examples
    --------
    >>> list(make_jamming_pipeline().named_steps)
    ['spectrogramcnnclassifier']
    """
    # Imported here, so that the emitter pipelines never load torch.
    from skjam.nn import MLCRCVCNNClassifier, SpectrogramCNNClassifier

    check_choice("method", method, _METHODS)
    if method == "paper":
        network = MLCRCVCNNClassifier(random_state=random_state)
        pipeline = make_pipeline(ThresholdCalibrator(network, random_state=random_state))
    else:
        pipeline = make_pipeline(SpectrogramCNNClassifier(random_state=random_state))
    return _with_receiver(pipeline, sample_rate, center_frequency)


def make_emitter_pipeline(
    method: str = "default",
    *,
    X_target: ArrayLike | None = None,
    sample_rate: float | None = None,
    center_frequency: float | None = None,
    random_state: Seed = None,
) -> Pipeline:
    """Return a recogniser of the emitter that sent each record's pulse.

    Parameters
    ----------
    method : {"default", "paper"}, default="default"
        The default classifies :class:`~skjam.PulseFeatures`, and trains on noisy copies too.
        ``"paper"`` chains WVD auto-terms, CLAC, SHLA and an RVM.
    X_target : array-like of shape (n_records, n_samples), default=None
        Unlabelled records from the conditions of use, for the paper's SHLA step.
    sample_rate, center_frequency : float, default=None
        The receiver of the training records, in hertz. If given, a :class:`~skjam.Receiver` step
        keeps it, so that :func:`~skjam.scan` converts or refuses recordings from another.
    random_state : int, Generator, RandomState or None, default=None

    Examples
    --------
    >>> from skjam.datasets import make_emitters
    >>> X, y = make_emitters(10, random_state=0)
    >>> make_emitter_pipeline(random_state=0).fit(X, y).predict(X).shape
    (60,)
    """
    check_choice("method", method, _METHODS)
    if method == "paper":
        pipeline = paper_emitter_pipeline(X_target, random_state)
    elif X_target is None:
        pipeline = default_emitter_pipeline(random_state)
    else:
        raise ValueError("X_target is for the paper's SHLA step: pass method='paper' with it.")
    return _with_receiver(pipeline, sample_rate, center_frequency)


def _with_receiver(
    pipeline: Pipeline, sample_rate: float | None, center_frequency: float | None
) -> Pipeline:
    if sample_rate is None and center_frequency is None:
        return pipeline
    return Pipeline([("receiver", Receiver(sample_rate, center_frequency)), *pipeline.steps])
