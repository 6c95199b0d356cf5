"""The article's activations, and how to tell them from a user's own."""

from typing import Any, Protocol

from fastnn._utils.pickling import public
from fastnn.core.kernels import ACTIVATIONS
from fastnn.formats.article_text import ENGINE_ACTIVATIONS
from fastnn.neuralnet._online import slope_at, value_at

USERS_OWN = -1


class Activation(Protocol):
    """Any object with these two methods is an activation."""

    def value(self, x: float) -> float:
        """The neuron's output when its weighted sum is `x`."""

    def derivative(self, x: float) -> float:
        """The slope of `value` at `x`."""


# The code and the name of each built-in activation, by its two functions.
_BUILT_IN: dict[tuple[object, object], tuple[int, str]] = {}


class _BuiltIn:
    def value(self, x: float) -> float:
        raise NotImplementedError

    def derivative(self, x: float) -> float:
        raise NotImplementedError

    def name(self) -> str:
        """The name of the class."""
        return type(self).__name__


def _from_kernel(cls: Any) -> Any:
    """Give a class functions of its own, so that borrowing or replacing one of them is noticed."""
    code = ACTIVATIONS[ENGINE_ACTIVATIONS[cls.__name__]]

    def value(self: object, x: float) -> float:
        """The neuron's output when its weighted sum is `x`."""
        return value_at(code, x)

    def derivative(self: object, x: float) -> float:
        """The slope of `value` at `x`."""
        return slope_at(code, x)

    cls.value, cls.derivative = value, derivative
    _BUILT_IN[value, derivative] = code, cls.__name__
    return public("fastnn.neuralnet")(cls)


@_from_kernel
class Sigmoid(_BuiltIn):
    """1 / (1 + exp(-x))."""


@_from_kernel
class TanH(_BuiltIn):
    """tanh(x)."""


@_from_kernel
class ReLu(_BuiltIn):
    """x above 0, otherwise 0."""


@_from_kernel
class LeakyReLu(_BuiltIn):
    """x above 0, otherwise 0.01 x."""


activations: dict[str, Activation] = {
    activation.name(): activation for activation in (Sigmoid(), TanH(), ReLu(), LeakyReLu())
}


def identify(activation: Any) -> tuple[int, str]:
    """The kernel's code and the name of a built-in activation, or `USERS_OWN` and its class's name.

    Asked at every call, because methods can be replaced on an object or its class at any time.
    """
    try:
        return _BUILT_IN[activation.value.__func__, activation.derivative.__func__]
    except (AttributeError, KeyError):
        return USERS_OWN, type(activation).__name__


def check_activation(activation: object) -> None:
    if isinstance(activation, type) and issubclass(activation, _BuiltIn):
        raise TypeError(f"the activation must be an object: write {activation.__name__}()")
    if not all(callable(getattr(activation, name, None)) for name in ("value", "derivative")):
        raise TypeError(
            "an activation, such as Sigmoid(), needs the methods value and derivative; "
            f"got {activation!r}"
        )
