import json

import numpy as np
import pytest

from benchmarks import tables, tables_data, tables_libraries


def test_log_loss_allows_for_a_class_that_training_lacked():
    split = tables_data.Split("classification", None, np.array([0, 2]), None, np.array([2, 1]))
    loss = tables_libraries.error(split, np.array([[0.75, 0.25], [0.5, 0.5]]))
    assert loss == pytest.approx(-(np.log(0.25) + np.log(1e-7)) / 2)


def test_a_table_is_split_and_measured(tmp_path, monkeypatch):
    monkeypatch.setenv("FASTNN_TEST_DATA", str(tmp_path))
    folder, x = tmp_path / "tables", np.arange(400) % 50
    folder.mkdir()
    (folder / "index.json").write_text('[{"name": "line", "target": "y", "task": "regression"}]')
    np.savetxt(folder / "line.csv.gz", np.c_[x, 2 * x], delimiter=",", header="a,y", comments="")
    split = tables_data.load("line")
    assert (len(split.X), len(split.X_test)) == (300, 100)
    assert not set(split.X.index) & set(split.X_test.index)
    assert tables_libraries.measure("effort 1", "line", 1)["error"] < 3


def test_the_page_gets_each_ratio_and_their_geometric_mean(tmp_path):
    def figures(error):
        return {"rows": 10, "error": error, "fit": 1, "batch": 1, "row": 1}

    found = {
        name: {"CatBoost": figures(2), "effort 3": figures(error)}
        for name, error in {"a": 8, "b": 2}.items()
    }
    (tmp_path / "main.json").write_text(json.dumps({"machine": "here", "tables": found}))
    page = tables.fill_markers("<!-- tables: main by table -->\n<!-- end -->", tmp_path)
    assert "| a | 10 | 4.00 |" in page
    assert "| Geometric mean |  | 2.00 |" in page
