"""The record of a fit."""

from dataclasses import dataclass, field

from fastnn._utils.pickling import public


@public("fastnn")
@dataclass
class History:
    """One entry per finished epoch.

    Attributes
    ----------
    epochs : int
        How many were planned.
    loss : list of float
        The mean over the epoch's batches, each measured before its step, with any L2 penalty.
    validation_loss, validation_score : list of float
        After the epoch; empty without validation data. The score is accuracy, or R² for regression.
    best_epoch : int or None
        With early stopping, the best so far, counted from 1.
    """

    epochs: int = 0
    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    validation_score: list[float] = field(default_factory=list)
    best_epoch: int | None = None
