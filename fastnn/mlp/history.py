"""The record of a fit."""

from dataclasses import dataclass, field

from fastnn._utils.pickling import public


@public("fastnn")
@dataclass(repr=False)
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

    def __repr__(self) -> str:
        facts = [f"{len(self.loss):,} of {self.epochs:,} epochs"]
        for name in ("loss", "validation_loss", "validation_score"):
            facts += [f"{name} {value:.4g}" for value in getattr(self, name)[-1:]]
        facts += [] if self.best_epoch is None else [f"best_epoch {self.best_epoch}"]
        return f"<History: {', '.join(facts)}>"
