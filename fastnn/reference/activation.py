"""Activations: the bends that let layers of weighted sums describe more than straight lines."""

import math
from typing import Any, Protocol


class Activation(Protocol):
    """Any object with these two methods is an activation."""

    def value(self, x: float) -> float:
        """The neuron's output when its weighted sum is `x`."""

    def derivative(self, x: float) -> float:
        """The slope of `value` at `x`."""


class _Named:
    def name(self) -> str:
        return type(self).__name__


class Sigmoid(_Named):
    """A smooth step from 0 to 1."""

    def value(self, x: float) -> float:
        # Both branches are 1 / (1 + exp(-x)). Each keeps exp from overflowing on its side of 0.
        if x >= 0:
            return 1 / (1 + math.exp(-x))
        return math.exp(x) / (1 + math.exp(x))

    def derivative(self, x: float) -> float:
        y = Sigmoid.value(self, x)
        return y * (1 - y)


class TanH(_Named):
    """A smooth step from -1 to 1."""

    def value(self, x: float) -> float:
        return math.tanh(x)

    def derivative(self, x: float) -> float:
        return 1 - math.tanh(x) ** 2


class ReLu(_Named):
    """Positive sums pass unchanged, and the rest become 0."""

    def value(self, x: float) -> float:
        return x if x > 0 else 0.0

    def derivative(self, x: float) -> float:
        return 1.0 if x > 0 else 0.0


class LeakyReLu(_Named):
    """Like `ReLu`, but a slight slope below 0 lets a silent neuron go on learning."""

    def value(self, x: float) -> float:
        return x if x > 0 else 0.01 * x

    def derivative(self, x: float) -> float:
        return 1.0 if x > 0 else 0.01


activations: dict[str, Activation] = {
    activation.name(): activation for activation in (Sigmoid(), TanH(), ReLu(), LeakyReLu())
}


_BUILT_IN = {
    (kind.value, kind.derivative): kind.__name__ for kind in (Sigmoid, TanH, ReLu, LeakyReLu)
}


def built_in_name(activation: Any) -> str | None:
    """The name of the built-in activation whose methods these are, unless one was replaced."""
    try:
        return _BUILT_IN[activation.value.__func__, activation.derivative.__func__]
    except (AttributeError, KeyError):
        return None
