from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fastnn.tables.cells import as_table
from fastnn.tables.columns import Column
from fastnn.tables.encoding import learn_encoding
from tests.tables.shop import positions, rows_of, shop


def learn(X, knots=128, **options):
    return learn_encoding(as_table(X), knots, 4, **options)


@pytest.mark.parametrize("knots", [2, 3, 7, 8, 9, 128])
def test_a_number_lies_between_its_knots(knots):
    random = np.random.default_rng(knots)
    encoding, _ = learn({"a": random.lognormal(size=500)}, knots)
    found = encoding.features[0].knots
    new = np.r_[random.lognormal(size=200), found, -1e308, 1e308]
    expected = np.interp(new, found, np.arange(len(found)))
    np.testing.assert_allclose(positions(encoding, {"a": new})[:, 0], expected, atol=1e-5)
    assert (positions(encoding, {"a": [np.nan, None, np.inf, " "]}) == len(found)).all()


def test_categories_are_numbered_by_frequency_then_new_then_missing():
    encoding, _ = learn({"a": ["b", "c", "c", " c ", "a", None, ""]})
    assert encoding.columns[0].categories == ("c", "a", "b")
    assert positions(encoding, {"a": ["a", "c ", "z", None, ""]}).ravel().tolist() == [
        1,
        0,
        3,
        4,
        4,
    ]


@pytest.mark.parametrize(
    "form",
    [
        rows_of,
        pd.DataFrame,
        pl.DataFrame,
        lambda X: pl.DataFrame(X).to_arrow(),
        lambda X: pd.DataFrame(X).astype(object),
        lambda X: pd.DataFrame(X).convert_dtypes(),
        lambda X: pd.DataFrame(X).astype({"colour": "category", "when": "datetime64[ns]"}),
        lambda X: pl.DataFrame(X).to_pandas(use_pyarrow_extension_array=True),
        lambda X: pl.DataFrame(X).cast({"colour": pl.Categorical}),
    ],
)
def test_every_form_of_a_table_is_encoded_alike(form):
    X, _ = shop()
    (expected, at), (encoding, found) = learn(X), learn(form(X))
    assert encoding.columns == expected.columns
    np.testing.assert_array_equal(found, at)
    np.testing.assert_array_equal(positions(expected, form(X)), at)


def test_useless_columns_are_named():
    n = np.arange(100)
    X = {
        "good": n % 7,
        "year": 1920 + n,
        "price": n * 1009,
        "CustomerID": n * 1009,
        "instant": n + 1,
        "code": [f"c{i}" for i in n],
        "review": [f"of all that I have ever bought, it is the {i}th best" for i in n],
        "nothing": [None] * 100,
        "same": ["a"] * 100,
        "rounding": np.where(n % 2, 0.3, 0.1 + 0.2),
        "nested": [{"a": 1}] * 100,
        "marked": [1.0, None] * 50,
    }
    assert learn(X)[0].left_out == {
        "CustomerID": "identifier",
        "instant": "identifier",
        "code": "identifier",
        "review": "free text",
        "nothing": "empty",
        "same": "constant",
        "rounding": "constant",
        "nested": "unsupported type",
    }
    assert not {"code", "instant"} & learn(X, keep=["code", "instant"])[0].left_out.keys()
    with pytest.raises(ValueError, match="no column to learn from; 'same': constant"):
        learn({"same": X["same"]})


def test_a_categorical_of_numbers_has_only_the_categories_that_occur():
    column = pd.Categorical([5, 7, 7, None], categories=[3, 5, 7])
    assert learn(pd.DataFrame({"a": column}))[0].columns[0].categories == ("7", "5")


def test_a_categorical_may_hold_any_objects():
    frame = pd.DataFrame({"a": pd.cut([1, 1, 9], [0, 5, 10])})
    assert positions(learn(frame)[0], frame).ravel().tolist() == [0, 0, 1]


def test_a_date_has_cycles_once_they_have_come_round():
    def cycles(step, count):
        moments = [datetime(2020, 1, 1) + step * i for i in range(count)]
        return [f.cycle and f.cycle[1] for f in learn({"a": moments})[0].features]

    assert cycles(timedelta(days=1), 30) == [None, 7]
    assert cycles(timedelta(hours=25), 500) == [None, 1440, 7, 365.2425]
    assert cycles(timedelta(minutes=1), 30) == [None]


def test_cells_of_another_type_are_reconciled():
    codes = Column("a", "category", ("007", "3", "TRUE"))
    assert [codes.value(cell) for cell in (7, 3.0, True, 4)] == [0, 1, 2, 3]
    assert [Column("a", "number").value(cell) for cell in ("1e3", Decimal("1.5"), True)] == [
        1000,
        1.5,
        1,
    ]
    assert Column("a", "category", ("x", "grün")).value("gru\u0308n") == 1
    cells = [
        date(1970, 1, 2),
        "1970-01-02",
        np.datetime64("1970-01-02"),
        pd.Timestamp("1970-01-02"),
        datetime(1970, 1, 2, tzinfo=UTC),
        datetime(1970, 1, 2, 1, tzinfo=timezone(timedelta(hours=1))),
    ]
    moments = Column("a", "datetime")
    assert {moments.value(cell) for cell in cells} == {86400}
    assert np.isnan([moments.value(cell) for cell in (pd.NaT, pd.NA, np.nan)]).all()


def test_a_cell_of_the_wrong_kind_is_refused_with_its_row():
    with pytest.raises(ValueError, match="in row 1, the column 'a' holds 'x', which is no number"):
        Column("a", "number").values(np.array([1, "x"], object))
    with pytest.raises(ValueError, match=r"in row 0, .* which is no datetime"):
        Column("a", "datetime").values(np.array([5.0]))
