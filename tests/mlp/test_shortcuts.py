"""The short forms of `fit`'s options, `partial_fit` and `predict_proba`."""

import numpy as np
import pytest
from scipy import sparse

import fastnn
from fastnn import SGD, Adam, EarlyStopping
from tests.helpers import assert_close
from tests.mlp.models import VALUES, WEIGHTS, X, Y, flat, small


def fitted(*arguments, **options):
    model = small()
    model.fit(X, Y, *arguments, **options)
    return model


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ({"learning_rate": 0.02}, {"optimizer": Adam(0.02)}),
        ({"optimizer": "adam"}, {}),
        ({"optimizer": "SGD", "learning_rate": 0.5}, {"optimizer": SGD(0.5)}),
        ({"optimizer": SGD(1, 0.9), "learning_rate": 0.1}, {"optimizer": SGD(0.1, 0.9)}),
        ({"early_stopping": True}, {"early_stopping": EarlyStopping(), "validation": 0.1}),
        ({"early_stopping": False}, {}),
    ],
)
def test_a_short_form_equals_its_long_one(short, long):
    np.testing.assert_array_equal(flat(fitted(3, **short)), flat(fitted(3, **long)))


def test_a_validation_fraction_is_stratified_never_trained_on_and_always_the_same():
    # Each row has an input of its own, so the weights show which rows were learnt.
    inputs, model = np.eye(90), small([90, 3])
    before = model.weights[0].copy()
    for _ in range(2):
        history = model.fit(inputs, Y, 2, validation=0.2, sample_weight=WEIGHTS)
    held = (model.weights[0] == before).all(axis=1)
    assert held.sum() == 18
    np.testing.assert_allclose(np.bincount(Y[held]), np.bincount(Y) / 5, atol=1)
    figures = history.validation_loss[-1], history.validation_score[-1]
    assert figures == model.evaluate(inputs[held], Y[held], WEIGHTS[held])


@pytest.mark.parametrize(
    "options",
    [{"validation": 1}, {"validation": True}, {"validation": 0.999}, {"optimizer": "rms"}],
)
def test_bad_short_forms(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fitted(**options)


def test_partial_fit_is_one_pass_that_continues_the_last():
    model = small()
    for _ in range(3):
        history = model.partial_fit(X, Y, learning_rate=0.01)
    assert len(history.loss) == 1
    np.testing.assert_array_equal(flat(model), flat(fitted(3, learning_rate=0.01)))


def test_a_stream_learns_a_column_that_was_constant_in_its_first_chunk():
    model, rng = fastnn.MLP([2, 16, 2]), np.random.default_rng(0)
    for chunk in range(40):
        flag = rng.random(500) < 0.5 * (chunk > 0)
        inputs, y = np.c_[flag, rng.normal(1e6, 1e5, 500)], np.where(flag, "yes", "no")
        model.partial_fit(inputs, y, classes=["yes", "no"])
    assert model.evaluate(inputs, y)[1] == 1


def test_predict_proba():
    np.testing.assert_array_equal(fitted(1).predict_proba(X), fitted(1).forward(X))
    binary = small([4, 1], loss="binary_cross_entropy")
    assert_close(binary.predict_proba(X), np.c_[1 - binary.forward(X), binary.forward(X)], 1e-12)
    assert binary.predict_proba(X[0]).shape == (2,)
    with pytest.raises(ValueError, match="no probabilities"):
        small(loss="squared_error").predict_proba(VALUES)


def test_a_history_is_one_line():
    history = fastnn.History(500, [2.0, 0.123456] * 100, [0.5], [0.75], 7)
    facts = "loss 0.1235, validation_loss 0.5, validation_score 0.75, best_epoch 7"
    assert repr(history) == f"<History: 200 of 500 epochs, {facts}>"
    assert repr(fastnn.History()) == "<History: 0 of 0 epochs>"


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("width", [20, 200])
def test_copied_rows_do_not_raise_the_validation_score(form, width):
    random = np.random.default_rng(0)
    rows = random.permutation(np.repeat(np.arange(300), 3))
    inputs, noise = form(random.normal(size=(300, width))[rows]), random.integers(0, 2, 300)[rows]
    model = fastnn.MLP([width, 64, 2])
    assert model.fit(inputs, noise, 40, validation=0.2).validation_score[-1] < 0.7
    assert model.evaluate(inputs, noise)[1] > 0.85


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_every_case_of_a_truth_table_is_trained_on(form):
    bits = np.random.default_rng(0).integers(0, 2, (2000, 5))
    history = fastnn.MLP([5, 64, 2]).fit(form(bits), bits.sum(axis=1) % 2, validation=0.2)
    assert history.validation_score[-1] == 1
