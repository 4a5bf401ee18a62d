"""How the readers refuse a file: one line with its name, the cause and the remedy."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from skjam._validation import check_number

MAX_BYTES = 8 * 2**30
# Deflate packs at most 1,032 bytes into one, and widening int8 pairs to complex64 adds four times.
MAX_EXPANSION = 1032 * 4


class Refusal(ValueError):
    """An error that gives its own cause and remedy, so ``decoding`` lets it pass."""


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before the message of a ValueError or ImportError that has none."""
    try:
        yield
    except (ValueError, ImportError) as error:
        if hasattr(error, "filename"):
            raise
        kind = ImportError if isinstance(error, ImportError) else ValueError
        named: Any = kind(f"{path}: {' '.join(str(error).split())}")
        named.filename = path
        raise named from error


@contextmanager
def decoding(format_name: str) -> Iterator[None]:
    """Turn whatever a format's library raises on a damaged file into a ValueError."""
    try:
        yield
    except (FileNotFoundError, PermissionError, ImportError, Refusal):
        raise
    except Exception as error:  # The libraries promise no exception types for bad input.
        raise ValueError(
            f"is damaged or not {format_name} ({str(error) or type(error).__name__}). "
            "Copy or save it again, or name its real format with format=."
        ) from error


def require(module: str) -> Any:
    """Import a library of the ``io`` extra."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(f"reading it needs {module}: pip install 'skjam[io]'") from error


def check_size(n_bytes: int, remedy: str, file: Path | None = None) -> None:
    """Refuse to load more than the limit, or more than ``file`` could possibly hold."""
    if file is not None and n_bytes > max(2**26, MAX_EXPANSION * file.stat().st_size):
        raise Refusal(
            f"claims {n_bytes:,} bytes of data but is only {file.stat().st_size:,} bytes long. "
            "Copy or save it again."
        )
    if n_bytes > MAX_BYTES:
        raise Refusal(
            f"would take {n_bytes / 2**30:,.1f} GiB of memory at once, and the limit is "
            f"{MAX_BYTES / 2**30:g} GiB. {remedy}"
        )


def check_complete(complete: bool, cause: str, partial: bool) -> None:
    """Refuse a file that was cut short, unless the caller asked for what is left."""
    if not (complete or partial):
        raise ValueError(f"{cause}. Copy it again, or pass partial=True to read what is there.")


def choose_channel(channel: int | None, n_channels: int, other_remedy: str = "") -> int:
    """Return the channel to read. With several, the caller has to say which."""
    if channel is None:
        if n_channels > 1:
            raise ValueError(
                f"holds {n_channels} channels. Choose one with channel= (0 to {n_channels - 1})"
                f"{other_remedy}."
            )
        return 0
    check_number("channel", channel, at_least=0, below=n_channels, integer=True)
    return int(channel)


def listing(names: Iterable[Any], limit: int = 12) -> str:
    """Join names for a message, cutting a long list short."""
    items = [str(name)[:80] for name in names]
    rest = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + rest or "nothing"
