"""Recordings on disk: one reader for every format, labelled sets, and SigMF output."""

from skjam.io._labelled import LabelledSet, read_labelled
from skjam.io._read import read_recording
from skjam.io._recording import Annotation, Recording, Segment
from skjam.io._sigmf_output import sigmf_metadata, write_sigmf

__all__ = [
    "Annotation",
    "LabelledSet",
    "Recording",
    "Segment",
    "read_labelled",
    "read_recording",
    "sigmf_metadata",
    "write_sigmf",
]
