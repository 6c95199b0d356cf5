import pandas as pd
import pytest
import xlsxwriter

from fastnn._utils.errors import DataError
from fastnn.sheets import open_sheet, read_like


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            page = book.add_worksheet(name)
            for number, row in enumerate(rows):
                page.write_row(number, 0, row)
    return path


def test_a_workbooks_table_is_found_or_asked_for(tmp_path):
    table = [["Title"], [], ["a", "b"], *[[1.065, 1 / 3]] * 9]
    sheet = open_sheet(workbook(tmp_path / "one.xlsx", Notes=[["By me"]], Data=table))
    assert (sheet.names, sheet.rows[0]) == (["a", "b"], 4)
    assert read_like(tmp_path / "one.xlsx", {"b": "number"})[0, 0] == 1 / 3
    path = workbook(tmp_path / "two.xlsx", May=table, June=table[:-1])
    with pytest.raises(DataError, match=r"--sheet: \['May', 'June'\]"):
        open_sheet(path)
    assert len(open_sheet(path, sheet="June").rows) == 8
    with pytest.raises(DataError, match="it is empty"):
        open_sheet(workbook(tmp_path / "none.xlsx", A=[], B=[]))


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_damaged_files(tmp_path, name):
    (tmp_path / name).write_bytes(b"PAR1 PK nonsense PAR1")
    with pytest.raises(DataError, match="not a whole"):
        open_sheet(tmp_path / name)


def test_a_stray_object_in_a_frame_is_named():
    frame = pd.DataFrame({"a": [1, 2.5, None, "about 5.1"]})
    assert read_like(frame[:3], {"a": "number"})["a"].to_list() == [1, 2.5, None]
    with pytest.raises(DataError, match=r"row 3, column 'a': 'about 5\.1'"):
        read_like(frame, {"a": "number"})
