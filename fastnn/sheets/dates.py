"""Text as dates, times of day and durations."""

from collections.abc import Sequence
from datetime import datetime

import polars as pl

from fastnn.sheets.sheet import sample, unread

DAY_FIRST, MONTH_FIRST = "day", "month"

_EARLIEST = datetime(1000, 1, 1)
_CLOCKS = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"]
_ZONED = ["%H:%M:%S%.f%#z", "%H:%M:%S%.f %#z", "%H:%M:%S%.f UTC", "%H:%M:%S GMT", "%H:%M%#z"]
_ENDINGS = ["", *(gap + clock for gap in (" ", "T", ", ") for clock in _CLOCKS + _ZONED)]

# How a cell starts, and its format under each order that it could be in.
_YEARS = {"%Y": r"\d{4}\b", "%y": r"\d\d\b"}
_RECENT_YEAR = r"(18|19|20)\d\d"
_FORMS: dict[str, dict[str, str]] = {
    **{rf"^\d{{4}}[{s}]\d\d?[{s}]\d": {"": f"%Y{s}%m{s}%d"} for s in "-/."},
    **{
        rf"^\d\d?{s}\d\d?{s}{digits}": {
            DAY_FIRST: f"%d{s}%m{s}{year}",
            MONTH_FIRST: f"%m{s}%d{s}{year}",
        }
        for s in "/-"
        for year, digits in _YEARS.items()
    },
    # Nobody who writes points puts the month first. 1.2.10 is more likely a version.
    r"^\d\d?\.\d\d?\.\d{4}\b": {"": "%d.%m.%Y"},
    r"^\d\d?\. \d\d?\. \d{4}\b": {"": "%d. %m. %Y"},
    r"^\d{4}年\d\d?月\d": {"": "%Y年%m月%d日"},
    r"^\d\d\.\d\d\.\d\d\b": {"": "%d.%m.%y"},
    **{
        rf"^\d\d?{s}[A-Za-z]{{3,9}}{s}{digits}": {"": f"%d{s}%B{s}{year}"}
        for s in " -"
        for year, digits in _YEARS.items()
    },
    r"^[A-Za-z]{3,9} \d\d?, \d{4}\b": {"": "%B %d, %Y"},
    r"^[A-Za-z]{3,9} \d\d? \d{4}\b": {"": "%B %d %Y"},
    r"^\d\d[A-Za-z]{3}\d{4}\b": {"": "%d%b%Y"},
    # A month stands for its first day, which is written before it.
    **{rf"^{_RECENT_YEAR}{s}\d\d$": {"": f"%d %Y{s}%m"} for s in "-/"},
    **{rf"^\d\d?{s}{_RECENT_YEAR}$": {"": f"%d %m{s}%Y"} for s in "-/"},
    **{rf"^[A-Za-z]{{3,9}}{s}{_RECENT_YEAR}$": {"": f"%d %B{s}%Y"} for s in " -"},
}
_WEEKDAY = r"^(Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? "
# As pandas, Python and spreadsheets write them: 2 days 03:30:00, or 51:30.
_DURATION = r"^(?:(-?\d{1,6}) days?,? \+?)?(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?$"
# Seasons such as 2019-20, and codes such as 45/2019, only look like months.
_NO_MONTH = r"^\d{4}[-/](00|1[3-9]|[2-9]\d)$|^(1[3-9]|[2-9]\d)[-/]\d{4}$"


def read_dates(cells: pl.Series) -> dict[str, pl.Series]:
    """The values under each order of day and month that the cells' form allows.

    The key is empty if the form leaves no doubt. Times with an offset become UTC.
    """
    some = sample(cells)
    if not some.str.contains(r"^[\w .,/-]{6}.*\d|^\d").any():
        return {}
    if some.str.contains(_WEEKDAY).any():
        cells, some = cells.str.replace(_WEEKDAY, ""), some.str.replace(_WEEKDAY, "")
    counts = {start: some.str.contains(start).sum() for start in _FORMS}
    start = max(counts, key=counts.__getitem__)
    are_months = start.endswith("$")
    if not counts[start] or (are_months and _are_no_months(cells)):
        return {}
    if are_months:
        cells = "1 " + cells
    return {
        order: _parse(cells, [form + ending for ending in _ENDINGS], pl.Datetime("us"))
        for order, form in _FORMS[start].items()
    }


def _are_no_months(cells: pl.Series) -> bool:
    """A lone 2019-13 is a slip among months, and is reported as one."""
    return cells.str.contains(_NO_MONTH).sum() > 1


def read_times(cells: pl.Series) -> dict[str, pl.Series]:
    if not sample(cells).str.contains(r"^\d\d?:\d\d").any():
        return {}
    return {"": _parse(cells, _CLOCKS, pl.Time())}


def read_durations(cells: pl.Series) -> dict[str, pl.Series]:
    if not sample(cells).str.contains(_DURATION).any():
        return {}
    parts = cells.str.extract_groups(_DURATION).struct.unnest().cast(pl.Float64, strict=False)
    days, hours, minutes, seconds = parts.get_columns()
    total = ((days.fill_null(0) * 24 + hours) * 60 + minutes) * 60 + seconds.fill_null(0)
    return {"": (total * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))}


def _parse(cells: pl.Series, formats: Sequence[str], dtype: pl.Datetime | pl.Time) -> pl.Series:
    def attempt(cells: pl.Series, form: str) -> pl.Series:
        if dtype == pl.Time:
            return cells.str.to_time(form, strict=False)
        parsed = cells.str.to_datetime(form, time_unit="us", strict=False)
        parsed = parsed.dt.replace_time_zone(None)
        is_too_early = parsed < _EARLIEST  # %Y takes a year of two digits as it stands.
        return parsed.set(is_too_early, None) if is_too_early.any() else parsed

    values, rest, untried = None, cells, list(formats)
    while rest.count():
        some = sample(rest)
        form = next((form for form in untried if attempt(some, form).count()), None)
        if form is None:
            break
        untried.remove(form)
        parsed = attempt(rest, form)
        values = parsed if values is None else values.scatter(unread(cells, values), parsed)
        rest = cells.gather(unread(cells, values))
    return pl.repeat(None, len(cells), dtype=dtype, eager=True) if values is None else values
