"""Whether numbers only number the rows. In data sorted by class, they give the label away."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn._utils.copies import distinct

# Fewer values than this can count up by chance.
_FEWEST_COUNTED = 8
# Among this many, chance does not imitate a count in steps, or one with half of it deleted.
_MANY_COUNTED = 100
_SAMPLED_VALUES = 64
# A count that stays between these is taken for years, which carry a trend.
_YEARS = 1500, 2100
# One that starts before this is not, if its name says otherwise.
_EARLY_YEAR = 1700
COUNTER_NAME = re.compile(
    r"(.*[\W_])?(no|nr|num|number|row|index|idx|#|seq|serial|record|key)\.?", re.IGNORECASE
)
_ROUND_STEPS = (2, 5, 10, 100)
_YEAR_NAME = re.compile(r"year|jahr|(?<![a-z])(yr|ann[ée]e|a[nñ]n?o)(?![a-z])", re.IGNORECASE)
# Unix times since 2001 are above this.
_TIMESTAMPS = 10**9
_COMPACT_DATES = 1500_01_01, 2100_12_31
_MEASURED_NAME = re.compile(
    r"[xt]|.*(time|date|(?<![a-z])(step|sec|second|minute|hour|day|week|month|age)s?(?![a-z])).*",
    re.IGNORECASE,
)
# A count may jump, as from one class's numbers to the next one's, once in this many rows.
_ROWS_PER_JUMP = 20
# Measurements that should have tied this often by chance, and never do, are none.
_EXPECTED_TIES = 5


def are_whole(y: NDArray[Any]) -> bool:
    if y.dtype.kind != "f":
        return y.dtype.kind in "ui"
    return bool(((y == np.round(y)) & (np.abs(y) < 2**53)).all())


def is_sorted_by_target(y: NDArray[Any], is_regression: bool) -> bool:
    """Whether one target only rises or only falls, or each class is one run of rows."""
    if not len(y) or y.size > len(y):
        return False
    y = y.ravel()
    if is_regression:
        return bool(y[0] != y[-1] and ((y[1:] >= y[:-1]).all() or (y[1:] <= y[:-1]).all()))
    starts = np.flatnonzero(np.append(True, y[1:] != y[:-1]))
    return 1 < len(starts) <= len(y) / 2 and len(set(y[starts].tolist())) == len(starts)


def has_measured_name(name: str) -> bool:
    return bool(_MEASURED_NAME.fullmatch(name) or _YEAR_NAME.search(name))


def are_sorted_ids(values: NDArray[Any], name: str, is_regression: bool) -> bool:
    """Whole numbers in order that never tie, and are neither a clock nor a grid.

    A quantity may well rise along a grid of any step. Beside classes, only a round step makes one.
    """
    if float(values[0]) % 1 != 0 or has_measured_name(name):
        return False
    changes = np.diff(values.astype(np.float64))
    if not ((changes > 0).all() or (changes < 0).all()) or not are_whole(values):
        return False
    found = np.sort(values.astype(np.int64))
    low, high, step, gaps = int(found[0]), int(found[-1]), _step(found), np.diff(found)
    is_round = step % 5 == 0 or step.bit_count() == 1
    is_grid = (is_round or is_regression) and (gaps == step).all()
    if is_grid or _could_be_clock(low, high, step) or _YEARS[0] <= low <= high <= _YEARS[1]:
        return False
    return bool(len(found) * step / (2 * np.median(gaps)) >= 2 * _EXPECTED_TIES)


def counts_rows(values: NDArray[Any], name: str = "", is_measured: bool = False) -> bool:
    """Whether a column numbers the rows, even if some were shuffled, deleted, copied or blank.

    One that `is_measured`, to go by its name, may be a series with gaps.
    """
    if len(values) < _FEWEST_COUNTED or float(values[0]) % 1 > 0:
        return False
    # A sample rules out most columns without sorting them.
    sample = values[:: max(1, len(values) // _SAMPLED_VALUES)]
    if (some := _distinct_integers(sample)) is None or 2 * len(some) < len(sample):
        return False
    if np.median(np.diff(some)) * (len(some) - 1) >= 2 * len(values) * _step(some):
        return False
    if (found := _distinct_integers(values)) is None or len(found) < _FEWEST_COUNTED:
        return False
    low, high, step = int(found[0]), int(found[-1]), _step(found)
    is_long = len(values) >= _MANY_COUNTED
    if len(values) - len(found) > len(values) // (10 if is_long else 20):
        return False
    first_year = _EARLY_YEAR if name and not _YEAR_NAME.search(name) else _YEARS[0]
    if first_year <= low and high <= _YEARS[1]:
        return False
    could_be_clock = _could_be_clock(low, high, step)
    n_jumps = np.count_nonzero(np.diff(found) > 1)
    if not could_be_clock and n_jumps <= len(found) / _ROWS_PER_JUMP:
        return True
    if is_long and not could_be_clock and COUNTER_NAME.fullmatch(name):
        return high - low < len(found) * 2 * step
    # Under another name, numbers in wider steps or with many gaps are as likely to be measured.
    changes = np.diff(values.astype(np.float64))
    is_in_order = not ((changes > 0).any() and (changes < 0).any())
    is_in_round_steps = is_long and step in _ROUND_STEPS and is_in_order
    skips_weekdays = len(distinct(found % 7)) < 7
    is_series = could_be_clock or skips_weekdays or (is_in_order and is_measured)
    # A split leaves gaps. Measurements that filled half of their range would have tied.
    is_split = is_long and len(found) == len(values) and not is_series
    slack = 2 if is_split else 1.25
    return high - low < len(found) * slack * (step if is_in_round_steps else 1)


def _could_be_clock(low: int, high: int, step: int) -> bool:
    are_dates = _COMPACT_DATES[0] <= low and high <= _COMPACT_DATES[1]
    return step % 60 == 0 or low >= _TIMESTAMPS or are_dates


def _distinct_integers(values: NDArray[Any]) -> NDArray[np.int64] | None:
    """The different values but NaN, in order, if all are whole."""
    if values.dtype.kind == "f":
        values = values[~np.isnan(values)].astype(np.float64, copy=False)
        if not are_whole(values):
            return None
    return distinct(values.astype(np.int64))


def _step(ascending: NDArray[np.int64]) -> int:
    return int(np.gcd.reduce(np.diff(ascending)))
