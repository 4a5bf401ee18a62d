"""Simulators that turn scenario rows into IQ records, to make training data."""

from skjam.simulation._emitters import PAPER_EMITTERS, Emitter, EmitterSimulator
from skjam.simulation._jamming import JAMMERS, JammingSimulator
from skjam.simulation._receiver import ReceiverImpairments
from skjam.simulation._scene import Scene
from skjam.simulation._wide import WIDE_JAMMERS, WideJammingSimulator
from skjam.simulation.modulations import MODULATIONS

__all__ = [
    "JAMMERS",
    "MODULATIONS",
    "PAPER_EMITTERS",
    "WIDE_JAMMERS",
    "Emitter",
    "EmitterSimulator",
    "JammingSimulator",
    "ReceiverImpairments",
    "Scene",
    "WideJammingSimulator",
]
