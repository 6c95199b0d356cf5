from unittest import mock

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fastnn._utils.errors import DataError
from fastnn.sheets import open_sheet, text_file
from fastnn.sheets.sheet import filled

CELLS = st.sampled_from(["1", "", " ", "x", '"a,b"', '"a\nb"', '"a""b"', '12"', ' "q"', '"', '""'])
ROWS = st.lists(CELLS, min_size=3, max_size=3) | st.lists(CELLS, max_size=4)


def outcome(path):
    try:
        sheet = open_sheet(path, header=True)
    except DataError as error:
        return str(error)
    return sheet.names, sheet.rows.tolist(), [filled(cells).to_list() for cells in sheet.columns]


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(ROWS, max_size=4), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_polars_and_the_csv_module_read_alike(tmp_path, rows, end, is_ended):
    # The odd rows lie beyond the head, which the csv module always reads.
    lines = ["a,b,c", *["1,2,x"] * 205, *map(",".join, rows)]
    (path := tmp_path / "t.csv").write_bytes((end.join(lines) + end * is_ended).encode())
    with mock.patch.object(text_file, "_is_regular", return_value=False):
        slowly = outcome(path)
    assert outcome(path) == slowly
