import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import fastnn
from fastnn import Perceptron, reference
from tests.helpers import run_python

CORNERS = [[-1, -1], [-1, 1], [1, -1], [1, 1]]
AND, XOR = [-1, -1, -1, 1], [-1, 1, 1, -1]


def separable(rows, width, seed=0):
    rng = np.random.default_rng(seed)
    X, direction = rng.normal(size=(rows, width)), rng.normal(size=width)
    distance = X @ direction / np.linalg.norm(direction)
    clear = np.abs(distance) > 0.1
    return X[clear], np.sign(distance[clear])


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("width", [1, 2, 7, 8, 9, 40])
def test_matches_the_reference_update_for_update(width, bias, instruction_set):
    # Tenths give zeros, and sums so near zero that rounding decides.
    rng = np.random.default_rng(width)
    X, y = rng.integers(-3, 4, (150, width)) / 10, rng.choice([-1, 1], 150)
    ours, oracle = Perceptron(width, bias), reference.Perceptron(width, bias)
    for x, label in zip(X.tolist(), y.tolist(), strict=True):
        assert ours.predict(x) == oracle.predict(x)
        assert ours.fit(x, label, 1, 0.3).mistakes == [oracle.learn(x, label, 0.3)]
        assert (ours.weights.tolist(), ours.bias) == (oracle.weights, oracle.bias)
    assert ours.fit(X, y, 5).mistakes == oracle.fit(X.tolist(), y.tolist(), 5)
    assert (ours.weights.tolist(), ours.bias) == (oracle.weights, oracle.bias)


def test_separates_within_novikoffs_bound():
    X, y = separable(500, 5)
    neuron = Perceptron(5, bias=False)
    result = neuron.fit(X, y)
    assert result.converged
    assert 0 < sum(result.mistakes) <= (X**2).sum(axis=1).max() / 0.1**2
    assert np.array_equal(neuron.predict(X), y)
    assert str(neuron.fit(X, y)) == "converged after 1 epoch and 0 updates"


def test_does_not_converge_on_xor():
    result = Perceptron(2).fit(CORNERS, XOR)
    assert not result.converged
    assert str(result) == "not converged after 1,000 epochs and 4,000 updates"
    assert result.mistakes == reference.Perceptron(2).fit(CORNERS, XOR)


def test_and_needs_the_bias():
    assert Perceptron(2).fit(CORNERS, AND).converged
    neuron = Perceptron(2, bias=False)
    assert not neuron.fit(CORNERS, AND).converged
    assert neuron.bias == 0


def test_a_neuron_set_by_hand():
    neuron = Perceptron(2)
    neuron.weights, neuron.bias = [1, 1], -1
    assert neuron.logits(CORNERS).tolist() == [-3, -1, -1, 1]
    assert neuron.predict(CORNERS).tolist() == AND
    assert neuron.predict([1, 0]) == -1
    neuron.weights[0] = 2
    assert neuron.predict([1, 0]) == 1


@pytest.mark.parametrize(
    "convert", [np.asfortranarray, scipy.sparse.csc_array, pd.DataFrame, np.uint8, np.float32]
)
def test_other_kinds_of_input_give_the_same_weights(convert):
    rng = np.random.default_rng(0)
    X, y = 1.0 * rng.integers(0, 3, (40, 11)), rng.choice([-1, 1], 40)
    plain, other = Perceptron(11), Perceptron(11)
    assert plain.fit(X, y, 5) == other.fit(convert(X), y, 5)
    assert np.array_equal(plain.logits(X), other.logits(convert(X)))


def test_a_pickled_neuron_still_matches_columns_by_name():
    table, y = pd.DataFrame(CORNERS, columns=["a", "b"]), [-1, -1, 1, -1]
    neuron = Perceptron(2)
    neuron.fit(table, y)
    twin = pickle.loads(pickle.dumps(neuron))
    assert twin.predict(table[["b", "a"]]).tolist() == y
    assert repr(pickle.loads(pickle.dumps(Perceptron(3, False)))) == "Perceptron(3, bias=False)"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda n: n.fit(CORNERS, [1, 0, 0, 1]), "row 1 of y is not -1 or 1; for 0 and 1, pass"),
        (lambda n: n.fit(CORNERS, [1, -1]), r"y must have the shape \(4,\)"),
        (lambda n: n.fit([[1, 1], [np.nan, 1]], [1, 1]), "row 1 of the input holds NaN"),
        (lambda n: n.fit([[1, 1, 1]], [1]), "X has 3 columns"),
        (lambda n: n.fit(CORNERS, AND, epochs=0), "epochs must be a whole number"),
        (lambda n: n.fit(CORNERS, AND, learning_rate=-1), "learning_rate must be a number"),
        (lambda n: n.predict([[1, 1], [np.inf, 1]]), "row 1 of the input holds NaN"),
        (lambda n: setattr(n, "weights", [1]), "weights must be 2 finite numbers"),
        (lambda n: setattr(n, "bias", np.nan), "bias must be a finite number"),
        (lambda n: setattr(Perceptron(2, False), "bias", 1), "made without a bias"),
        (lambda n: Perceptron(2, bias=0.5), "bias must be True or False"),
        (lambda n: Perceptron(0), "n_inputs must be a whole number"),
    ],
)
def test_bad_input_is_refused_before_anything_changes(call, message):
    neuron = Perceptron(2)
    with pytest.raises((ValueError, TypeError), match=message):
        call(neuron)
    assert not neuron.weights.any()
    assert neuron.bias == 0


def test_overflow_is_divergence():
    neuron = Perceptron(1)
    with pytest.raises(fastnn.DivergenceError, match="epoch 2"):
        neuron.fit([1e200], 1)
    assert neuron.weights.tolist() == [1e200]
    with pytest.raises(ValueError, match="row 0 of X has a weighted sum that is not finite"):
        neuron.predict([1e200])


def test_ctrl_c_ends_a_long_epoch():
    code = """
        import signal, threading, numpy as np, fastnn

        # Rows that overlap in memory: an epoch would take minutes.
        X = np.lib.stride_tricks.sliding_window_view(np.ones(3_000_000, np.uint8), 100_000)
        neuron, y = fastnn.Perceptron(100_000), np.ones(len(X))
        threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
        try:
            neuron.fit(X, y)
        except KeyboardInterrupt:
            print(neuron.fit(X[:2], y[:2]).converged)
    """
    assert run_python(code, timeout=60) == "True"
