"""How much pruning may cost, measured on the members' held-out rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.tables.targets import Target

_Array = NDArray[Any]

# The RMSE is the loss's root, so 1% more of it is 2% more loss.
_LOSS_PER_RMSE = 2
# A classifier's loss owes much to confident mistakes, which its own probabilities do not foresee.
_CLASSIFIER_SAFETY = 0.5
# One class's loss is noisier than the total, since a small shift moves loss between classes.
_CLASS_SLACK = 5


class Budget:
    """Limits the loss as a whole, and that of each class or target.

    The whole alone would let a rare class, or a precise target beside noisy ones, be given up.
    `logits` are the unpruned members' for `rows`, and `outputs` their values or probabilities.
    """

    def __init__(
        self, target: Target, rows: _Array, logits: _Array, outputs: _Array, tolerance: float
    ) -> None:
        self._y, self._classifies = target.y[rows], target.labels is not None
        self._weights = np.ones(len(rows)) if target.weights is None else target.weights[rows]
        if self._classifies:
            total_growth, own_growth = _CLASSIFIER_SAFETY * tolerance, _CLASS_SLACK * tolerance
        else:
            total_growth = own_growth = _LOSS_PER_RMSE * tolerance
        allowed = total_growth * target.for_engine(rows).total_loss(logits)
        self.per_row = float(allowed / self._weights.sum())
        self._imitation = target.for_engine(rows, outputs=outputs)
        self._most_total = self._imitation.total_loss(logits) + allowed
        self._most_own = (1 + own_growth) * self._own_losses(logits)

    def allows(self, logits: _Array) -> bool:
        """Whether members with these logits for the same rows are good enough."""
        keeps_total = self._imitation.total_loss(logits) <= self._most_total
        if logits.shape[1] == 1:  # a lone target's loss is the total
            return keeps_total
        return keeps_total and bool((self._own_losses(logits) <= self._most_own).all())

    def _own_losses(self, logits: _Array) -> _Array:
        """Each class's log loss, or each target's squared error."""
        if not self._classifies:
            return np.asarray((self._weights[:, None] * (logits - self._y) ** 2).sum(axis=0))
        shifted = logits - logits.max(axis=1, keepdims=True)
        losses = np.log(np.exp(shifted).sum(axis=1)) - shifted[np.arange(len(logits)), self._y]
        return np.bincount(self._y, self._weights * losses)
