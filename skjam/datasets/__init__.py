"""Labelled, shuffled data sets, as scenario rows or as the records made from them."""

from skjam.datasets._emitters import make_emitter_scenarios, make_emitters
from skjam.datasets._jamming import make_jamming, make_jamming_scenarios
from skjam.datasets._modulations import LPI_MODULATIONS, make_modulations
from skjam.datasets._wide import make_wide_jamming, make_wide_jamming_scenarios

__all__ = [
    "LPI_MODULATIONS",
    "make_emitter_scenarios",
    "make_emitters",
    "make_jamming",
    "make_jamming_scenarios",
    "make_modulations",
    "make_wide_jamming",
    "make_wide_jamming_scenarios",
]
