"""One way in for every kind of source: a name, a folder, or a file."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastnn._utils.errors import naming
from fastnn._utils.frames import as_frame
from fastnn.data import idx_folder, named, npz, targets
from fastnn.data.arrays import decode_one_hot, unmasked, wrap
from fastnn.data.counters import warn_of_counters, without_counters, without_sorted_ids
from fastnn.data.dataset import Data, DataError, Dataset, Parts
from fastnn.data.options import Names, Options, Wanted, as_names
from fastnn.data.targets import Task
from fastnn.mlp.labels import labels_named
from fastnn.mlp.predictor import Predictor
from fastnn.notes import read_notes
from fastnn.tables import TableModel

Source = str | os.PathLike[str]


def load(
    source: Any,
    *,
    test: Any = None,
    target: Names = None,
    task: Task | None = None,
    ignore: Names = (),
    keep: Names = (),
    categorical: Names = (),
    header: bool | None = None,
    day_first: bool | None = None,
    sheet: str | None = None,
    labelled: bool = True,
) -> Data:
    """Read examples to learn from.

    Parameters
    ----------
    source : str, path-like or data frame
        "mnist", "fashion-mnist", "digits", a folder of IDX files, an .npz file, or a table: a CSV
        or Parquet file, a workbook or a data frame.
    test : str, path-like or data frame, optional
        A separate source for the test set.
    target : str or sequence of str, optional
        The name of a table's target column, or its number from 1 if there is no header. A
        regression may have several.
    task : {"classification", "regression"}, optional
        By default, text and a few different whole numbers are classes.
    ignore : sequence of str
        Columns of a table to leave out.
    keep : sequence of str
        Columns to use although they seem only to name or count the rows: names, or numbers from 1.
    categorical : sequence of str
        Columns to read as categories, whatever they hold.
    header : bool, optional
        Whether a file's first row names its columns. By default, its cells decide.
    day_first : bool, optional
        Whether 03/04/2024 is in April, where no other date of the table says.
    sheet : str, optional
        Which of a workbook's sheets to read.
    labelled : bool
        If false, targets that are missing or unclear are no error, and `y` is then empty.

    Raises
    ------
    DataError
        If the data is damaged or ambiguous. The message names the place and the cause.
    """
    options = Options(
        as_names(target),
        task,
        as_names(ignore),
        as_names(keep),
        as_names(categorical),
        header,
        day_first,
        sheet,
    )
    with naming(source):
        parts = _open_arrays(source)
        train = (
            _read_table(source, options, labelled)
            if parts is None
            else _read_arrays(parts, options, labelled)
        )
    if not len(train.y) or (test is None and "test" not in (parts or ())):
        return Data(train)
    labels = None if train.is_regression else targets.encode(train.y)[0]
    wanted = Wanted(
        train.X.shape[1],
        train.kinds,
        train.target_names,
        labels,
        train.day_first,
        decimal_mark=train.decimal_mark,
        known=(*_categories(train), *_words(labels)),
    )
    if test is None:
        return Data(train, _load_like(source, wanted, options, labelled=True, part="test"))
    return Data(train, _load_like(test, wanted, options, labelled=True))


def load_pair(X: Any, y: Any, **options: Any) -> Dataset:
    """Read inputs and their targets, given apart. `options` are those of `load`."""
    options |= {name: as_names(options.get(name)) for name in ("ignore", "keep", "categorical")}
    chosen = Options(**options)
    if chosen.task != "regression" and (decoded := decode_one_hot(y)):
        labelled = load_pair(X, decoded[0], **options | {"task": "classification"})
        return replace(labelled, one_hot=decoded[1])
    is_of_records = isinstance(X, list) and X and isinstance(X[0], Mapping)
    if isinstance(X, str | os.PathLike | Mapping) or is_of_records or as_frame(X) is not None:
        with naming(X):
            return _read_table(X, chosen, labelled=True, y=y)
    values = unmasked(y, "y")
    if values.ndim == 2 and values.shape[1] > 1:
        dataset = wrap(X, values[:, 0], gaps=True)
        numbered = tuple(f"target {i + 1}" for i in range(values.shape[1]))
        names_of_y = frame.names if (frame := as_frame(y, "y")) else numbered
        dataset = replace(dataset, y=values, target_names=names_of_y)
        chosen = chosen._replace(task=chosen.task or "regression")
    else:
        dataset = wrap(X, y, gaps=True)
        dataset = (
            replace(dataset, y=values.ravel())
            if values.dtype == bool and values.size == len(dataset)
            else dataset
        )
    return _read_arrays({"train": lambda: dataset}, chosen, labelled=True)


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
    if task == "regression" and dataset.one_hot:
        raise DataError("one-hot targets are classes here; fastnn.train takes several targets")
    if task is not None:
        dataset = replace(dataset, y=targets.for_task(dataset.y, task))
    elif dataset.y.dtype.kind in "ui":
        targets.refuse_scattered_codes(dataset.y)
    dataset = without_sorted_ids(dataset)
    warn_of_counters(dataset)
    return dataset


def load_for(
    model: Predictor | TableModel,
    source: Any,
    *,
    labelled: bool = True,
    target: Names = None,
    header: bool | None = None,
    day_first: bool | None = None,
    sheet: str | None = None,
    training: bool = False,
) -> Dataset:
    """Read examples for a trained model: the source's test set if it has one, else all of it.

    A table's columns are matched to the model's by name, and any others are left out.

    Parameters
    ----------
    labelled : bool
        Whether targets are needed.
    target : str or sequence of str, optional
        The target column, if its name is not the one that the model was trained with.
    header, day_first, sheet
        As in `load`.
    training : bool
        Read the source's training set, if it has one, and not its test set.
    """
    if not hasattr(model, "labels"):
        raise TypeError(f"load_for takes a model of fastnn, not a {type(model).__name__}")
    wanted = _wanted_by(model)
    if names := as_names(target):
        if len(names) != max(len(wanted.targets), 1):
            raise ValueError(
                f"name {max(len(wanted.targets), 1)} of the columns as targets, not {len(names)}"
            )
        wanted = wanted._replace(targets=names)
    options = Options(header=header, day_first=day_first, sheet=sheet)
    dataset = _load_like(source, wanted, options, labelled, "train" if training else None)
    with naming(source):
        return dataset if isinstance(model, TableModel) else dataset.as_numbers()


def _wanted_by(model: Predictor | TableModel) -> Wanted:
    notes, labels = read_notes(getattr(model, "notes", {})), model.labels
    if isinstance(model, TableModel):
        kinds = None if notes.n_unnamed_inputs else dict(model.kinds)
        n_inputs, names = notes.n_unnamed_inputs or len(model.columns), model.target_names
    else:
        kinds = None if model.columns is None else dict.fromkeys(model.columns, "number")
        n_inputs, names = model.sizes[0], as_names(model.target_name)
        if labels is None and (columns := getattr(model, "target_columns", None)):
            if model.loss == "cross_entropy":
                labels = np.array(labels_named(columns))
            elif not model._head.classifies:
                names = columns
    return Wanted(
        n_inputs,
        kinds,
        tuple(names),
        labels,
        notes.day_first,
        notes.identifiers,
        notes.decimal_mark,
        takes_gaps=isinstance(model, TableModel),
        known=tuple(model._known_words if isinstance(model, TableModel) else _words(labels)),
    )


def _read_table(source: Any, options: Options, labelled: bool, y: Any = None) -> Dataset:
    from fastnn.data.table import read_table

    return without_sorted_ids(read_table(source, options, labelled, y), drop=True)


def _read_arrays(parts: Parts, options: Options, labelled: bool) -> Dataset:
    if options.need_a_table:
        raise DataError("it is no table with named columns, as --target or --ignore would need")
    if "train" not in parts and labelled:
        raise DataError("it holds no training set")
    train = without_counters(parts.pop("train" if "train" in parts else "test")()).keeping(
        options.keep
    )
    if not (labelled or len(train.y)):
        return train
    return without_sorted_ids(_labelled(train).for_task(options.task))


def _load_like(
    source: Any, wanted: Wanted, options: Options, labelled: bool, part: str | None = None
) -> Dataset:
    with naming(source):
        parts = _open_arrays(source)
        if parts is None:
            from fastnn.data.table import read_table_like

            dataset = read_table_like(source, wanted, options, labelled)
        else:
            dataset = parts[part if part and part in parts else _part_meant(source, parts)]()
        if dataset.X.shape[1] != wanted.n_inputs:
            raise DataError(f"its examples have {dataset.X.shape[1]} inputs, not {wanted.n_inputs}")
        if wanted.kinds is not None and parts is not None:
            dataset = replace(dataset, columns=tuple(wanted.kinds))
        if not labelled:
            return dataset
        y = _labelled(dataset).y
        if wanted.labels is None:
            return replace(dataset, y=targets.for_task(y, "regression"))
        if dataset.one_hot and len(dataset.one_hot.labels) == len(wanted.labels):
            return replace(dataset, y=wanted.labels[y], one_hot=None)
        return replace(dataset, y=targets.like_labels(y, wanted.labels))


def _open_arrays(source: Any) -> Parts | None:
    """The parts of any source but a table."""
    if not isinstance(source, str | os.PathLike):
        return None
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


def _words(labels: Any) -> list[str]:
    return [] if labels is None else list(map(str, labels))


def _categories(dataset: Dataset) -> list[str]:
    names = [name for name, kind in (dataset.kinds or {}).items() if kind == "category"]
    return [word for name in names for word in _words(dataset.X[name].drop_nulls().unique())]
