"""Columns are matched by name, through every interface and for every kind of frame."""

import pickle
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastnn
from fastnn import Scaling
from fastnn._utils.frames import as_frame
from fastnn.sklearn import MLPClassifier, MLPRegressor
from tests.helpers import assert_close
from tests.mlp.models import VALUES, X, Y, flat, small

pytestmark = pytest.mark.filterwarnings("ignore:.*Maximum iterations")
ORDER = [2, 0, 3, 1]


def framer(make, names):
    """Makes frames of some of an array's columns, each of which keeps its name."""
    return lambda values, order=None: make(
        {names[i]: values[:, i] for i in order or range(values.shape[1])}
    )


FRAMERS = {
    "pandas": framer(pd.DataFrame, "abcd"),
    "polars": framer(pl.DataFrame, "abcd"),
    "arrow": framer(pa.table, "abcd"),
    "numbered": framer(pd.DataFrame, range(4)),
    "years": framer(pd.DataFrame, range(2020, 2024)),
}
each_kind = pytest.mark.parametrize("frame", FRAMERS.values(), ids=FRAMERS)


@each_kind
@pytest.mark.parametrize("copy", ["none", "pickle", "file"])
def test_inputs_and_targets_in_another_order(frame, copy, tmp_path):
    model = small(loss="squared_error")
    model.fit(frame(X), frame(VALUES), 2)
    expected = model.evaluate(X, VALUES)
    if copy == "file":
        model.save(tmp_path / "model")
        model = fastnn.load(tmp_path / "model")
    elif copy == "pickle":
        model = pickle.loads(pickle.dumps(model))
    shuffled = frame(X, ORDER), frame(VALUES, [2, 0, 1])
    assert model.evaluate(*shuffled) == expected
    assert_close(model.predict(frame(X[:1], ORDER)), model.predict(X[:1]), 1e-12)
    history = model.fit(*shuffled, 1, optimizer=fastnn.SGD(0), validation=shuffled)
    assert history.validation_loss == [expected[0]]


def test_one_row_as_a_dictionary_or_a_series():
    model = small()
    model.fit(pd.DataFrame(X, columns=["a", 2020, 2021, "d"]), Y, 1)
    row = {2021: X[0, 2], "d": X[0, 3], "note": "text", "a": X[0, 0], "2020": X[0, 1]}
    for form in row, pd.Series(row), pd.Series(X[0]):
        assert_close(model.forward(form), model.forward(X[0]), 1e-12)
    with pytest.raises(ValueError, match=r"lacks columns .*\['a'\]"):
        model.forward({name: value for name, value in row.items() if name != "a"})


@each_kind
@pytest.mark.parametrize("when", ["before", "after"])
def test_a_scaling_follows_its_columns(frame, when):
    raw, targets = X * [1, 10, 100, 1000] + 5, VALUES * [1, 10, 100]
    models = []
    for order, target_order in (None, None), (ORDER, [2, 0, 1]):
        model = small(loss="squared_error")
        if when == "after":
            model.fit(frame(X), frame(VALUES), 1)
        model.input_scaling = Scaling.standardize(frame(raw, order))
        model.target_scaling = Scaling.standardize(frame(targets, target_order))
        model.fit(frame(raw), frame(targets), 1)
        models.append(model)
    assert_close(models[1].predict(raw), models[0].predict(raw), 1e-12)


def test_a_scaling_made_of_series_follows_their_names():
    table = FRAMERS["pandas"](X)
    scaling = Scaling(table[list("dcba")].mean(), table.std(ddof=0))
    assert_close(scaling.apply(table), Scaling.standardize(X).apply(X)[:, ::-1], 1e-12)


def test_a_scaling_of_other_columns_is_refused():
    model = small()
    model.fit(FRAMERS["pandas"](X), Y, 1)
    with pytest.raises(ValueError, match=r"scaling lacks the columns \['a'"):
        model.input_scaling = Scaling.standardize(FRAMERS["years"](X))


@each_kind
def test_errors_name_the_row_and_the_column(frame):
    spoilt = X.copy()
    spoilt[70, 2] = np.nan
    model = small()
    model.fit(frame(X), Y, 1)
    for call in model.predict, Scaling.standardize, lambda table: small().fit(table, Y):
        with pytest.raises(ValueError, match=rf"row 70 .* column '{model.columns[2]}'"):
            call(frame(spoilt, ORDER))
    with pytest.raises(ValueError, match=r"row 70 .* column 2$"):
        small().predict(spoilt)


@each_kind
def test_the_course_models(frame):
    perceptron = fastnn.Perceptron(4)
    perceptron.fit(frame(X), np.where(Y == 0, 1, -1), 2)
    np.testing.assert_array_equal(perceptron.logits(frame(X, ORDER)), perceptron.logits(X))
    names = [int(name) if name.isdigit() else name for name in perceptron.columns]
    graph = fastnn.NeuronGraph(names, {"y": "tanh"}, [(name, "y") for name in names])
    np.testing.assert_array_equal(graph.predict(frame(X, ORDER)), graph.predict(X))


@pytest.mark.parametrize("kind", FRAMERS)
def test_the_estimators_match_names_or_refuse_as_scikit_learn_does(kind):
    frame = FRAMERS[kind]
    estimator = MLPClassifier((4,), max_iter=2, random_state=0).fit(frame(X), Y)
    expected = estimator.predict_proba(frame(X))
    assert_close(estimator.mlp_.forward(frame(X, ORDER)), expected, 1e-12)
    if kind in ("numbered", "years"):
        assert_close(estimator.predict_proba(frame(X, ORDER)), expected, 1e-12)
    else:
        with pytest.raises(ValueError, match="same order"):
            estimator.predict(frame(X, ORDER))


@each_kind
def test_the_estimators_match_targets(frame):
    one, other = (MLPRegressor(max_iter=2, random_state=0).fit(X, frame(VALUES)) for _ in "12")
    shuffled = frame(VALUES, [2, 0, 1])
    assert one.score(X, shuffled) == one.score(X, VALUES)
    one.partial_fit(X, shuffled)
    other.partial_fit(X, VALUES)
    np.testing.assert_array_equal(flat(one.mlp_), flat(other.mlp_))


def test_rows_and_columns_in_python_containers():
    model, table = small(), FRAMERS["pandas"](X[:4], ORDER)
    model.fit(FRAMERS["pandas"](X), Y, 1)
    for form in (
        table.to_dict("list"),
        table.to_dict("records"),
        [row for _, row in table.iterrows()],
    ):
        np.testing.assert_array_equal(model.forward(form), model.forward(X[:4]))


@each_kind
def test_steps_match_names_too(frame):
    named, plain = (small(loss="squared_error") for _ in "12")
    named.target_columns = as_frame(frame(VALUES)).names
    for order, target_order in (None, None), (ORDER, [2, 0, 1]):
        named.step(frame(X, order), frame(VALUES, target_order))
        plain.step(X, VALUES)
    np.testing.assert_array_equal(flat(named), flat(plain))


def test_named_rows_of_every_kind_are_matched():
    frame = FRAMERS["pandas"]
    model = small(loss="squared_error")
    model.fit(frame(X), frame(VALUES), 2)
    inputs, targets = frame(X, ORDER), frame(VALUES, [2, 0, 1])
    rows = list(inputs.itertuples())
    np.testing.assert_array_equal(model.predict(rows), model.predict(X))
    np.testing.assert_array_equal(model.predict(rows[0]), model.predict(X[0]))
    assert model.evaluate(X, targets.to_dict("records")) == model.evaluate(X, VALUES)
    assert model.evaluate(X[0], targets.iloc[0])[0] == model.evaluate(X[:1], VALUES[:1])[0]
    scaling = Scaling.standardize(frame(X * [1, 10, 100, 1000]))
    np.testing.assert_array_equal(scaling.apply(inputs.iloc[0]), scaling.apply(X[0]))
    np.testing.assert_array_equal(scaling.undo(inputs), scaling.undo(X))


def test_rows_and_frames_whose_names_say_nothing_go_by_position():
    frame = pd.DataFrame(X, columns=["_a", "b", "c", "d"])
    model = small()
    model.fit(frame, Y, 2)
    rows = list(frame.itertuples(index=False))
    np.testing.assert_array_equal(model.forward(rows), model.forward(X))
    with pytest.raises(ValueError, match="'c' where 'b' belongs"):
        model.forward(list(frame[["_a", "c", "b", "d"]].itertuples(index=False)))
    with pytest.raises(ValueError, match="'b'"):
        Scaling.standardize(frame[["b"]]).apply(frame[["c"]])
    scaling = Scaling.standardize(frame)
    assert_close(scaling.undo(pd.DataFrame(scaling.apply(frame))), X, 1e-12)


def test_rows_of_a_database_are_matched():
    frame = FRAMERS["pandas"]
    model = small()
    model.fit(frame(X), Y, 2)
    with closing(sqlite3.connect(":memory:")) as database:
        frame(X, ORDER).to_sql("rows", database, index=False)
        database.row_factory = sqlite3.Row
        rows = database.execute("select * from rows").fetchall()
    np.testing.assert_array_equal(model.forward(rows), model.forward(X))
