"""A model reads the same rows alike, however they are written."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fastnn
from fastnn import data
from fastnn.tables.columns import Column

GROUP, X = np.arange(90) % 3, np.random.default_rng(0).normal(size=90).round(4)
PLAIN = pd.DataFrame({"a": X, "b": GROUP, "p": 10 * GROUP + X})


def train(table, target="p", **settings):
    return fastnn.train(table, target=target, effort=1, n_threads=1, **settings)


def same(first, second):
    np.testing.assert_allclose(first, second, rtol=1e-5, atol=1e-4)


def refused(model, path, message):
    with pytest.raises(data.DataError, match=message):
        model.predict(path)
    with pytest.raises(data.DataError, match=message):
        data.load_for(model, path, labelled=False)


@pytest.fixture(scope="module")
def plain():
    return train(PLAIN)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


def test_a_category_is_found_in_another_spelling():
    column = Column("c", "category", ("1", "2.0", "True", "1.1", "3", "3.0", "york"))
    cells = ["1.0", "2", "TRUE", "3", "3.0", "1.10", "01", "York", "york.", "\uff59ork", "yorks"]
    assert [column.value(cell) for cell in cells] == [0, 1, 2, 4, 5, 7, 7, 6, 6, 6, 7]


@pytest.mark.parametrize(
    "cells",
    [
        np.where(np.arange(90) == 0, np.nan, GROUP),
        GROUP > 0,
        pd.Categorical(GROUP > 0),
        pd.Timestamp("2020-01-01") + pd.to_timedelta(GROUP, "D"),
        pd.Timestamp("2020-01-01 10:30", tz="Europe/Berlin") + pd.to_timedelta(GROUP, "D"),
    ],
)
def test_categories_of_any_type_are_alike_in_frames_and_files(cells, path):
    frame = PLAIN.assign(b=cells)
    frame.to_csv(path, index=False)
    frame.to_parquet(parquet := path.with_suffix(".parquet"))
    for source in frame, path:
        model = train(source, categorical="b")
        assert model.kinds["b"] == "category"
        expected = model.predict(source)
        for other in frame, path, parquet, data.load_for(model, parquet, labelled=False).table:
            same(model.predict(other), expected)
        same(model.predict(frame.to_dict("records")[1]), expected[1])


def test_durations_can_be_categories():
    frame = PLAIN.assign(b=pd.to_timedelta(GROUP, "h"))
    model = train(frame, categorical="b")
    same(model.predict(frame), model.predict(frame.assign(b=(3600 * GROUP).astype(str))))
    assert model.kinds["b"] == "category"


def test_the_decimal_mark_is_remembered(path):
    rows = [f"{area:,};0.{area % 7};{2 * area}\n" for area in [*range(300, 3000, 61)] * 2]
    path.write_text("area;rate;p\n" + "".join(rows).translate(str.maketrans(".,", ",.")))
    train(path).save(saved := path.with_suffix(".safetensors"))
    model = fastnn.load(saved)
    for rate, value in ("1", 1), (0.5, 0.5), ("0,5", 0.5):
        expected = model.predict({"area": 1200, "rate": value})
        same(model.predict({"area": "1.200", "rate": rate}), expected)
        same(model.predict(pl.DataFrame({"area": ["1.200"], "rate": [rate]})), [expected])
    for text, row in ("1.200;1", [1200, 1]), ("1.200,0.5", [1.2, 0.5]):
        path.write_text(f"area{text[5]}rate\n{text}\n")
        same(model.predict(path), [model.predict(row)])
        assert data.load_for(model, path, labelled=False).X.tolist() == [row]
    path.write_text("area,rate\n5.200,1\n")
    refused(model, path, "'5.200' may mark thousands or decimals, as training had decimal commas")


@pytest.mark.parametrize("text", ["a,b\n,\n1,2\n\n,\n0,1\n,\n\n", ',\n1,2\n"",""\n0,1\n'])
def test_rows_of_empty_cells_are_predicted(plain, path, text):
    path.write_text(text)
    same(plain.predict(path), plain.predict([[None, None], [1, 2], [None, None], [0, 1]]))
    assert len(data.load_for(plain, path, labelled=False)) == 4


@pytest.mark.parametrize("cells", [GROUP, np.array(["u", "v", "w"])[GROUP]])
@pytest.mark.parametrize("order", ["abp", "pab"])
def test_a_file_without_a_header_goes_by_position(path, cells, order):
    frame = PLAIN.assign(b=cells)
    frame[list(order)].to_csv(path, index=False, header=False)
    model = train(path, target=str(order.index("p") + 1))
    expected = model.predict(frame[["a", "b"]].to_numpy())
    same(model.predict(path), expected)
    frame[["a", "b"]].to_csv(path, index=False, header=False)
    same(model.predict(path), expected)


def test_names_match_in_any_letter_case(plain):
    same(plain.predict(PLAIN.rename(columns={"a": " A"})), plain.predict(PLAIN))
    same(plain.predict({"A": 1, "b ": 2}), plain.predict({"a": 1, "b": 2, "A": 0}))
    with pytest.raises(ValueError, match="lacks"):
        train(PLAIN.rename(columns={"b": "A"})).predict({"a": 1})


def test_an_input_may_be_called_target():
    model = fastnn.train({"a": X, "target": GROUP}, PLAIN["p"].to_numpy(), effort=1)
    assert (model.columns, model.target_names) == (("a", "target"), ("target_",))


def test_drawing_the_weights_says_how_to_get_an_mlp(plain):
    plots = pytest.importorskip("fastnn.plots")
    with pytest.raises(TypeError, match="hidden="):
        plots.weights(plain)


def test_a_separator_that_contradicts_the_remembered_mark_decides_nothing(path):
    path.write_text("a,b,p\n" + "".join(f"{n % 7}.25,{n % 5}.5,{n % 9}.5\n" for n in range(60)))
    model = train(path)
    path.write_text("a;b\n2,096;3,158\n")
    refused(model, path, "training had decimal points but this file has semicolons")
    path.write_text("a;b\n2,096;3,15\n")
    same(model.predict(path), [model.predict([2.096, 3.15])])


def test_units_that_differ_only_in_case_are_not_guessed():
    column = Column("c", "category", ("mW", "MW", "102"))
    assert [column.value(cell) for cell in ("MW", "mw", "10²")] == [1, 3, 3]


def test_a_third_spelling_of_a_word_finds_the_commonest():
    column = Column("c", "category", ("Bad Ems", "york", "York", "01067"))
    cells = ["York", "YORK", "bad\n ems", "1067"]
    assert [column.value(cell) for cell in cells] == [2, 1, 0, 3]


SPELLINGS = [(False, True), ("0", "1"), ("no", "yes"), ("N", "Y"), ("FALSCH", "WAHR"), (0, 1)]


@pytest.mark.parametrize("trained_on", SPELLINGS[:4])
def test_yes_and_no_are_found_in_any_spelling(trained_on, path):
    def spelt(words):
        return PLAIN.assign(b=[words[group > 0] for group in GROUP.tolist()])

    model = train(spelt(trained_on), categorical=["b"] * (trained_on[0] is not False))
    expected = model.predict(spelt(trained_on))
    for frame in map(spelt, SPELLINGS):
        frame.to_csv(path, index=False)
        frame.to_parquet(parquet := path.with_suffix(".parquet"))
        for other in frame, path, parquet, data.load_for(model, parquet, labelled=False).table:
            same(model.predict(other), expected)
        same(model.predict(frame.to_dict("records")[1]), expected[1])


def test_only_a_column_of_answers_takes_letters_for_them():
    assert Column("c", "category", ("0", "1", "2", "3")).value("N") == 4
    assert Column("c", "category", ("N", "S")).value(False) == 2


ROWS = "".join(f"r{i},{i}.5,{i % 3},{10 * i}\n" for i in range(7))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",-,-,\n" + ROWS, "row 2 holds units"),
        ("Unit,,,EUR\n" + ROWS, "row 2 holds units"),
        (",kg,,\n" + ROWS, "row 2, column 'a': 'kg' is not a number"),
        (ROWS + ",24.5,6,\n", "row 9 holds the totals"),
        (ROWS + "Total,,,210\n", "row 9 holds the totals"),
        (ROWS + "Total:,24.5,0.86,210\nby me,,,\n", "row 9 holds the totals"),
        (ROWS + "All r,24.5,6,210\nGrand Total,24.5,6,210\n", "row 10 holds the totals"),
        (ROWS + "Average,3.5,0.857,30\n", "row 9 holds the averages"),
        (ROWS + "Average,3.5,0.9,30\n", "row 9 holds the averages"),
        (ROWS + "Average,4,1,30\n", "row 9 holds the averages"),
        (ROWS + ",24.5,,\n", "row 9 holds the totals"),
        (ROWS * 3 + ",73.5,0.9,\n", "row 23 holds the totals"),
        (ROWS * 3 + "All,73.5,,\n", "row 23 holds the totals"),
        (",m²,£,\n" + ROWS, "'£' is not a number. If row 2 holds units, delete it"),
        ("r,kg,1,2\n" + ROWS, "'kg' is not a number. Correct or empty such cells"),
    ],
)
def test_units_and_totals_get_no_prediction(plain, path, text, message):
    path.write_text("name,a,b,p\n" + text)
    refused(plain, path, message)


@pytest.mark.parametrize(
    "text",
    [
        "r9,-,-,\n" + ROWS,
        ",NA,NA,\n" + ROWS,
        ",-,,\n" + ROWS + "r8,-,1,2\n",
        ROWS + "Total,2.5,1,7\nAverage,3.5,2,1\n",
        ROWS + "Average,3.6,0.9,30\n",
        "q,4,3,\nr,4,2,\nTotal,8,4,\n",
        "q,5,1,\nr,5,1,\nTotal,5,1,\n",
        "r,3.5,1,\n" * 5 + "Average,3.5,1,\n",
        "".join(f"r,{a},,\n" for a in (20, 30, 40, 50, 60, 200)),
        "r,1,0,0\nr,-1,0,0\n" * 3 + "r,1,0,0\n" * 2,
    ],
)
def test_examples_that_resemble_units_or_totals_are_predicted(plain, path, text):
    path.write_text("name,a,b,p\n" + text)
    assert len(plain.predict(path)) == text.count("\n")


@pytest.mark.parametrize(("word", "number"), [("Total", 15), ("Average", 3), ("average", 3)])
@pytest.mark.parametrize("target", ["p", "b"])
def test_a_known_category_or_class_labels_no_summary(path, word, number, target):
    table = PLAIN.assign(b=np.array(["x", "y", word.title()])[GROUP])
    model = train(table, target)
    rows = {"a": [1, 2, 3, 4, 5, number], "b": [*"xyxyx", word], "p": [1, 2, 3, 4, 5, 3]}
    pd.DataFrame(rows).to_csv(path, index=False)
    assert len(model.predict(path)) == len(data.load_for(model, path, labelled=False).X) == 6
    if word.istitle():
        assert len(data.load(table, target=target, test=path).test.y) == 6


def test_months_are_dates_in_files_and_frames(path):
    months = pd.period_range("2015-01", periods=90, freq="M")
    frame = PLAIN.assign(b=months)
    frame.to_csv(path, index=False)
    model = train(path)
    assert model.kinds["b"] == train(frame).kinds["b"] == "datetime"
    expected = model.predict(frame.assign(b=months.to_timestamp()))
    same(model.predict(path), expected)
    same(model.predict(frame), expected)
    same(model.predict({"a": X[0], "b": "2015-01"}), expected[0])


def test_durations_are_alike_in_frames_and_files(path):
    frame = PLAIN.assign(b=pd.to_timedelta(15 * GROUP, "h"))
    frame.to_csv(path, index=False)
    model = train(frame)
    same(model.predict(path), model.predict(frame))
    same(train(path).predict(frame), model.predict(frame))
