from datetime import date, datetime, timedelta

import pytest
import xlsxwriter

from fastnn import data
from fastnn._utils.errors import DataError
from fastnn.sheets import open_sheet, read_like

KINDS = {"town": "category", "area": "number", "sold": "datetime"}
ROWS = [["NNSS"[i], 1.125 + i, date(2020, 1, 1 + i)] for i in range(4)]
TABLE = [list(KINDS), *ROWS]
READ = [(town, area, datetime(2020, 1, day.day)) for town, area, day in ROWS]


@pytest.fixture
def workbook(tmp_path):
    def write(change=None, hidden=(), **sheets):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(
            path, {"default_date_format": "[h]:mm" if "Hours" in sheets else "dd/mm/yy"}
        ) as book:
            for name, rows in sheets.items():
                page = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    page.write_row(number, 0, row)
                if name in hidden:
                    page.hide()
            if change:
                change(page)
        return path

    return write


def test_a_workbooks_table_is_found_or_asked_for(workbook):
    table = [["Title"], [], ["a", "b"], *[[1.065, 1 / 3]] * 9]
    path = workbook(Notes=[["By me"]], Data=table)
    sheet = open_sheet(path)
    assert (sheet.names, sheet.rows[0]) == (["a", "b"], 4)
    assert read_like(path, {"b": "number"})[0, 0] == 1 / 3
    path = workbook(May=table, June=table[:-1])
    with pytest.raises(DataError, match=r"--sheet: \['May', 'June'\]"):
        open_sheet(path)
    assert len(open_sheet(path, sheet="june").rows) == 8
    with pytest.raises(DataError, match="no sheet 'July'; its sheets are"):
        open_sheet(path, sheet="July")
    with pytest.raises(DataError, match="it is empty"):
        open_sheet(workbook(A=[], B=[]))


def test_hidden_sheets_and_those_without_the_columns_are_passed_over(workbook):
    path = workbook(Codes=[["x", 1]] * 200, Data=TABLE, Old=TABLE[:-1], hidden=["Old"])
    assert read_like(path, KINDS).rows() == READ
    assert len(open_sheet(path, sheet="Old").rows) == 3


LAYOUTS = {
    "merged title": ([[], [], *TABLE], lambda page: page.merge_range("A1:C2", "Sales")),
    "title at both ends": ([["Sales", "", "Printed in May"], *TABLE], None),
    "merged header": (
        [["", "House"], ["", "area"], *ROWS],
        lambda page: (page.merge_range("A1:A2", "town"), page.merge_range("C1:C2", "sold")),
    ),
    "merged groups": (
        [TABLE[0], *(["", *row[1:]] for row in ROWS)],
        lambda page: (page.merge_range("A2:A3", "N"), page.merge_range("A4:A5", "S")),
    ),
    "remark": (TABLE, lambda page: page.write("E3", "check this")),
    "footnotes": ([*TABLE, [], ["Source: a register"], [], ["", "All in m²"]], None),
    "formula": (TABLE, lambda page: page.write_formula("B3", "=B2+1", None, 2.125)),
    "number as text": (TABLE, lambda page: page.write_string("B3", " 2.125")),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_ordinary_layouts_read_alike(workbook, layout):
    rows, change = LAYOUTS[layout]
    assert read_like(workbook(change, Data=rows), KINDS).rows() == READ


def test_error_cells_are_read_as_in_a_csv_file(workbook):
    def with_error(text):
        return workbook(lambda page: page.write_formula("B3", "=1/0", None, text), Data=TABLE)

    assert read_like(with_error("#N/A"), KINDS)[1, "area"] is None
    with pytest.raises(DataError, match="row 3, column 'area': '#DIV/0!' is not a number"):
        read_like(with_error("#DIV/0!"), KINDS)


def test_durations_and_fractions_keep_their_values(workbook):
    hours = [timedelta(hours=h) for h in (1, 30, 7, 50)]
    path = workbook(
        Hours=[["wait", "size", "label"], *([h, 1.125, 0.5 + i % 2] for i, h in enumerate(hours))]
    )
    dataset = data.load(path, categorical="size", task="classification").train
    assert dataset.X.rows() == [(wait, "1.125") for wait in hours]
    assert dataset.y.tolist() == ["0.5", "1.5"] * 2
