"""Save and load models without pickle."""

from skjam.persistence._model_file import FORMAT, load, save

__all__ = ["FORMAT", "load", "save"]
