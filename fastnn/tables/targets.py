"""What a table's model predicts: labels or values, from the user's y."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn._utils.checks import one_of, refuse_rows
from fastnn._utils.frames import as_frame
from fastnn._utils.text import text_array
from fastnn.core.targets import Targets
from fastnn.mlp.head import ClassWeight, Head
from fastnn.mlp.inputs import numeric_array
from fastnn.mlp.scaling import Scaling
from fastnn.tables.cells import as_cells, as_coded
from fastnn.tables.columns import is_missing, kind_of

TASKS = ("classification", "regression")


@dataclass(frozen=True, eq=False)
class Target:
    """`y` holds output numbers for classification, and scaled values for regression."""

    names: tuple[str, ...]
    labels: NDArray[Any] | None
    scaling: Scaling | None
    y: NDArray[Any]
    weights: NDArray[np.float64] | None

    @property
    def head(self) -> Head:
        if self.labels is None:
            return Head("squared_error", "identity", self.y.shape[1])
        return Head("cross_entropy", "softmax", len(self.labels), self.labels)

    def for_engine(
        self, rows: Any = slice(None), smoothing: float = 0.0, outputs: NDArray[Any] | None = None
    ) -> Targets:
        """`outputs` of a network for these rows take the place of their own targets."""
        head, weights = self.head, None if self.weights is None else self.weights[rows]
        y = self.y[rows] if outputs is None else outputs
        return Targets(head.width, np.float32, str(head.loss), head.output, y, weights, smoothing)


def read_target(
    y: Any, task: str, rows: int, sample_weight: ArrayLike | None, class_weight: ClassWeight
) -> Target:
    classifies = one_of("task", task, TASKS) == "classification"
    if (frame := as_frame(y, "y")) is not None:
        names = frame.names
        cells = frame.column(0) if len(names) == 1 else frame.numbers()
    else:
        name, cells = getattr(y, "name", None), as_cells(y)
        names = () if name in (None, "") else (str(name),)
    if cells.ndim not in (1, 2) or cells.size == 0 or len(cells) != rows:
        raise ValueError(f"y must have one entry for each of {rows} rows, not {cells.shape}")
    cells, labels, scaling = cells.reshape(rows, -1), None, None
    numbers: NDArray[Any]
    if classifies:
        if cells.shape[1] > 1:
            raise ValueError(f"classification takes one target, not {cells.shape[1]}")
        labels, numbers = _classes(cells[:, 0])
    else:
        numbers = numeric_array("y", cells).astype(np.float64)
        refuse_rows("y", np.isfinite(numbers), "is missing or infinite")
        numbers = _without_wild_values(numbers)
        scaling = Scaling.standardize(numbers)
        numbers = scaling.apply(numbers).astype(np.float32)
    head = Target(names, labels, scaling, numbers, None).head
    weights = head.row_weights(numbers, sample_weight, class_weight)
    return Target(names, labels, scaling, numbers, weights)


def label_array(labels: list[Any]) -> NDArray[Any]:
    array = text_array(labels) if isinstance(labels[0], str) else np.array(labels)
    array.flags.writeable = False
    return array


def _classes(cells: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int32]]:
    distinct, places = as_coded(cells)
    refuse_rows("y", np.array([not is_missing(cell) for cell in distinct])[places], "is missing")
    kinds = {kind_of(cell) for cell in distinct}
    if len(kinds) > 1 or not kinds <= {"category", "number", "boolean"}:
        raise ValueError("labels must be all numbers, all booleans or all text")
    labels = label_array(distinct)
    if kinds == {"number"} and (labels.dtype == object or not np.isfinite(labels).all()):
        raise ValueError("numbers that are labels must be finite floats or 64-bit integers")
    if len(labels) < 2:
        raise ValueError(f"y has only one class, {distinct[0]!r:.40}: there is nothing to learn")
    labels, numbers = np.unique(labels, return_inverse=True)
    labels.flags.writeable = False
    return labels, numbers.astype(np.int32)[places]


def _without_wild_values(y: NDArray[np.float64]) -> NDArray[np.float64]:
    """Pull the few values that lie far beyond all the others back to the others' edge.

    One of them would own the squared error and the scaling. A long tail is kept, since its mean
    is what is asked for.
    """
    few = min(max(2, len(y) // 500), len(y) // 10)
    low, high = np.partition(y, (few, len(y) - 1 - few), axis=0)[[few, -1 - few]]
    # Where the others are all alike, the few are all that there is to learn.
    margin = np.where(high > low, 3 * (high - low), np.inf)
    return np.where((y < low - margin) | (y > high + margin), y.clip(low, high), y)
