"""The ``skjam`` command. Only the chosen subcommand's libraries are imported."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from skjam.cli._messages import describe, report
from skjam.cli._parser import make_parser

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return 0, or 1 after an error. Bad usage exits with 2."""
    parser = make_parser()
    arguments = parser.parse_args(argv)
    if arguments.command is None:
        parser.print_help()
        return 2
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", newline="")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: report("warning", str(message))
            status: int = import_module(f"skjam.cli._{arguments.command}").run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        report("error", "interrupted")
        return 130
    except BrokenPipeError:
        # The reader, such as head, has had enough. Python would complain when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        report("error", describe(error))
        return 1
    return status
