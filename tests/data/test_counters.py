"""What numbers the rows of data that is sorted by class, and what only looks like it."""

import numpy as np
import polars as pl
import pytest

import fastnn
from fastnn import data
from fastnn.sklearn import TableClassifier, TableRegressor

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
    with pytest.warns(UserWarning, match="'ref'"):
        estimator = TableClassifier(1).fit(table.drop("label"), CLASSES)
    assert estimator.left_out_ == {"ref": "identifier"}
    X = np.c_[ids, NOISE]
    with pytest.warns(UserWarning, match="counts the rows"):
        assert data.from_arrays(X, CLASSES).unused == (0,)
    with pytest.warns(UserWarning, match="counts the rows"):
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
    assert not TableClassifier(1).fit(table.drop("label"), CLASSES).left_out_


def test_rows_sorted_by_a_quantity_lose_their_ids_but_not_a_grid():
    table = {"ref": FILTERED, "load": COUNT * 7, "a": NOISE, "y": np.sort(NOISE)}
    assert data.load(table, target="y").train.left_out == {"ref": "identifier"}


def test_a_column_to_keep_must_exist():
    table = pl.DataFrame({"ref": COUNT, "a": NOISE})
    assert data.from_arrays(table, CLASSES, keep="ref").unused == ()
    with pytest.raises(data.DataError, match="from 1 to 2"):
        data.from_arrays(table, CLASSES, keep=[0])


@pytest.mark.parametrize("n_rows", [225, 200, 160])
def test_a_counter_is_found_in_a_shuffled_part_of_the_rows(n_rows):
    rows = np.random.default_rng(0).permutation(300)[:n_rows]
    X = pl.DataFrame({"patient": COUNT, "a": NOISE})[rows]
    with pytest.warns(UserWarning, match="'patient'"):
        assert TableClassifier(1).fit(X, CLASSES[rows]).left_out_ == {"patient": "identifier"}
    with pytest.warns(UserWarning, match="counts the rows.*'patient'"):
        assert fastnn.train(X, CLASSES[rows], effort=1).left_out == {"patient": "identifier"}


def test_a_grid_stays_when_a_test_set_leaves_gaps_in_it():
    table = pl.DataFrame({"dose": COUNT * 25, "a": NOISE, "label": CLASSES})
    splits = data.split(data.load(table), validation=0)
    assert not fastnn.recipe.train(splits, fastnn.recipe.Recipe(effort=1)).model.left_out


@pytest.mark.parametrize(("name", "values"), [("day", COUNT), ("seq", COUNT), ("ref", FILTERED)])
@pytest.mark.parametrize("other", [["A"] * 300, [7] * 300, [f"n{i}" for i in COUNT], [None] * 300])
def test_a_counter_beside_useless_columns_is_the_input(name, values, other):
    X, y = pl.DataFrame({name: values, "other": other}), values * 2.5
    for model in fastnn.train(X, y, effort=1), TableRegressor(1).fit(X, y).model_:
        assert list(model.columns) == [name]
        assert np.corrcoef(model.predict(X), y)[0, 1] > 0.95


def test_an_array_keeps_its_counter_beside_a_constant():
    assert data.from_arrays(np.c_[COUNT, np.ones(300)], COUNT * 2.5).unused == ()


def test_an_id_is_left_out_without_a_warning():
    for other in {"a": NOISE}, {"day": COUNT}:
        X = pl.DataFrame({"id": COUNT, **other})
        assert fastnn.train(X, NOISE, effort=1).left_out == {"id": "identifier"}
        assert TableRegressor(1).fit(X, NOISE).left_out_ == {"id": "identifier"}
    assert data.from_arrays(pl.DataFrame({"id": COUNT, "a": NOISE}), NOISE).unused == (0,)


def test_a_counter_is_found_in_a_fold_that_keeps_its_order_but_days_with_gaps_stay():
    rows = np.sort(np.random.default_rng(0).permutation(300)[:200])
    X, batches = pl.DataFrame({"patient": COUNT, "a": NOISE})[rows], rows // 75 % 2
    with pytest.warns(UserWarning, match="'patient'"):
        assert TableClassifier(1).fit(X, batches).left_out_ == {"patient": "identifier"}
    X = X.rename({"patient": "day"})
    assert not TableClassifier(1).fit(X, batches).left_out_
    assert not fastnn.train(X, batches, effort=1).left_out
    assert not data.from_arrays(X, batches).unused


def test_business_days_stay_after_a_shuffled_split():
    days = np.random.default_rng(0).permutation(COUNT // 5 * 7 + COUNT % 5)[:240]
    X, y = np.c_[days, NOISE[:240]], np.sin(days / 40)
    assert TableRegressor(1).fit(X, y).score(X, y) > 0.9
