"""The default emitter recogniser: pulse measurements, learnt from noisy copies."""

from sklearn.pipeline import Pipeline

from skjam._validation import Seed
from skjam.classifiers._noise_augmentation import NoiseAugmentedClassifier
from skjam.classifiers._ramp_network import RampNetworkClassifier
from skjam.features._pulse import MEASUREMENTS, PulseFeatures


def default_emitter_pipeline(random_state: Seed = None) -> Pipeline:
    """Return the default emitter recogniser, unfitted.

    Its one step, ``recognizer``, holds the features as ``transformer`` and the classifier as
    ``estimator``, because the noise has to be added before the features are measured.

    Parameters
    ----------
    random_state : int, RandomState or Generator, default=None
        Seeds the added noise and the classifier.

    Examples
    --------
    >>> from skjam.datasets import make_emitters
    >>> model = default_emitter_pipeline(random_state=0)
    >>> _ = model.fit(*make_emitters(20, snr_db=30, random_state=0))
    >>> model.score(*make_emitters(20, snr_db=-5, random_state=1)) > 0.8
    True
    """
    # Where a pulse falls in its record says nothing about who sent it.
    measurements = [name for name in MEASUREMENTS if name != "start"]
    recognizer = NoiseAugmentedClassifier(
        RampNetworkClassifier(random_state=random_state),
        transformer=PulseFeatures(measurements=measurements),
        random_state=random_state,
    )
    return Pipeline([("recognizer", recognizer)])
