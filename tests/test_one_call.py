import pickle
import tracemalloc

import numpy as np
import polars as pl
import pytest

import fastnn
from fastnn import data
from fastnn.evaluation import evaluate
from fastnn.evaluation.importance import importances
from fastnn.recipe import Recipe, train
from tests.helpers import run_python
from tests.messy import FORMS, homes

HOMES, NEW = homes(), homes(100, seed=1)


@pytest.fixture(scope="module")
def model():
    return fastnn.train(HOMES, target="price", effort=1)


def test_a_messy_table_is_learnt_as_it_is(model):
    assert model.left_out == {"home": "identifier"}
    assert list(model.kinds.values()) == [*["category"] * 2, *["number"] * 2, "boolean", "datetime"]
    assert evaluate(model, data.load_for(model, NEW)).r2 > 0.85


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_model_and_predictions(model, form, tmp_path):
    expected = model.predict(NEW).tolist()
    again = fastnn.train(FORMS[form](HOMES, tmp_path), "price", effort=1)
    assert again.predict(NEW).tolist() == expected
    assert model.predict(FORMS[form](NEW, tmp_path)).tolist() == expected


def test_a_stored_model_remembers_the_order_of_day_and_month(tmp_path):
    model = fastnn.train(FORMS["American tabs"](HOMES, tmp_path), "price", effort=1)
    model.save(tmp_path / "m")
    row = NEW.row(0, named=True)
    expected = model.predict(row | {"sold": "2021-03-04"})
    for stored in fastnn.load(tmp_path / "m"), pickle.loads(pickle.dumps(model)):
        assert stored.predict(row | {"sold": "03/04/2021"}) == pytest.approx(expected)


def test_changing_the_test_rows_changes_nothing_that_is_learnt():
    first = data.split(data.load(HOMES, target="price"))
    is_test = pl.int_range(len(HOMES)).is_in(first.test.rows.tolist())
    changes = {"town": pl.lit("Ulm"), "area": 1e9, "price": -1.5}
    spoilt = HOMES.with_columns(
        pl.when(is_test).then(v).otherwise(k).alias(k) for k, v in changes.items()
    )
    second = data.split(data.load(spoilt, target="price"))
    before, after = (train(splits, Recipe(effort=1)).model for splits in (first, second))
    assert before.predict(NEW).tolist() == after.predict(NEW).tolist()


def test_inputs_and_targets_may_come_apart(model):
    apart = fastnn.train(HOMES.drop("price"), HOMES["price"], effort=1)
    assert (apart.target_names, apart.predict(NEW).tolist()) == (
        ("price",),
        model.predict(NEW).tolist(),
    )
    with pytest.raises(ValueError, match="'price' is among the inputs"):
        fastnn.train(HOMES, HOMES["price"])


def test_arrays_with_gaps_and_boolean_labels():
    X = np.random.default_rng(0).normal(size=(300, 3))
    y, X[::9, 1] = X[:, 0] > 0, np.nan
    predicted = fastnn.train(X, y, effort=1).predict(X)
    assert predicted.dtype == bool
    assert (predicted == y).mean() > 0.9
    assert fastnn.train(X, X[:, [0, 2]], effort=1).predict(X).shape == (300, 2)


def test_naming_the_layers_gives_one_network():
    numbers = HOMES.select("area", "garden", "price").drop_nulls()
    network = fastnn.train(numbers, "price", hidden=(8,), epochs=2)
    assert (type(network), network.sizes) == (fastnn.MLP, (2, 8, 1))
    several = fastnn.train(numbers, target=["price", "area"], hidden=(8,), epochs=2)
    assert type(several) is fastnn.TableModel
    [member] = fastnn.train(HOMES, "price", hidden=(8,), epochs=2).members
    assert member.sizes[1:] == (8, 1)
    with pytest.raises(ValueError, match=r"'town' holds text, .*'area' has a gap in row 3.*'sold'"):
        fastnn.train(HOMES, "price", optimizer="sgd")


def test_importing_fastnn_loads_no_reader():
    code = "import sys, fastnn; print({'polars', 'fastnn.data'} & set(sys.modules))"
    assert run_python(code) == "set()"


@pytest.mark.parametrize("form", ["CSV", "Polars", "pandas"])
def test_names_are_never_taken_for_patterns(form, tmp_path):
    odd = HOMES.rename({"town": "^t.*$", "area": "*", "sold": "^s$", "price": "^p$"})
    model = fastnn.train(source := FORMS[form](odd, tmp_path), "^p$", effort=1)
    assert importances(model, data.load_for(model, source))[0].column == "*"


@pytest.mark.parametrize("hidden", [None, (8,)])
def test_a_long_label_costs_only_its_own_length(hidden):
    x = np.random.default_rng(0).normal(size=5000)
    labels = ["a" * 20_000, "short"]
    table = {"x": x, "label": [labels[int(value < 2)] for value in x]}
    tracemalloc.start()
    try:
        model = fastnn.train(table, hidden=hidden, epochs=9, class_weight={labels[0]: 9})
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()
    assert model.predict([[3.0], [0.0]]).tolist() == labels


def test_a_frame_of_targets_keeps_its_names_beside_an_array():
    X = np.random.default_rng(0).normal(size=(60, 2))
    model = fastnn.train(X, pl.DataFrame({"low": X[:, 0], "high": X[:, 1] + 5}), effort=1)
    assert tuple(model.target_names) == ("low", "high")


def test_one_hot_frames_score_alike_through_every_interface():
    X = np.random.default_rng(0).normal(size=(300, 3))
    flags = pl.DataFrame(np.eye(3)[X.argmax(axis=1)], ["low", "medium", "high"], orient="row")
    trained, fitted = fastnn.train(X, flags, hidden=(16,), epochs=60), fastnn.MLP([3, 16, 3])
    fitted.fit(X, flags)
    for model in trained, fitted:
        for frame in flags, flags[:, ::-1]:
            assert model.evaluate(X, frame)[1] > 0.9
            assert evaluate(model, data.from_arrays(X, frame)).accuracy > 0.9
        assert model.evaluate(X, flags.to_numpy())[1] > 0.9
    numbered = fastnn.MLP([3, 16, 3])
    numbered.fit(X, codes := flags.rename({"low": "2", "medium": "0", "high": "1"}))
    for y in codes, codes.to_numpy():
        assert evaluate(numbered, data.from_arrays(X, y)).accuracy > 0.9
    assert evaluate(trained, data.from_arrays(X, flags.to_numpy())).accuracy > 0.9
    with pytest.raises(ValueError, match="knows none of the test set's labels"):
        evaluate(trained, data.from_arrays(X, X.argmax(axis=1)))


def test_plain_labels_are_matched_to_the_columns_of_a_one_hot_frame():
    X = np.random.default_rng(0).normal(size=(300, 3))
    places, model = X.argmax(axis=1), fastnn.MLP([3, 16, 3])
    model.fit(X, pl.DataFrame(np.eye(3)[places], ["1", "2", "3"], orient="row"))
    for y in places + 1, places, pl.DataFrame(np.eye(3)[places], ["0", "1", "2"], orient="row"):
        assert evaluate(model, data.from_arrays(X, y)).accuracy > 0.9
    with pytest.raises(ValueError, match="no target is one of the model's columns"):
        evaluate(model, data.from_arrays(X, places + 10))


def test_a_counter_in_a_matrix_is_called_an_identifier():
    X = np.c_[np.arange(60), np.arange(60) % 7, np.ones(60)]
    with pytest.warns(UserWarning, match="counts the rows.*'column 1'"):
        model = fastnn.train(X, X[:, 1] + 0.5, effort=1)
    assert model.left_out == {"x0": "identifier", "x2": "constant"}


def test_one_call_and_the_estimators_leave_out_the_same_columns():
    from fastnn.sklearn import TableRegressor

    n = np.arange(100)
    inputs = {"size": n % 7, "year": 1920 + n, "shop_id": n % 9, "name": [f"c{i % 90}" for i in n]}
    others = {"id": n % 50, "step": n + 500, "order_id": [f"o{i % 90}" for i in n], "seq": 7 * n}
    frame, y = pl.DataFrame(inputs | others), n % 7 + 0.5
    left_out = dict.fromkeys(others, "identifier")
    with pytest.warns(UserWarning, match="counts the rows is not used: 'step';"):
        assert fastnn.train(frame, y, effort=1).left_out == left_out
    with pytest.warns(UserWarning, match="counts the rows is not used: 'step';"):
        assert TableRegressor(effort=1).fit(frame, y).left_out_ == left_out
    assert TableRegressor(effort=1).fit(n[:, None], y).left_out_ == {}
