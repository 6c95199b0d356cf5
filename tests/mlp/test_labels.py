"""Labels and one-hot columns find their outputs, in a model's own methods and in `evaluate`."""

import numpy as np
import pandas as pd
import pytest

import fastnn
from fastnn import MLP, data
from fastnn.evaluation import evaluate

X = np.random.default_rng(0).normal(size=(300, 3))
PLACES = X.argmax(axis=1)
WORDS = np.array(["low", "medium", "high"])[PLACES]
FLAGS = pd.DataFrame(np.eye(3)[PLACES], columns=["low", "medium", "high"])


def fitted(y):
    model = MLP([3, 16, 3])
    model.fit(X, y, 40)
    return model


@pytest.mark.parametrize(
    ("learnt", "given"),
    [
        (FLAGS, WORDS),
        (WORDS, FLAGS),
        (WORDS, FLAGS.add_prefix("size_")),
        (FLAGS.add_prefix("size_"), WORDS),
        (PLACES, FLAGS),
        (PLACES + 1, FLAGS.to_numpy()),
        (PLACES + 1.0, pd.get_dummies(PLACES + 1).iloc[:, ::-1]),
        (pd.get_dummies(PLACES + 1).iloc[:, ::-1], PLACES + 1),
    ],
)
def test_every_spelling_of_the_targets_scores_and_trains_alike(learnt, given):
    model = fitted(learnt)
    expected = model.evaluate(X, learnt)[1]
    for each in model, model.freeze():
        assert each.evaluate(X, given)[1] == expected > 0.9
        assert evaluate(each, data.from_arrays(X, given)).accuracy == expected
    assert model.fit(X, given, 1).loss[0] < 0.3
    assert model.evaluate(X, learnt)[1] > 0.9


@pytest.mark.parametrize(
    ("learnt", "given", "message"),
    [
        (WORDS, FLAGS.set_axis(["p", "q", "r"], axis=1), "'p' is not among"),
        (pd.get_dummies(PLACES + 1), PLACES.clip(1), "set model.labels"),
        (WORDS, np.char.upper(WORDS), "out of range|knows none"),
    ],
)
def test_targets_that_match_no_output_or_two_are_refused(learnt, given, message):
    model = fitted(learnt)
    with pytest.raises(ValueError, match=message):
        model.evaluate(X, given)
    with pytest.raises(ValueError, match=message):
        evaluate(model, data.from_arrays(X, given))


def test_a_misnamed_column_is_not_taken_by_position():
    with pytest.raises(ValueError, match="'high'"):
        fitted(WORDS).evaluate(X, FLAGS.rename(columns={"high": "top"}))


@pytest.mark.parametrize("inputs", [X, pd.DataFrame(X, columns=list("abc"))])
def test_an_empty_one_hot_column_gets_its_output(inputs):
    flags = FLAGS.assign(none=0.0)[["low", "none", "medium", "high"]]
    for y, labels in (flags, list(flags)), (flags.to_numpy(), [0, 1, 2, 3]):
        model = fastnn.train(inputs, y, hidden=(16,), epochs=60)
        assert model.labels.tolist() == labels
        assert model.evaluate(inputs, y)[1] > 0.9
    assert (fastnn.train(inputs, flags, effort=1).predict(inputs) == WORDS).mean() > 0.9
    assert fastnn.train(inputs, FLAGS, task="regression", effort=1).predict(X).shape == (300, 3)


def test_files_are_read_for_models_of_one_hot_targets_and_the_reverse(tmp_path):
    table = pd.DataFrame(X, columns=list("abc"))
    model = MLP([3, 16, 3])
    model.fit(table, FLAGS, 40)
    assert evaluate(model, data.load_for(model, table.assign(label=WORDS))).accuracy > 0.9
    model = fitted(PLACES + 1)
    np.savez(tmp_path / "flags.npz", X=X, y=FLAGS.to_numpy())
    assert evaluate(model, data.load_for(model, tmp_path / "flags.npz")).accuracy > 0.9


def test_a_model_without_labels_takes_only_the_numbers_of_its_outputs():
    with pytest.raises(ValueError, match="out of range"):
        evaluate(fitted(FLAGS.to_numpy()), data.from_arrays(X, PLACES + 1))


@pytest.mark.parametrize("y", [X > 0, np.eye(4)[PLACES][:, 1:]])
def test_a_softmax_is_not_trained_on_several_labels_or_none(y):
    with pytest.raises(ValueError, match="is not one-hot"):
        fitted(y)


@pytest.mark.parametrize(
    "y", [["a", "b", np.nan] * 100, np.array(["2020", "2021", "NaT"] * 100, "datetime64[Y]")]
)
def test_a_missing_label_is_no_class(y):
    for call in data.from_arrays, fastnn.train:
        with pytest.raises(ValueError, match="target of example 2"):
            call(X, y)
