"""A checked set of examples, from which the engine draws its batches."""

import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastnn._utils.checks import non_negative, refuse_rows
from fastnn.core.finite import check_finite
from fastnn.core.kernels import all_finite
from fastnn.core.predict import predict
from fastnn.core.targets import Targets
from fastnn.mlp.head import ClassWeight
from fastnn.mlp.inputs import column_names, read_inputs
from fastnn.mlp.model import Model


class Examples:
    """Inputs, targets and weights for a model. Making them changes nothing in it.

    `head` and `columns` are the model's, with the labels that `y` shows and the names that `X` has
    if the model had none. Unless `by_name`, a data frame is read by position.
    """

    def __init__(
        self,
        model: Model,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        class_weight: ClassWeight = None,
        label_smoothing: float = 0.0,
        shuffled: bool = False,
        by_name: bool = True,
    ) -> None:
        self.network, self.trainer_state = model._network, model._trainer_state
        self.reader, self.head = model._reader, model._head
        self.columns = (model.columns or column_names(X)) if by_name else None
        self._read(X, y, sample_weight, class_weight, label_smoothing, shuffled)

    def for_validation(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> "Examples":
        """Other examples for the same network, labels and columns."""
        others = copy.copy(self)
        try:
            others._read(X, y, sample_weight)
        except ValueError as error:
            raise ValueError(f"in the validation data, {error}") from None
        return others

    def evaluate(self) -> tuple[float, float]:
        """The network's loss and score on these examples."""
        logits = predict(self.network, self.inputs)
        return self.targets.mean_loss(logits), self.head.score(logits, self.y, self.weights)

    def _read(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        class_weight: ClassWeight = None,
        label_smoothing: float = 0.0,
        shuffled: bool = False,
    ) -> None:
        dtype = self.network.dtype
        self.inputs, _ = read_inputs(self.reader, X, self.columns, shuffled=shuffled)
        self.rows = self.inputs.rows
        if self.rows == 0:
            raise ValueError("X has no rows")
        head, self.y = self.head.encode(y, self.rows)
        if self.y.ndim == 2:
            with np.errstate(over="ignore"):
                self.y = np.ascontiguousarray(self.y, dtype)
            if not all_finite(self.y):
                complaint = f"holds NaN, infinity or a value too large for {dtype}"
                refuse_rows("y", np.isfinite(self.y), complaint)
        if non_negative("label_smoothing", label_smoothing, below=1) and not head.classifies:
            raise ValueError("label_smoothing is for classification")
        self.head, self.weights = head, head.row_weights(self.y, sample_weight, class_weight)
        check_finite(self.inputs, self.network.threads)
        self.targets = Targets(
            head.width, dtype, head.loss, head.output, self.y, self.weights, label_smoothing
        )
