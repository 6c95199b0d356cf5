import pandas as pd
import pytest

from fastnn._utils.errors import DataError
from fastnn.sheets import open_sheet, read_like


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
