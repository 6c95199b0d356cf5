"""The features that a table's columns give, and where each row lies along them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn._utils.columns import ColumnFinder
from fastnn._utils.identifiers import only_inputs
from fastnn.tables._embedding import MAX_WIDTH, Layout
from fastnn.tables.cells import Table
from fastnn.tables.columns import Column
from fastnn.tables.selection import CountsRows, Useless, learn_column

_DAY = 86400.0
# Each is a unit in seconds and a period in units: the minute of the day, the day of the week, and
# the day of the mean Gregorian year, which is within two days of the calendar's.
_CYCLES = ((60.0, 1440.0), (_DAY, 7.0), (_DAY, 365.2425))
# The distance between two knots must not overflow.
_LARGEST = 1e300
# Values that differ by less than this fraction differ by rounding alone.
_ROUNDING = 2.0**-42


@dataclass(frozen=True, eq=False)
class Feature:
    """One of a network's input vectors, `width` long, which depends on one column.

    It has `rows` rows in an embedding: one per knot or category, and the last for a missing value.
    With a `cycle` of (unit, period), the knots apply to ``floor(value / unit) % period``.
    """

    column: int
    width: int
    rows: int
    knots: NDArray[np.float64] | None = None
    cycle: tuple[float, float] | None = None


class Encoding:
    """`names` are all the columns of the training table, and `columns` those that are used."""

    def __init__(
        self,
        names: Sequence[str],
        columns: Sequence[Column],
        features: Sequence[Feature],
        left_out: dict[str, str],
    ) -> None:
        self.names, self.columns, self.features = tuple(names), tuple(columns), tuple(features)
        self.left_out, self.layout = left_out, Layout(features)

    def spans(self) -> Iterator[tuple[Feature, slice]]:
        """Each feature, with its rows of an embedding."""
        first = 0
        for feature in self.features:
            yield feature, slice(first, first + feature.rows)
            first += feature.rows

    def values(self, table: Table, decimal_comma: bool = False) -> list[NDArray[np.float64]]:
        """Those of each of `columns`."""
        places = table.places([column.name for column in self.columns], self.names)
        return [
            column.values(table.cells(place), decimal_comma)
            for column, place in zip(self.columns, places, strict=True)
        ]


def learn_encoding(
    table: Table,
    n_knots: int,
    width: int,
    keep: Collection[str] = (),
    sorted_for: str | None = None,
) -> tuple[Encoding, NDArray[np.float32]]:
    """The encoding of these training rows, and their positions.

    A position is a row of the feature's embedding, with a fraction between two knots.
    `sorted_for` is the task, if the rows are sorted by its target.
    """
    ColumnFinder(table.names).find_all(list(keep), "keep names columns that the table lacks:")
    columns: list[Column] = []
    features: list[Feature] = []
    positions: list[NDArray[np.float32]] = []
    left_out, counters = {}, {}
    for place, name in enumerate(table.names):
        try:
            column, values = learn_column(
                name, table.cells(place), table.is_categorical(place), name in keep, sorted_for
            )
            own = list(_features(len(columns), column, values, n_knots, width))
            if not own:
                raise Useless("constant")
        except Useless as reason:
            left_out[name] = str(reason)
            if isinstance(reason, CountsRows):
                counters[place] = name
            continue
        positions.append(Layout(own).locate(values))
        columns.append(column)
        features += own
    if not columns and (only := only_inputs(counters)):
        kept = [*keep, *(counters[place] for place in only)]
        return learn_encoding(table, n_knots, width, kept, sorted_for)
    if not columns:
        reasons = "".join(f"; {name!r:.40}: {why}" for name, why in list(left_out.items())[:10])
        raise ValueError(f"the table has no column to learn from{reasons}")
    return Encoding(table.names, columns, features, left_out), np.hstack(positions)


def _features(
    number: int, column: Column, values: NDArray[np.float64], n_knots: int, width: int
) -> Iterator[Feature]:
    def spanning(n_values: int, rows: int, *curve: Any) -> Iterator[Feature]:
        """Features that are together `width` wide, unless so few values span fewer dimensions."""
        total = min(width, n_values - 1)
        for start in range(0, total, MAX_WIDTH):
            yield Feature(number, min(MAX_WIDTH, total - start), rows, *curve)

    present = values[np.isfinite(values)]
    has_gaps = len(present) < len(values)
    if column.kind == "category":
        n_seen = int(np.count_nonzero(np.bincount(present.astype(np.intp))))
        yield from spanning(n_seen + has_gaps, len(column.categories) + 2)
        return
    knots = _knots(present, n_knots)
    n_values = len(knots) + has_gaps
    if len(knots) == 1:  # only its absence can tell anything
        knots = np.append(knots, knots + 1 + np.abs(knots))
    yield from spanning(n_values, len(knots) + 1, knots)
    for unit, period in _CYCLES if column.kind == "datetime" else ():
        # A cycle that has not come round again would only repeat the date.
        if np.ptp(present) > unit * period:
            knots = _knots((np.floor(present / unit) % period).round(6), n_knots)
            yield from spanning(len(knots), len(knots) + 1, knots, (unit, period))


def _knots(values: NDArray[Any], most: int) -> NDArray[np.float64]:
    """Every distinct value, or else quantiles of the values and of the distinct values, mixed."""
    knots, counts = np.unique(values.clip(-_LARGEST, _LARGEST), return_counts=True)
    if len(knots) > most:
        ranks = np.cumsum(counts / len(values) + 1 / len(knots))
        chosen = np.searchsorted(ranks, np.linspace(0, ranks[-1], most))
        knots = knots[np.unique(chosen)]
    apart = np.diff(knots) > _ROUNDING * np.abs(knots[1:])
    return np.asarray(knots[np.append(True, apart)] + 0.0, np.float64)
