"""Layers of neurons, and the loop that trains them."""

import math
import os
import random
from collections.abc import Iterator, Sequence

from fastnn.formats import article_text
from fastnn.reference.activation import Activation, activations, built_in_name
from fastnn.reference.neuron import Neuron


class NeuralNet:
    """A network in which every neuron reads all the outputs of the layer before its own.

    Parameters
    ----------
    inputs_size : int
        The number of values in an example.
    layers_sizes : sequence of int
        The number of neurons in each layer, the output layer last.
    activation : object with `value` and `derivative`
        The activation of every neuron.
    average_gradient : bool
        Whether a round applies the mean of its examples' changes, instead of their sum.
    init : {"uniform", "scaled"}
        "scaled" divides a neuron's first weights by the square root of their number.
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
        if any(size < 1 for size in layers_sizes):
            raise ValueError(f"every layer needs at least one neuron, got {layers_sizes}")
        self.layers: list[list[Neuron]] = []
        for size in layers_sizes:
            layer = [Neuron(inputs_size, activation, average_gradient) for _ in range(size)]
            self.layers.append(layer)
            inputs_size = size
        self.activation = activation
        self.average_gradient = average_gradient
        if init == "scaled":
            for neuron in self._neurons():
                neuron.weights = [w / math.sqrt(neuron.nb_inputs) for w in neuron.weights]

    def evaluate(self, inputs: Sequence[float], for_training: bool = False) -> list[float]:
        """The forward pass: each layer's outputs are the next layer's inputs."""
        self._require_layers()
        values = [float(value) for value in inputs]
        for layer in self.layers:
            values = [neuron.output(values, for_training) for neuron in layer]
        return values

    def predict(self, example: Sequence[float], for_training: bool = False) -> int:
        """The index of the first largest output."""
        outputs = self.evaluate(example, for_training)
        return outputs.index(max(outputs))

    def per_eval_backprop(self, errors: Sequence[float], learning_rate: float = 1) -> None:
        """The backward pass, from expected minus output for the last evaluation `for_training`."""
        self._require_layers()
        _check_values(errors, len(self.layers[-1]), "errors")
        for layer in reversed(self.layers):
            shares = [
                neuron.per_eval_backprop(float(error), learning_rate)
                for neuron, error in zip(layer, errors, strict=True)
            ]
            # A neuron of the layer below is blamed for the mean of what this layer passes it.
            errors = [sum(column) / len(layer) for column in zip(*shares, strict=True)]

    def per_round_backprop(self) -> None:
        """Make the changes that this round asked for."""
        for neuron in self._neurons():
            neuron.per_round_backprop()

    def train(
        self,
        training_rounds: int,
        samples_per_round: int,
        learning_rate: float,
        examples: Sequence[Sequence[float]],
        labels: Sequence[int],
        order: str = "random",
    ) -> None:
        """Teach the network to give 1 on the output that an example's label names, and 0 elsewhere.

        Examples are drawn at random or, with `order="sequential"`, taken in turn from the first.
        """
        if not math.isfinite(learning_rate):
            raise ValueError(f"the learning rate must be finite, got {learning_rate}")
        self._check_training(training_rounds, samples_per_round, examples, labels, order)
        chosen = _choose(training_rounds * samples_per_round, len(examples), order)
        for _ in range(training_rounds):
            for _ in range(samples_per_round):
                index = next(chosen)
                outputs = self.evaluate(examples[index], for_training=True)
                expected = [1.0 if j == labels[index] else 0.0 for j in range(len(outputs))]
                errors = [want - got for want, got in zip(expected, outputs, strict=True)]
                self.per_eval_backprop(errors, learning_rate)
            self.per_round_backprop()

    def save(self, filename: str | os.PathLike[str]) -> None:
        """Write the network to a text file."""
        name = built_in_name(self.activation)
        if name is None:
            raise ValueError("cannot save an activation of your own as text; pickle the network")
        for neuron in self._neurons():
            same_activation = built_in_name(neuron.activation) == name
            if not same_activation or neuron.average_gradient != self.average_gradient:
                raise ValueError("cannot save neurons with settings of their own as text")
        layers = [[[*neuron.weights, neuron.bias] for neuron in layer] for layer in self.layers]
        article_text.write(
            filename, article_text.ArticleNetwork(name, self.average_gradient, layers)
        )

    def load(self, filename: str | os.PathLike[str]) -> None:
        """Replace this network with the one in a text file."""
        name, average_gradient, layers = article_text.read(filename)
        # New neurons draw random weights, and loading must not disturb a seeded program.
        random_state = random.getstate()
        inputs_size, layers_sizes = len(layers[0][0]) - 1, [len(layer) for layer in layers]
        NeuralNet.__init__(self, inputs_size, layers_sizes, activations[name], average_gradient)
        random.setstate(random_state)
        for layer, saved_layer in zip(self.layers, layers, strict=True):
            for neuron, parameters in zip(layer, saved_layer, strict=True):
                *neuron.weights, neuron.bias = parameters

    def __str__(self) -> str:
        sizes = [len(layer) for layer in self.layers]
        inputs_size = self.layers[0][0].nb_inputs if self.layers else 0
        name = built_in_name(self.activation) or type(self.activation).__name__
        return (
            f"NeuralNet({inputs_size}, {sizes}, {name}(), "
            f"average_gradient={bool(self.average_gradient)})"
        )

    def __setattr__(self, name: str, value: object) -> None:
        """Pass a change of the network's settings on to its neurons, which act on them."""
        super().__setattr__(name, value)
        if name in ("activation", "average_gradient") and hasattr(self, "layers"):
            for neuron in self._neurons():
                setattr(neuron, name, value)

    def _neurons(self) -> list[Neuron]:
        return [neuron for layer in self.layers for neuron in layer]

    def _require_layers(self) -> None:
        if not self.layers:
            raise ValueError("the network has no layers: give it some, or load a file")

    def _check_training(
        self,
        rounds: int,
        samples: int,
        examples: Sequence[Sequence[float]],
        labels: Sequence[int],
        order: str,
    ) -> None:
        """Refuse bad input before any weight changes, by rehearsing the choice of examples."""
        self._require_layers()
        if order not in ("random", "sequential"):
            raise ValueError(f"order must be 'random' or 'sequential', got {order!r}")
        if rounds < 0 or samples < 1:
            raise ValueError("training_rounds must be at least 0, and samples_per_round at least 1")
        if len(examples) == 0 or len(examples) != len(labels):
            raise ValueError(f"got {len(examples)} examples and {len(labels)} labels")
        random_state = random.getstate()
        chosen = set(_choose(rounds * samples, len(examples), order))
        random.setstate(random_state)
        for index in chosen:
            _check_values(examples[index], self.layers[0][0].nb_inputs, f"example {index}")
            if labels[index] not in range(len(self.layers[-1])):
                raise ValueError(f"the label of example {index}, {labels[index]}, names no output")


def _choose(count: int, nb_examples: int, order: str) -> Iterator[int]:
    for position in range(count):
        yield random.randint(0, nb_examples - 1) if order == "random" else position % nb_examples


def _check_values(values: Sequence[float], size: int, what: str) -> None:
    if len(values) != size:
        raise ValueError(f"{what}: expected {size} values, got {len(values)}")
    if not all(math.isfinite(value) for value in values):
        raise ValueError(f"{what}: a value is not finite")
