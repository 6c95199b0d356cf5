"""A table's inputs: a matrix if all are numbers without gaps, and otherwise a Polars frame.

Arrays and images come through here too, so Polars is loaded only by what needs it.
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import polars as pl


def pack(columns: Mapping[str, pl.Series]) -> Any:
    import polars as pl

    if all(values.dtype == pl.Float64 and not values.has_nulls() for values in columns.values()):
        return compact(pl.DataFrame(columns).to_numpy(writable=True))
    return pl.DataFrame(columns)


def to_frame(X: Any, names: Sequence[str]) -> pl.DataFrame:
    import polars as pl

    if isinstance(X, pl.DataFrame):
        return X
    return pl.from_numpy(X.astype(np.float64, copy=False), schema=list(names), orient="row")


def kinds_of(frame: pl.DataFrame) -> dict[str, str]:
    from fastnn.sheets.kinds import kind_of

    return {name: kind_of(dtype) for name, dtype in frame.schema.items()}


def to_matrix(frame: pl.DataFrame) -> NDArray[Any]:
    """A number for each cell, which is the same wherever the cell's value is found again."""
    return compact(np.column_stack([_numbers(column.alias("")) for column in frame.get_columns()]))


def obstacles(frame: pl.DataFrame, rows: NDArray[np.intp]) -> list[str]:
    """What keeps each column from being read as plain numbers."""
    found = []
    for values, kind in zip(frame.get_columns(), kinds_of(frame).values(), strict=True):
        if values.has_nulls() and kind in ("number", "boolean"):
            found.append(f"{values.name!r} has a gap in row {rows[values.is_null().arg_true()[0]]}")
        elif kind not in ("number", "boolean"):
            found.append(f"{values.name!r} holds {'text' if kind == 'category' else kind + 's'}")
    return found


def compact(values: NDArray[Any]) -> NDArray[Any]:
    """Keep pixels as bytes, in an eighth of the memory."""
    for part in values[:100], values:
        if not (part.size and part.min() >= 0 and part.max() <= 255):
            return values
        as_bytes = part.astype(np.uint8, order="C")
        if not (as_bytes == part).all():
            return values
    return as_bytes


def _numbers(values: pl.Series) -> NDArray[np.float64]:
    import polars as pl

    if values.dtype == pl.String and values.count():
        levels = values.drop_nulls().unique()
        digests = (hashlib.blake2b(text.encode(), digest_size=6).digest() for text in levels)
        codes = [int.from_bytes(digest) for digest in digests]
        values = values.replace_strict(levels, codes, default=None)
    elif values.dtype in (pl.Date, pl.Datetime):
        values = values.dt.epoch("us")
    elif values.dtype == pl.Duration:
        values = values.dt.total_microseconds()
    return values.to_physical().cast(pl.Float64).to_numpy()
