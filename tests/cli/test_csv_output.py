import csv
import io

from fastnn.cli.csv_output import write_csv


def test_formulas_stay_text_and_numbers_stay_numbers():
    file = io.StringIO()
    write_csv(file, ["=1+1", "b"], [["@SUM(A1)", -1.5], ["-1", "+"], [" -1+A1", "a,b"]])
    assert list(csv.reader(io.StringIO(file.getvalue()))) == [
        ["'=1+1", "b"],
        ["'@SUM(A1)", "-1.5"],
        ["-1", "+"],
        ["' -1+A1", "a,b"],
    ]
