"""The formal neuron, and Rosenblatt's rule for training it."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn._utils.checks import non_negative, refuse_rows, whole_number
from fastnn._utils.locking import exclusive
from fastnn._utils.pickling import own_attributes, public, unversioned, versioned
from fastnn.core.finite import check_finite
from fastnn.core.inputs import Reader
from fastnn.course._perceptron import learn, sums
from fastnn.course.common import finite_number, read_targets
from fastnn.limits import check_sizes
from fastnn.mlp.inputs import engine_inputs, numeric_array, read_inputs, read_matrix
from fastnn.mlp.training import Guard


@dataclass(repr=False)
class Convergence:
    """How a perceptron's fit went. Printed, it says so in words.

    Attributes
    ----------
    mistakes : list of int
        Per epoch, how many examples caused an update.
    """

    mistakes: list[int] = field(default_factory=list)

    @property
    def converged(self) -> bool:
        """Whether the last epoch had no mistake, which proves that the classes are separated."""
        return self.mistakes[-1:] == [0]

    def __repr__(self) -> str:
        return f"<Convergence: {self}>"

    def __str__(self) -> str:
        epochs, updates = len(self.mistakes), sum(self.mistakes)
        return (
            f"{'converged' if self.converged else 'not converged'} after "
            f"{epochs:,} epoch{'s' * (epochs != 1)} and {updates:,} update{'s' * (updates != 1)}"
        )


@public("fastnn")
class Perceptron:
    """The formal neuron, sign(w·x + b), in float64. Its weights and bias start at zero.

    Parameters
    ----------
    n_inputs : int
    bias : bool
        Without one, b stays 0 and the boundary passes through the origin.

    Attributes
    ----------
    columns : tuple of str or None
        The names by which data frames are matched. The first fit on a data frame sets them.
    """

    def __init__(self, n_inputs: int, bias: bool = True) -> None:
        if not isinstance(bias, bool | np.bool_):
            raise TypeError(f"bias must be True or False, not {bias!r}; assign a value to .bias")
        check_sizes([whole_number("n_inputs", n_inputs), 1])
        self._reader = Reader(n_inputs, np.float64)
        self._parameters = np.zeros(1 + n_inputs)
        self._has_bias = bool(bias)
        self.columns: tuple[str, ...] | None = None

    @property
    def weights(self) -> NDArray[np.float64]:
        """One per input. Writing into the array, or assigning to it, changes the neuron."""
        return self._parameters[1:]

    @weights.setter
    def weights(self, values: ArrayLike) -> None:
        array = numeric_array("weights", values)
        if array.shape != self.weights.shape or not np.isfinite(array).all():
            raise ValueError(f"weights must be {len(self.weights)} finite numbers")
        self._parameters[1:] = array

    @property
    def bias(self) -> float:
        return float(self._parameters[0])

    @bias.setter
    def bias(self, value: float) -> None:
        if value != 0 and not self._has_bias:
            raise ValueError("this perceptron was made without a bias")
        self._parameters[0] = finite_number("bias", value)

    def fit(
        self, X: Any, y: ArrayLike, epochs: int = 1000, learning_rate: float = 1.0
    ) -> Convergence:
        """Apply the perceptron rule to the rows in turn, until a whole epoch changes nothing.

        Whenever ``y * (w·x + b) <= 0``, the rule adds ``learning_rate * y * x`` to the weights and
        ``learning_rate * y`` to the bias. A second fit continues the first.

        Parameters
        ----------
        X : array-like, data frame or SciPy sparse matrix
        y : array-like
            -1 or 1 for each row.
        epochs : int
            When to give up. If no hyperplane separates the classes, the rule never ends.
        learning_rate : float
            From weights of zero it only scales them, and does not move the boundary.

        Raises
        ------
        DivergenceError
            If a sum or a weight overflows.
        """
        epochs = whole_number("epochs", epochs)
        rate = non_negative("learning_rate", learning_rate)
        with exclusive(self):
            matrix = read_matrix(X, self._reader.width, self.columns, shuffled=True)
            inputs, columns = engine_inputs(self._reader, matrix), matrix.columns
            labels = read_targets(y, inputs.rows, 1)
            refuse_rows("y", np.abs(labels) == 1, "is not -1 or 1; for 0 and 1, pass 2 * y - 1")
            check_finite(inputs)
            self.columns, result, guard = columns, Convergence(), Guard(self._parameters)
            epoch = partial(learn, inputs, labels, self._parameters, rate, self._has_bias)
            for number in range(1, epochs + 1):
                result.mistakes.append(int(guard.run(epoch, number, rate)))
                if result.converged:
                    break
            return result

    def logits(self, X: Any) -> NDArray[np.float64]:
        """w·x + b for each row of `X`, or one number for a vector."""
        inputs, single = read_inputs(self._reader, X, self.columns)
        result = sums(inputs, self._parameters)
        if not np.isfinite(result).all():
            check_finite(inputs)
            refuse_rows("X", np.isfinite(result), "has a weighted sum that is not finite")
        return result[0] if single else result

    def predict(self, X: Any) -> NDArray[np.int64]:
        """1 where w·x + b is above 0, and -1 elsewhere."""
        return np.where(self.logits(X) > 0, 1, -1)[()]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self.weights)}, bias={self._has_bias})"

    def __getstate__(self) -> dict[str, Any]:
        state = {"parameters": self._parameters, "bias": self._has_bias}
        return versioned(state | {"attributes": own_attributes(self)})

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unversioned(state)
        Perceptron.__init__(self, len(state["parameters"]) - 1, state["bias"])
        self._parameters[:] = state["parameters"]
        vars(self).update(state["attributes"])
