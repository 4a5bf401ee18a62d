"""The model file: a skops archive with a header that gives skjam's format."""

import json
from collections.abc import Iterable
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import sklearn
import skops
import skops.io

from skjam import __version__
from skjam._files import replacing
from skjam.persistence._stand_ins import from_storable, to_storable
from skjam.persistence._trust import SKJAM_HOMES, allowed_names, full_name

# Raise it when an earlier release would misread a new file. Every earlier format must still load.
FORMAT = 1

_HEADER, _SCHEMA = "skjam.json", "schema.json"
# Members are stored as they are. This leaves room for a file that was zipped again.
_MAX_EXPANSION = 100
# These hold nothing but their parameters, so another scikit-learn cannot misread them.
_CONTAINERS = ("Pipeline", "FeatureUnion", "FrozenEstimator")


def save(model: Any, path: str | PathLike[str]) -> None:
    """Write an estimator, pipeline or search, fitted or not, to a file that holds no code.

    The model is read back before ``path`` is replaced in one step, so a failure leaves whatever
    was there before.

    Parameters
    ----------
    model : estimator
    path : str or path-like
        Any name; ``.skops`` is the usual ending.

    Raises
    ------
    TypeError
        If a part of the model, such as a lambda, cannot be stored.

    Examples
    --------
    >>> import tempfile
    >>> from skjam import LVQClassifier
    >>> model = LVQClassifier().fit([[0.0], [9.0]], ["a", "b"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(model, f"{folder}/model.skops")
    ...     load(f"{folder}/model.skops").predict([[8.0]]).tolist()
    ['b']
    """
    if isinstance(model, type) or not hasattr(model, "get_params"):
        raise TypeError(f"save takes an estimator and then a path; got a {type(model).__name__}.")
    header = {"format": FORMAT, "skjam": __version__}
    header |= {"scikit-learn": sklearn.__version__, "skops": skops.__version__}
    try:
        with ZipFile(BytesIO(skops.io.dumps(to_storable(model)))) as archive:
            data = _repacked(archive, header)
        from_storable(skops.io.loads(data, skops.io.get_untrusted_types(data=data)))
    except RecursionError as error:
        raise TypeError("The model cannot be saved: a part of it refers to itself.") from error
    except (TypeError, ValueError, AttributeError, ImportError, LookupError) as error:
        raise TypeError(f"The model cannot be saved: {str(error).rstrip('.')}.") from error
    with replacing(path) as temporary:
        temporary.write_bytes(data)


def load(path: str | PathLike[str], *, trusted: Iterable[Any] | None = None) -> Any:
    """Return the model in a file that :func:`save` wrote, in this release or an earlier one.

    No code from the file is run, and nothing is imported that is not trusted.

    Parameters
    ----------
    path : str or path-like
    trusted : list of types, functions or their full names, default=None
        What the file may use beyond skjam's and scikit-learn's estimators, scores and splitters,
        and skorch's common callbacks. A file can call whatever is listed.

    Raises
    ------
    TypeError
        If the file needs something that is not trusted. The message lists the names.
    ValueError
        If the file is damaged, is no model file, or is from a newer skjam.
    """
    if isinstance(trusted, bool):
        raise TypeError("trusted must list types, functions or their full names, not be a bool.")
    items = [trusted] if isinstance(trusted, str) or callable(trusted) else trusted or ()
    names = allowed_names() | {full_name(item) for item in items}
    header, data, needed = _read(Path(path))
    if unknown := [name for name in needed if name.startswith("skjam.") and name not in names]:
        raise ValueError(
            f"{path} uses {', '.join(unknown)}, which skjam {__version__} does not load unasked. "
            f"It was saved by skjam {header.get('skjam')}: if that is newer, upgrade. Otherwise, "
            f"and only if you know the file's source, pass trusted={unknown}."
        )
    if untrusted := [name for name in needed if name not in names]:
        raise TypeError(
            f"{path} uses types or functions that are not trusted. A file can call whatever is "
            f"trusted, so only if you know them and its source, pass trusted={untrusted}."
        )
    try:
        return from_storable(skops.io.loads(data, trusted=needed))
    except (ImportError, AttributeError) as error:
        raise ValueError(
            f"{path} needs something that is missing here: {error}. It was saved by skjam "
            f"{header.get('skjam')} with scikit-learn {header.get('scikit-learn')}."
        ) from error
    except Warning:  # One that the user has turned into an error says nothing of damage.
        raise
    except Exception as error:
        raise _damaged(path, error) from error


def _read(path: Path) -> tuple[dict[str, Any], bytes, list[str]]:
    """Return the header, the archive for skops, and the names that skops does not trust."""
    with path.open("rb") as file:
        # A wrong byte can surface as almost any exception of zipfile, json or skops.
        try:
            archive = ZipFile(file)
            claimed = sum(member.file_size for member in archive.infolist())
            if claimed > _MAX_EXPANSION * path.stat().st_size:
                raise ValueError(f"it claims to hold {claimed:,} bytes")
            header = json.loads(archive.read(_HEADER))
            if header["format"] <= FORMAT:
                data = _repacked(archive, header)
                return header, data, skops.io.get_untrusted_types(data=data)
        except Exception as error:
            raise _damaged(path, error) from error
    raise ValueError(
        f"{path} has format {header['format']}, from skjam {header.get('skjam')}, which is newer "
        f"than format {FORMAT} of skjam {__version__}. Upgrade skjam."
    )


def _damaged(path: Any, error: Exception) -> ValueError:
    return ValueError(f"{path} is damaged, or was not written by skjam.save ({error}).")


def _repacked(archive: ZipFile, header: dict[str, Any]) -> bytes:
    """Return a copy of the archive with this header, and its schema brought up to date."""
    schema = json.loads(archive.read(_SCHEMA), object_hook=_updated_node)
    buffer = BytesIO()
    with ZipFile(buffer, "w") as result:
        result.writestr(_HEADER, json.dumps(header))
        result.writestr(_SCHEMA, json.dumps(schema, separators=(",", ":")))
        for name in archive.namelist():
            if name not in (_HEADER, _SCHEMA):
                result.writestr(name, archive.read(name))
    return buffer.getvalue()


def _updated_node(node: dict[str, Any]) -> dict[str, Any]:
    module, name = node.get("__module__"), node.get("__class__")
    package = module.partition(".")[0] if isinstance(module, str) else None
    if package == "skjam" and name in SKJAM_HOMES:
        node["__module__"] = SKJAM_HOMES[name]
    elif package == "sklearn" and name in _CONTAINERS and node["__loader__"] == "ObjectNode":
        # A node without an id, since the other estimators share the old one and must still warn.
        state = node["content"]["content"]
        stamp = {k: v for k, v in state["_sklearn_version"].items() if k != "__id__"}
        state["_sklearn_version"] = stamp | {"content": json.dumps(sklearn.__version__)}
    return node
