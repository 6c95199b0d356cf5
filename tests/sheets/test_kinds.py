from datetime import datetime, time, timedelta

import polars as pl
import pytest

from fastnn._utils.errors import DataError
from fastnn.sheets import open_sheet, read_like
from fastnn.sheets.kinds import typed


def read(*columns, day_first=None):
    sheet = open_sheet({f"c{i}": cells for i, cells in enumerate(columns)})
    return typed(sheet, dict.fromkeys(range(len(columns))), day_first).columns[0].to_list()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.5", " 2 ", "NA", "", "?", "inf", "−3", "４"], [1.5, 2, None, None, None, None, -3, 4]),
        (["1.234,5", "7,25", "1e3"], [1234.5, 7.25, 1000]),
        (["1,234,567", "12,34,567", "1'000"], [1234567, 1234567, 1000]),
        (["$5", "-$1,200.50", "7 €", "12%"], [5, -1200.5, 7, 12]),
        (["(1,200.50)", "7", "($3)", "$ (4.25)", "(5%)"], [-1200.5, 7, -3, -4.25, -5]),
        (["$1,304", "$980", "-£12,000"], [1304, 980, -12000]),
        (["$10", "$(5)", "A$1,234"], [10, -5, 1234]),
        (["1.5", "(.50)", "2"], [1.5, -0.5, 2]),
        (["5 EUR", "CHF 1'200.50", "R$ 7"], [5, 1200.5, 7]),
        (
            ["2 days 03:30:00", "1 day, 0:00:01.5", "-1 days +23:00:00", "51:30", "0:01:00"],
            [timedelta(seconds=s) for s in (185400, 86401.5, -3600, 185400, 60)],
        ),
        (["TRUE", "false", "NA", "WAHR"], [True, False, None, True]),
        (["13:45", "7:05:09", "1:45 PM"], [time(13, 45), time(7, 5, 9), time(13, 45)]),
    ],
)
def test_values(cells, values):
    assert read(cells) == values


@pytest.mark.parametrize(
    "cells",
    [
        ["NA", "EU", "None", "EU"],
        ["007", "12", "13"],
        ["(1,2)", "(3,4)", "(1,2)"],
        ["1", "2", "3+"] * 3,
        ["true", "false", "maybe"] * 3,
        ["1.2.10", "1.3.11"],
        ["09:00", "10:30", "closed"] * 3,
        ["Office 2019", "Windows 2000"],
        ["2011-12", "2012-13", "2013-14"],
        ["1234-05", "7300-11"],
        [str(1000 + i) for i in range(40)] + [f"PC {i}" for i in range(12)],
    ],
)
def test_categories_stay_as_they_are(cells):
    assert read(cells) == cells


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", "%d/%m/%Y", "%m/%d/%y", "%d-%m-%Y"),
        *("%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p"),
        *("%Y-%m-%d %H:%M:%S.%f", "%d.%m.%Y %H:%M", "%Y-%m-%d 01:00:00+01:00"),
        *("%A, %B %d, %Y", "%a, %d %b %Y %H:%M:%S GMT", "%b %d %Y", "%d%b%Y", "%d. %m. %Y"),
        *("%Y年%m月%d日", "%Y-%m-%dT01:00+01:00"),
    ],
)
def test_dates(form):
    days = [datetime(2021, 3, 4), datetime(2020, 12, 31)]
    assert read([day.strftime(form) for day in days] + ["NA"]) == [*days, None]


@pytest.mark.parametrize("form", ["%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%B-%Y"])
def test_months(form):
    days = [datetime(2021, 3, 1), datetime(2020, 12, 1)]
    assert read([day.strftime(form) for day in days]) == days


def test_dates_with_and_without_a_time():
    assert read(["2021-03-04", "2021-03-04 05:06"])[1] == datetime(2021, 3, 4, 5, 6)


def test_the_order_of_day_and_month_is_never_guessed():
    cells = ["01/01/2021", "03/04/2021"]
    with pytest.raises(DataError, match=r"row 1, column 'c0': '03/04/2021' could .* --day-first"):
        read(cells)
    assert read(cells, day_first=False)[1] == datetime(2021, 3, 4)
    assert read(cells, ["31/01/2021"] * 2, day_first=False)[1] == datetime(2021, 4, 3)


@pytest.mark.parametrize(
    ("cells", "complaint"),
    [
        ([f"{i}.5" for i in range(900)] + ["about 5.1"], "row 900.*'about 5.1' is not a number"),
        ([f"{i}.5" for i in range(90)] + ["<0.1"] * 200, r"row 90.*\(and 199 more\)"),
        (["1", "2", "3"] * 50 + ["two"], "row 150.*not a number"),
        (["2021-03-04"] * 9 + ["2021-02-30"], "row 9.*not a date"),
        (["2021-03"] * 9 + ["2021-13"], "row 9.*not a date"),
        (["true", "false"] * 9 + ["ture"], "row 18.*not true or false"),
    ],
)
def test_a_stray_cell_never_makes_categories(cells, complaint):
    with pytest.raises(DataError, match=complaint):
        read(cells)


def test_a_models_kinds_decide():
    kinds = {"zip": "category", "size": "number", "wet": "number", "day": "datetime"}
    row = {"ZIP": "12", "size": "NA", "wet": "TRUE", "day": "03/04/2021", "other": 1}
    frame = read_like([row], kinds, day_first=True)
    assert frame.row(0) == ("12", None, True, datetime(2021, 4, 3))
    assert read_like(pl.DataFrame({"zip": [12.0]}), {"zip": "category"}).item() == "12"
    with pytest.raises(DataError, match="row 0, column 'size': 'big' is not a number"):
        read_like([row | {"size": "big"}], kinds)
    with pytest.raises(DataError, match="no column 'size', 'wet', 'day'"):
        read_like([{"zip": 1}], kinds)


@pytest.mark.parametrize(("cell", "value"), [("true", True), ("2021-03-04", datetime(2021, 3, 4))])
def test_a_rare_gap_or_space_in_a_long_column(cell, value):
    assert read([cell, "NA", f" {cell}", ""] + [cell] * 60_000)[:4] == [value, None, value, None]


@pytest.mark.parametrize("other", ["7", "(none)", "4 (est.)"])
def test_a_footnotes_mark_is_not_minus_one(other):
    with pytest.raises(DataError, match=r"'\(1\)' is not a number"):
        read([f"{n}.5" for n in range(80)] + ["(1)", other])
