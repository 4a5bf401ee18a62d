"""Run a fitted model over a recording of any length, and report what happened when."""

from skjam.scanning._events import NAN_LABEL, UNKNOWN_LABEL, Event
from skjam.scanning._known_pulses import KnownPulses
from skjam.scanning._receiver import Receiver
from skjam.scanning._scan import scan

__all__ = ["NAN_LABEL", "UNKNOWN_LABEL", "Event", "KnownPulses", "Receiver", "scan"]
