"""Examples with what is known about them, whichever kind of file they came from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastnn._utils.columns import ColumnFinder
from fastnn._utils.errors import DataError as DataError
from fastnn.data import frames, targets


class OneHot(NamedTuple):
    """The labels that the columns of one-hot targets stand for: a frame's names, or positions."""

    labels: tuple[Any, ...]
    is_named: bool


@dataclass(frozen=True, eq=False)
class Dataset:
    """A set of examples.

    Attributes
    ----------
    X : ndarray or polars.DataFrame of shape (n_examples, n_inputs)
        The inputs, unscaled. Images are flat. A table that holds anything but numbers, or has
        gaps, is a frame.
    y : ndarray of shape (n_examples,) or, for several targets, (n_examples, n_targets)
        Floats for regression; integers, booleans or text for classes. Empty without targets.
    rows : ndarray of shape (n_examples,)
        Where each example stands in its source.
    row_name : {"row", "index"}
        What `rows` counts: a spreadsheet's rows from 1, or an array's indices from 0.
    columns, target_names, image_shape
        The inputs' names, the targets' names and an image's (height, width), where known.
    reasons : dict
        Why each of a table's other columns was left out.
    unused : tuple of int
        The places in `X` of columns that only count the rows. Training gives them no influence.
    kept : tuple of int
        The places of columns that are to be used, whatever they look like.
    day_first : bool or None
        How a table's dates were written, if that mattered.
    decimal_mark : {".", ","} or None
        How its numbers were written, if they showed it.
    n_unlabelled : int
        How many rows of a table were left out because their target is missing.
    identifiers : dict
        In a table read for prediction, the columns that tell its rows apart, as text.
    one_hot : OneHot or None
        If the targets were one-hot, what their columns stand for.
    counters : tuple of str
        The columns in `reasons` that were left out because their numbers count the rows.
    """

    X: Any
    y: NDArray[Any]
    rows: NDArray[np.intp]
    columns: tuple[str, ...] | None = None
    target_names: tuple[str, ...] = ()
    image_shape: tuple[int, int] | None = None
    reasons: Mapping[str, str] = field(default_factory=dict)
    row_name: str = "index"
    unused: tuple[int, ...] = ()
    kept: tuple[int, ...] = ()
    day_first: bool | None = None
    decimal_mark: str | None = None
    n_unlabelled: int = 0
    identifiers: Mapping[str, list[str | None]] = field(default_factory=dict)
    one_hot: OneHot | None = None
    counters: tuple[str, ...] = ()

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
        size: int = self.X.nbytes if self.is_matrix else self.X.estimated_size()
        return size + self.y.nbytes + self.rows.nbytes

    @property
    def is_matrix(self) -> bool:
        return isinstance(self.X, np.ndarray)

    @property
    def is_regression(self) -> bool:
        return self.y.dtype.kind == "f"

    @property
    def task(self) -> str:
        return "regression" if self.is_regression else "classification"

    @property
    def target_name(self) -> str | None:
        return self.target_names[0] if len(self.target_names) == 1 else None

    @property
    def ignored(self) -> tuple[str, ...]:
        return tuple(self.reasons)

    @property
    def left_out(self) -> dict[str, str]:
        """The ignored and the unused columns, each with its reason."""
        unused = (self.columns[i] if self.columns else f"column {i + 1}" for i in self.unused)
        return {**self.reasons, **dict.fromkeys(unused, "identifier")}

    @property
    def kinds(self) -> dict[str, str] | None:
        """What each column holds, as in `TableModel.kinds`, if the columns have names."""
        if self.is_matrix:
            return None if self.columns is None else dict.fromkeys(self.columns, "number")
        return frames.kinds_of(self.X)

    @property
    def table(self) -> Any:
        """The inputs as a frame if they have names, and otherwise as they are."""
        return self.X if self.columns is None else frames.to_frame(self.X, self.columns)

    @cached_property
    def codes(self) -> NDArray[Any]:
        """A number for each cell, by which copies of a row are recognised."""
        return self.X if self.is_matrix else frames.to_matrix(self.X)

    def obstacles(self) -> list[str]:
        """What keeps the inputs from being plain numbers, such as one `MLP` takes."""
        if not self.is_matrix:
            return frames.obstacles(self.X, self.rows)
        return [] if are_finite(self.X) else ["the inputs hold NaN or infinity"]

    def as_numbers(self) -> Self:
        """Return the set with a matrix of inputs, or name every column that is in the way."""
        if obstacles := self.obstacles():
            raise DataError(f"an MLP takes only numbers without gaps, but {', '.join(obstacles)}")
        return self if self.is_matrix else replace(self, X=self.codes)

    def take(self, indices: NDArray[np.intp]) -> Self:
        """Return a copy that holds the examples at `indices`."""
        y = self.y[indices] if len(self.y) else self.y
        return replace(self, X=self.X[indices], y=y, rows=self.rows[indices], identifiers={})

    def for_task(self, task: targets.Task | None) -> Self:
        """Return the set with its targets as classes or as quantities; by default, as they look."""
        if task is None and self.image_shape and targets.are_whole(self.y):
            task = "classification"
        return replace(self, y=targets.for_task(self.y, task, self.target_name))

    def with_columns(self, names: Sequence[str] | None) -> Self:
        """Return the inputs of these names, in this order. Without names, the order stands."""
        if names is None or self.columns is None or tuple(names) == self.columns:
            return self
        finder = ColumnFinder(self.columns, error=DataError)
        places = finder.find_all(names, "the examples lack columns that the model was trained on:")
        X = frames.pack(self.table[:, places].to_dict())
        return replace(self, X=X, columns=tuple(names), unused=(), kept=())

    def keeping(self, columns: Sequence[str | int]) -> Self:
        """Return the set with these columns in use: names, or numbers from 1."""
        if not columns:
            return self
        columns = [columns] if isinstance(columns, str | int) else columns
        names = self.columns or [str(i + 1) for i in range(self.X.shape[1])]
        finder = ColumnFinder(names, error=DataError)
        kept = {c - 1 if isinstance(c, int) else finder.find(c) for c in columns}
        if not kept <= set(range(len(names))):
            raise DataError(f"the columns to keep are numbered from 1 to {len(names)}")
        unused = tuple(i for i in self.unused if i not in kept)
        return replace(self, unused=unused, kept=tuple(sorted(kept)))


def require_dataset(dataset: object, caller: str) -> None:
    if not isinstance(dataset, Dataset):
        raise TypeError(
            f"{caller} takes one Dataset, such as splits.test or data.from_arrays(X, y), "
            f"not a {type(dataset).__name__}"
        )


class Data(NamedTuple):
    """What a source holds: examples to learn from, and perhaps a test set of its own."""

    train: Dataset
    test: Dataset | None = None


# A source's "train" and "test" sets, each read only when it is wanted.
Parts = dict[str, Callable[[], Dataset]]


def are_finite(values: NDArray[Any]) -> bool:
    # The extremes show NaN and infinity too, without a mask the size of the data.
    return values.dtype.kind != "f" or bool(
        np.isfinite([values.min(initial=0), values.max(initial=0)]).all()
    )
