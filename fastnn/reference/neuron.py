"""One neuron: a weighted sum, an activation, and the rule by which it learns."""

import math
import random
from collections.abc import Sequence

from fastnn.reference.activation import Activation


class Neuron:
    """A neuron with `nb_inputs` random weights and a random bias.

    It learns in rounds. For each example of a round, `output` and `per_eval_backprop` work out how
    the parameters should change. `per_round_backprop` then makes all the changes at once.

    Attributes
    ----------
    weights, bias
        The parameters.
    dw, db
        The changes to the weights and to the bias that this round has asked for so far.
    da
        The sum of the errors that this round has passed back to each input.
    nb_evals
        The number of examples in this round so far.
    """

    def __init__(
        self, nb_inputs: int, activation: Activation, average_gradient: bool = False
    ) -> None:
        if nb_inputs < 1:
            raise ValueError(f"a neuron needs at least one input, got {nb_inputs}")
        self.nb_inputs = nb_inputs
        self.activation = activation
        self.average_gradient = average_gradient
        self.weights = [random.uniform(-1, 1) for _ in range(nb_inputs)]
        self.bias = random.uniform(-1, 1)
        self._last_inputs: list[float] = []
        self._last_sum = 0.0
        self.prepare_backprop()

    def output(self, previous_layer_values: Sequence[float], for_training: bool = False) -> float:
        """The activation of the bias plus the weighted sum of the inputs."""
        if len(previous_layer_values) != self.nb_inputs:
            raise ValueError(f"expected {self.nb_inputs} inputs, got {len(previous_layer_values)}")
        total = self.bias
        for weight, value in zip(self.weights, previous_layer_values, strict=True):
            total += weight * value
        if not math.isfinite(total):
            if not all(math.isfinite(value) for value in previous_layer_values):
                raise ValueError("an input is not finite")
            raise ArithmeticError("the weighted sum is not finite: lower the learning rate")
        if for_training:
            self._last_inputs = list(previous_layer_values)
            self._last_sum = total
        return self.activation.value(total)

    def per_eval_backprop(self, error: float, learning_rate: float = 1) -> list[float]:
        """Learn from the last output made `for_training`, which was too low by `error`.

        Returns each input's share of the error.
        """
        if not self._last_inputs:
            raise RuntimeError("nothing to learn from: first evaluate with for_training=True")
        if not (math.isfinite(error) and math.isfinite(learning_rate)):
            raise ValueError("the error and the learning rate must be finite")
        # The chain rule: how fast error² falls as the weighted sum rises.
        delta = 2 * error * self.activation.derivative(self._last_sum)
        # The sum rises by 1 per unit of bias, by an input per unit of its weight, and by a weight
        # per unit of its input.
        self.db += learning_rate * delta
        input_errors = []
        for i in range(self.nb_inputs):
            self.dw[i] += learning_rate * delta * self._last_inputs[i]
            input_errors.append(delta * self.weights[i])
            self.da[i] += input_errors[i]
        self.nb_evals += 1
        return input_errors

    def per_round_backprop(self) -> None:
        """Make the changes that this round asked for, and start the next."""
        divisor = max(self.nb_evals, 1) if self.average_gradient else 1
        for i in range(self.nb_inputs):
            self.weights[i] += self.dw[i] / divisor
        self.bias += self.db / divisor
        self.prepare_backprop()

    def prepare_backprop(self) -> None:
        """Start a round afresh, dropping any changes not yet made."""
        self.dw = [0.0] * self.nb_inputs
        self.db = 0.0
        self.da = [0.0] * self.nb_inputs
        self.nb_evals = 0
