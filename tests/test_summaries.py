import csv
import io

from fastnn import summaries


def test_control_characters_are_spelled_out_and_other_text_is_kept():
    assert summaries.printable("\x1b[31mred\n\u202e") == r"\x1b[31mred\n\u202e"
    assert summaries.printable("rosé\xa0后 👨\u200d🔧") == "rosé\xa0后 👨\u200d🔧"


def test_formulas_stay_text_and_numbers_stay_numbers():
    file = io.StringIO()
    summaries.write_csv(file, ["=1+1", "b"], [["@SUM(A1)", -1.5], ["-1", "+"], [" -1+A1", "a,b"]])
    assert list(csv.reader(io.StringIO(file.getvalue()))) == [
        ["'=1+1", "b"],
        ["'@SUM(A1)", "-1.5"],
        ["-1", "+"],
        ["' -1+A1", "a,b"],
    ]
