"""The recipe: every setting of a fit, from the effort and the table's size."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn._utils.checks import whole_number

DEFAULT_EFFORT = 3
T: dict[str, Any] = dict(  # noqa: C408
    a=1.5,
    b=0.0,
    c=1.0,
    bc=1.0,
    p0=0.01,
    sl=3.0,
    fr=2.0,
    ci=0.42,
    cati=0.1,
    init=0.5,
    ema=0.2,
    sub=4,
    warm=0.03,
    flat=3,
    pat=8,
    act="relu",
    K=8,
    lr=0.01,
    do=0.1,
    dor=0.1,
    wd=0.1,
    B=128,
    bdiv=32,
    S=1500,
    E=12,
    ck=24,
    last=1.0,
)


@dataclass(frozen=True)
class Effort:
    """`length` multiplies the number of steps, and `width` is that of a feature's vector."""

    members: int
    hidden: tuple[int, ...]
    length: float
    width: int
    knots: int


EFFORTS = {
    1: Effort(members=2, hidden=(64,), length=0.4, width=4, knots=64),
    2: Effort(members=4, hidden=(128,), length=0.7, width=4, knots=128),
    3: Effort(members=8, hidden=(128, 64), length=1, width=6, knots=128),
    4: Effort(members=12, hidden=(192, 96), length=2, width=8, knots=128),
    5: Effort(members=16, hidden=(256, 128), length=4, width=8, knots=256),
}


def effort_of(level: int) -> Effort:
    return EFFORTS[whole_number("effort", level, most=len(EFFORTS))]


@dataclass(frozen=True)
class Settings:
    """Training has `rounds` rounds of `round_steps` steps, and is validated after each."""

    members: int
    hidden: tuple[int, ...]
    batch_size: int
    rounds: int
    round_steps: int
    learning_rate: float
    dropout: float
    weight_decay: float

    def rates(self, first: int, end: int) -> NDArray[np.float64]:
        """Of these steps: a short rise, a plateau, and a fall to zero."""
        steps = self.rounds * self.round_steps
        progress = (np.arange(first, end) + 0.5) / steps
        factors = np.minimum(progress / T["warm"], T["flat"] * (1 - progress)).clip(max=1)
        return np.asarray(self.learning_rate * factors)


def settings_for(
    effort: Effort, rows: int, classifies: bool, epochs: int | None, batch_size: int | None
) -> Settings:
    if batch_size is None:
        batch_size = min(max(rows // T["bdiv"], 32), T["B"])
    batch_size = min(whole_number("batch_size", batch_size), rows)
    if epochs is None:
        least = T["S"] * min(1, math.sqrt(rows / 8000))
        steps = effort.length * max(least, 100, T["E"] * rows * 7 / 8 / batch_size)
        rounds = round(T["ck"] * min(1, effort.length))
    else:
        steps, rounds = whole_number("epochs", epochs) * rows / batch_size, epochs
    return Settings(
        members=effort.members,
        hidden=effort.hidden,
        batch_size=batch_size,
        rounds=rounds,
        round_steps=math.ceil(steps / rounds),
        learning_rate=T["lr"],
        dropout=T["do"] if classifies else T["dor"],
        weight_decay=T["wd"],
    )
