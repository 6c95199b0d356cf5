"""What numbers the rows of data that is sorted by class, and what only looks like it."""

import numpy as np
import polars as pl
import pytest

import fastnn
from fastnn import data

RANDOM = np.random.default_rng(0)
COUNT, NOISE = np.arange(300), RANDOM.normal(size=300)
CLASSES = COUNT // 100
FILTERED = np.sort(RANDOM.choice(3000, 300, replace=False)) + 5000


@pytest.mark.parametrize(
    "ids",
    [
        FILTERED,
        FILTERED[::-1],
        FILTERED * 10,
        COUNT * 7 + 3,
        COUNT + 10_000 * CLASSES,
        FILTERED + 10**6 * CLASSES,
    ],
)
def test_ids_are_left_out_under_any_name_unless_kept(ids):
    table = pl.DataFrame({"ref": ids, "a": NOISE, "label": CLASSES})
    for form in table, table.with_columns(side=pl.Series(np.where(NOISE > 0, "l", "r"))):
        dataset = data.load(form, keep="a").train
        assert (dataset.left_out, dataset.kept) == ({"ref": "identifier"}, (0,))
    assert not data.load(table, keep="ref").train.left_out
    assert not data.load(table.drop("a")).train.left_out
    X = np.c_[ids, NOISE]
    with pytest.warns(UserWarning, match="counts the rows"):
        assert data.from_arrays(X, CLASSES).unused == (0,)
    model = fastnn.train(X, CLASSES, hidden=(8,), epochs=20)
    assert model.evaluate(X, CLASSES)[1] < 0.5


def test_a_count_that_jumps_is_found_in_shuffled_rows_too():
    table = pl.DataFrame({"ref": COUNT + 10_000 * CLASSES, "a": NOISE, "label": CLASSES})
    assert "ref" in data.load(table[RANDOM.permutation(300)]).train.left_out


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("size", np.sort(RANDOM.random(300))),
        ("size", np.sort(RANDOM.integers(0, 3000, 300))),
        ("price", np.sort(RANDOM.choice(10**6, 300, replace=False))),
        ("dose", COUNT * 25),
        ("bytes", COUNT * 64),
        ("built", 1750 + COUNT),
        ("day", COUNT * 7),
        ("when", 1_700_000_000 + FILTERED),
        ("when", 20200101 + COUNT // 25 * 100 + COUNT % 25),
    ],
)
def test_measurements_that_decide_the_class_stay(name, values):
    table = pl.DataFrame({name: values, "a": NOISE, "label": CLASSES})
    assert not data.load(table).train.left_out


def test_rows_sorted_by_a_quantity_lose_their_ids_but_not_a_grid():
    table = {"ref": FILTERED, "load": COUNT * 7, "a": NOISE, "y": np.sort(NOISE)}
    assert data.load(table, target="y").train.left_out == {"ref": "identifier"}


def test_a_column_to_keep_must_exist():
    table = pl.DataFrame({"ref": COUNT, "a": NOISE})
    assert data.from_arrays(table, CLASSES, keep="ref").unused == ()
    with pytest.raises(data.DataError, match="from 1 to 2"):
        data.from_arrays(table, CLASSES, keep=[0])
