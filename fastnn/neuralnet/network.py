"""The article's network, mapped onto the engine."""

import math
import operator
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn._utils.checks import refuse_masked
from fastnn._utils.frames import as_frame
from fastnn._utils.locking import exclusive
from fastnn._utils.pickling import public, unversioned, versioned
from fastnn.formats import article_text
from fastnn.mlp.training import DivergenceError
from fastnn.neuralnet._sequences import read_label, read_values
from fastnn.neuralnet.activation import (
    USERS_OWN,
    Activation,
    activations,
    check_activation,
    identify,
)
from fastnn.neuralnet.drawing import Drawer
from fastnn.neuralnet.feeding import Feeder
from fastnn.neuralnet.neuron import Neuron, Values
from fastnn.neuralnet.state import State, restored

# Up to here, setting up the engine's loop takes longer than going through the methods.
_FEW_EXAMPLES = 8
_NOT_FINITE = "a neuron's {} is not finite: lower the learning rate, or check the activation"


@public("fastnn.neuralnet")
class NeuralNet:
    """A network in which every neuron reads all the outputs of the layer before its own.

    Parameters
    ----------
    inputs_size : int
        The number of values in an example.
    layers_sizes : sequence of int
        The number of neurons in each layer, the output layer last. Empty, if `load` is to follow.
    activation : object with `value` and `derivative`
        The activation of every neuron. The four built-in ones run compiled.
    average_gradient : bool
        Whether a round applies the mean of its examples' changes, instead of their sum.
    init : {"uniform", "scaled"}
        Parameters start uniform in [-1, 1], from Python's global generator. "scaled" then divides
        a neuron's weights by the square root of their number, which suits `ReLu` far better.
    """

    def __init__(
        self,
        inputs_size: int,
        layers_sizes: Sequence[int],
        activation: Activation,
        average_gradient: bool = False,
        init: str = "uniform",
    ) -> None:
        if init not in ("uniform", "scaled"):
            raise ValueError(f"init must be 'uniform' or 'scaled', got {init!r}")
        self._state = State([inputs_size, *layers_sizes], activation, average_gradient)
        self._layers: tuple[tuple[Neuron, ...], ...] = ()
        self._state.randomize(scaled=init == "scaled")

    @property
    def activation(self) -> Activation:
        """The activation of every neuron."""
        return self._state.activation

    @activation.setter
    def activation(self, activation: Activation) -> None:
        check_activation(activation)
        self._state.activation = activation

    @property
    def average_gradient(self) -> bool:
        """Whether a round applies the mean of its examples' changes, instead of their sum."""
        return self._state.averaged

    @average_gradient.setter
    def average_gradient(self, average_gradient: bool) -> None:
        self._state.averaged = average_gradient

    @property
    def layers(self) -> tuple[tuple[Neuron, ...], ...]:
        """The live neurons of each layer, which can be changed but not replaced."""
        self._layers = self._layers or tuple(
            tuple(Neuron._within(self._state, (layer, place)) for place in range(size))
            for layer, size in enumerate(self._state.sizes[1:])
        )
        return self._layers

    def evaluate(self, inputs: Values, for_training: bool = False) -> list[float]:
        """The outputs for one example, which is remembered for `per_eval_backprop` on request."""
        state = self._state
        activation = state.activation
        outputs = state.learner.evaluate(inputs, for_training, identify(activation)[0], activation)
        if outputs is None:
            raise DivergenceError(_NOT_FINITE.format("sum or output"))
        if for_training and state.memories:
            state.memories.clear()
        return outputs

    def predict(self, example: Values, for_training: bool = False) -> int:
        """The index of the first largest output."""
        outputs = self.evaluate(example, for_training)
        return outputs.index(max(outputs))

    def per_eval_backprop(self, errors: Values, learning_rate: float = 1) -> None:
        """Add to the round, from expected minus output for the last evaluation `for_training`."""
        _check_rate(learning_rate)
        state = self._state
        activation = state.activation
        if state.memories:
            self._backprop_by_neuron(errors, learning_rate)
        elif not state.learner.backpropagate(
            errors, learning_rate, identify(activation)[0], activation
        ):
            raise DivergenceError(_NOT_FINITE.format("gradient"))

    def per_round_backprop(self) -> None:
        """Make the changes that this round asked for, and start the next."""
        if self._state.parameters:
            self._state.end_round()

    def train(
        self,
        training_rounds: int,
        samples_per_round: int,
        learning_rate: float,
        examples: Sequence[Values] | NDArray[Any],
        labels: Sequence[int] | NDArray[Any],
        order: str = "random",
    ) -> None:
        """Teach the network to give 1 on the output that an example's label names, and 0 elsewhere.

        Parameters
        ----------
        training_rounds, samples_per_round : int
            The weights change once per round. Sums pending from earlier calls join the first.
        learning_rate : float
        examples : sequence of sequences of float
            Fastest as a 2-D array, or as images from `fastnn.mnist.read_images`.
        labels : sequence of int
        order : {"random", "sequential"}
            Draw examples with Python's global generator, or take them in turn from the first.

        Raises
        ------
        ValueError, fastnn.DivergenceError
            For a bad example or label among those drawn, or if a weight overflows. The network
            is then as it was before the call. After Ctrl-C it keeps what it has learnt.
        """
        state, learner = self._state, self._state.learner
        rounds, samples = operator.index(training_rounds), operator.index(samples_per_round)
        if rounds < 0 or samples < 1:
            raise ValueError("training_rounds must be at least 0, and samples_per_round at least 1")
        _check_rate(learning_rate)
        examples, labels = _by_position(examples), _by_position(labels)
        if len(examples) == 0 or len(examples) != len(labels):
            raise ValueError(f"got {len(examples)} examples and {len(labels)} labels")
        recipe = samples, float(learning_rate), examples, labels, Drawer(len(examples), order)
        with exclusive(state), state.all_or_nothing():
            if rounds * samples <= _FEW_EXAMPLES or self._is_customised():
                done = self._train_through_methods(rounds, *recipe)
            else:
                done = Feeder(state, *recipe).run(rounds)
            if not learner.network.is_finite():
                raise DivergenceError(
                    f"training diverged by round {done:,} at learning rate {learning_rate:g}, "
                    "and was undone: lower the learning rate"
                )

    def save(self, filename: str | os.PathLike[str]) -> None:
        """Write the network to a text file in the article's format, whole or not at all."""
        code, name = identify(self.activation)
        if code == USERS_OWN:
            raise ValueError("cannot save an activation of your own as text; pickle the network")
        layers = [np.roll(block.T, -1, axis=1).tolist() for block in self._state.parameters]
        article_text.write(
            filename, article_text.ArticleNetwork(name, self.average_gradient, layers)
        )

    def load(self, filename: str | os.PathLike[str]) -> None:
        """Replace this network with the one in a text file, or raise `RuntimeError`."""
        name, average_gradient, layers = article_text.read(filename)
        sizes = [len(layers[0][0]) - 1, *map(len, layers)]
        state = State(sizes, activations[name], average_gradient)
        for block, layer in zip(state.parameters, layers, strict=True):
            block[:] = np.roll(layer, 1, axis=1).T
        self._state, self._layers = state, ()

    def __str__(self) -> str:
        inputs_size, *sizes = map(int, self._state.sizes)
        return (
            f"NeuralNet({inputs_size}, {sizes}, {identify(self.activation)[1]}(), "
            f"average_gradient={bool(self.average_gradient)})"
        )

    def __getstate__(self) -> dict[str, Any]:
        return versioned(vars(self))

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(unversioned(saved), _state=restored(saved["_state"]))

    def _is_customised(self) -> bool:
        """Whether training must call the user's code: an activation, or a replaced method."""
        return identify(self.activation)[0] == USERS_OWN or any(
            getattr(getattr(self, name), "__func__", None) is not function
            for name, function in _STEPS_OF_TRAINING.items()
        )

    def _train_through_methods(
        self, rounds: int, samples: int, rate: float, examples: Any, labels: Any, drawer: Drawer
    ) -> int:
        for _ in range(rounds):
            for _ in range(samples):
                index = drawer.draw_one()
                try:
                    outputs = self.evaluate(examples[index], for_training=True)
                except (TypeError, ValueError) as error:
                    error.add_note(f"while training on example {index}")
                    raise
                errors = [-output for output in outputs]
                errors[read_label(labels[index], index, len(outputs))] += 1
                self.per_eval_backprop(errors, rate)
            self.per_round_backprop()
        return rounds

    def _backprop_by_neuron(self, errors: Any, learning_rate: float) -> None:
        """For neurons that remember evaluations of their own."""
        for layer in self.layers:
            for neuron in layer:
                self._state.recall(neuron._position)  # Raises before any sum has changed.
        errors = read_values(errors, self._state.sizes[-1], "errors")
        for layer in reversed(self.layers):
            pairs = zip(layer, errors.tolist(), strict=True)
            passed_back = [
                neuron.per_eval_backprop(error, learning_rate) for neuron, error in pairs
            ]
            errors = np.mean(passed_back, axis=0)


_STEPS_OF_TRAINING = {
    name: vars(NeuralNet)[name] for name in ("evaluate", "per_eval_backprop", "per_round_backprop")
}


def _check_rate(learning_rate: float) -> None:
    if not math.isfinite(learning_rate):
        raise ValueError(f"the learning rate must be finite, got {learning_rate}")


def _by_position(values: Any) -> Any:
    """A DataFrame's subscripts name columns and a Series's name labels, so both become arrays."""
    refuse_masked("the data", values if isinstance(values, np.ndarray) else None)
    if (frame := as_frame(values, "the data")) is not None:
        return frame.numbers()
    return np.asarray(values) if hasattr(values, "__array__") else values
