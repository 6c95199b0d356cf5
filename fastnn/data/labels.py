"""A table's target column as labels."""

import re
import unicodedata
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fastnn._utils.errors import DataError
from fastnn._utils.text import fold, label_key, text_array
from fastnn.data.targets import MANY_CODES
from fastnn.sheets import Sheet
from fastnn.sheets.sheet import categories, sample

_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})([.,]0*)?")
# "None" and "unknown" are left out: they are often classes.
_MISSING_LABELS = {"na", "n/a", "#n/a", "nan", "null", "?", "<na>"}


def refuse_merged_codes(sheet: Sheet, column: int, numbers: pl.Series) -> None:
    """Reading `1.1` and `1.10` as numbers would lose a difference that may be meant."""
    cells = sheet.columns[column]
    if cells.dtype != pl.String or numbers.head(10 * MANY_CODES).n_unique() > MANY_CODES:
        return
    first = cells.arg_unique()
    pairs = zip(cells.gather(first).str.strip_chars(), numbers.gather(first), strict=True)
    values = {cell: value for cell, value in pairs if value is not None}
    are_integers = all(_INTEGER.fullmatch(fold(cell)) for cell in values)
    if are_integers or len(values) > min(MANY_CODES, len(cells) / 2):
        return
    seen: dict[float, str] = {}
    for cell, value in values.items():
        if (other := seen.setdefault(value, cell)) != cell:
            raise DataError(
                f"column {sheet.names[column]!r} holds both {other!r} and {cell!r}, which could be "
                "two classes or one quantity; pass --task classification or --task regression"
            )


def label_cells(cells: pl.Series) -> pl.Series:
    """The column with null where a label is missing, and any text as an Enum."""
    if cells.dtype.is_float():
        return cells.fill_nan(None)
    if cells.dtype.is_integer() or cells.dtype == pl.Boolean:
        return cells
    text = cells.cast(pl.String)
    few = sample(text).unique()
    if categories(few).equals(few):  # Most often a sample holds every label, which saves a pass.
        labels = text.cast(pl.Enum(few), strict=False)
        if labels.count() == text.count():
            return labels
    levels = text.unique().drop_nulls()
    if not categories(levels).equals(levels):
        text = categories(text)
        levels = text.unique().drop_nulls()
    return text.cast(pl.Enum(levels))


def read_labels(cells: pl.Series, integers: bool = True) -> NDArray[Any]:
    """Labels without gaps: `integers` if all are written as such. `007` and `1e3` are codes."""
    if not isinstance(cells.dtype, pl.Enum):
        return cells.to_numpy()
    codes, labels = cells.to_physical().to_numpy(), cells.dtype.categories.to_list()
    if integers and all(_INTEGER.fullmatch(fold(label)) for label in labels):
        return np.take([int(re.split("[.,]", fold(label))[0]) for label in labels], codes)
    return np.take(text_array(labels), codes)


def refuse_slips(sheet: Sheet, column: int, cells: pl.Series, are_meant: bool) -> None:
    """Refuse labels that would make a class by accident.

    If they `are_meant` as classes, they may differ only in letter case, or look missing.
    """
    if cells.dtype != pl.Enum:
        return
    seen: dict[str, str] = {}
    counts = cells.drop_nulls().alias("label").value_counts().cast({"label": pl.String})
    for label in counts.sort("count", "label", descending=[True, False])["label"]:
        plain = unicodedata.normalize("NFKC", label) if are_meant else fold(label)
        other = seen.setdefault(label_key(plain), label)
        if not are_meant and label.lower() in _MISSING_LABELS:
            fault = "looks like a missing label; empty it, or pass --task classification to keep it"
        elif other != label and not _INTEGER.fullmatch(plain):
            fault = f"and {other!r} look like one class; spell them alike"
        else:
            continue
        raise DataError(
            f"{sheet.place((cells == label).arg_true()[0], column)}: {label[:40]!r} {fault}"
        )
