"""`fastnn.train`: from a table to a model that predicts from raw rows."""

from typing import Any

from fastnn import data, recipe
from fastnn.data.counters import warn_of_counters
from fastnn.data.options import Names
from fastnn.data.sources import load_pair
from fastnn.data.targets import Task

_READING = ("ignore", "keep", "categorical", "header", "day_first", "sheet")


def train(
    table: Any,
    y: Any = None,
    *,
    target: Names = None,
    task: Task | None = None,
    n_threads: int | None = None,
    **settings: Any,
) -> Any:
    """Train a model on every row of a table, with nothing to encode, scale or tune.

    Parameters
    ----------
    table : path, data frame or array
        A CSV or Parquet file, a workbook, or a pandas, Polars or Arrow frame. With `y`, the inputs.
    y : array-like, optional
        The targets, if they are no column of `table`.
    target : str or sequence of str, optional
        The column to predict, if that is not plain from the table. A regression may have several.
    task : {"classification", "regression"}, optional
        By default, text and a few different whole numbers are classes.
    n_threads : int, optional
    **settings
        `effort`, `class_weight`, `seed` or any other field of `fastnn.recipe.Recipe`; and `ignore`,
        `keep`, `categorical`, `header`, `day_first` and `sheet`, as in `fastnn.data.load`.

    Returns
    -------
    TableModel or MLP
        One `MLP` for images, or if `hidden` names its layers and the table holds plain numbers
        without gaps and has one target. With `effort` or several targets, always a `TableModel`.
    """
    reading = {name: settings.pop(name) for name in _READING if name in settings}
    chosen = recipe.Recipe(**settings)
    if y is not None and target is not None:
        raise TypeError("give either y or target, not both")
    if y is None or isinstance(y, str):
        examples = data.load(table, target=target if y is None else y, task=task, **reading).train
    else:
        examples = load_pair(table, y, task=task, **reading)
    warn_of_counters(examples)
    validation = None if chosen.is_one_network(examples) else 0
    splits = data.split(examples, validation, test=0, seed=chosen.seed)
    return recipe.train(splits, chosen, n_threads=n_threads).model
