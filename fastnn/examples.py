"""A checked set of examples, ready for the engine."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastnn.checks import non_negative, refuse_rows
from fastnn.core.examples import Answers
from fastnn.core.kernels import all_finite
from fastnn.core.network import Network
from fastnn.core.predict import check_finite, predict
from fastnn.inputs import read_inputs
from fastnn.targets import ClassWeight, Head


class Examples:
    """Inputs, targets and weights that belong together. Making one changes nothing in the model.

    `head` comes back with the labels that `y` shows, if it had none.
    """

    def __init__(
        self,
        network: Network,
        head: Head,
        columns: Sequence[str] | None,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        class_weight: ClassWeight = None,
        label_smoothing: float = 0.0,
        shuffled: bool = False,
    ) -> None:
        self.inputs, _ = read_inputs(network, X, columns, shuffled=shuffled)
        self.rows, self.columns = self.inputs.rows, columns
        if self.rows == 0:
            raise ValueError("X has no rows")
        self.head, self.y = head.encode(y, self.rows)
        if self.y.ndim == 2:
            with np.errstate(over="ignore"):
                self.y = np.ascontiguousarray(self.y, network.dtype)
            if not all_finite(self.y):
                complaint = f"holds NaN, infinity or a value too large for {network.dtype}"
                refuse_rows("y", np.isfinite(self.y), complaint)
        if non_negative("label_smoothing", label_smoothing, below=1) and not self.head.classifies:
            raise ValueError("label_smoothing is for classification")
        self.weights = self.head.row_weights(self.y, sample_weight, class_weight)
        check_finite(self.inputs)
        self.answers = Answers(
            network, head.loss, head.output, self.y, self.weights, label_smoothing
        )

    def for_validation(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> "Examples":
        """Other examples for the same network, labels and columns."""
        try:
            return Examples(self.inputs.network, self.head, self.columns, X, y, sample_weight)
        except ValueError as error:
            raise ValueError(f"in the validation data, {error}") from None

    def evaluate(self) -> tuple[float, float]:
        """The network's loss and score on these examples."""
        logits = predict(self.inputs)
        return self.answers.mean_loss(logits), self.head.score(logits, self.y, self.weights)
