"""Ready, unfitted pipelines that take IQ records."""

from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline, make_pipeline

from skjam._paper_chain import paper_emitter_pipeline
from skjam._pulse_chain import default_emitter_pipeline
from skjam._validation import Seed, check_choice
from skjam.classifiers import ThresholdCalibrator

__all__ = ["make_emitter_pipeline", "make_jamming_pipeline"]

_METHODS = ("default", "paper")


def make_jamming_pipeline(method: str = "default", *, random_state: Seed = None) -> Pipeline:
    """Return a multi-label recogniser of jamming.

    Parameters
    ----------
    method : {"default", "paper"}, default="default"
        The default is a :class:`~skjam.SpectrogramCNNClassifier`. ``"paper"`` is a
        :class:`~skjam.MLCRCVCNNClassifier` inside a :class:`~skjam.ThresholdCalibrator`.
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
        return make_pipeline(ThresholdCalibrator(network, random_state=random_state))
    return make_pipeline(SpectrogramCNNClassifier(random_state=random_state))


def make_emitter_pipeline(
    method: str = "default", *, X_target: ArrayLike | None = None, random_state: Seed = None
) -> Pipeline:
    """Return a recogniser of the emitter that sent each record's pulse.

    Parameters
    ----------
    method : {"default", "paper"}, default="default"
        The default classifies :class:`~skjam.PulseFeatures`, and trains on noisy copies too.
        ``"paper"`` chains WVD auto-terms, CLAC, SHLA and an RVM.
    X_target : array-like of shape (n_records, n_samples), default=None
        Unlabelled records from the conditions of use, for the paper's SHLA step.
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
        return paper_emitter_pipeline(X_target, random_state)
    if X_target is not None:
        raise ValueError("X_target is for the paper's SHLA step: pass method='paper' with it.")
    return default_emitter_pipeline(random_state)
