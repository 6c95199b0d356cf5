"""Every gradient of MLP against finite differences."""

import copy

import numpy as np
import pytest

import fastnn
from tests.helpers import assert_close
from tests.mlp.models import VALUES, WEIGHTS, X, Y, flat, gradient_by_differences, small

ACTIVATIONS = ["identity", "sigmoid", "tanh", "relu", "leaky_relu", "gelu", "silu", "softplus"]
# The loss, the number of outputs and the targets.
PROBLEMS = {
    "labels": ("cross_entropy", 3, Y),
    "soft labels": ("cross_entropy", 3, np.abs(np.sin(VALUES))),
    "binary": ("binary_cross_entropy", 1, Y == 0),
    "multilabel": ("binary_cross_entropy", 3, VALUES > 0),
    "squared": ("squared_error", 3, VALUES),
    "squared on labels": ("squared_error", 3, Y),
    "one value": ("squared_error", 1, VALUES[:, 0]),
    "absolute": ("absolute_error", 3, VALUES),
    "poisson": ("poisson", 3, np.floor(np.abs(VALUES))),
}


def check_gradients(model, y, sample_weight=None, l2=0.0):
    def loss():
        """From the forward pass alone, so that it shares nothing with the backward one."""
        total = len(X) if sample_weight is None else sample_weight.sum()
        penalty = l2 / 2 * sum((w**2).sum() for w in model.weights) / total
        return model.evaluate(X, y, sample_weight)[0] + penalty

    value, d_weights, d_biases = model.gradients(X, y, sample_weight, l2)
    assert value == pytest.approx(loss(), rel=1e-12)
    assert_close(flat(d_weights, d_biases), gradient_by_differences(model, loss), 1e-7)


@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_each_activation_with_each_loss(activation, problem):
    loss, width, y = PROBLEMS[problem]
    check_gradients(small([4, 3, 2, width], activation, loss=loss, seed=1), y)


@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize("hidden", [[], [3]])
def test_with_weights_and_l2(hidden, problem):
    loss, width, y = PROBLEMS[problem]
    check_gradients(small([4, *hidden, width], loss=loss), y, WEIGHTS, l2=3.0)


@pytest.mark.parametrize("output", ACTIVATIONS)
@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_each_output_activation(loss, output):
    check_gradients(small([4, 3, 3], loss=loss, output=output), VALUES)


def test_with_mixed_activations_and_scalings():
    model = small([4, 3, 3, 3], ["relu", "sigmoid"], loss="squared_error")
    model.input_scaling = fastnn.Scaling([1, 0, -1, 2], [2, 3, 0.5, 1])
    model.target_scaling = fastnn.Scaling.standardize(VALUES)
    check_gradients(model, VALUES)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_through_dropout(activation):
    """Copies draw the same mask, so a copy's loss at a rate of 0 is the function descended."""
    model = small([4, 4, 3, 3], activation)

    def one_step(rate):
        twin = copy.deepcopy(model)
        return twin.fit(X, Y, 1, len(X), fastnn.SGD(rate), dropout=[0.5, 0.2]).loss[0], twin

    expected = gradient_by_differences(model, lambda: one_step(0)[0])
    assert_close(flat(model) - flat(one_step(1)[1]), expected, 1e-7)
    assert one_step(0)[0] != pytest.approx(model.evaluate(X, Y)[0], rel=1e-5)


def test_float32_agrees_with_float64_and_the_model_is_untouched():
    single, double = small(dtype="float32"), small()
    before = flat(single)
    assert_close(flat(*single.gradients(X, Y)[1:]), flat(*double.gradients(X, Y)[1:]), 1e-5)
    np.testing.assert_array_equal(flat(single), before)
    assert single.labels is None
