import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from fastnn.tables import fit
from tests.tables.shop import grades, positions, rows_of, shop

X, Y = shop()
ROWS = rows_of(X)


def test_a_model_describes_its_columns(regression):
    assert regression.left_out == {"id": "identifier"}
    assert regression.kinds == {
        "size": "number",
        "colour": "category",
        "sale": "boolean",
        "when": "datetime",
        "opens": "time",
        "wait": "duration",
    }
    assert regression.columns == tuple(regression.kinds)


def test_probabilities_come_from_the_members_mean_logits(classifier):
    encoding, logits = classifier._encoding, []
    located = positions(encoding, X)
    for member, embedding in zip(classifier.members, classifier._embeddings, strict=True):
        inputs = [
            np.interp(at, np.arange(feature.rows), embedding[rows, j])
            for (feature, rows), at in zip(encoding.spans(), located.T, strict=True)
            for j in range(feature.width)
        ]
        logits.append(member.logits(np.transpose(inputs)))
    odds = np.exp(np.mean(logits, axis=0, dtype=float))
    np.testing.assert_allclose(classifier.predict_proba(X), odds / odds.sum(1)[:, None], atol=1e-5)
    assert (classifier.predict(X) == grades(Y)).mean() > 0.9


def test_one_row_gives_what_a_batch_does(regression, classifier):
    np.testing.assert_allclose(
        list(map(regression.predict, ROWS)), regression.predict(X), atol=1e-5
    )
    singly = list(map(classifier.predict_proba, ROWS))
    np.testing.assert_allclose(singly, classifier.predict_proba(X), atol=1e-5)
    assert isinstance(regression.predict(ROWS[0]), float)
    assert classifier.predict(pd.DataFrame(X).iloc[0]) == classifier.predict(ROWS[0])
    assert regression.predict(ROWS[1] | {"size": "3,7"}) == pytest.approx(
        regression.predict(ROWS[1]), abs=1e-5
    )


@pytest.mark.parametrize("rows", [0, 1, 2, 47, 48, 49, 481, 3000])
def test_a_result_depends_on_neither_the_batch_nor_the_threads(regression, rows):
    model, chosen = copy.deepcopy(regression), np.arange(rows) % len(Y)
    model.n_threads, model._ensemble.threads.always = 3, True
    predicted = model.predict(pd.DataFrame(X).iloc[chosen])
    np.testing.assert_allclose(
        predicted, regression.predict(X)[chosen], atol=1e-5 * (rows < 48), rtol=0
    )


def test_many_threads_may_predict_at_once(regression):
    questions = [*ROWS, *[X] * 10]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(regression.predict, questions))
    np.testing.assert_equal(answers, list(map(regression.predict, questions)))


def test_what_was_never_seen_predicts_as_the_average_does():
    i = np.arange(600)
    model = fit(
        {"a": i % 10, "b": np.where(i % 3, "x", "y")}, i % 10 + 6.0 * (i % 3 == 0), "regression"
    )
    assert model.predict({"a": None, "b": "x"}) == pytest.approx(4.5, abs=0.7)
    assert model.predict({"a": 5, "b": "new"}) == pytest.approx(7, abs=0.7)
    assert model.predict({"a": 5, "b": None}) == pytest.approx(7, abs=0.7)
    assert model.predict({"a": 1e30, "b": "x"}) == model.predict({"a": 9, "b": "x"})


def test_columns_are_matched_by_name_and_a_matrix_by_position(regression):
    frame, expected = pd.DataFrame(X), regression.predict(X)
    shuffled = frame.iloc[:, :0:-1].assign(extra=1)
    np.testing.assert_array_equal(regression.predict(shuffled), expected)
    np.testing.assert_array_equal(regression.predict(frame.to_numpy()), expected)


def test_a_model_of_a_matrix_takes_frames_and_vectors_by_position():
    matrix = np.c_[Y, np.ones(len(Y)), Y**2]
    model = fit(matrix, Y, "regression", 1)
    expected = model.predict(matrix)
    np.testing.assert_array_equal(model.predict(pd.DataFrame(matrix)), expected)
    for row in matrix[3], matrix[3].tolist():
        assert model.predict(row) == pytest.approx(expected[3], abs=1e-5)


def test_bad_tables_are_refused(regression):
    for lacking in {"size": 1.0}, {"size": [1.0]}:
        with pytest.raises(ValueError, match=r"lacks columns.*'colour', 'sale'"):
            regression.predict(lacking)
    with pytest.raises(ValueError, match="2 columns, but the model was trained on 7"):
        regression.predict(np.ones((3, 2)))
    with pytest.raises(ValueError, match=r"'size'.*'big'"):
        regression.predict(ROWS[0] | {"size": "big"})
    with pytest.raises(ValueError, match="no probabilities"):
        regression.predict_proba(X)
