"""The recipe: every setting of a fit, from the effort and the numbers of rows and outputs."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastnn._utils.checks import whole_number

DEFAULT_EFFORT = 3

# From this many rows on, the steps make a fixed number of epochs. Fewer rows get more epochs.
_MANY_ROWS = 15_000
# Fewer rows than this are better served by more and narrower members, at the same cost.
_FEW_ROWS = 2000
# Layers that are enough for up to so many rows and outputs. More of either need more units.
_NARROW, _NARROW_ROWS, _NARROW_OUTPUTS = (64, 24), 40_000, 2
# The fractions of the steps over which the rate rises from zero, and falls back to it.
_RISE, _FALL = 0.03, 1 / 3


@dataclass(frozen=True)
class Effort:
    """A column's vector has up to `width` entries, and a number's curve up to `knots` knots.

    `pruning` is the tolerance of `prune`, or 0 to keep the members whole.
    """

    members: int
    hidden: tuple[int, ...]
    epochs: int
    rounds: int
    width: int = 4
    knots: int = 128
    learning_rate: float = 0.007
    dropout: float = 0.1
    pruning: float = 0.01


EFFORTS = {
    1: Effort(
        members=2, hidden=(96, 32), epochs=10, rounds=6, learning_rate=0.012, dropout=0, pruning=0
    ),
    2: Effort(members=4, hidden=_NARROW, epochs=22, rounds=14, learning_rate=0.01, dropout=0.04),
    3: Effort(members=6, hidden=_NARROW, epochs=40, rounds=20, dropout=0.04),
    4: Effort(members=10, hidden=(128, 48), epochs=52, rounds=24, pruning=0.003),
    5: Effort(
        members=16, hidden=(192, 64), epochs=60, rounds=28, width=8, knots=192, pruning=0.003
    ),
}


def effort_of(level: int) -> Effort:
    return EFFORTS[whole_number("effort", level, most=len(EFFORTS))]


@dataclass(frozen=True)
class Settings:
    """The members are validated after each round, which ends at a step in `round_ends`."""

    members: int
    hidden: tuple[int, ...]
    batch_size: int
    round_ends: tuple[int, ...]
    learning_rate: float
    dropout: float
    weight_decay: float

    @property
    def averaging(self) -> float:
        """The weight of each new sample in the moving average: more, where there are few."""
        return min(max(4 / len(self.round_ends), 0.2), 1)

    def rates(self, first: int, end: int) -> NDArray[np.float64]:
        """The learning rates of these steps."""
        progress = (np.arange(first, end) + 0.5) / self.round_ends[-1]
        factors = np.minimum(progress / _RISE, (1 - progress) / _FALL).clip(max=1)
        return np.asarray(self.learning_rate * factors)


def settings_for(
    effort: Effort, rows: int, outputs: int, epochs: int | None, batch_size: int | None
) -> Settings:
    # A large table spends its time on a wider first layer, and so on fewer epochs.
    first = max(effort.hidden[0], _widened(_NARROW[0], rows / _NARROW_ROWS, 2))
    least = [_widened(size, outputs / _NARROW_OUTPUTS, 3) for size in _NARROW]
    members, hidden = effort.members, (max(first, least[0]), max(effort.hidden[1], least[1]))
    if batch_size is None:
        batch_size = _batch_size(rows)
    batch_size = min(whole_number("batch_size", batch_size), rows)
    if epochs is None:
        epoch_steps = max(rows / batch_size, _MANY_ROWS / 128 * math.sqrt(rows / _MANY_ROWS), 15)
        # Early rounds are short, because a noisy table is at its best within a few epochs.
        fractions = np.linspace(0, 1, 1 + effort.rounds)[1:] ** 1.5
        ends = effort.epochs * effort.hidden[0] / first * epoch_steps * fractions
    else:
        ends = np.arange(1, 1 + whole_number("epochs", epochs)) * rows / batch_size
    round_ends = tuple(np.unique(np.ceil(ends).astype(np.int64)).tolist())
    if rows < _FEW_ROWS:
        members, hidden = members * 5 // 3, (hidden[0] // 2, *hidden[1:])
    weight_decay = 0.05 * min(max(math.sqrt(_MANY_ROWS / rows), 1), 5)
    return Settings(
        members, hidden, batch_size, round_ends, effort.learning_rate, effort.dropout, weight_decay
    )


def _widened(units: int, ratio: float, most_times: int) -> int:
    return 8 * round(units * min(math.sqrt(ratio), most_times) / 8)


def _batch_size(rows: int) -> int:
    """128 but for small tables, which need more steps, and large ones, which have plenty."""
    return min(max(rows // 32, 32), max(128, math.isqrt(rows // 4)), 512)
