"""What live and frozen models share: their description, and prediction."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fastnn._utils.checks import one_of, thread_limit
from fastnn.core import kernels
from fastnn.core.inputs import Inputs
from fastnn.core.kernels import ACTIVATIONS, FUNCTIONS
from fastnn.core.network import Network
from fastnn.core.one_row import forward_row
from fastnn.core.predict import hidden_outputs, predict
from fastnn.limits import check_sizes
from fastnn.mlp.features import Features, distinct_names
from fastnn.mlp.head import FIXED_OUTPUTS, Head
from fastnn.mlp.inputs import read_inputs
from fastnn.mlp.losses import Loss, Quantile, name_of
from fastnn.mlp.scaling import Scaling

# The attributes that say what a model's inputs and outputs mean, in an order in which to set them.
DESCRIPTION = (
    *("columns", "target_columns", "input_scaling", "target_scaling", "labels"),
    *("target_name", "image_shape", "notes"),
)

# Prediction holds about this many outputs at once, however many rows and classes there are.
_BLOCK_OUTPUTS = 2**22
_IDENTITY = FUNCTIONS["identity"]
_BOTH_SIGNS = np.array([-1, 1], np.float32)


def output_blocks(network: Network, inputs: Inputs, function: str) -> Iterator[NDArray[Any]]:
    """`function` of the logits, for consecutive blocks of rows."""
    rows = max(_BLOCK_OUTPUTS // network.sizes[-1], 24)
    for first in range(0, max(inputs.rows, 1), rows):
        yield predict(network, inputs, function, first, first + rows)


def both_probabilities(logits: NDArray[Any]) -> NDArray[Any]:
    """Two columns from a single sigmoid's logits. 1 - p would round a small one to zero."""
    return kernels.apply("sigmoid", logits * _BOTH_SIGNS)


class Predictor:
    """A network, with what its inputs and outputs mean. Its parameters start at zero."""

    def __init__(
        self,
        sizes: Sequence[int],
        activation: str | Sequence[str],
        loss: Loss,
        output: str | None,
        dtype: DTypeLike,
        kind: type[Network] = Network,
    ) -> None:
        check_sizes(sizes)
        self._activations = _hidden_activations(activation, len(sizes) - 2)
        self._network = kind([int(n) for n in sizes], [*self._activations, "identity"], dtype)
        self._head = _new_head(loss, output, self.sizes[-1])
        self._output_code = FUNCTIONS[self._head.output]
        self._features = Features(self.sizes[0], dtype)
        self.target_name: str | None = None
        self.image_shape: tuple[int, int] | None = None
        self.notes: dict[str, Any] = {}

    @property
    def sizes(self) -> tuple[int, ...]:
        """The width of the input and of each layer."""
        return self._network.sizes

    @property
    def activations(self) -> tuple[str, ...]:
        """One name per hidden layer."""
        return self._activations

    @property
    def activation(self) -> str | tuple[str, ...]:
        """The hidden layers' one activation or, if they differ, each one's."""
        return self._activations[0] if len(set(self._activations)) == 1 else self._activations

    @property
    def loss(self) -> Loss:
        return self._head.loss

    @property
    def output(self) -> str:
        """The function after the last layer: softmax, exp or an activation."""
        return self._head.output

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._network.dtype

    @property
    def n_threads(self) -> int | None:
        """The most threads to use, or None for as many as the machine allows at each call."""
        return self._network.threads.limit

    @n_threads.setter
    def n_threads(self, value: int | None) -> None:
        self._network.threads.limit = thread_limit(value)

    @property
    def labels(self) -> NDArray[Any] | None:
        """One label per output, or two for a single sigmoid. The first fit on labels sets them."""
        return self._head.labels

    @labels.setter
    def labels(self, values: ArrayLike | None) -> None:
        self._head = self._head.with_labels(values)

    @property
    def input_scaling(self) -> Scaling | None:
        """What every call applies to its input."""
        return self._features.scaling

    @input_scaling.setter
    def input_scaling(self, scaling: Scaling | None) -> None:
        self._features = self._features.with_scaling(scaling)

    @property
    def target_scaling(self) -> Scaling | None:
        """What training applies to a regression's targets, and prediction undoes."""
        return self._head.scaling

    @target_scaling.setter
    def target_scaling(self, scaling: Scaling | None) -> None:
        self._head = self._head.with_scaling(scaling)

    @property
    def columns(self) -> tuple[str, ...] | None:
        """The names by which data frames are matched. The first fit on a data frame sets them."""
        return self._features.columns

    @columns.setter
    def columns(self, names: Iterable[str] | None) -> None:
        self._features = self._features.renamed(distinct_names("columns", names, self.sizes[0]))

    @property
    def target_columns(self) -> tuple[str, ...] | None:
        """The same for a data frame of several targets."""
        return self._head.columns

    @target_columns.setter
    def target_columns(self, names: Iterable[str] | None) -> None:
        scaling = self._head.scaling and Scaling(
            self._head.scaling.offset, self._head.scaling.scale
        )
        columns = distinct_names("target_columns", names, self.sizes[-1])
        self._head = replace(self._head, columns=columns, scaling=scaling)

    def forward(self, X: Any) -> NDArray[Any]:
        """The outputs: a row for each row of `X`, or a vector for a vector."""
        outputs = forward_row(self._network, self._features.reader, X, self._output_code)
        if outputs is None:
            outputs = self._run(X, self._head.output)
        return outputs if self._head.scaling is None else self._head.unscaled(outputs)

    def logits(self, X: Any) -> NDArray[Any]:
        """The last layer's sums, before the output function."""
        logits = forward_row(self._network, self._features.reader, X, _IDENTITY)
        return self._run(X, "identity") if logits is None else logits

    def hidden(self, X: Any) -> list[NDArray[Any]]:
        """Each hidden layer's outputs."""
        inputs, single = self._read(X)
        return [rows[0] if single else rows for rows in hidden_outputs(self._network, inputs)]

    def predict(self, X: Any) -> NDArray[Any]:
        """The labels that fit saw; 0 or 1 per output for multilabel targets; or values."""
        head, function = self._head, self._head.answer_function
        outputs = forward_row(self._network, self._features.reader, X, FUNCTIONS[function])
        if outputs is not None:
            return head.predictions(head.answers(outputs))
        inputs, single = self._read(X)
        blocks = [head.answers(block) for block in output_blocks(self._network, inputs, function)]
        answers = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
        return head.predictions(answers[0] if single else answers)

    def predict_proba(self, X: Any) -> NDArray[Any]:
        """Each label's probability, in the order of `labels`. A single sigmoid gives two."""
        self._head.require_probabilities()
        return both_probabilities(self.logits(X)) if self._head.width == 1 else self.forward(X)

    def _read(self, X: Any) -> tuple[Inputs, bool]:
        return read_inputs(self._features.reader, X, self._features.columns)

    def _run(self, X: Any, function: str) -> NDArray[Any]:
        inputs, single = self._read(X)
        result = predict(self._network, inputs, function)
        return result[0] if single else result


def largest_outputs(model: Predictor, X: Any) -> NDArray[np.intp]:
    """The number of each row's largest logit, without holding them all."""
    logits = forward_row(model._network, model._features.reader, X, _IDENTITY)
    if logits is not None:
        largest: NDArray[np.intp] = logits.argmax(-1)
        return largest
    blocks = output_blocks(model._network, model._read(X)[0], "identity")
    return np.concatenate([logits.argmax(axis=1) for logits in blocks])


def _hidden_activations(activation: str | Sequence[str], layers: int) -> tuple[str, ...]:
    if isinstance(activation, str) or not isinstance(activation, Iterable):
        return (one_of("activation", activation, ACTIVATIONS),) * layers
    if len(activation) != layers:
        raise ValueError(f"activation must be one name, or one for each of {layers} hidden layers")
    return tuple(one_of("activation", name, ACTIVATIONS) for name in activation)


def _new_head(loss: Loss, output: str | None, width: int) -> Head:
    name = name_of(loss)
    if isinstance(loss, Quantile) and len(loss.quantiles) != width:
        raise ValueError(f"{len(loss.quantiles)} quantiles need as many outputs, not {width}")
    if loss == "cross_entropy" and width == 1:
        raise ValueError(
            "cross_entropy needs one output per class; for a single output, choose "
            'loss="binary_cross_entropy" or, for regression, loss="squared_error"'
        )
    choices = [FIXED_OUTPUTS[name]] if name in FIXED_OUTPUTS else list(ACTIVATIONS)
    output = choices[0] if output is None else one_of(f"with {name}, output", output, choices)
    return Head(loss, output, width)
