"""Which of a table's columns a model relies on."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastnn.data import Dataset
from fastnn.data.dataset import require_dataset
from fastnn.evaluation.models import Predictor, columns_of, evaluate

# Each column costs a prediction from all columns, so the work grows with their square.
MOST_COLUMNS = 300
_MOST_ROWS = 2000


class Importance(NamedTuple):
    """How much the `measure` of error rises when the column's values are shuffled."""

    column: str
    rise: float
    measure: str


def importances(model: Predictor, dataset: Dataset, seed: int = 0) -> list[Importance]:
    """Permutation importance of each source column, largest first, on up to 2,000 rows.

    A small set is shuffled several times. Columns that stand in for each other share their credit.
    """
    require_dataset(dataset, "importances")
    random = np.random.default_rng(seed)
    rows = np.resize(random.permutation(len(dataset)), min(_MOST_ROWS, 10 * len(dataset)))
    dataset = dataset.take(rows)
    dataset = dataset.with_columns(columns_of(model))
    measure, before = evaluate(model, dataset).error
    names = dataset.columns or [f"column {i + 1}" for i in range(dataset.X.shape[1])]
    order, found = random.permutation(len(dataset)), []
    for place, name in enumerate(names):
        if dataset.is_matrix:
            X = np.array(dataset.X)
            X[:, place] = X[order, place]
        else:
            X = dataset.X.clone()
            X.replace_column(place, X.to_series(place).alias("").gather(order).alias(name))
        after = evaluate(model, replace(dataset, X=X)).error[1]
        found.append(Importance(name, after - before, measure))
    return sorted(found, key=lambda importance: -importance.rise)


def are_informative(dataset: Dataset) -> bool:
    """Whether `test` and the report list importances."""
    return dataset.image_shape is None and dataset.X.shape[1] <= MOST_COLUMNS
