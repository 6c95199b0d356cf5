"""Text as numbers, with either decimal mark, thousands separators and currency signs."""

import polars as pl

from fastnn.sheets.sheet import sample, unread

_CURRENCY = r"(?:US|[ACR])?\$|[€£¥₹]|USD|EUR|GBP|CHF"
# Accounts write a negative amount in brackets, with the currency inside or before them.
_BRACKETS = rf"^((?:{_CURRENCY})?) ?\((.+)\)$"
_BRACKETED_AMOUNT = rf"^(?:{_CURRENCY})? ?\((?:{_CURRENCY})? ?[.,]?[0-9][^()a-z]*\)$"
# Where a comma marks decimals, amounts do not have three.
_THOUSANDS_OF_DOLLARS = r"^[-+(]?(?:US|[AC])?[$£] ?\(?[1-9][0-9]{0,2},[0-9]{3}\)?$"
_SIGNS = rf"^([-+]?)(?:{_CURRENCY}) ?| ?(?:%|{_CURRENCY})$"


def read_numbers(cells: pl.Series) -> dict[str, pl.Series]:
    """The values under each decimal mark that reads the most cells, if any does."""
    some = sample(cells)
    counts = {mark: _parse(some, mark).count() for mark in ".,"}
    best = max(counts.values())
    return {mark: _parse(cells, mark) for mark, count in counts.items() if count == best > 0}


def _parse(cells: pl.Series, mark: str) -> pl.Series:
    plain = cells
    if mark == ",":
        has_point = cells.str.contains(".", literal=True)
        plain = cells.str.replace(",", ".", literal=True).set(has_point, None)
    values = plain.cast(pl.Float64, strict=False)
    if len(places := unread(cells, values)):
        values = values.scatter(places, _parse_formatted(cells.gather(places), mark))
    return values


def _parse_formatted(cells: pl.Series, mark: str) -> pl.Series:
    group = r"[,' ’]" if mark == "." else r"[.' ’]"
    whole = rf"[1-9][0-9]{{0,2}}({group}[0-9]{{2,3}})*{group}[0-9]{{3}}|[0-9]*"
    cells = cells.str.normalize("NFKC").str.replace("−", "-")
    if mark == ",":
        cells = cells.set(cells.str.contains(_THOUSANDS_OF_DOLLARS), None)
    # A lone (1) may point to a footnote, unless other amounts are in brackets too.
    if (cells.str.contains(_BRACKETED_AMOUNT) & ~cells.str.contains(r"^\([0-9]\)$")).any():
        cells = cells.str.replace(_BRACKETS, "-${1}${2}")
    cells = cells.str.replace(_SIGNS, "$1")
    is_number = cells.str.contains(rf"^[-+]?({whole})([{mark}][0-9]*)?([eE][-+]?[0-9]+)?$")
    plain = cells.str.replace_all(group, "").str.replace(",", ".", literal=True)
    return plain.set(~is_number, None).cast(pl.Float64, strict=False)
