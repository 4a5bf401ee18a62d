"""Features of IQ records: time-frequency distributions, their reductions and pulse measurements."""

from skjam.features._auto_term import WVDAutoTerm
from skjam.features._auto_term_rows import unpack_auto_terms
from skjam.features._clac import CLACFeatures
from skjam.features._pulse import PulseFeatures
from skjam.features._separation import separate_pulses
from skjam.features._shla import SHLAReducer
from skjam.features._wigner_ville import wigner_ville

__all__ = [
    "CLACFeatures",
    "PulseFeatures",
    "SHLAReducer",
    "WVDAutoTerm",
    "separate_pulses",
    "unpack_auto_terms",
    "wigner_ville",
]
