"""Labels of every kind, and targets that are not labels."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from fastnn import Adam, Scaling
from tests.helpers import assert_close
from tests.mlp.models import VALUES, WEIGHTS, X, Y, flat, small

NAMES = np.array(["ant", "bee", "çat"])
# Each is in the order of Y, once sorted.
LABELS = {
    "numbers": Y,
    "list": Y.tolist(),
    "column": Y[:, None],
    "uint8": Y.astype(np.uint8),
    "uint64": Y.astype(np.uint64),
    "from one": Y + 1,
    "negative": Y - 1,
    "huge": Y * 2**61,
    "whole floats": Y * 1.0,
    "fractions": Y / 4,
    "text": NAMES[Y],
    "objects": NAMES.astype(object)[Y],
    "series": pd.Series(NAMES[Y], index=range(90, 0, -1)),
    "categorical": pd.Categorical(NAMES[Y], NAMES[::-1]),
    "nullable": pd.array(Y + 5, "Int64"),
}


def learn(y, width=3, **settings):
    model = small([4, 7, width], **settings)
    model.fit(X, y, 30, 30, Adam(0.03))
    return model


@pytest.mark.parametrize("kind", LABELS)
def test_labels_come_back_as_they_went_in(kind):
    model, given = learn(LABELS[kind]), np.asarray(LABELS[kind]).ravel()
    np.testing.assert_array_equal(flat(model), flat(learn(Y)))
    right = model.predict(X) == given
    assert right.mean() == model.evaluate(X, LABELS[kind])[1] > 0.95
    assert model.predict(X[0]) == model.predict(X)[0]
    assert model.predict(X).dtype.kind == given.dtype.kind.replace("O", "U")


@pytest.mark.parametrize(
    "pair", [(0, 1), (False, True), (-1, 1), (1, 2), (0.0, 1.0), ("no", "yes")]
)
@pytest.mark.parametrize(("width", "loss"), [(1, "binary_cross_entropy"), (2, "cross_entropy")])
def test_two_classes(pair, width, loss):
    y = np.array(pair)[(Y == 0).astype(int)]
    model = learn(y, width, loss=loss)
    np.testing.assert_array_equal(model.labels, pair, strict=True)
    assert np.mean(model.predict(X) == y) == model.evaluate(X, y)[1] > 0.95


def test_integers_name_their_outputs_even_if_some_are_absent():
    assert set(learn(2 * Y, 6).predict(X)) == {0, 2, 4}
    assert learn(Y.astype(np.int8), 300).labels.tolist() == list(range(300))


def test_labels_set_beforehand_keep_their_order_and_need_not_all_appear():
    model = small([4, 7, 4])
    model.labels = ["çat", "dog", "ant", "bee"]
    model.fit(X, NAMES[Y], 30, 30, Adam(0.03))
    assert np.mean(model.forward(X).argmax(axis=1) == np.array([2, 3, 0])[Y]) > 0.95
    with pytest.raises(ValueError, match="'eel' in row 1"):
        model.fit(X[:2], ["ant", "eel"])
    with pytest.raises(ValueError, match="out of range"):
        model.fit(X, Y)


def test_one_hot_targets_train_like_labels():
    model = learn(np.eye(3)[Y])
    assert_close(flat(model), flat(learn(Y)), 1e-10)
    assert np.mean(model.predict(X) == Y) == model.evaluate(X, np.eye(3)[Y])[1]


def test_labels_with_squared_error():
    model = learn(NAMES[Y], loss="squared_error", output="sigmoid")
    assert np.mean(model.predict(X) == NAMES[Y]) > 0.9


def test_multilabel():
    y = VALUES > 0
    model = learn(y, loss="binary_cross_entropy")
    np.testing.assert_array_equal(model.predict(X), model.forward(X) > 0.5)
    assert (model.predict(X) == y).all(axis=1).mean() == model.evaluate(X, y)[1] > 0.9


@pytest.mark.parametrize("y", [VALUES[:, 0], VALUES, np.round(VALUES[:, 0]).astype(int)])
def test_regression_in_the_targets_own_units(y):
    y = 500 + 20 * y
    model = small([4, 7, y[0].size], loss="squared_error")
    model.target_scaling = Scaling.standardize(y)
    model.fit(X, y, 30, 30, Adam(0.03))
    score = r2_score(y, model.predict(X), sample_weight=WEIGHTS)
    assert model.evaluate(X, y, WEIGHTS)[1] == pytest.approx(score)
    assert score > 0.85
    assert_close(model.forward(X[0]), np.atleast_1d(model.predict(X)[0]), 1e-12)


@pytest.mark.parametrize(
    ("loss", "y", "options", "cause"),
    [
        ("cross_entropy", ["a", None, "b"], {}, "row 1 of y is missing"),
        ("cross_entropy", ["a", float("nan"), "b"], {}, "row 1 of y is missing"),
        ("cross_entropy", pd.Series(["a", "b", None]), {}, "row 2 of y is missing"),
        ("cross_entropy", [0, None, 1], {}, "missing"),
        ("cross_entropy", ["a", "b", "a"], {}, "2 distinct labels"),
        ("poisson", -np.eye(3), {}, "negative"),
        ("squared_error", np.diag([1, np.nan, 1]), {}, "row 1 of y holds NaN"),
        ("squared_error", np.eye(3), {"label_smoothing": 0.1}, "for classification"),
        ("squared_error", np.eye(3), {"class_weight": "balanced"}, "one label per row"),
    ],
)
def test_bad_targets(loss, y, options, cause):
    with pytest.raises(ValueError, match=cause):
        small(loss=loss).fit(X[:3], y, **options)


@pytest.mark.parametrize(("loss", "scaling"), [("poisson", None), ("squared_error", Scaling(1, 2))])
def test_a_regression_with_too_many_outputs_does_not_take_counts_for_labels(loss, scaling):
    model = small([4, 3], loss=loss)
    model.target_scaling = scaling
    with pytest.raises(ValueError, match="the network has 3 outputs"):
        model.fit(X, Y, 1)
