"""A table's columns as a model knows them, and how their cells become numbers.

Every cell becomes a float: a category its code, and a date or a time its seconds. NaN is missing.
"""

import math
import re
import unicodedata
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn._utils.text import ANSWERS, fold
from fastnn.tables.cells import Cells, Coded, as_coded

_KINDS_OF_DTYPES = {"b": "boolean", "M": "datetime", "m": "duration"} | dict.fromkeys(
    "iuf", "number"
)
_KINDS_OF_TYPES = (
    ("category", str),
    ("boolean", bool | np.bool_),
    ("duration", timedelta | np.timedelta64),  # before numbers, of which NumPy's is one
    ("number", Real | Decimal),
    ("datetime", date | np.datetime64),
    ("time", time),
)
_ANSWERS = ANSWERS | {"1": True, "0": False, "1.0": True, "0.0": False}
# Yes, no and perhaps a third answer. Among more categories, N is as likely to be north.
_MOST_ANSWERS = 3
_INTEGER = re.compile(r"0|[1-9][0-9]{0,14}")
# A unit such as mW, whose letter case is part of its meaning.
_SYMBOL = re.compile(r"[a-z][A-Z][A-Za-z]{0,2}")
_WHOLE = re.compile(r"-?[0-9]+\.0")
_MOMENTS = {
    "datetime": re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:.+)?"),
    "time": re.compile(r"[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?"),
}
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class CellError(ValueError):
    """A cell is not of its column's kind."""


@dataclass(frozen=True)
class Column:
    """Any other text than the `categories` has the code that follows theirs."""

    name: str
    kind: str
    categories: tuple[str, ...] = ()

    @cached_property
    def codes(self) -> dict[str, float]:
        return {text: float(code) for code, text in enumerate(self.categories)}

    def values(self, cells: Cells, decimal_comma: bool = False) -> NDArray[np.float64]:
        """The number of each of these cells."""
        if not isinstance(cells, Coded):
            kind = kind_of_dtype(cells)
            if kind == self.kind or (kind, self.kind) == ("boolean", "number"):
                is_time = cells.dtype.kind in "mM"
                return _seconds(cells) if is_time else np.require(cells, np.float64, "A")
            with suppress(TypeError):
                cells = as_coded(cells)
        if not isinstance(cells, Coded):  # one by one, to find the cell that cannot be hashed
            cells = Coded(cells.tolist(), np.arange(len(cells)))
        distinct, places = cells
        values = np.empty(len(distinct))
        for place, cell in enumerate(distinct):
            try:
                values[place] = self.value(cell, decimal_comma)
            except CellError as error:
                raise CellError(f"in row {np.argmax(places == place)}, {error}") from None
        return values[places]

    def value(self, cell: Any, decimal_comma: bool = False) -> float:
        """The number of one cell, which may be of another type than those seen in training.

        After training on a `decimal_comma`, "1.200" is refused: the cells around it must decide.
        """
        if isinstance(cell, str) and cell in self.codes:
            return self.codes[cell]
        if is_missing(cell):
            return math.nan
        kind = kind_of(cell)
        with suppress(ValueError, OverflowError):
            if self.kind == "category" and isinstance(cell, Hashable):
                return self._code(cell, kind)
            if kind == "category":
                if decimal_comma and _MAYBE_THOUSANDS.fullmatch(cell.strip()):
                    raise ValueError
                return _parsed(cell.strip(), self.kind)
            if kind == self.kind or {kind, self.kind} == {"boolean", "number"}:
                return _number(cell)
        raise CellError(f"the column {self.name!r} holds {cell!r:.40}, which is no {self.kind}")

    def _code(self, cell: Any, kind: str | None) -> float:
        text = text_of(cell)
        code = self.codes.get(text)
        if code is None:
            code = self._codes_by_meaning.get(_meaning(text))
        if code is None and kind in ("number", "boolean", "duration"):
            code = self._codes_by_value.get(_number(cell))
        # Spreadsheets drop leading zeros.
        if code is None and text.isdecimal() and _INTEGER.fullmatch(text):
            code = self._codes_by_value.get(float(text))
        if code is None and self._codes_by_answer:
            code = self._codes_by_answer.get(_ANSWERS.get(text.lower()))
        return len(self.categories) if code is None else code

    @cached_property
    def _codes_by_meaning(self) -> dict[Hashable, float]:
        """Of several spellings the commonest wins, but none does if they are like mW and MW."""
        codes: dict[Hashable, float] = {}
        firsts: dict[Hashable, str] = {}
        for text, code in self.codes.items():
            meaning = _meaning(text)
            first = firsts.setdefault(meaning, text)
            if first == text:
                codes[meaning] = code
            elif _SYMBOL.fullmatch(first) or _SYMBOL.fullmatch(text):
                codes[meaning] = len(self.categories)
        return codes

    @cached_property
    def _codes_by_value(self) -> dict[float, float]:
        """For frames whose reader took "007" for 7."""
        codes: dict[float, float] = {}
        for text, code in self.codes.items():
            with suppress(ValueError):
                codes.setdefault(float(text), code)
        return codes

    @cached_property
    def _codes_by_answer(self) -> dict[bool | None, float]:
        """The categories for true and false, if the column answers such a question."""
        codes: dict[bool | None, float] = {}
        others = set()
        for text, code in self.codes.items():
            if text.lower() in _ANSWERS:
                codes.setdefault(_ANSWERS[text.lower()], code)
            else:
                others.add(text)
        return codes if len(codes) + len(others) <= _MOST_ANSWERS and len(codes) == 2 else {}


def kind_of_dtype(cells: Cells) -> str | None:
    return (
        None
        if isinstance(cells, Coded) or cells.ndim != 1
        else _KINDS_OF_DTYPES.get(cells.dtype.kind)
    )


def kind_of(cell: Any) -> str | None:
    for kind, types in _KINDS_OF_TYPES:
        if isinstance(cell, types):
            return kind
    return None


def is_missing(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    if cell is None or type(cell).__name__ == "NAType":  # pandas' NA has no truth value
        return True
    return kind_of(cell) is not None and bool(cell != cell)


def text_of(cell: Any) -> str:
    """A cell as a category. A frame with gaps has turned 3 into 3.0, so the two are one."""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return unicodedata.normalize("NFC", str(cell).strip())


def _meaning(text: str) -> Hashable:
    """What is alike in each spelling of a whole number, a date, a time or a word."""
    if text.removeprefix("-").isdecimal() or _WHOLE.fullmatch(text):
        return text.removesuffix(".0")
    for kind, pattern in _MOMENTS.items() if text[:2].isdecimal() else ():
        if pattern.fullmatch(text):
            with suppress(ValueError):
                return kind, _parsed(text, kind)
    return "word", " ".join(fold(text).split()).removesuffix(".")


def _seconds(cells: Any) -> Any:
    """Whole seconds and their fraction apart, since nanoseconds would not fit a float."""
    whole = cells.astype(f"{cells.dtype.kind}8[s]")
    start = np.zeros((), whole.dtype)
    second = np.timedelta64(1, "s")
    return (whole - start) / second + (cells - whole) / second


def _number(cell: Any) -> float:
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return float(_seconds(cell))
    if isinstance(cell, date):
        moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
        cell = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH
    if isinstance(cell, time):
        return 3600 * cell.hour + 60 * cell.minute + cell.second + cell.microsecond / 1e6
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    return float(cell)


def _parsed(text: str, kind: str) -> float:
    """Text as Python and JSON write it. `fastnn.sheets` knows the many other ways."""
    if kind == "datetime":
        return _number(datetime.fromisoformat(text))
    if kind == "time":
        return _number(time.fromisoformat(text))
    return float(_ANSWERS.get(text.lower(), text) if kind == "boolean" else text)
