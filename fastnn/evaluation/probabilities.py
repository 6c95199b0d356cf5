"""How good a classifier's probabilities are, whatever label it then picks."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# What a probability of zero counts as, so that one sure mistake does not make the loss infinite.
_SMALLEST = 1e-15
_BINS = 10


class Bin(NamedTuple):
    """Examples that got a similar probability, and how often what it promised came true."""

    examples: int
    predicted: float
    observed: float


class Probabilities:
    """Each class's probability for each example, beside the true classes.

    Parameters
    ----------
    true : ndarray of shape (n_examples,)
        Places among the columns of `values`, or -1 for a label that the model does not know.
    values : ndarray of shape (n_examples, n_classes)
    """

    def __init__(self, true: NDArray[np.intp], values: NDArray[Any]) -> None:
        self.true, self.values = true, values

    @cached_property
    def log_loss(self) -> float:
        given = np.where(self.true < 0, 0, self.values[np.arange(len(self.true)), self.true])
        return float(-np.log(given.astype(np.float64).clip(_SMALLEST)).mean())

    @cached_property
    def roc_auc(self) -> float | None:
        """Of each class against the rest, averaged. None if the examples are all of one class."""
        n_classes = self.values.shape[1]
        counts = np.bincount(self.true[self.true >= 0], minlength=n_classes)
        present = np.flatnonzero((counts > 0) & (counts < len(self.true)))
        classes = present[-1:] if n_classes == 2 else present
        areas = [_area(self.true == column, self.values[:, column]) for column in classes]
        return float(np.mean(areas)) if areas else None

    @cached_property
    def calibration(self) -> list[Bin]:
        """By tenths of the second class's probability if there are two, else of the largest."""
        is_binary = self.values.shape[1] == 2
        claimed = np.ones_like(self.true) if is_binary else self.values.argmax(axis=1)
        chances = self.values[np.arange(len(claimed)), claimed]
        bins = np.minimum(chances * _BINS, _BINS - 1).astype(np.intp)
        sums = (np.bincount(bins, weights).tolist() for weights in (chances, self.true == claimed))
        totals = zip(np.bincount(bins).tolist(), *sums, strict=True)
        return [Bin(n, chance / n, hits / n) for n, chance, hits in totals if n]

    @property
    def calibration_error(self) -> float:
        """The mean gap between a probability and how often it came true."""
        gaps = (n * abs(predicted - observed) for n, predicted, observed in self.calibration)
        return sum(gaps) / len(self.true)

    def summary(self) -> dict[str, Any]:
        names = "log_loss", "roc_auc", "calibration_error"
        figures = {name: getattr(self, name) for name in names}
        return figures | {"calibration": [part._asdict() for part in self.calibration]}


def _area(is_positive: NDArray[np.bool_], scores: NDArray[Any]) -> float:
    """The chance that a positive example outscores a negative one; a tie counts as half."""
    negatives, positives = np.sort(scores[~is_positive]), np.sort(scores[is_positive])
    wins = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return float(wins.mean() / 2 / len(negatives))
