"""Keeps pickles independent of the package's layout, so that every later release opens them."""

import importlib
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar

# The version of the state that models pickle. The first had no number.
VERSION = 2
_VERSION_KEY = "_fastnn_pickle_version"

# What pickles of version 1 name in modules that are gone, and where each of those is now.
_MOVED = {
    "fastnn.history.History": "fastnn.History",
    "fastnn.optimizers.Adam": "fastnn.Adam",
    "fastnn.optimizers.SGD": "fastnn.SGD",
    "fastnn.optimizers.TrainingState": "fastnn.TrainingState",
    "fastnn.scaling.Scaling": "fastnn.Scaling",
    "fastnn.schedules.StepDecay": "fastnn.StepDecay",
    "fastnn.sklearn.link.Link": "fastnn.sklearn.weight_sync.WeightSync",
    "fastnn.stopping.EarlyStopping": "fastnn.EarlyStopping",
    "fastnn.training.DivergenceError": "fastnn.DivergenceError",
}

_Class = TypeVar("_Class", bound=type)


def public(module: str) -> Callable[[_Class], _Class]:
    """Make pickles and tracebacks name a class by the module from which users import it."""

    def rename(cls: _Class) -> _Class:
        type.__setattr__(cls, "__module__", module)
        return cls

    return rename


def versioned(state: dict[str, Any]) -> dict[str, Any]:
    """What `__getstate__` should return."""
    return state | {_VERSION_KEY: VERSION}


def unversioned(state: dict[str, Any]) -> dict[str, Any]:
    """The state that `versioned` was given. Raises if it comes from a later release."""
    state = dict(state)
    if (version := state.pop(_VERSION_KEY, 1)) > VERSION:
        raise ValueError(
            f"this pickle has version {version}, and this release reads up to {VERSION}: "
            "upgrade fastnn"
        )
    return state


def own_attributes(model: object) -> dict[str, Any]:
    """A model's plain attributes, with any that its user has added."""
    return {name: value for name, value in vars(model).items() if not name.startswith("_")}


class _FormerModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if (moved := _MOVED.get(f"{self.__name__}.{name}")) is None:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        module, _, new_name = moved.rpartition(".")
        return getattr(importlib.import_module(module), new_name)


def register_former_modules() -> None:
    """pickle imports `fastnn` before any module within it, and then finds these."""
    for former in _MOVED:
        module = former.rpartition(".")[0]
        sys.modules.setdefault(module, _FormerModule(module))
