import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import fastnn
from fastnn import MLP, Perceptron, Quantile, data
from fastnn.evaluation import Classification, Confusion, Regression, evaluate, importances
from fastnn.sklearn import MLPClassifier


def test_classification_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    true = random.choice(["a", "b", "c", "never predicted"], 300)
    predicted = random.choice(["a", "b", "c", "never true"], 300)
    result = Classification(true, predicted)
    assert result.accuracy == metrics.accuracy_score(true, predicted)
    assert (result.confusion == metrics.confusion_matrix(true, predicted).T).all()
    *ratios, counts = metrics.precision_recall_fscore_support(true, predicted, zero_division=0)
    np.testing.assert_allclose([row[1:] for row in result.per_class()], np.c_[counts, *ratios])
    assert json.loads(json.dumps(result.summary()))["examples"] == 300


def test_rows_are_predictions_and_confusions_are_ranked():
    result = Classification([4, 4, 4, 4, 9, 9], [4, 4, 9, 9, 9, 7])
    assert result.labels.tolist() == [4, 7, 9]
    assert result.percentages.tolist() == [[50, 0, 0], [0, 0, 50], [50, 0, 50]]
    assert result.mistakes.tolist() == [2, 3, 5]
    assert result.confusions() == [Confusion(4, 9, 2, 50), Confusion(9, 7, 1, 50)]
    assert result.confusions(threshold=50) == []


def test_regression_agrees_with_scikit_learn():
    true, predicted = [1, 2, 3, 10], [1.5, 2, 1, 9]
    result = Regression(true, predicted)
    assert result.r2 == pytest.approx(metrics.r2_score(true, predicted))
    assert result.rmse == pytest.approx(metrics.root_mean_squared_error(true, predicted))
    assert (result.mae, result.max_error, result.mistakes.tolist()) == (0.875, 2, [2, 3, 0, 1])


@pytest.mark.parametrize("kind", [Classification, Regression])
@pytest.mark.parametrize(("true", "predicted"), [([1, 2], [[1], [2]]), ([], [])])
def test_shapes_are_checked(kind, true, predicted):
    with pytest.raises(ValueError, match="one prediction per example"):
        kind(true, predicted)


@pytest.mark.parametrize("result", [Classification, Regression])
def test_masks_and_nan_are_refused(result):
    with pytest.raises(ValueError, match="masked"):
        result(np.ma.masked_equal([1, -99], -99), [1, 1])
    with pytest.raises(ValueError, match="row 1 of predicted is NaN"):
        result([1, 1], [1, np.nan])


def test_the_model_decides_the_task():
    X = [[0.0], [1.0]]
    regressor, classifier = MLP([1, 1], loss="squared_error"), MLP([1, 2])
    assert isinstance(evaluate(regressor, data.from_arrays(X, [10, 20])), Regression)
    assert isinstance(evaluate(classifier, data.from_arrays(X, [0.0, 1.0])), Classification)


def test_the_wrong_kind_of_object_is_named():
    dataset = data.from_arrays([[0.0], [1.0]], [0, 1])
    with pytest.raises(TypeError, match=r"such as splits\.test .* not a Data"):
        evaluate(MLP([1, 2]), data.Data(dataset))
    with pytest.raises(TypeError, match="a str has none"):
        evaluate("model.safetensors", dataset)


def test_a_model_of_quantiles_is_scored_by_its_median():
    dataset = data.from_arrays([[0.0], [1.0]], [0.5, 1.5])
    model = MLP([1, 3], loss=Quantile([0.1, 0.5, 0.9]))
    assert (evaluate(model, dataset).predicted == model.predict(dataset.X)[:, 1]).all()
    with pytest.raises(ValueError, match="only the median"):
        evaluate(MLP([1, 2], loss=Quantile([0.1, 0.9])), dataset)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "model", [Perceptron(2), MLPClassifier(random_state=0), LogisticRegression()]
)
def test_every_kind_of_model_gets_its_columns_by_name(model):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    y = np.where(frame["a"] > 0, 1, -1)
    model.fit(frame, y)
    assert evaluate(model, data.from_arrays(frame[["b", "a"]], y)).accuracy > 0.9


def test_several_targets_are_matched_by_name():
    a, b = np.random.default_rng(0).normal(size=(2, 300))
    table = {"a": a, "b": b, "sum": a + b, "gap": 100 + a - b}
    model = fastnn.train(table, target=["sum", "gap"], effort=1)
    assert evaluate(model, data.load(table, target=["gap", "sum"]).train).r2 > 0.9


def test_an_estimator_says_whether_it_classifies():
    X = np.arange(40.0)[:, None] % 8
    y = X[:, 0] // 2
    assert evaluate(DecisionTreeClassifier().fit(X, y), data.from_arrays(X, y)).accuracy == 1
    assert evaluate(DecisionTreeRegressor().fit(X, y), data.from_arrays(X, y.astype(int))).r2 == 1


def test_numbers_held_as_objects_are_numbers_and_gaps_are_no_class():
    assert Classification(np.array([1, 0, True], object), [1.0, 0.0, 1.0]).accuracy == 1
    for gap in None, np.nan, pd.NA:
        with pytest.raises(ValueError, match="row 1 of true is missing"):
            Classification(["a", gap], ["a", "b"])


def test_an_estimator_that_knows_none_of_the_labels_is_refused():
    X = np.arange(40.0)[:, None] % 2
    with pytest.raises(ValueError, match="knows none"):
        evaluate(LogisticRegression().fit(X, ["a", "b"] * 20), data.from_arrays(X, [0, 1] * 20))


def test_a_pair_of_arrays_is_named_as_the_wrong_kind_of_object():
    model, pair = MLP([1, 2]), (np.zeros((4, 1)), [0, 1, 0, 1])
    for call in data.split, partial(importances, model), partial(data.load_for, source="x.csv"):
        with pytest.raises(TypeError, match="not a tuple"):
            call(pair)
