"""A model's attributes, and its copies."""

import copy
import pickle

import numpy as np
import pytest

import fastnn
from fastnn import Scaling
from tests.helpers import assert_close
from tests.mlp.models import VALUES, X, Y, flat, small, whole_state


@pytest.mark.parametrize(("activation", "factor"), [("relu", 6), ("sigmoid", 2)])
def test_initial_weights_fill_glorots_range(activation, factor):
    model = fastnn.MLP([300, 200, 100], activation)
    for weights in model.weights:
        bound = np.sqrt(factor / sum(weights.shape))
        assert_close([weights.min(), weights.max()], [-bound, bound], 0.01)


def test_writing_and_assigning_parameters_changes_the_model():
    model = small([4, 3], loss="squared_error")
    model.forward(X)
    model.weights[0][...] = 1
    model.biases[0] = [1, 2, 3]
    assert_close(model.forward(X), X.sum(axis=1, keepdims=True) + np.array([1, 2, 3]), 1e-12)
    model.weights = [np.zeros((4, 3))]
    assert model.forward(X[0]).tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("weights", [np.zeros((4, 7)), np.zeros((3, 7))]),
        ("biases", [np.zeros(7)]),
        ("labels", ["a", "a", "b"]),
        ("columns", ["a", "b"]),
        ("input_scaling", Scaling([1, 2])),
        ("input_scaling", 255),
        ("target_scaling", Scaling()),
        ("n_threads", 0),
    ],
)
def test_a_bad_attribute_is_named_and_changes_nothing(name, value):
    model = small()
    before = whole_state(model)
    with pytest.raises((ValueError, TypeError), match=name):
        setattr(model, name, value)
    assert whole_state(model) == before


@pytest.mark.parametrize(
    "copied", [lambda m: pickle.loads(pickle.dumps(m)), copy.deepcopy, copy.copy]
)
@pytest.mark.parametrize("regression", [False, True])
def test_a_copy_is_whole_independent_and_trains_on_exactly(copied, regression):
    y = VALUES if regression else np.array(["x", "y", "z"])[Y]
    model = small(loss="absolute_error" if regression else "cross_entropy", n_threads=1)
    model.input_scaling, model.columns, model.notes = Scaling(1, 2), "abcd", {"origin": "test"}
    model.target_scaling = Scaling.standardize(y) if regression else None
    model.fit(X, y, 2, dropout=0.1)
    twin, before = copied(model), flat(model)
    assert repr(twin) == repr(model)
    assert (twin.columns, twin.notes, twin.n_threads) == (tuple("abcd"), {"origin": "test"}, 1)
    twin.fit(X, y, 2, dropout=0.1)
    np.testing.assert_array_equal(flat(model), before)
    model.fit(X, y, 2, dropout=0.1)
    np.testing.assert_array_equal(flat(twin), flat(model))
    np.testing.assert_array_equal(twin.predict(X), model.predict(X))


@pytest.fixture(scope="module")
def pickled_and_outputs():
    """Made before any test lowers the instruction set."""
    model = small()
    model.fit(X, Y, 1)
    return pickle.dumps(model), model.forward(X)


def test_a_pickle_opens_on_any_instruction_set(pickled_and_outputs, instruction_set):
    pickled, outputs = pickled_and_outputs
    assert_close(pickle.loads(pickled).forward(X), outputs, 1e-12)
