"""Where results may go: never onto an input, and onto an old output only when asked."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from skjam._files import check_destination
from skjam.io._read import expanded, files_of, format_by_name


def path_for_each(path: Path, files: Sequence[str], suffix: str) -> list[Path]:
    """Return an output for each file: ``path`` itself, or a name in it or after it."""
    if len(files) == 1 and not path.is_dir():
        return [path]
    whole = [Path(os.path.abspath(file)) for file in files]
    root = os.path.commonpath([file.parent for file in whole])
    names = ["_".join(file.relative_to(root).parts) for file in whole]
    stems = [Path(name).stem for name in names]
    names = stems if len(set(stems)) == len(stems) else names
    if path.is_dir():
        return [path / (name + suffix) for name in names]
    return [path.with_name(f"{path.stem}-{name}{path.suffix or suffix}") for name in names]


def check_outputs(
    outputs: Iterable[Path], inputs: Iterable[str | Path | None], overwrite: bool
) -> None:
    """Refuse, before any work is done, outputs that cannot or must not be written."""
    sources = [expanded(name) for name in inputs if name is not None]
    protected = {_identity(file) for source in sources for file in files_of(source)}
    folders = [source.resolve() for source in sources if source.is_dir()]
    taken = set()
    for output in outputs:
        target = check_destination(output)
        if target in taken:
            raise ValueError(f"{output} would be written twice. Give each output its own name.")
        taken.add(target)
        if not target.exists():
            continue
        in_set = format_by_name(target) and any(map(target.is_relative_to, folders))
        if in_set or _identity(target) in protected:
            raise ValueError(
                f"{output} is an input, and is never overwritten. Choose another name."
            )
        if not overwrite:
            raise FileExistsError(f"{output} exists. Choose another name, or pass --overwrite.")


def _identity(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_dev, status.st_ino
