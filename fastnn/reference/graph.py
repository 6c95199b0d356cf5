"""Any acyclic network of neurons, by recursion. `fastnn.NeuronGraph` is the same, compiled.

A neuron's value depends on the neurons before it, and the loss's derivative with respect to it on
those after it. Recursion alone would follow every path, and there can be exponentially many.
Remembering each neuron's answer leaves one visit per edge, and that is all backpropagation is.
"""

from collections.abc import Hashable, Mapping, Sequence

from fastnn.reference.activation import Activation, LeakyReLu, ReLu, Sigmoid, TanH

Edge = tuple[Hashable, Hashable]


class Identity:
    def value(self, x: float) -> float:
        return x

    def derivative(self, x: float) -> float:
        return 1.0


ACTIVATIONS: dict[str, Activation] = {
    "identity": Identity(),
    "sigmoid": Sigmoid(),
    "tanh": TanH(),
    "relu": ReLu(),
    "leaky_relu": LeakyReLu(),
}


class NeuronGraph:
    """Named neurons and weighted edges. It takes one example at a time, and checks nothing."""

    def __init__(
        self,
        inputs: Sequence[Hashable],
        neurons: Mapping[Hashable, str],
        edges: Mapping[Edge, float],
        outputs: Sequence[Hashable],
        biases: Mapping[Hashable, float],
    ) -> None:
        self.inputs, self.outputs = list(inputs), list(outputs)
        self.activations = {name: ACTIVATIONS[kind] for name, kind in neurons.items()}
        self.weights = dict(edges)
        self.biases = {name: biases.get(name, 0.0) for name in neurons}
        self.before: dict[Hashable, list[Hashable]] = {name: [] for name in neurons}
        self.after: dict[Hashable, list[Hashable]] = {name: [] for name in [*inputs, *neurons]}
        for source, target in edges:
            self.before[target].append(source)
            self.after[source].append(target)

    def forward(self, x: Sequence[float]) -> list[float]:
        example = _Example(self, x)
        return [example.value(name) for name in self.outputs]

    def gradients(
        self, x: Sequence[float], y: Sequence[float]
    ) -> tuple[float, dict[Edge, float], dict[Hashable, float]]:
        """The loss Σ(output − target)², and its derivatives by each weight and each bias."""
        example = _Example(self, x)
        errors = {name: example.value(name) - t for name, t in zip(self.outputs, y, strict=True)}
        d_weights = {
            (source, target): example.delta(target, errors) * example.value(source)
            for source, target in self.weights
        }
        d_biases = {name: example.delta(name, errors) for name in self.biases}
        return sum(error * error for error in errors.values()), d_weights, d_biases

    def learn(self, x: Sequence[float], y: Sequence[float], learning_rate: float) -> float:
        """One step of stochastic gradient descent. Returns the loss before it."""
        loss, d_weights, d_biases = self.gradients(x, y)
        for edge, slope in d_weights.items():
            self.weights[edge] -= learning_rate * slope
        for name, slope in d_biases.items():
            self.biases[name] -= learning_rate * slope
        return loss


class _Example:
    """What has been worked out so far for one input: the cache."""

    def __init__(self, graph: NeuronGraph, x: Sequence[float]) -> None:
        self.graph = graph
        self.values = dict(zip(graph.inputs, x, strict=True))
        self.sums: dict[Hashable, float] = {}
        self.deltas: dict[Hashable, float] = {}

    def weighted_sum(self, name: Hashable) -> float:
        if name not in self.sums:
            total = self.graph.biases[name]
            for source in self.graph.before[name]:
                total += self.graph.weights[source, name] * self.value(source)
            self.sums[name] = total
        return self.sums[name]

    def value(self, name: Hashable) -> float:
        if name not in self.values:
            self.values[name] = self.graph.activations[name].value(self.weighted_sum(name))
        return self.values[name]

    def delta(self, name: Hashable, errors: Mapping[Hashable, float]) -> float:
        """The derivative of the loss with respect to a neuron's weighted sum: the chain rule."""
        if name not in self.deltas:
            d_value = 2 * errors.get(name, 0.0)
            for target in self.graph.after[name]:
                d_value += self.graph.weights[name, target] * self.delta(target, errors)
            slope = self.graph.activations[name].derivative(self.weighted_sum(name))
            self.deltas[name] = d_value * slope
        return self.deltas[name]
