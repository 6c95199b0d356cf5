"""Wild values, such as -999999 for "unknown": one would flatten its column's scaling."""

import math
import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# A value is wild if the gap before it is this many times the range of all that lie nearer.
_GAP = 30
# More than one value in this many is a rare event, which there is to learn, and no slip.
_ROWS_PER_SLIP = 500
# But a code for "unknown" may fill one row in this many.
_ROWS_PER_CODE = 20
# Such codes are one digit repeated, the limits of integer types, or too large to be measured.
_CODE = re.compile(r"([1-9])\1{2,}(\.\1+)?|9{2,}[78]|99(\.9+)?")
_LIMITS = {2.0**bits - less for bits in (15, 16, 31, 32, 63, 64) for less in (0, 1)}
_HUGE = 1e20
_FEWEST_ROWS = 20
_SAMPLED_ROWS = 200


class Findings(NamedTuple):
    """What `search` found. The dictionaries go by column."""

    is_wild: NDArray[np.bool_]  # the rows with a slip or a code
    doubts: dict[int, float]  # a far value that recurs, and may be a code or an event
    usual: dict[int, tuple[float, float]]  # the range that is left without any of these


def wild_rows(*parts: NDArray[Any]) -> NDArray[np.bool_]:
    """Which rows of these matrices, one below the other, hold a wild value."""
    return search(*parts).is_wild


def search(*parts: NDArray[Any], lone: bool = True) -> Findings:
    is_wild = np.zeros(sum(map(len, parts)), bool)
    doubts: dict[int, float] = {}
    usual: dict[int, tuple[float, float]] = {}
    if len(is_wild) < _FEWEST_ROWS or parts[0].dtype.itemsize == 1:
        return Findings(is_wild, doubts, usual)
    extremes = [
        extreme(part, axis=0) for part in parts if len(part) for extreme in (np.min, np.max)
    ]
    sample = parts[0][:: math.ceil(len(parts[0]) / _SAMPLED_ROWS)].astype(np.float64)
    middle = np.ptp(np.quantile(sample, [0.25, 0.75], axis=0), axis=0)
    for column in np.flatnonzero(np.ptp(np.array(extremes, np.float64), axis=0) > _GAP * middle):
        values = np.concatenate([part[:, column] for part in parts], dtype=np.float64)
        ascending = np.sort(values)
        near = _without_lone(ascending)
        for value, count in _far_repeats(near):
            near = near[near != value]
            # 99 is as often a price or a score.
            is_code = value != 99 and _is_code(value) and count <= len(values) / _ROWS_PER_CODE
            # Where more rows than not would go, they are the data.
            if is_code and 2 * (is_wild.sum() + count) < len(values):
                is_wild |= values == value
                ascending = ascending[ascending != value]
            else:
                doubts[int(column)] = value
        if len(near) < len(values):
            near = _without_lone(near)
            usual[int(column)] = near[0], near[-1]
        if lone:
            tame = _without_lone(ascending)
            is_wild |= (values < tame[0]) | (values > tame[-1])
    return Findings(is_wild, doubts, usual)


def _far_repeats(ascending: NDArray[np.float64]) -> list[tuple[float, int]]:
    """The values at either end that recur far beyond all others, each with its count."""
    found: list[tuple[float, int]] = []
    for sign in 1, -1:
        rest = sign * ascending[::sign]
        low = rest[len(rest) // _ROWS_PER_CODE]  # The other end may hold a code too.
        while (start := int(rest.searchsorted(rest[-1]))) >= 0.75 * len(ascending):
            count, spread = len(rest) - start, rest[start - 1] - low
            if count < 2 or not 0 < spread < (rest[-1] - rest[start - 1]) / _GAP:
                break
            found.append((sign * float(rest[-1]), count))
            rest = rest[:start]
    return found


def _is_code(value: float) -> bool:
    size = abs(value)
    spellings = (f"{size:.{digits}g}" for digits in (7, 15))  # As float32 and as float64 hold it.
    return size >= _HUGE or size in _LIMITS or any(map(_CODE.fullmatch, spellings))


def _without_lone(ascending: NDArray[np.float64]) -> NDArray[np.float64]:
    low, high = -_last_tame(-ascending[::-1]), _last_tame(ascending)
    return ascending[(low <= ascending) & (ascending <= high)]


def _last_tame(ascending: NDArray[np.float64]) -> float:
    n_tail = max(1, len(ascending) // _ROWS_PER_SLIP)
    tail = ascending[-n_tail - 1 :]
    ranges = tail[:-1] - ascending[n_tail]
    gaps = np.flatnonzero((ranges > 0) & (np.diff(tail) > _GAP * ranges))
    return float(tail[gaps[0]]) if len(gaps) else math.inf
