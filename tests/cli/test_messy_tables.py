"""The commands on a table with text, dates and gaps."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fastnn
from tests.messy import FORMS, homes


@pytest.fixture
def files(tmp_path):
    for form in "CSV", "German CSV", "Parquet", "workbook":
        FORMS[form](homes().with_columns(country=pl.lit("DE")), tmp_path)
    homes(5, seed=1).drop("price").write_csv(tmp_path / "new.csv")


def test_regression(run, files):
    out = run("train homes.csv --target price --effort 1 -o m").out
    assert "'home' (identifier)" in out
    assert "'country' (constant)" in out
    results = [
        run("test m --json", name).json
        for name in ("homes.csv", "german.csv", "homes.parquet", "homes.xlsx")
    ]
    first = results[0]
    assert all(result == first for result in results)
    assert (first["held_out"], first["examples"]) == (True, 60)
    assert first["rmse"] < 0.4 * first["baseline"]["rmse"]
    assert list(first["importance"])[:3] == ["area", "town", "garden"]

    shown = run("test m homes.csv --report r.html").out
    assert "e+0" not in shown
    assert re.search(r" 1,\d{3},\d{3} ", shown)
    page = Path("r.html").read_text(encoding="utf-8")
    assert "Importance" in page
    assert "weights" not in page

    header, line, *_ = run("predict m new.csv").out.splitlines()
    assert header == "row,home,prediction"
    assert re.fullmatch(r"2,100000x,\d{7}\.\d\d?", line)
    exact = [row["prediction"] for row in run("predict m new.csv --json").json]
    assert exact == fastnn.load("m").predict("new.csv").tolist()
    assert "sold (datetime)" in run("show m").out


def test_export(run, files):
    import onnxruntime

    run("train german.csv --target price --effort 1 -o m")
    run("export m")
    new = homes(100, seed=1)
    cells = new.with_columns(pl.col("sold").dt.epoch("s")).cast({pl.Boolean: pl.Int8})
    session = onnxruntime.InferenceSession("m.onnx")
    feed = {
        column.name: (column if column.dtype == pl.String else column.cast(pl.Float64)).to_numpy()
        for column in cells.drop("home", "price")
    }
    expected = fastnn.load("m").predict(new)
    np.testing.assert_allclose(session.run(None, feed)[0].ravel(), expected, rtol=1e-6)
    assert "m_forward" in run("export m m.c").out


def test_classification(run, files):
    run("train homes.csv --target town --task classification --class-weight balanced -o m")
    result = run("test m homes.csv --json --report r.html").json
    assert result["log_loss"] < result["baseline"]["log_loss"]
    assert result["roc_auc"] > 0.6
    assert sum(part["examples"] for part in result["calibration"]) == 60
    assert "calibration error" in run("test m homes.csv").out
    rows = run("predict m homes.csv --json").json
    model = fastnn.load("m")
    chances = [[row[f"probability_{label}"] for label in model.labels] for row in rows]
    np.testing.assert_allclose(chances, model.predict_proba("homes.csv"), atol=1e-6)
    assert [row["prediction"] for row in rows] == model.predict("homes.csv").tolist()


def test_several_targets(run, files):
    trained = run("train homes.csv --target price --target area --effort 1 -o m")
    assert "without a target are left out: 21" in trained.err
    assert list(run("test m homes.csv --json --report r.html").json["targets"]) == ["price", "area"]
    assert "Scores: area" in run("test m homes.csv").out
    assert run("predict m new.csv").out.startswith("row,home,prediction_price,prediction_area\n")


def test_sweep(run, files):
    trials = run(
        "sweep homes.csv --target price --effort 1 --epochs 2 --table t.csv -o m --json"
    ).json["trials"]
    assert len({(trial["learning_rate"], trial["dropout"]) for trial in trials}) == 9
    assert run("test m homes.xlsx --json").json["held_out"]


def test_show(run, files):
    columns = {column["name"]: column for column in run("show homes.csv --json").json["columns"]}
    assert (columns["town"]["categories"], columns["area"]["missing"]) == (3, 21)
    assert columns["sold"]["min"].startswith("2020-01")


def test_a_table_without_a_header(run):
    homes().write_csv("bare.csv", include_header=False)
    run("train bare.csv --target 8 --effort 1 -o m")
    assert run("test m bare.csv --json").json["held_out"]
    assert run("predict m bare.csv").out.startswith("row,column 1,prediction\n1,000000x,")


def test_a_score_on_the_training_rows_is_not_called_validation(run):
    pl.DataFrame(np.random.default_rng(0).normal(size=(15, 3)), list("abp")).write_csv("few.csv")
    command = "train few.csv --target p --effort 1"
    out = run(command).out
    assert "Training    R²" in out
    assert "Validation" not in out
    assert run(f"{command} --json").json["validation"] is None
