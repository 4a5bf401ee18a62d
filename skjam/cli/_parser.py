"""The arguments of every subcommand. This module imports nothing heavy, so help is quick."""

import os
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any, NoReturn

from skjam import __version__
from skjam.cli._messages import printable

READER_OPTIONS = (
    *("sample_rate", "center_frequency", "format", "dtype", "key"),
    *("channel", "layout", "decimal", "partial"),
)
SET_OPTIONS = ("labels", "groups", "max_windows", "bursts")
_OTHER_LENGTH = "samples a record, for a model that takes several lengths, as the pretrained does"
_MULTIPLES = {"k": "e3", "M": "e6", "G": "e9"}


class _Parser(ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation in a user's script would break when an option is added.
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {printable(message)} (see {self.prog} --help)\n")


def hertz(text: str) -> float:
    """Read a number such as 20e6, 20M or 2.4GHz."""
    number = text.removesuffix("Hz").strip()
    return float(
        number[:-1].strip() + _MULTIPLES[number[-1]] if number[-1:] in _MULTIPLES else number
    )


def count(text: str) -> int:
    if int(text) < 1:
        raise ArgumentTypeError(f"must be at least 1; got {text}")
    return int(text)


def destination(text: str) -> Path:
    # Path drops the final slash, and the folder's name would be taken for a file's.
    if text.endswith(("/", os.sep)) and not Path(text).is_dir():
        raise ArgumentTypeError(f"the folder {text} does not exist")
    return Path(text)


def make_parser() -> ArgumentParser:
    parser = _Parser(
        prog="skjam",
        description="Recognise jamming and radar emitters in IQ recordings.",
        epilog="Try: skjam simulate demo.sigmf-meta && skjam scan demo.sigmf-meta --plot demo.png",
    )
    parser.add_argument("--version", action="version", version=f"skjam {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, add_arguments, summary in (
        ("scan", _scan, "report what is in recordings, and when"),
        ("simulate", _simulate, "write a labelled demonstration recording"),
        ("train", _train, "fit a default pipeline on a labelled set, and save it"),
        ("evaluate", _evaluate, "score a model on a labelled set"),
    ):
        description = f"{summary[0].upper()}{summary[1:]}."
        add_arguments(commands.add_parser(name, help=summary, description=description))
    return parser


def _scan(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="SigMF, raw IQ, WAV, NumPy, MATLAB, HDF5 or CSV")
    _model(parser)
    add(
        "--format",
        dest="output_format",
        choices=("table", "json", "csv", "sigmf"),
        help="json is one event a line (default: by the ending of --output, or else table)",
    )
    add("-o", "--output", type=destination, metavar="PATH", help="write the events here")
    add(
        "--plot",
        type=destination,
        metavar="PATH",
        help="draw the spectrogram and events: .png, .pdf, .svg",
    )
    _overwrite(parser)
    add(
        "--threshold", type=float, metavar="P", help="least probability (default: the model's rule)"
    )
    add(
        "--overlap",
        type=float,
        metavar="SHARE",
        help="of windows; 0 is twice as fast as the default",
    )
    add("--window", type=count, metavar="N", help=_OTHER_LENGTH)
    add("-j", "--jobs", type=int, default=1, metavar="N", help="files at once; -1 is one a core")
    _quiet(parser)
    _reader(parser)


def _simulate(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "output",
        type=destination,
        metavar="PATH",
        help="the SigMF pair's name, such as demo.sigmf-meta",
    )
    add("--jnr-db", type=float, default=15.0, metavar="DB", help="each jammer's (default: 15)")
    add("--rounds", type=count, default=1, metavar="N", help="of the episodes; more suit training")
    _seed(parser)
    _overwrite(parser)


def _train(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "-o",
        "--output",
        type=destination,
        required=True,
        metavar="MODEL",
        help="such as model.skops",
    )
    add(
        "--task",
        choices=("jamming", "emitter"),
        default="jamming",
        help="jamming (the default) is a network for any classes; emitter names single pulses",
    )
    add("--method", choices=("default", "paper"), default="default", help="which pipeline")
    add("--epochs", type=count, metavar="N", help="of the network (default: the pipeline's own)")
    add("--fine-tune", action="store_true", help="start from the pretrained network")
    add("--multilabel", action="store_true", help="allow mixtures, though the set holds none")
    add("--n-samples", type=count, metavar="N", help="record length (default: up to 2048)")
    _seed(parser)
    _overwrite(parser)
    _quiet(parser)
    _labelled_set(parser)


def _evaluate(parser: ArgumentParser) -> None:
    _model(parser)
    parser.add_argument("--n-samples", type=count, metavar="N", help=_OTHER_LENGTH)
    parser.add_argument(
        "--format", dest="output_format", choices=("table", "json"), default="table"
    )
    _labelled_set(parser)


def _model(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-m", "--model", type=Path, help="from skjam train or skjam.save (default: the pretrained)")
    add(
        "--trust",
        action="append",
        metavar="NAME",
        help="let the model's file use this type or function, which it can then call",
    )


def _seed(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="(default: 0)")


def _overwrite(parser: ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace existing outputs")


def _quiet(parser: ArgumentParser) -> None:
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress bar")


def _labelled_set(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="SET",
        help="annotated SigMF, a folder with a folder per class, or .npz, .mat or HDF5 with labels",
    )
    add = parser.add_argument_group("labelled sets").add_argument
    add("--labels", metavar="NAME", help="the array or annotation field of labels, or 'folder'")
    add("--groups", metavar="NAME", help="the array that says which records belong together")
    add("--max-windows", type=count, metavar="N", help="the most records from one recording")
    add("--no-bursts", dest="bursts", action="store_false", help="keep quiet stretches as well")
    _reader(parser)


def _reader(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading, where a file does not say").add_argument
    add("--sample-rate", type=hertz, metavar="HZ", help="such as 20e6 or 20M")
    add("--center-frequency", type=hertz, metavar="HZ", help="such as 9.4G")
    add("--input-format", dest="format", help="sigmf, raw, wav, npy, npz, mat, hdf5 or csv")
    add("--dtype", help="of raw samples: cf32, cs16, cs8, cu8 and so on")
    add("--key", help="the array, column or archive member; 'a,b' names I and Q")
    add("--channel", type=int, metavar="N", help="counted from 0")
    add("--layout", metavar="AXES", help="of an array, such as records,samples,iq")
    add("--decimal", metavar="MARK", help="of a CSV file: . or ,")
    add("--partial", action="store_true", help="read what is left of a file that was cut short")
