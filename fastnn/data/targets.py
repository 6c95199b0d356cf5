"""Whether targets are classes or quantities."""

from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from fastnn._utils.counters import are_whole as are_whole
from fastnn._utils.errors import DataError
from fastnn._utils.text import fold, text_array

Task = Literal["classification", "regression"]

# Up to this many different whole numbers are class codes, if they repeat.
_FEW_CODES = 20
# Up to this many, counted without a gap from 0 or 1, could be either: letters, or ages.
MANY_CODES = 100
_CLASS_NAMES = ("label", "labels", "class")


def for_task(y: NDArray[Any], task: Task | None, name: str | None = None) -> NDArray[Any]:
    """Return floats for regression, and integers or text for classes.

    Without a `task`, the values and the target's `name` decide.
    """
    if task not in (None, *get_args(Task)):
        raise ValueError(f"task must be 'classification' or 'regression', got {task!r}")
    if y.dtype == bool and task != "regression":
        return y
    if y.dtype.kind in "UO":
        if task == "regression":
            raise DataError(f"regression needs numbers, but the targets hold {str(y[0])!r}")
        if task is None:
            _refuse_near_twins(y)
        return y
    if (task or _guess_task(y, name)) == "regression":
        return y.astype(np.float64)
    if y.dtype == np.uint64 and y.max() >= 2**63:
        return y
    return y.astype(np.int64) if are_whole(y) else np.array(y.astype(str).tolist())


def encode(y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted labels, and each row's place among them."""
    if y.dtype != object:
        return np.unique(y, return_inverse=True)
    labels = sorted(set(y.tolist()))
    places = {label: place for place, label in enumerate(labels)}
    return np.array(labels, object), np.array([places[label] for label in y.tolist()], np.intp)


def like_labels(y: NDArray[Any], labels: NDArray[Any]) -> NDArray[Any]:
    """Spell `y` as a model's `labels` are spelled, whatever its letter case."""
    known = [str(label) for label in labels.tolist()]
    if labels.dtype.kind in "uif" and y.dtype.kind in "uif":
        return for_task(y, "classification") if are_whole(y) else y
    spelling = {fold(label): label for label in known} | {label: label for label in known}
    found, positions = encode(y)
    spelled = [
        spelling.get(text, spelling.get(fold(text), text)) for text in map(str, found.tolist())
    ]
    return text_array(spelled)[positions]


def unknown_labels(y: NDArray[Any], labels: NDArray[Any]) -> list[Any]:
    """The values of `y` that are none of `labels`. Raises `DataError` if all are."""
    known = {*labels.tolist(), *map(str, labels.tolist())}
    found = encode(y)[0].tolist()
    unknown = [label for label in found if label not in known and str(label) not in known]
    if unknown and len(unknown) == len(found):
        raise DataError(
            f"the model knows none of the test set's labels, such as {unknown[0]!r}; "
            f"its own are {labels[:10].tolist()}"
        )
    return unknown


def refuse_scattered_codes(y: NDArray[Any]) -> None:
    """Prices in whole units would become one class each."""
    codes = np.unique(y)
    if len(codes) > MANY_CODES and int(codes[-1]) - int(codes[0]) > 1.2 * len(codes):
        raise DataError(
            f"y holds {len(codes):,} different integers from {codes[0]} to {codes[-1]}, which "
            'could be classes or a quantity; pass task="classification" or task="regression"'
        )


def _guess_task(y: NDArray[Any], name: str | None) -> Task:
    if not are_whole(y):
        return "regression"
    codes = np.unique(y)
    if len(codes) <= _FEW_CODES and 2 * len(codes) <= len(y):
        return "classification"
    are_counted = len(codes) <= MANY_CODES and codes[0] in (0, 1) and (np.diff(codes) == 1).all()
    if are_counted or fold(name or "") in _CLASS_NAMES:
        raise DataError(
            f"the targets are whole numbers from {codes[0]:g} to {codes[-1]:g}, which could be "
            "classes or a quantity; pass --task classification or --task regression"
        )
    return "regression"


def _refuse_near_twins(y: NDArray[np.str_]) -> None:
    seen: dict[str, str] = {}
    for label in np.unique(y).tolist():
        other = seen.setdefault(fold(label).removesuffix("."), label)
        if other != label:
            raise DataError(
                f"the labels {other!r} and {label!r} look like one class; spell them "
                "alike, or pass --task classification to keep them as two classes"
            )
