import datetime
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fastnn._utils.frames import as_frame

KINDS = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "arrow": pa.table,
    "record batch": pa.record_batch,
}
each_kind = pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)
few_and_many = pytest.mark.parametrize("repeats", [1, 400])


@each_kind
@few_and_many
def test_columns_come_by_name_whatever_their_types(make, repeats):
    columns = {"note": ["x", "y"], "on": [True, False], "n": [2**40, -1], "x": [0.5, None]}
    frame = as_frame(make({name: cells * repeats for name, cells in columns.items()}))
    assert frame.names == ("note", "on", "n", "x")
    expected = [[0.5, 1, 2**40], [np.nan, 0, -1]] * repeats
    np.testing.assert_array_equal(frame.numbers(["x", "on", "n"]), expected)


@each_kind
@few_and_many
@pytest.mark.parametrize("cell", ["five", datetime.datetime(2020, 1, 2), datetime.date(2020, 1, 2)])
def test_a_cell_that_is_no_number_is_named(make, repeats, cell):
    frame = as_frame(make({"a": [1.0, 2.0] * repeats, "b": [None, cell] * repeats}))
    with pytest.raises(ValueError, match=r"row 1 of its column 'b' holds '(five|2020)"):
        frame.numbers()


@each_kind
def test_missing_columns_are_listed(make):
    with pytest.raises(ValueError, match=r"y lacks columns .*\['b', 'c'\]"):
        as_frame(make({"a": [1]}), "y").numbers(["b", "a", "c"])


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame([[1, 2]], columns=["7", "7"]),
        pd.DataFrame([[1, 2]], columns=[7, "7"]),
        pa.table([[1], [2]], names=["7", "7"]),
    ],
)
def test_a_name_that_repeats_is_refused(frame):
    with pytest.raises(ValueError, match="2 columns of X are named '7'"):
        as_frame(frame)


@pytest.mark.parametrize(
    "other", [np.ones((2, 2)), [[1]], {"a": 1}, pd.Series([1]), pl.Series([1])]
)
def test_other_things_are_no_frames(other):
    assert as_frame(other) is None


def test_a_bool_column_costs_no_python_objects_and_one_type_costs_no_copy():
    values = np.ones((20_000, 20), np.float32)
    plain = pd.DataFrame(values, copy=False)
    assert np.shares_memory(as_frame(plain).numbers(), values)
    frame = as_frame(plain.assign(flag=True))
    tracemalloc.start()
    matrix, peak = frame.numbers(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert matrix.dtype == np.float32
    assert peak < 1.5 * values.nbytes
