"""A checked set of examples, from which the engine draws its batches."""

import copy
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn._utils.checks import non_negative
from fastnn._utils.copies import first_copies
from fastnn.core import kernels
from fastnn.core.finite import check_finite
from fastnn.core.predict import NonFiniteOutputs
from fastnn.core.targets import Targets
from fastnn.core.trainer_state import RandomStream
from fastnn.mlp import auto_scaling
from fastnn.mlp.head import ClassWeight
from fastnn.mlp.inputs import Matrix, engine_inputs, read_matrix
from fastnn.mlp.losses import name_of, settings_of
from fastnn.mlp.predictor import Predictor, output_blocks


class Examples:
    """Inputs, targets and weights for a model. Making them changes nothing in it.

    `features` and `head` are the model's. For `training` they gain what the model lacks: the column
    names and labels that the data shows and, with `auto_scale`, a scaling if the data needs one.
    `constant_inputs` are then the columns that it maps to 0.
    """

    def __init__(
        self,
        model: Predictor,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        class_weight: ClassWeight = None,
        label_smoothing: float = 0.0,
        shuffled: bool = False,
        training: bool = False,
        auto_scale: bool = False,
        one_pass: bool = False,
    ) -> None:
        self.network, self.features, self.head = model._network, model._features, model._head
        matrix = self._read(X, y, training, shuffled)
        self.constant_inputs: NDArray[np.bool_] | None = None
        if auto_scale:
            self._choose_scalings(matrix, sample_weight, one_pass)
        self._prepare(matrix, sample_weight, class_weight, label_smoothing)

    def hold_out(self, fraction: float) -> tuple[NDArray[np.int64], "Examples"]:
        """The rows to train on, and the others for validation, with each label in proportion.

        The same data always gives the same rows, so that no later fit validates on what it learnt.
        Nor do copies of a row stand on both sides.
        """
        count = max(round(fraction * self.rows), 1)
        if count >= self.rows:
            raise ValueError(f"{self.rows} rows are too few to hold out {count} for validation")
        order = RandomStream().permutation(self.rows)
        if self.head.labels is not None and self.y.size == self.rows:
            order = order[np.argsort(self.y.reshape(-1)[order], kind="stable")]
        is_held = np.zeros(self.rows, bool)
        is_held[order[((np.arange(count) + 0.5) * self.rows / count).astype(np.intp)]] = True
        if (first := first_copies(self._matrix.values)) is not None:
            # A case that would fill half of the validation set is better learnt from.
            together = is_held[first] & (np.bincount(first)[first] <= max(count / 2, 2))
            is_held = together if 0 < together.sum() < self.rows else is_held
        held, others = np.flatnonzero(is_held), copy.copy(self)
        others.rows, others.y = len(held), self.y[held]
        matrix = self._matrix._replace(values=self._matrix.values[held])
        others._prepare(matrix, None if self.weights is None else self.weights[held])
        return np.flatnonzero(~is_held).astype(np.int64), others

    def for_validation(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> "Examples":
        """Other examples for the same network, labels, columns and scalings."""
        others = copy.copy(self)
        try:
            others._prepare(others._read(X, y), sample_weight)
        except ValueError as error:
            raise ValueError(f"in the validation data, {error}") from None
        return others

    def evaluate(self) -> tuple[float, float]:
        """The network's mean loss on these examples, and the score of its predictions."""
        head, loss, first, answers = self.head, 0.0, 0, []
        for logits in output_blocks(self.network, self.inputs, "identity"):
            loss, first = loss + self.targets.total_loss(logits, first), first + len(logits)
            outputs = logits if head.classifies else kernels.apply(head.output, logits)
            answers.append(head.answers(outputs))
        total_weight = self.rows if self.weights is None else float(self.weights.sum())
        return loss / total_weight, head.score(np.concatenate(answers), self.y, self.weights)

    def validate(self) -> tuple[float, float]:
        """As `evaluate`, but an epoch whose outputs overflow is merely a bad one."""
        try:
            return self.evaluate()
        except NonFiniteOutputs:
            return math.nan, math.nan

    def _read(self, X: Any, y: ArrayLike, training: bool = False, shuffled: bool = False) -> Matrix:
        # Training takes its first frame's own order, which later arrays are sure to have as well.
        names = self.features.fixed_columns if training else self.features.columns
        matrix = read_matrix(X, self.network.sizes[0], names, shuffled=shuffled)
        self.rows: int = matrix.values.shape[0]
        if self.rows == 0:
            raise ValueError("X has no rows")
        if training and names is None and matrix.values.shape[1] == self.network.sizes[0]:
            self.features = self.features.with_columns(matrix.columns or self.features.columns)
        self.head, self.y = self.head.encode(y, self.rows, may_learn=training)
        return matrix

    def _choose_scalings(self, matrix: Matrix, sample_weight: Any, one_pass: bool) -> None:
        engine_inputs(self.features.reader, matrix)  # refuses a wrong shape or structure
        X, y = matrix.values, self.y
        weights = self.head.row_weights(y, sample_weight)
        if weights is not None and not weights.all():
            X, y = X[weights > 0], y[weights > 0]
        if self.features.scaling is None and (chosen := auto_scaling.for_inputs(X, y, one_pass)):
            self.features, self.constant_inputs = self.features.with_scaling(chosen[0]), chosen[1]
        if self.head.scaling is None and not self.head.classifies:
            scaling = auto_scaling.for_targets(self.head, y, one_pass)
            self.head = self.head if scaling is None else self.head.with_scaling(scaling)

    def _prepare(
        self,
        matrix: Matrix,
        sample_weight: ArrayLike | None,
        class_weight: ClassWeight = None,
        label_smoothing: float = 0.0,
    ) -> None:
        head, dtype = self.head, self.network.dtype
        self._matrix, self.inputs = matrix, engine_inputs(self.features.reader, matrix)
        y = head.for_engine(self.y, dtype)
        if non_negative("label_smoothing", label_smoothing, below=1) and not head.classifies:
            raise ValueError("label_smoothing is for classification")
        self.weights = head.row_weights(self.y, sample_weight, class_weight)
        check_finite(self.inputs, self.network.threads)
        self.targets = Targets(
            head.width,
            dtype,
            name_of(head.loss),
            head.output,
            y,
            self.weights,
            label_smoothing,
            settings_of(head.loss),
        )
