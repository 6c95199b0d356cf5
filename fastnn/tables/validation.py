"""Judges the members by the rows that each held out, and calibrates their probabilities."""

import math

import numpy as np
from numpy.typing import NDArray

from fastnn.tables.targets import Target

_STEP = 0.2  # in the logarithm of the sharpness
_LEAST_SHARPNESS, _MOST_SHARPNESS = 0.05, 4.0


class Validation:
    """`rows` are all the members' held-out rows, in the order of the logits that it is given.

    A network that trains on grows too sure of itself long before it ranks rows worse. So it is
    judged at the `sharpness`, a factor on the logits, that suits it best: temperature scaling.
    """

    def __init__(self, target: Target, rows: NDArray[np.int64]) -> None:
        self._head, self._y = target.head, target.y[rows]
        self._weights = None if target.weights is None else target.weights[rows]
        self._total_weight = len(rows) if self._weights is None else float(self._weights.sum())
        self._targets = target.for_engine(rows)
        # As in Platt scaling: rows that are all right are no proof that every row will be.
        self._smoothed = target.for_engine(rows, 1 / (len(rows) + 1))
        self.sharpness = 1.0

    def judge(self, logits: NDArray[np.float32]) -> tuple[float, float]:
        """The loss, and the accuracy or R²."""
        if self._head.classifies:
            self._calibrate(logits)
        loss = self._targets.total_loss(logits * np.float32(self.sharpness)) / self._total_weight
        return loss, self._head.score(self._head.answers(logits), self._y, self._weights)

    def _calibrate(self, logits: NDArray[np.float32]) -> None:
        """Newton's method on three losses, from the last round's answer."""
        for _ in range(10):
            below, here, above = (
                self._smoothed.total_loss(logits * np.float32(self.sharpness * math.exp(offset)))
                for offset in (-_STEP, 0, _STEP)
            )
            curvature = max(above - 2 * here + below, abs(above - below) / 4, 1e-12)
            move = (below - above) / (2 * curvature)
            wanted = self.sharpness * math.exp(move * _STEP)
            self.sharpness = min(max(wanted, _LEAST_SHARPNESS), _MOST_SHARPNESS)
            if abs(move) < 1 or self.sharpness != wanted:
                return
