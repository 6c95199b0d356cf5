"""A neuron, which is a view of one column of a layer."""

import math
from collections.abc import Sequence
from typing import Any, Self

from numpy.typing import NDArray

from fastnn._utils.pickling import public, unversioned, versioned
from fastnn.mlp.training import DivergenceError
from fastnn.neuralnet._sequences import read_values
from fastnn.neuralnet.activation import Activation, check_activation
from fastnn.neuralnet.live_list import LiveList
from fastnn.neuralnet.state import Position, State, Sums, restored

Values = Sequence[float] | NDArray[Any]


class _Sealed(type):
    """A network does not call its neurons' methods, so replacing one would have no effect."""

    def __setattr__(cls, name: str, value: object) -> None:
        if cls is Neuron and hasattr(cls, name):
            raise AttributeError(
                f"Neuron.{name} is compiled into the network and cannot be replaced; "
                "fastnn.reference allows it"
            )
        super().__setattr__(name, value)


class _Column:
    """An attribute that is a live list."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, neuron: "Neuron | None", owner: type | None = None) -> Any:
        return self if neuron is None else neuron._state.live_list(self.name, neuron._position)

    def __set__(self, neuron: "Neuron", values: Values) -> None:
        if not isinstance(values, LiveList) or values is not self.__get__(neuron):
            checked = read_values(values, neuron.nb_inputs, self.name)
            neuron._state.settle()
            neuron._state.detach(self.name, neuron._position)
            neuron._state.column(self.name, neuron._position)[:] = checked


@public("fastnn.neuralnet")
class Neuron(metaclass=_Sealed):
    """A neuron with `nb_inputs` random weights and a random bias, usable alone.

    Those in a network's `layers` are live: changing one changes the network.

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

    __slots__ = ("_position", "_state")

    weights = _Column()
    dw = _Column()
    da = _Column()

    def __init__(
        self, nb_inputs: int, activation: Activation, average_gradient: bool = False
    ) -> None:
        self._state = State([nb_inputs, 1], activation, average_gradient)
        self._position = (0, 0)
        self._state.randomize()

    @classmethod
    def _within(cls, state: State, position: Position) -> Self:
        neuron = cls.__new__(cls)
        neuron._state, neuron._position = state, position
        return neuron

    @property
    def nb_inputs(self) -> int:
        return self._state.sizes[self._position[0]]

    @property
    def activation(self) -> Activation:
        return self._state.activation

    @activation.setter
    def activation(self, activation: Activation) -> None:
        self._require_alone("activation")
        check_activation(activation)
        self._state.activation = activation

    @property
    def average_gradient(self) -> bool:
        return self._state.averaged

    @average_gradient.setter
    def average_gradient(self, average_gradient: bool) -> None:
        self._require_alone("average_gradient")
        self._state.averaged = average_gradient

    @property
    def bias(self) -> float:
        layer, place = self._position
        return self._state.parameters[layer].item(0, place)

    @bias.setter
    def bias(self, bias: float) -> None:
        layer, place = self._position
        self._state.parameters[layer][0, place] = read_values([bias], 1, "bias")[0]

    @property
    def db(self) -> float:
        return self._sums().changes.item(0, self._position[1])

    @db.setter
    def db(self, db: float) -> None:
        self._sums().changes[0, self._position[1]] = read_values([db], 1, "db")[0]

    @property
    def nb_evals(self) -> int:
        return self._sums().counts.item(self._position[1])

    @nb_evals.setter
    def nb_evals(self, nb_evals: int) -> None:
        self._sums().counts[self._position[1]] = nb_evals

    def output(self, previous_layer_values: Values, for_training: bool = False) -> float:
        """The activation of the bias plus the weighted sum of the inputs."""
        inputs = read_values(previous_layer_values, self.nb_inputs, "inputs")
        total = self.bias + float(self._state.column("weights", self._position).dot(inputs))
        if not math.isfinite(total):
            raise DivergenceError("the weighted sum is not finite: lower the learning rate")
        if for_training:
            self._state.memories[self._position] = inputs, total
        return self.activation.value(total)

    def per_eval_backprop(self, error: float, learning_rate: float = 1) -> list[float]:
        """Learn from the last output made `for_training`, which was too low by `error`.

        Returns the error that it passes back to each input.
        """
        state, position = self._state, self._position
        inputs, total = state.recall(position)
        if not (math.isfinite(error) and math.isfinite(learning_rate)):
            raise ValueError("the error and the learning rate must be finite")
        delta = 2 * error * self.activation.derivative(total)
        passed_back = delta * state.column("weights", position)
        sums, place = self._sums(), position[1]
        sums.changes[0, place] += learning_rate * delta
        sums.changes[1:, place] += learning_rate * delta * inputs
        sums.passed[:, place] += passed_back
        sums.counts[place] += 1
        input_errors: list[float] = passed_back.tolist()
        return input_errors

    def per_round_backprop(self) -> None:
        """Make the changes that this round asked for, and start the next."""
        layer, place = self._position
        changes = self._sums().changes[:, place]
        if self.average_gradient:
            changes = changes / max(self.nb_evals, 1)
        self._state.parameters[layer][:, place] += changes
        self.prepare_backprop()

    def prepare_backprop(self) -> None:
        """Start a round afresh, dropping any changes not yet made."""
        self._state.detach("dw", self._position)
        self._state.detach("da", self._position)
        for array in self._sums():
            array[..., self._position[1]] = 0

    def __getstate__(self) -> dict[str, Any]:
        own = getattr(self, "__dict__", {})  # a subclass's
        return versioned(own | {"_state": self._state, "_position": self._position})

    def __setstate__(self, saved: Any) -> None:
        if isinstance(saved, tuple):  # version 1: the attributes, if any, and the slots
            saved = (saved[0] or {}) | saved[1]
        saved = unversioned(saved)
        for name, value in (saved | {"_state": restored(saved["_state"])}).items():
            setattr(self, name, value)

    def _sums(self) -> Sums:
        return self._state.sums()[self._position[0]]

    def _require_alone(self, name: str) -> None:
        if self._state.sizes[1:] != (1,):
            raise AttributeError(
                f"all the neurons of a network share one {name}: set the network's, "
                "or use fastnn.reference"
            )
