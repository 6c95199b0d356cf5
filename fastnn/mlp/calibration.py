"""A network fits its own rows too well, so its quantiles are calibrated on others."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn._utils.checks import whole_number
from fastnn.core import kernels
from fastnn.mlp.batches import Examples
from fastnn.mlp.losses import Quantile
from fastnn.mlp.predictor import output_blocks

HELD_OUT = 0.2
_FEWEST_ROWS = 25
# A shorter fit hardly overfits, and may be one of many on a stream.
_FEWEST_EPOCHS = 10
_BISECTIONS = 30


def needs_held_out_rows(examples: Examples, epochs: int | None) -> bool:
    rows = examples.rows if examples.weights is None else np.count_nonzero(examples.weights)
    is_long = epochs is None or whole_number("epochs", epochs) >= _FEWEST_EPOCHS
    return isinstance(examples.head.loss, Quantile) and is_long and bool(rows >= _FEWEST_ROWS)


def bias_corrections(loss: Quantile, held_out: Examples) -> NDArray[np.float64]:
    """What to add to each last bias, so that its output lies above its share of the targets."""
    head, weights, levels = held_out.head, held_out.weights, np.array(loss.quantiles)
    sums = np.concatenate(list(output_blocks(held_out.network, held_out.inputs, "identity")))
    y = head.for_engine(held_out.y, sums.dtype)

    def outputs(shifts: NDArray[np.float64]) -> NDArray[Any]:
        return kernels.apply(head.output, sums + shifts.astype(sums.dtype))

    def shares(shifts: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(np.average(y < outputs(shifts), 0, weights))

    # A miss that chance could explain is corrected only in part, or not at all.
    rows = len(y) if weights is None else weights.sum() ** 2 / (weights**2).sum()
    miss, by_chance = shares(np.zeros_like(levels)) - levels, levels * (1 - levels) / rows
    wanted = levels + miss * by_chance / np.maximum(miss**2, by_chance)
    # The least shift that reaches the wanted share lies between `short` and `enough`.
    short = np.zeros_like(levels)
    enough = -np.sign(miss) * (1 + np.abs(y).max() + np.abs(sums).max())
    for _ in range(_BISECTIONS):
        middle = (short + enough) / 2
        is_short = (shares(middle) - wanted) * miss > 0
        short, enough = np.where(is_short, middle, short), np.where(is_short, enough, middle)
    # Where many targets tie, as at an output's bound, even the right quantile misses its share.
    before, after = (loss.losses(y, outputs(shifts), weights) for shifts in (0 * enough, enough))
    return np.where((miss**2 > by_chance) & (after <= before), enough, 0.0)
