"""Swaps the parts of a model that skops would refuse or garble for plain ones, and back."""

import sys
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import partial
from inspect import isclass, ismodule, isroutine, signature
from typing import Any

import numpy as np
from scipy import stats


@dataclass
class SavedDistribution:
    """A frozen SciPy distribution, whose own state holds source code that loading would run."""

    name: str
    args: tuple[Any, ...]
    kwds: dict[str, Any]


@dataclass
class SavedMapping:
    """A dictionary whose keys JSON cannot hold: skops would read the key False as True."""

    items: list[tuple[Any, Any]]


def to_storable(model: Any) -> Any:
    """Return the model with stand-ins. It shares its arrays with the original, which is intact."""
    return _rebuilt(model, _stand_in, {})


def from_storable(stored: Any) -> Any:
    """Undo :func:`to_storable`, and default the parameters that are newer than the file."""
    return _rebuilt(stored, _original, {})


def _stand_in(part: Any) -> Any:
    if isclass(part) or isroutine(part):
        if "<" in getattr(part, "__qualname__", ""):
            raise TypeError(
                f"{part.__qualname__} has no name to be found by, and a file holds no code. "
                "Define it at the top level of a module"
            )
        return part
    kind = type(part)
    if isinstance(part, np.memmap):
        return np.asarray(part)
    if kind is complex:
        return np.complex128(part)
    if kind is dict and not _has_json_keys(part):
        return SavedMapping(list(part.items()))
    family: Any = getattr(part, "dist", None)
    if _is_scipy_family(family):
        return SavedDistribution(family.name, part.args, part.kwds)
    if kind.__name__ in ("MetadataRequest", "MethodMetadataRequest"):
        # The owner, named only in messages, closes a loop of references.
        owner = part.owner if isinstance(part.owner, str) else type(part.owner).__name__
        return _with_state(part, vars(part) | {"owner": owner})
    if _is_callback(part):
        return _with_state(part, _callback_parameters(part))
    if kind.__module__.startswith("skjam.") and hasattr(part, "__dict__"):
        # skjam's estimators read a pandas parameter only as an array.
        tables = {k: v.to_numpy() for k, v in vars(part).items() if hasattr(v, "to_numpy")}
        return _with_state(part, vars(part) | tables) if tables else part
    return part


def _callback_parameters(callback: Any) -> dict[str, Any]:
    """Leave out the state of the last fit (tensors, an optimiser): the next starts it anew."""
    # Defaults such as sink=print come back on loading, so they need no trust.
    defaults = [item for item in _defaults(type(callback)).items() if callable(item[1])]
    state = {k: v for k, v in vars(callback).items() if k[-1] != "_" and (k, v) not in defaults}
    # A Freezer swaps two of its parameters for its own methods.
    if getattr(state.get("schedule"), "__name__", None) == "_default_schedule":
        state["schedule"] = None
    if (
        isinstance(at := state.get("at"), partial)
        and getattr(at.func, "__name__", "") == "_epoch_at"
    ):
        state["at"] = at.keywords["epoch"]
    return state


def _original(part: Any) -> Any:
    if isinstance(part, SavedMapping):
        return dict(part.items)
    if isinstance(part, SavedDistribution):
        family = getattr(stats, part.name, None)
        if family is None or not _is_scipy_family(family):
            raise ValueError(f"SciPy has no distribution {part.name!r}")
        return family(*part.args, **part.kwds)
    if not isclass(part) and hasattr(part, "get_params"):
        for name, value in _defaults(type(part)).items():
            if not hasattr(part, name):
                setattr(part, name, value)
    return part


def _rebuilt(value: Any, convert: Callable[[Any], Any], done: dict[int, tuple[Any, Any]]) -> Any:
    """Convert every part, from the outside in. Only what changes is copied."""
    if id(value) in done:
        return done[id(value)][1]
    done[id(value)] = value, value  # Holding the value keeps its id from being used again.
    result = convert(value)

    def changed(items: Any) -> dict[Any, Any]:
        return {k: new for k, old in items if (new := _rebuilt(old, convert, done)) is not old}

    if isinstance(result, np.ndarray):
        items = np.ndenumerate(np.asarray(result)) if result.dtype == object else ()
        result = _with_items(result, changed(items))
    elif isinstance(result, dict):
        result = _with_items(result, changed(result.items()))
    elif type(result) in (list, tuple):
        if changes := changed(enumerate(result)):
            result = type(result)(_with_items(list(result), changes))
    elif not (isclass(result) or isroutine(result) or ismodule(result)) and (
        changes := changed(getattr(result, "__dict__", {}).items())
    ):
        result = _with_state(result, vars(result) | changes)
    done[id(value)] = value, result
    return result


def _with_items(container: Any, changes: dict[Any, Any]) -> Any:
    twin = copy(container) if changes else container
    for key, item in changes.items():
        twin[key] = item
    return twin


def _with_state(part: Any, state: dict[str, Any]) -> Any:
    twin = copy(part)
    object.__setattr__(twin, "__dict__", state)  # Frozen dataclasses refuse the usual way.
    return twin


def _defaults(kind: type) -> dict[str, Any]:
    parameters = signature(kind).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty}


def _has_json_keys(mapping: dict[Any, Any]) -> bool:
    kinds = set(map(type, mapping))
    return kinds <= {str} or kinds <= {int}


def _is_callback(part: Any) -> bool:
    # Where there is a callback skorch is loaded, and importing it otherwise would load torch.
    return isinstance(part, getattr(sys.modules.get("skorch.callbacks"), "Callback", ()))


def _is_scipy_family(family: Any) -> bool:
    return isinstance(family, stats.rv_continuous | stats.rv_discrete) and (
        type(getattr(stats, family.name, None)) is type(family)
    )
