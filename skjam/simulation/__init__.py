"""Simulators that turn scenario rows into IQ records, to make training data."""

from skjam.simulation._emitters import PAPER_EMITTERS, Emitter, EmitterSimulator
from skjam.simulation._jamming import JAMMERS, JammingSimulator

__all__ = ["JAMMERS", "PAPER_EMITTERS", "Emitter", "EmitterSimulator", "JammingSimulator"]
