"""All that a model can do without changing: say what it is, and predict."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.core import kernels
from fastnn.core.inputs import Inputs
from fastnn.core.kernels import FUNCTIONS
from fastnn.core.network import Network
from fastnn.core.one_row import forward_row
from fastnn.core.predict import hidden_outputs, predict
from fastnn.mlp.features import Features
from fastnn.mlp.head import Head
from fastnn.mlp.inputs import read_inputs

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
    """A network, with what its inputs and outputs mean."""

    _network: Network
    _features: Features
    _head: Head
    _output_code: int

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
        return np.asarray(logits.argmax(axis=-1))
    blocks = output_blocks(model._network, model._read(X)[0], "identity")
    return np.concatenate([logits.argmax(axis=1) for logits in blocks])
