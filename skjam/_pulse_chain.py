"""The default emitter recogniser: pulse measurements, learnt from noisy copies."""

from typing import Self

from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from skjam._validation import Seed
from skjam.classifiers._noise_augmentation import NoiseAugmentedClassifier
from skjam.classifiers._ramp_network import RampNetworkClassifier
from skjam.features._pulse import MEASUREMENTS, PulseFeatures
from skjam.scanning import KnownPulses


class PulseRecognizer(NoiseAugmentedClassifier):
    """A :class:`~skjam.NoiseAugmentedClassifier` that also remembers its training pulses.

    Attributes
    ----------
    known_pulses_ : KnownPulses
        Lets :func:`~skjam.scan` call other pulses unknown, by the measurements that
        ``transformer`` takes.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit on records, (n_records, n_samples), with 1-D labels or a 0/1 matrix."""
        super().fit(X, y)
        names = (
            self.transformer.measurements if isinstance(self.transformer, PulseFeatures) else None
        )
        self.known_pulses_ = KnownPulses(measurements=names).fit(X, y)
        return self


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
    recognizer = PulseRecognizer(
        RampNetworkClassifier(random_state=random_state),
        transformer=PulseFeatures(measurements=measurements),
        random_state=random_state,
    )
    return Pipeline([("recognizer", recognizer)])
