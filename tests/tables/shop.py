"""A small table with a column of every kind, made by arithmetic so that it never changes."""

from datetime import datetime, time, timedelta

import numpy as np

from fastnn.tables._embedding import Layout
from fastnn.tables.cells import as_table


def shop(rows=300):
    """Its columns as lists, and a value to predict."""
    i = np.arange(rows)
    size, colour = (i * 37 % 101) / 10, np.array(["red", "grün", "007"])[i * 7 % 3]
    hours = (i * 7919 % 20011).tolist()
    columns = {
        "id": (i + 1000).tolist(),
        "size": [None if n % 17 == 3 else x for n, x in enumerate(size.tolist())],
        "colour": [None if n % 13 == 5 else x for n, x in enumerate(colour.tolist())],
        "sale": (i % 5 < 2).tolist(),
        "when": [datetime(2021, 1, 1) + timedelta(hours=h) for h in hours],
        "opens": [time(6 + n % 4, 30) for n in range(rows)],
        "wait": [timedelta(minutes=n % 11) for n in range(rows)],
    }
    return columns, size + 4 * (colour == "red") - 3 * (i % 5 < 2)


def rows_of(columns):
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def grades(values):
    return np.array(["low", "middle", "high"])[np.digitize(values, [3, 7])]


def positions(encoding, X):
    values = encoding.values(as_table(X))
    return np.hstack([Layout([f]).locate(values[f.column]) for f in encoding.features])
