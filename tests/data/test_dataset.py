import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.datasets import load_digits

from fastnn import data
from fastnn._utils.counters import counts_rows
from fastnn.evaluation import evaluate
from fastnn.recipe import Recipe, train

RANDOM = np.random.default_rng(0)
DIGITS = load_digits().images


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frames_names_reach_the_model_and_the_evaluation(frame):
    a, b = RANDOM.normal([0, 1e5], [1, 1e4], (400, 2)).T
    table, turned = frame({"a": a, "b": b, "y": a > 0}), frame({"b": b, "a": a})
    for y in table["y"], frame({"y": a > 0}):
        dataset = data.from_arrays(frame({"a": a, "b": b}), y)
        assert dataset.columns == ("a", "b")
    model = train(data.split(dataset), Recipe(epochs=10)).model
    assert (model.columns, model.target_names) == (("a", "b"), ("y",))
    assert evaluate(model, data.from_arrays(turned, a > 0)).accuracy > 0.95
    with pytest.raises(ValueError, match=r"lacks? columns.*'a'"):
        evaluate(model, data.from_arrays(frame({"b": b, "c": a}), a > 0))


def test_whole_prices_are_not_taken_for_classes():
    X, prices = RANDOM.random(500), RANDOM.integers(100, 400, 500) * 1000
    with pytest.raises(data.DataError, match="classes or a quantity"):
        data.from_arrays(X, prices)
    assert data.from_arrays(X, prices, task="regression").is_regression


def test_a_series_name_is_the_targets():
    assert data.from_arrays([1, 2], pd.Series([3, 4], name="size")).target_name == "size"


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.ma.masked_equal([1, -99], -99), [0, 1], "X has masked"),
        ([1, 2], np.ma.masked_equal([1, -99], -99), "y has masked"),
        ([1, 2], ["a", None], "example 1 is None"),
        ([1, 2], pd.Series(["a", None]), "example 1 is (nan|None)"),
        (pd.DataFrame({"a": [1, 2], "b": [1, None]}), [0, 1], "example 1 .* column 'b'"),
    ],
)
def test_missing_values_are_refused(X, y, message):
    with pytest.raises(ValueError, match=message):
        data.from_arrays(X, y)


@pytest.mark.parametrize(
    "images", [DIGITS, DIGITS / 16, DIGITS / 8 - 1, DIGITS[..., None], RANDOM.random((50, 8, 8))]
)
def test_images_are_recognised(images):
    assert data.from_arrays(images).image_shape == (8, 8)


@pytest.mark.parametrize(
    "readings",
    [
        RANDOM.random((200, 50, 3)),
        RANDOM.normal(size=(200, 20, 9)),
        RANDOM.random((200, 20, 9)) * np.geomspace(1e-3, 1, 9),
        RANDOM.random((200, 9, 20)) + 100 * np.arange(9)[:, None],
    ],
)
def test_sensors_are_not_images(readings):
    assert data.from_arrays(readings).image_shape is None


@pytest.mark.parametrize("recipe", [Recipe(effort=1), Recipe(hidden=16, epochs=20)])
def test_a_counter_in_an_array_has_no_influence_unless_kept(recipe):
    X, y = np.c_[np.arange(600), RANDOM.normal(size=600)], np.arange(600) // 300
    with pytest.warns(UserWarning, match="counts the rows .* 'column 1'"):
        dataset = data.from_arrays(X, y)
    model = train(data.split(dataset), recipe).model
    assert (model.predict(X) == model.predict(X * [-7, 1])).all()
    assert train(data.split(data.from_arrays(X, y, keep=[1])), recipe).score > 0.9
    assert data.from_arrays(X[:, :1], y).unused == ()
    assert data.from_arrays(X[:120] + np.array([1900, 0])).unused == ()


@pytest.mark.parametrize("labels", [["p", "q", "r"], [3, 10, 20], [False, True]])
def test_a_one_hot_frames_names_are_the_labels(labels):
    X, y = RANDOM.random((60, 2)), RANDOM.choice(labels, 60)
    flags = pd.get_dummies(y)
    for frame in flags, flags.iloc[:, ::-1]:
        assert data.from_arrays(X, frame).y.tolist() == y.tolist()


COUNT = np.arange(400)


@pytest.mark.parametrize(
    ("name", "values", "is_counter"),
    [
        ("seq", np.r_[COUNT, 0], True),
        ("seq", np.r_[0, COUNT[:40]], True),
        ("seq", np.where(COUNT == 0, np.nan, COUNT), True),
        *[("seq", COUNT * step, True) for step in (3, 1000, -10)],
        ("seq", np.delete(COUNT * 10, 7), True),
        ("seq", np.sort(RANDOM.choice(600, 400, replace=False)), True),
        ("seq", COUNT + 1600, True),
        ("year", COUNT + 1600, False),
        ("when", COUNT[:170] + 1850, False),
        ("when", COUNT * 3600, False),
        ("when", 1_700_000_000 + RANDOM.integers(1, 3, 400).cumsum(), False),
        ("when", RANDOM.integers(1, 20, 400).cumsum(), False),
        ("size", np.sort(RANDOM.integers(0, 500, 400)), False),
        ("size", COUNT / 10, False),
        ("size", RANDOM.permutation(COUNT * 25), False),
        ("size", COUNT * 50, False),
        ("size", RANDOM.choice(700, 400, replace=False), True),
        ("size", RANDOM.choice(900, 400, replace=False), False),
        ("size", RANDOM.integers(0, 700, 400), False),
        ("size", COUNT * 10, True),
        ("size", COUNT * 0, False),
    ],
)
def test_an_imperfect_counter_is_left_out_and_a_measurement_is_not(name, values, is_counter):
    noise = RANDOM.normal(size=len(values))
    table = pl.DataFrame({name: values, "a": noise, "label": noise > 0})
    assert (name in data.load(table).train.left_out) == is_counter
    assert counts_rows(values, name) == is_counter
