"""Examples with what is known about them, whichever kind of file they came from."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Narrower rows that happen to be square, such as 16 or 100 measurements, are seldom images.
_SMALLEST_FLAT_IMAGE = 16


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
    """

    X: NDArray[Any]
    y: NDArray[Any]
    rows: NDArray[np.intp]
    columns: tuple[str, ...] | None = None
    target_name: str | None = None
    image_shape: tuple[int, int] | None = None
    ignored: tuple[str, ...] = ()
    row_name: str = "index"

    def __len__(self) -> int:
        return len(self.X)

    def __sizeof__(self) -> int:
        # Dask sends a large argument to each worker once, and a small one with every task.
        return self.X.nbytes + self.y.nbytes + self.rows.nbytes

    @property
    def is_regression(self) -> bool:
        return self.y.dtype.kind == "f"

    @property
    def task(self) -> str:
        return "regression" if self.is_regression else "classification"

    def take(self, indices: NDArray[np.intp]) -> Self:
        """Return a copy that holds the examples at `indices`."""
        y = self.y[indices] if len(self.y) else self.y
        return replace(self, X=self.X[indices], y=y, rows=self.rows[indices])


class Data(NamedTuple):
    """What a source holds: examples to learn from, and perhaps a test set of its own."""

    train: Dataset
    test: Dataset | None = None


# A source's "train" and "test" sets, each read only when it is wanted.
Parts = dict[str, Callable[[], Dataset]]


def from_arrays(X: ArrayLike, y: ArrayLike | None = None) -> Dataset:
    """Check arrays and wrap them as a `Dataset`.

    Parameters
    ----------
    X : array-like
        Rows of numbers, or images of shape (n_examples, height, width).
    y : array-like, optional
        Floats to estimate, or integer, text or one-hot labels.
    """
    X = np.asarray(X)
    if X.dtype.kind not in "buif":
        raise DataError(f"the inputs must be numbers, not {X.dtype}")
    if X.ndim == 0 or X.size == 0:
        raise DataError(f"there are no examples: the inputs have shape {X.shape}")
    flat = X.reshape(len(X), -1)
    _check_finite(flat, "inputs")
    targets = np.empty(0) if y is None else _target_vector(np.asarray(y), len(X))
    return Dataset(flat, targets, np.arange(len(X)), image_shape=_image_shape(X))


def square_shape(n_pixels: int) -> tuple[int, int] | None:
    side = math.isqrt(n_pixels)
    return (side, side) if side * side == n_pixels else None


def flat_image_shape(n_inputs: int) -> tuple[int, int] | None:
    """The shape that rows of this width would have if they were images."""
    return square_shape(n_inputs) if n_inputs >= _SMALLEST_FLAT_IMAGE**2 else None


def _image_shape(X: NDArray[Any]) -> tuple[int, int] | None:
    if X.ndim == 3 or X.shape[3:] == (1,):
        return X.shape[1], X.shape[2]
    shape = flat_image_shape(X.shape[1]) if X.ndim == 2 else None
    return shape if shape and (X.dtype == np.uint8 or 0 <= X.min() <= X.max() <= 1) else None


def _target_vector(y: NDArray[Any], n_examples: int) -> NDArray[Any]:
    if y.shape[:1] != (n_examples,):
        raise DataError(f"there are {n_examples:,} examples, but the targets have shape {y.shape}")
    if y.dtype.kind == "O":
        y = np.array(y.tolist())
    if y.dtype.kind not in "uif":
        y = y.astype(np.int64 if y.dtype.kind == "b" else str)
    _check_finite(y, "targets")
    if y.size == n_examples:
        return y.reshape(-1)
    if y.ndim == 2 and np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all():
        return np.asarray(y.argmax(axis=1))
    raise DataError(
        f"the targets have shape {y.shape}, not one value per example; "
        "fastnn.MLP.fit takes several targets"
    )


def _check_finite(values: NDArray[Any], name: str) -> None:
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        example = np.argmin(np.isfinite(values).reshape(len(values), -1).all(axis=1))
        raise DataError(f"the {name} of example {example} hold NaN or infinity")
