"""Writing a file so that it is either whole or untouched."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


def check_destination(path: str | os.PathLike[str]) -> Path:
    """Return the file that writing to ``path`` would replace, through any links."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{path}: the folder {target.parent} does not exist.")
    if target.exists() and not target.is_file():
        raise OSError(f"{path} is a folder or a device. Name a file.")
    if not os.access(target.parent, os.W_OK) or (
        target.exists() and not os.access(target, os.W_OK)
    ):
        raise PermissionError(f"{path}: no permission to write it.")
    return target


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path of the same name, whose file becomes ``path`` if all goes well."""
    target = check_destination(path)
    with TemporaryDirectory(dir=target.parent, prefix=".skjam-") as folder:
        temporary = Path(folder, Path(path).name)
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
