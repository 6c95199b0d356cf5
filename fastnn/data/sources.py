"""One way in for every kind of source: a name, a folder, or a file."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn.data import idx_folder, named, npz, table, targets
from fastnn.data.dataset import Data, DataError, Dataset, Parts, without_counters, wrap
from fastnn.data.targets import Task

Source = str | os.PathLike[str]


class Model(Protocol):
    """What reading needs to know of a `fastnn.MLP`."""

    @property
    def sizes(self) -> tuple[int, ...]: ...
    @property
    def labels(self) -> NDArray[Any] | None: ...
    @property
    def columns(self) -> tuple[str, ...] | None: ...
    @property
    def target_name(self) -> str | None: ...


def load(
    source: Source,
    *,
    test: Source | None = None,
    target: str | None = None,
    task: Task | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    labelled: bool = True,
) -> Data:
    """Read examples to learn from.

    Parameters
    ----------
    source : str or path-like
        "mnist", "fashion-mnist", "digits", a folder of IDX files, an .npz file or a CSV file.
    test : str or path-like, optional
        A separate source for the test set.
    target : str, optional
        The name of a table's target column, or its number from 1 if there is no header.
    task : {"classification", "regression"}, optional
        By default, text and a few different whole numbers are classes.
    ignore : sequence of str
        Columns of a table to leave out.
    keep : sequence of str
        Columns to use although they seem only to name or count the rows: names, or numbers from 1.
    labelled : bool
        If false, targets that are missing or unclear are no error, and `y` is then empty.

    Raises
    ------
    DataError
        If the data is damaged or ambiguous. The message names the place and the cause.
    """
    with _naming(source):
        parts = _open_arrays(source)
        if parts is None:
            train = table.read_table(Path(source), target, task, ignore, keep, labelled)
        elif target is not None or ignore:
            raise DataError("it has no named columns for --target or --ignore to choose from")
        elif "train" not in parts and labelled:
            raise DataError("it holds no training set")
        else:
            train = parts.pop("train" if "train" in parts else "test")()
            train = without_counters(train).keeping(keep)
        if not len(train.y) and not labelled:
            return Data(train)
        train = _labelled(train)
        if task is None and train.image_shape and targets.are_whole(train.y):
            task = "classification"
        train = replace(train, y=targets.for_task(train.y, task, train.target_name))
    if test is None and "test" not in (parts or ()):
        return Data(train)
    labels = None if train.is_regression else np.unique(train.y)
    shape = train.X.shape[1], train.columns, train.target_name
    part = "test" if test is None else None
    return Data(train, _load_like(test or source, *shape, labels, labelled=True, part=part))


def from_arrays(
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    task: Task | None = None,
    keep: Sequence[str | int] = (),
) -> Dataset:
    """Check arrays or data frames, and wrap them as a `Dataset` with their names.

    Parameters
    ----------
    X : array-like or data frame
        Rows of numbers, or images of shape (n_examples, height, width).
    y : array-like, optional
        Floats to estimate, or integer, text or one-hot labels.
    task : {"classification", "regression"}, optional
        Overrides what the type of `y` says.
    keep : sequence of str or int
        Columns to use although they only count the rows: names, or numbers from 1.
    """
    dataset = without_counters(wrap(X, y)).keeping(keep)
    if dataset.unused:
        names = ", ".join(map(repr, dataset.left_out))
        warnings.warn(
            f"a column that only counts the rows is not used: {names}; see keep=", stacklevel=2
        )
    if task is not None:
        return replace(dataset, y=targets.for_task(dataset.y, task))
    if dataset.y.dtype.kind in "ui":
        targets.refuse_scattered_codes(dataset.y)
    return dataset


def load_for(
    model: Model,
    source: Source,
    *,
    labelled: bool = True,
    target: str | None = None,
    training: bool = False,
) -> Dataset:
    """Read examples for a trained model: the source's test set if it has one, else all of it.

    A table's columns are matched to the model's by name, and any others are left out.

    Parameters
    ----------
    labelled : bool
        Whether targets are needed.
    target : str, optional
        The target column, if its name is not the one that the model was trained with.
    training : bool
        Read the source's training set, if it has one, and not its test set.
    """
    shape = model.sizes[0], model.columns, target or model.target_name
    return _load_like(source, *shape, model.labels, labelled, "train" if training else None)


def _load_like(
    source: Source,
    n_inputs: int,
    columns: tuple[str, ...] | None,
    target: str | None,
    labels: NDArray[Any] | None,
    labelled: bool,
    part: str | None = None,
) -> Dataset:
    with _naming(source):
        parts = _open_arrays(source)
        if parts is None:
            dataset = table.read_table_like(
                Path(source), n_inputs, columns, target, labelled=labelled, labels=labels
            )
        else:
            dataset = parts[part if part and part in parts else _part_meant(source, parts)]()
        if dataset.X.shape[1] != n_inputs:
            raise DataError(f"its examples have {dataset.X.shape[1]} inputs, not {n_inputs}")
        if not labelled:
            return dataset
        y = _labelled(dataset).y
        if labels is None:
            return replace(dataset, y=targets.for_task(y, "regression"))
        return replace(dataset, y=targets.like_labels(y, labels))


def _open_arrays(source: Source) -> Parts | None:
    """The parts of any source but a table."""
    path, name = Path(source), os.fspath(source).lower()
    if not path.exists():
        if name not in named.NAMES:
            raise DataError(
                f"there is no such file, folder or named set ({', '.join(named.NAMES)})"
            )
        if name == "digits":
            return {"train": named.digits}
        path = named.fetch(name)
    if path.is_dir():
        parts = idx_folder.open_folder(path)
        if not parts:
            raise DataError("it holds labels but no images")
        return parts
    if idx_folder.IDX_NAME.fullmatch(path.name):
        return idx_folder.open_file(path)
    opener = {".npz": npz.open_npz, ".npy": npz.open_npy}.get(path.suffix.lower())
    return opener(path) if opener else None


def _part_meant(source: Source, parts: Parts) -> str:
    """The test set if there is one, unless the source is the file of training images itself."""
    names_training_file = "train" in parts and idx_folder.IDX_NAME.fullmatch(Path(source).name)
    return "test" if "test" in parts and not names_training_file else "train"


def _labelled(dataset: Dataset) -> Dataset:
    if not len(dataset.y):
        raise DataError("it holds inputs, but their labels or targets are missing")
    return dataset


@contextmanager
def _naming(source: Source) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(f"{os.fspath(source)}: {error}") from None
