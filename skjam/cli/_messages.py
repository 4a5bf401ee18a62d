"""Errors and warnings as one line, in the command line's own terms."""

import re
import sys

_PHRASES = {
    "partial=True": "--partial",
    "bursts=False": "--no-bursts",
    "format=": "--input-format=",
}
_OPTION = re.compile(
    r"(?<![\w/.-])(sample_rate|center_frequency|dtype|key|channel|layout|decimal|labels|groups"
    r"|window|max_windows|n_samples|partial=True|bursts=False|format)(?:=|(?<=True)|(?<=False))"
)


def printable(text: str) -> str:
    """Spell out line breaks and control codes, which a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def describe(error: Exception) -> str:
    """Return the cause. The kind of exception is added where the message alone may not tell."""
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, ValueError | TypeError | OSError | ImportError):
        return str(error)
    return f"{type(error).__name__}: {error}"


def report(level: str, message: str) -> None:
    """Print a line to standard error, with the library's arguments named as options."""
    message = re.sub(
        r"trusted=\[(.*)\]", lambda m: "--trust " + m[1].replace(",", " --trust"), message
    )
    message = _OPTION.sub(_as_option, " ".join(message.split()))
    print(f"skjam: {level}: {printable(message)}", file=sys.stderr)


def _as_option(match: re.Match[str]) -> str:
    option = _PHRASES.get(match[0], "--" + match[0].replace("_", "-"))
    has_value = re.match(r"[\w'\"-]", match.string[match.end() :])
    return option if has_value else option.removesuffix("=")
