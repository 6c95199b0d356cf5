"""The losses that have settings. The others are only names."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from fastnn._utils.checks import non_negative, one_of
from fastnn._utils.pickling import public
from fastnn.core.kernels import LOSSES

# The engine's linear loss only carries users' own gradients, and quantiles must be given.
NAMED_LOSSES = tuple(name for name in LOSSES if name not in ("linear", "quantile"))


@public("fastnn")
@dataclass(frozen=True)
class Huber:
    """Half the squared error up to `delta`, and straight beyond, so that outliers pull less."""

    delta: float = 1.0

    def __post_init__(self) -> None:
        if non_negative("delta", self.delta) == 0:
            raise ValueError("delta must be above 0")
        object.__setattr__(self, "delta", float(self.delta))


@public("fastnn")
@dataclass(frozen=True, init=False)
class Quantile:
    """The pinball loss of one target, with one output for each of its `quantiles`."""

    quantiles: tuple[float, ...]

    def __init__(self, quantiles: float | Iterable[float]) -> None:
        given = quantiles if isinstance(quantiles, Iterable) else [quantiles]
        values = tuple(non_negative("each quantile", value, below=1) for value in given)
        if not values or 0 in values:
            raise ValueError("quantiles must be one or more numbers between 0 and 1")
        object.__setattr__(self, "quantiles", values)

    def losses(self, y: Any, predicted: Any, weights: Any) -> Any:
        """Each quantile's mean loss."""
        return np.average(
            (y - predicted) * (np.array(self.quantiles) - (y < predicted)), 0, weights
        )

    def score(self, y: Any, predicted: Any, weights: Any) -> float:
        """The fraction of the best constants' loss that is removed, averaged over the quantiles."""
        levels, order = np.array(self.quantiles), np.argsort(y[:, 0])
        cumulative = np.cumsum(np.ones(len(y)) if weights is None else weights[order])
        constants = y[order[np.searchsorted(cumulative, levels * cumulative[-1])], 0]
        missed, baseline = (
            self.losses(y, guess.astype(np.float64), weights) for guess in (predicted, constants)
        )
        left = np.divide(missed, baseline, out=(missed > 0) * 1.0, where=baseline > 0)
        return float(1 - left.mean())


Loss: TypeAlias = str | Huber | Quantile


def name_of(loss: Loss) -> str:
    if isinstance(loss, Huber | Quantile):
        return type(loss).__name__.lower()
    if loss == "quantile":
        raise ValueError("say which quantiles to learn, as in loss=fastnn.Quantile([0.1, 0.9])")
    return one_of("loss", loss, NAMED_LOSSES)


def settings_of(loss: Loss) -> float | tuple[float, ...] | None:
    """What the engine needs beside the name."""
    if isinstance(loss, Quantile):
        return loss.quantiles
    return loss.delta if isinstance(loss, Huber) else 1.0 if loss == "huber" else None
