"""Examples with what is known about them, whichever kind of file they came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn._utils.checks import refuse_masked
from fastnn._utils.columns import ColumnFinder
from fastnn._utils.frames import as_frame
from fastnn.data.images import image_shape

# Fewer values than this can count up by chance.
_FEWEST_COUNTED = 8
# Keys are also given out in steps. Others, such as 0.1 or 60, are more likely a grid or a clock.
_ROUND_STEPS = 2, 5, 10, 100
# A count that stays between these is taken for years, which carry a trend.
_YEARS = 1500, 2100


class DataError(ValueError):
    """Data cannot be used as it is. The message says where, why and what to do."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """A set of examples.

    Attributes
    ----------
    X : ndarray of shape (n_examples, n_inputs)
        The inputs, unscaled. Images are flat.
    y : ndarray of shape (n_examples,)
        Floats for regression, integers or text for classes. Empty if there are no targets.
    rows : ndarray of shape (n_examples,)
        Where each example stands in its source.
    row_name : {"row", "index"}
        What `rows` counts: a spreadsheet's rows from 1, or an array's indices from 0.
    columns, target_name, image_shape
        The inputs' names, the target's name and an image's (height, width), where known.
    ignored : tuple of str
        The columns of a table that were left out.
    unused : tuple of int
        The places in `X` of columns that only count the rows. Training gives them no influence.
    """

    X: NDArray[Any]
    y: NDArray[Any]
    rows: NDArray[np.intp]
    columns: tuple[str, ...] | None = None
    target_name: str | None = None
    image_shape: tuple[int, int] | None = None
    ignored: tuple[str, ...] = ()
    row_name: str = "index"
    unused: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.X)

    def __repr__(self) -> str:
        shape = self.image_shape
        inputs = (
            f"images of {shape[0]}×{shape[1]}" if shape else f"rows of {self.X.shape[1]:,} inputs"
        )
        return f"<Dataset: {len(self):,} {inputs}, {self.task if len(self.y) else 'no targets'}>"

    def __sizeof__(self) -> int:
        # Dask sends a large argument to each worker once, and a small one with every task.
        return self.X.nbytes + self.y.nbytes + self.rows.nbytes

    @property
    def is_regression(self) -> bool:
        return self.y.dtype.kind == "f"

    @property
    def task(self) -> str:
        return "regression" if self.is_regression else "classification"

    @property
    def left_out(self) -> tuple[str, ...]:
        """The names of the ignored and the unused columns."""
        unused = (self.columns[i] if self.columns else f"column {i + 1}" for i in self.unused)
        return (*self.ignored, *unused)

    def take(self, indices: NDArray[np.intp]) -> Self:
        """Return a copy that holds the examples at `indices`."""
        y = self.y[indices] if len(self.y) else self.y
        return replace(self, X=self.X[indices], y=y, rows=self.rows[indices])

    def with_columns(self, names: Sequence[str] | None) -> Self:
        """Return the inputs of these names, in this order. Without names, the order stands."""
        if names is None or self.columns is None or tuple(names) == self.columns:
            return self
        finder = ColumnFinder(self.columns, error=DataError)
        places = finder.find_all(names, "the examples lack columns that the model was trained on:")
        return replace(self, X=self.X[:, places], columns=tuple(names), unused=())

    def keeping(self, columns: Sequence[str | int]) -> Self:
        """Return the set with these columns in use: names, or numbers from 1."""
        if not columns:
            return self
        names = self.columns or [str(i + 1) for i in range(self.X.shape[1])]
        finder = ColumnFinder(names, error=DataError)
        kept = {c - 1 if isinstance(c, int) else finder.find(c) for c in columns}
        return replace(self, unused=tuple(i for i in self.unused if i not in kept))


class Data(NamedTuple):
    """What a source holds: examples to learn from, and perhaps a test set of its own."""

    train: Dataset
    test: Dataset | None = None


# A source's "train" and "test" sets, each read only when it is wanted.
Parts = dict[str, Callable[[], Dataset]]


def without_counters(dataset: Dataset) -> Dataset:
    """Mark the columns that only count the rows as unused, unless there is no other."""
    columns = () if dataset.image_shape else dataset.X.T
    counters = tuple(i for i, column in enumerate(columns) if counts_rows(column))
    return replace(dataset, unused=counters) if len(counters) < len(columns) else dataset


def wrap(X: ArrayLike, y: ArrayLike | None) -> Dataset:
    """Check arrays or data frames, and wrap them as they are."""
    frame, target_name = as_frame(X), getattr(y, "name", None)
    X = unmasked(frame.numbers() if frame else X, "X")
    if target := as_frame(y, "y"):
        y, target_name = (
            (target.column(0), target.names[0])
            if len(target.names) == 1
            else (target.numbers(), None)
        )
    if X.dtype.kind not in "buif":
        raise DataError(f"the inputs must be numbers, not {X.dtype}")
    if X.ndim == 0 or X.size == 0:
        raise DataError(f"there are no examples: the inputs have shape {X.shape}")
    flat = X.reshape(len(X), -1)
    columns = frame.names if frame else None
    _check_finite(flat, "inputs", columns)
    targets = np.empty(0) if y is None else _target_vector(unmasked(y, "y"), len(X))
    target_name = None if target_name in (None, "") else str(target_name)
    return Dataset(flat, targets, np.arange(len(X)), columns, target_name, image_shape(X))


def unmasked(values: ArrayLike, name: str) -> NDArray[Any]:
    refuse_masked(name, values)
    return np.asarray(values)


def counts_rows(values: NDArray[Any]) -> bool:
    """Whether a column numbers the rows, even if they were shuffled or a few were deleted."""
    if len(values) < _FEWEST_COUNTED or values[0] % 1 or values[0] == values[1]:
        return False
    step = float(values[1]) - float(values[0])
    if step in _ROUND_STEPS and len(values) >= 100 and (np.diff(values) == step).all():
        return True
    if not len(values) - 1 <= float(values.max()) - float(values.min()) < 1.25 * len(values):
        return False
    if _YEARS[0] <= values.min() and values.max() <= _YEARS[1]:
        return False
    return not (values % 1).any() and bool(np.diff(np.sort(values)).all())


def is_one_hot(y: NDArray[Any]) -> bool:
    return bool(y.ndim == 2 and np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all())


def _target_vector(y: NDArray[Any], n_examples: int) -> NDArray[Any]:
    if y.shape[:1] != (n_examples,):
        raise DataError(f"there are {n_examples:,} examples, but the targets have shape {y.shape}")
    if y.dtype.kind == "O":
        for place, value in enumerate(y.flat):
            if not isinstance(value, str | bytes | Real | np.bool_) or value != value:
                example = place * n_examples // y.size
                raise DataError(f"the target of example {example} is {value!r}")
        y = np.array(y.tolist())
    if y.dtype.kind not in "uif":
        y = y.astype(np.int64 if y.dtype.kind == "b" else str)
    _check_finite(y, "targets")
    if y.size == n_examples:
        return y.reshape(-1)
    if is_one_hot(y):
        return np.asarray(y.argmax(axis=1))
    raise DataError(
        f"the targets have shape {y.shape}, not one value per example; "
        "fastnn.MLP.fit takes several targets"
    )


def _check_finite(values: NDArray[Any], name: str, columns: Sequence[str] | None = None) -> None:
    # The extremes show NaN and infinity too, without a mask the size of the data.
    if values.dtype.kind == "f" and not np.isfinite([values.min(), values.max()]).all():
        example, column = divmod(int(np.argmin(np.isfinite(values))), values[0].size)
        where = f", in column {columns[column]!r}" if columns else ""
        raise DataError(f"the {name} of example {example} hold NaN or infinity{where}")
