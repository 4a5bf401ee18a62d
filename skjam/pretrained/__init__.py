"""The shipped recogniser of fourteen kinds of jamming."""

from skjam.pretrained._classifier import PretrainedClassifier, load_pretrained

__all__ = ["PretrainedClassifier", "load_pretrained"]
