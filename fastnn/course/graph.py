"""Any acyclic network of neurons, described by name."""

import math
from collections.abc import Iterable, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn._utils.checks import refuse_rows, whole_number
from fastnn._utils.frames import as_frame
from fastnn._utils.locking import exclusive
from fastnn._utils.pickling import own_attributes, public, unversioned, versioned
from fastnn.core.finite import check_finite
from fastnn.core.inputs import Inputs, Reader
from fastnn.core.trainer_state import RandomStream
from fastnn.course._graph import Backpropagation, evaluate
from fastnn.course.common import read_targets
from fastnn.course.wiring import Edge, Name, Named, Wiring
from fastnn.mlp.history import History
from fastnn.mlp.inputs import read_inputs
from fastnn.mlp.optimizers import SGD
from fastnn.mlp.training import Guard

_DEFAULT_STEPS = 20_000


@public("fastnn")
class NeuronGraph:
    """Neurons joined in any way that has no cycle, in float64.

    A neuron's value is its activation of its bias plus the weighted values of the edges into it.
    The loss is Σ(output − target)², summed over the outputs and averaged over the rows.

    Parameters
    ----------
    inputs : sequence of names
        In the order of the columns of X. A name is a string, or anything else that can be a key.
    neurons : mapping from name to activation
        identity, sigmoid, tanh, relu or leaky_relu. Their order does not matter.
    edges : iterable of (from, to), or mapping from (from, to) to weight
        Without weights, they are drawn uniformly in Glorot's range.
    outputs : sequence of names, optional
        In the order of the columns of y. By default, the neurons that no edge leaves.
    biases : mapping from name to number, optional
        Those left out start at zero.
    seed : int or None
        Fixes the initial weights and the shuffling. None draws a fresh one.

    Examples
    --------
    >>> graph = NeuronGraph(["x"], {"a": "relu", "y": "identity"},
    ...                     {("x", "a"): -2, ("a", "y"): 1, ("x", "y"): 1})
    >>> graph.predict([-3, 4])
    array([3., 4.])
    """

    def __init__(
        self,
        inputs: Iterable[Name],
        neurons: Mapping[Name, str],
        edges: Iterable[Edge] | Mapping[Edge, float],
        outputs: Iterable[Name] | None = None,
        biases: Mapping[Name, float] | None = None,
        seed: int | None = 0,
    ) -> None:
        generator = np.random.default_rng(seed if seed is None else whole_number("seed", seed, 0))
        self._wiring = wiring = Wiring(inputs, neurons, edges, outputs)
        self._reader = Reader(len(wiring.inputs), np.float64)
        self._random = RandomStream(int(generator.integers(2**64, dtype=np.uint64)))
        self._optimizer = SGD()
        self._state = np.zeros((2, len(wiring.slots)))
        self._parameters, self._velocity = self._state
        bounds = np.sqrt(6 / wiring.fans)
        self._parameters[wiring.slots[len(neurons) :]] = generator.uniform(-bounds, bounds)
        if isinstance(edges, Mapping):
            self.weights = edges
        if biases is not None:
            self.biases = biases

    @property
    def inputs(self) -> tuple[Name, ...]:
        return self._wiring.inputs

    @property
    def outputs(self) -> tuple[Name, ...]:
        return self._wiring.outputs

    @property
    def neurons(self) -> Mapping[Name, str]:
        """Each neuron's activation."""
        return MappingProxyType(self._wiring.neurons)

    @property
    def weights(self) -> Named:
        """Each edge's weight, as in ``graph.weights["x", "a"]``. Assigning changes the graph."""
        return Named(self._wiring.weight_slots, self._parameters)

    @weights.setter
    def weights(self, values: Mapping[Edge, float]) -> None:
        self.weights.update(values)

    @property
    def biases(self) -> Named:
        """Each neuron's bias, as in ``graph.biases["a"]``. Assigning changes the graph."""
        return Named(self._wiring.bias_slots, self._parameters)

    @biases.setter
    def biases(self, values: Mapping[Name, float]) -> None:
        self.biases.update(values)

    def forward(self, X: Any) -> NDArray[np.float64]:
        """The outputs: a row for each row of `X`, or a vector for a vector."""
        return self._values_of(self._wiring.output_nodes, X)

    def predict(self, X: Any) -> NDArray[np.float64]:
        """As `forward`, but one number per row if there is one output."""
        outputs = self.forward(X)
        return outputs[..., 0][()] if len(self.outputs) == 1 else outputs

    def values(self, X: Any) -> dict[Name, Any]:
        """Every input's and neuron's value for each row of `X`. Each comes after those it reads."""
        nodes = self._wiring.nodes
        values = self._values_of(np.arange(len(nodes)), X)
        return dict(zip(nodes, values.tolist() if values.ndim == 1 else values.T, strict=True))

    def gradients(self, X: Any, y: ArrayLike) -> tuple[float, Named, Named]:
        """The mean loss, and its gradients with respect to the weights and to the biases."""
        wiring, (inputs, _) = self._wiring, self._read(X)
        run, targets = self._backpropagation(inputs, y, inputs.rows)
        loss, gradient = run.accumulate(), run.gradient
        if not math.isfinite(loss):  # checking first would cost as much as a small graph does
            _check_targets(targets)
        return loss, Named(wiring.weight_slots, gradient), Named(wiring.bias_slots, gradient)

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        epochs: int | None = None,
        batch_size: int = 1,
        optimizer: SGD | None = None,
        shuffle: bool = True,
    ) -> History:
        """Train by stochastic gradient descent, continuing from where any earlier fit ended.

        Parameters
        ----------
        X : array-like, data frame or SciPy sparse matrix
        y : array-like or data frame
            A column of targets for each output; for one output, a vector will do.
        epochs : int, optional
            By default enough for 20,000 steps, and at least 5.
        batch_size : int
        optimizer : SGD, optional
            With or without momentum. By default the last one used, or plain SGD at 0.01.
        shuffle : bool
            Take the rows in a new order in each epoch.

        Raises
        ------
        DivergenceError
            If the loss or a weight stops being finite.
        """
        optimizer = self._optimizer if optimizer is None else optimizer
        if not isinstance(optimizer, SGD):
            raise TypeError(f"a graph's optimizer must be a fastnn.SGD, not {optimizer!r}")
        batch_size = whole_number("batch_size", batch_size)
        with exclusive(self):
            inputs, _ = self._read(X, shuffle)
            run, targets = self._backpropagation(inputs, y, batch_size)
            _check_targets(targets)
            check_finite(inputs)
            steps = math.ceil(inputs.rows / batch_size)
            default = max(math.ceil(_DEFAULT_STEPS / steps), 5)
            history = History(whole_number("epochs", default if epochs is None else epochs))
            self._optimizer, rate = optimizer, optimizer.learning_rate
            if not optimizer.momentum:
                self._velocity.fill(0)
            velocity = self._velocity if optimizer.momentum else None
            settings = (rate, optimizer.momentum, optimizer.nesterov, velocity)
            guard = Guard(self._state)
            for number in range(1, history.epochs + 1):
                order = self._random.permutation(inputs.rows) if shuffle and steps > 1 else None
                history.loss.append(guard.run(partial(run.descend, order, *settings), number, rate))
            return history

    def _read(self, X: Any, shuffle: bool = False) -> tuple[Inputs, bool]:
        return read_inputs(self._reader, _by_name("X", X, self.inputs), shuffled=shuffle)

    def _values_of(self, nodes: NDArray[np.intp], X: Any) -> NDArray[np.float64]:
        inputs, single = self._read(X)
        values = evaluate(self._wiring.graph, self._parameters, inputs, nodes)
        return values[0] if single else values

    def _backpropagation(
        self, inputs: Inputs, y: ArrayLike, batch_size: int
    ) -> tuple[Backpropagation, NDArray[np.float64]]:
        wiring = self._wiring
        targets = read_targets(_by_name("y", y, wiring.outputs), inputs.rows, len(wiring.outputs))
        run = Backpropagation(
            wiring.graph, self._parameters, inputs, wiring.output_nodes, targets, batch_size
        )
        return run, targets

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: inputs {len(self.inputs):,}, neurons {len(self.neurons):,}, "
            f"edges {len(self.weights):,}, outputs {len(self.outputs):,}>"
        )

    def __getstate__(self) -> dict[str, Any]:
        """Parameters go in the order they were described in, whatever the kernel's may be."""
        wiring = self._wiring
        state = {
            "shape": (wiring.inputs, wiring.neurons, wiring.edges, wiring.outputs),
            "state": self._state[:, wiring.slots],
            "optimizer": self._optimizer,
            "random_state": self._random.state,
            "attributes": own_attributes(self),
        }
        return versioned(state)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unversioned(state)
        NeuronGraph.__init__(self, *state["shape"])
        self._state[:, self._wiring.slots] = state["state"]
        self._optimizer, self._random.state = state["optimizer"], state["random_state"]
        vars(self).update(state["attributes"])


def _check_targets(targets: NDArray[np.float64]) -> None:
    refuse_rows("y", np.isfinite(targets), "holds NaN or infinity")


def _by_name(what: str, table: Any, names: tuple[Name, ...]) -> Any:
    """A data frame's columns in the order of `names`. A single column, or columns that are only
    numbered, need not have them."""
    if (frame := as_frame(table, what)) is None:
        return table
    wanted = [str(name) for name in names]
    is_unnamed = frame.names == tuple(map(str, range(len(names)))) or len(names) == 1
    if is_unnamed and set(wanted).isdisjoint(frame.names):
        return frame.numbers()
    return frame.numbers(wanted, "lacks the columns")
