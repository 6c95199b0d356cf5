"""A missing cell stays missing, whichever library holds it and whichever interface reads it."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastnn
from fastnn import MLP, data
from fastnn.sklearn import MLPClassifier, MLPRegressor, TableClassifier, TableRegressor

X = np.random.default_rng(0).normal(size=(120, 2))
WORDS = ["a", "b", None] * 40
IS_MISSING = np.arange(120) % 3 == 2


def dictionary(cells):
    return pa.chunked_array([pa.array(cells).dictionary_encode()])


@pytest.mark.parametrize("form", [pa.table, dict])
def test_a_null_in_a_dictionary_column_is_no_category(form):
    columns = {"word": dictionary(WORDS), "a": X[:, 0]}
    model = fastnn.tables.fit(form(columns), IS_MISSING, "classification", 2)
    for table in form(columns), {"word": WORDS, "a": X[:, 0]}:
        np.testing.assert_array_equal(model.predict(table), IS_MISSING)


def test_a_null_among_dictionary_numbers_is_refused():
    numbers = dictionary([1.0, 2.0, None] * 40)
    with pytest.raises(ValueError, match="row 2"):
        MLP([2, 2]).predict(pa.table({"a": numbers, "b": X[:, 0]}))
    for model in MLP([2, 1], loss="squared_error"), MLPRegressor(), TableRegressor():
        with pytest.raises(ValueError, match="row 2"):
            model.fit(X, numbers)


@pytest.mark.parametrize(
    "y",
    [
        dictionary(WORDS),
        pa.table({"y": dictionary(WORDS)}),
        pl.Series([True, False, None] * 40),
        pd.Series([True, False, None] * 40, dtype="boolean"),
    ],
)
@pytest.mark.parametrize(
    "fit", [MLP([2, 2]).fit, MLPClassifier().fit, TableClassifier().fit, data.from_arrays]
)
def test_a_missing_label_is_refused_by_its_row(fit, y):
    with pytest.raises(ValueError, match=r"(row|example) 2 "):
        fit(X, y)


def test_intervals_as_labels_are_refused_with_the_remedy():
    y = pd.cut(pd.Series(X[:, 0]), 2)
    with pytest.raises(ValueError, match=r"row 0 of y holds Interval.*astype\(str\)"):
        MLP([2, 2]).fit(X, y)
    MLP([2, 2]).fit(X, y.astype(str), 1)
