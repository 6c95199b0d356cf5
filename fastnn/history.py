"""The record of a fit, and the rule that ends one early."""

from dataclasses import dataclass, field

from fastnn.checks import non_negative, one_of, whole_number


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
