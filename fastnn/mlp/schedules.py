"""Factors on the learning rate, as functions of progress: the fraction of steps already taken."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastnn._utils.checks import non_negative, one_of, whole_number
from fastnn._utils.pickling import public

Schedule: TypeAlias = str | Callable[[float], float]


@public("fastnn")
@dataclass(frozen=True)
class StepDecay:
    """Cuts a fit into `stages` equal stages, each at `factor` times the rate of the one before."""

    factor: float = 0.1
    stages: int = 3

    def __post_init__(self) -> None:
        non_negative("factor", self.factor)
        whole_number("stages", self.stages)

    def __call__(self, progress: Any) -> Any:
        # The nudge keeps a stage from starting a step late where progress has been rounded down.
        return self.factor ** np.floor(progress * self.stages + 1e-12)


def _cosine(progress: Any) -> Any:
    return (1 + np.cos(np.pi * progress)) / 2


_NAMED: dict[str, Callable[[Any], Any] | None] = {
    "constant": None,
    "step": StepDecay(),
    "cosine": _cosine,
}


def check_schedule(schedule: Schedule) -> Callable[[Any], Any] | None:
    """The schedule as a function, or None for a constant rate."""
    return schedule if callable(schedule) else _NAMED[one_of("schedule", schedule, _NAMED)]


def learning_rates(
    rate: float, function: Callable[[Any], Any] | None, epochs: int, steps: int
) -> Iterator[float | NDArray[Any]]:
    """Each epoch's rates. The first are worked out at once, so that a bad schedule fails early."""
    if function is None:
        return repeat(rate, epochs)
    rates = (rate * _factors(function, epoch, epochs, steps) for epoch in range(epochs))
    return chain([next(rates)], rates)


def _factors(function: Callable[[Any], Any], epoch: int, epochs: int, steps: int) -> NDArray[Any]:
    """The factor for each of the `steps` steps of an epoch, counted from 0."""
    progress = np.arange(epoch * steps, (epoch + 1) * steps) / (epochs * steps)
    if function is _cosine or type(function) is StepDecay:
        return np.asarray(function(progress))
    result = np.array([function(point) for point in progress.tolist()], np.float64)
    if not (np.isfinite(result) & (result >= 0)).all():
        raise ValueError("the schedule must return finite factors of at least 0")
    return result
