"""Ending a fit that has stopped improving, and going back to its best epoch."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn._utils.checks import non_negative, one_of, whole_number
from fastnn._utils.pickling import public
from fastnn.mlp.history import History

# What can be watched, with the sign that makes higher better.
_MERITS: dict[str, Callable[[History], float]] = {
    "score": lambda history: history.validation_score[-1],
    "loss": lambda history: -history.validation_loss[-1],
    "training_loss": lambda history: -history.loss[-1],
}


@public("fastnn")
@dataclass(frozen=True)
class EarlyStopping:
    """Ends a fit that has stopped improving on its validation data.

    Parameters
    ----------
    monitor : {"loss", "score"}
    patience : int or None
        Stop after this many epochs in a row without improvement; None never stops.
    tolerance : float
        What an epoch must gain over the best so far to count as an improvement.
    restore_best : bool
        End with the weights of the best epoch.
    """

    monitor: str = "loss"
    patience: int | None = 10
    tolerance: float = 0.0
    restore_best: bool = True

    def __post_init__(self) -> None:
        one_of("monitor", self.monitor, ("loss", "score"))
        non_negative("tolerance", self.tolerance)
        if self.patience is not None:
            whole_number("patience", self.patience)


@dataclass(eq=False)
class StoppingMonitor:
    """Follows a fit in progress: its best merit, and the `stale` epochs since it last improved.

    Given the network's `parameters`, it keeps a copy of the best. With `ties_improve`, a gain of
    exactly `tolerance` is enough.
    """

    monitor: str
    patience: float | None
    tolerance: float
    parameters: NDArray[Any] | None = None
    ties_improve: bool = False
    best: float = -math.inf
    stale: int = 0
    _best_parameters: NDArray[Any] | None = None

    def __call__(self, history: History) -> bool:
        """Take note of the last epoch; returns whether patience has run out."""
        merit, needed = _MERITS[self.monitor](history), self.best + self.tolerance
        improved = merit >= needed if self.ties_improve else merit > needed
        self.stale = 0 if improved else self.stale + 1
        if merit > self.best:
            self.best, history.best_epoch = merit, len(history.loss)
            if self.parameters is not None:
                self._best_parameters = self.parameters.copy()
        return self.patience is not None and self.stale >= self.patience

    def restore(self) -> None:
        if self.parameters is not None and self._best_parameters is not None:
            np.copyto(self.parameters, self._best_parameters)
