import gzip
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest

from fastnn import data

CLEAN = "length,mass,kind\n1.5,1065,rosé\n-2.25,20,red\n3,0.5,rosé\n4,7,red\n"
X = [[1.5, 1065], [-2.25, 20], [3, 0.5], [4, 7]]
LABELS = ["rosé", "red", "rosé", "red"]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
MODEL = SimpleNamespace(
    sizes=(2, 2), labels=np.array(["red", "rosé"]), columns=("length", "mass"), target_name="kind"
)


@pytest.fixture
def write(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


FORMS = {
    "clean": CLEAN,
    "decimal commas": EUROPEAN,
    "semicolons and points": CLEAN.replace(",", ";"),
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": '"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "spaces": CLEAN.replace(",", "   "),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN.replace("red\n", "red\n\n,,\n  \n"),
    "title": "Wines, 2026\n\n" + CLEAN,
    "padded title": "Wines;;\nExported;12;\n;;\n" + EUROPEAN,
    "thousands": CLEAN.replace("1065", '"1,065"'),
    "European thousands": EUROPEAN.replace("1065", "1.065"),
    "spaced thousands": EUROPEAN.replace("1065", "1\u202f065"),
    "currency": CLEAN.replace("1065", '"$1,065.00"').replace("-2.25", "-$2.25"),
    "comments": "# Made by hand, in May\n#\n" + CLEAN,
    "R's write.table": '"length" "mass" "kind"\n'
    + "".join(
        f'"{i}" {a} {b} "{c}"\n' for i, ((a, b), c) in enumerate(zip(X, LABELS, strict=True), 1)
    ),
    "separator line": "sep=;\n" + EUROPEAN,
    "space after separator": CLEAN.replace(",", ", "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "index column": "".join(f"{i or ''},{row}\n" for i, row in enumerate(CLEAN.splitlines())),
    "id column": "".join(f"{i or 'Id'},{row}\n" for i, row in enumerate(CLEAN.splitlines())),
}


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms_read_alike(write, form):
    path = write(FORMS[form])
    for dataset in data.load(path).train, data.load_for(MODEL, path):
        assert dataset.X.tolist() == X
        assert dataset.y.tolist() == LABELS
        assert (dataset.columns, dataset.target_name) == (("length", "mass"), "kind")


def test_gzipped_table(write):
    packed = gzip.compress(CLEAN.encode())
    assert data.load(write(packed, "table.CSV.gz")).train.X.tolist() == X
    with pytest.raises(data.DataError, match="gzip data is damaged"):
        data.load(write(packed[:-12], "table.csv.gz"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1.5", "#DIV/0!"), "row 2, column 'length': '#DIV/0!' is not a number"),
        (
            "Title\n\n" + CLEAN.replace("20", "about 20"),
            "row 5, column 'mass': 'about 20' is not a",
        ),
        (
            CLEAN.replace("20", "x").replace("1.5", "y"),
            "row 2, column 'length'.*; row 3, column 'mass'",
        ),
        (CLEAN.replace("7,red", "7,NA"), "row 5, column 'kind': 'NA' looks like a missing label"),
        (CLEAN.replace("kind\n", "kind\ncm,g,-\n"), "row 2, column 'length': 'cm'"),
        (CLEAN.replace("3,0.5", "3,0,5"), "row 4 has 4 cells where the table has 3"),
        (CLEAN + "Total\n", "row 6 has 1 cell"),
        ("a,b,kind\n1,5,2,5,red\n3,5,4,5,red\n", "row 1 has 3 cells where the table has 5"),
        (CLEAN.replace("20,red", '20,"red'), "row 3 has a stray quote"),
        ('a,kind\n"1,065",red\n20,red\n', "may mark thousands or decimals"),
        ("a;kind\n1.065;red\n20;red\n", "'1.065' may mark thousands or decimals"),
        ("id,a,target\n" + "1,2,3.5\n" * 5 + "Total,10,17.5\n", "row 7 holds the totals"),
        ("a,class\n" + "".join(f"1,{100 + i % 30}\n" for i in range(90)), "classes or a quantity"),
        ("a,label,target\n1,cat,0\n2,dog,1\n", "say which column"),
        ("a,sex,mass\n1,f,0.5\n2,f,1.5\n", "say which column to predict, as in --target 'mass'"),
        ("a,name\n1,Al\n2,Bo\n3,Cy\n", "say which column"),
        (CLEAN.replace("7,red", "7,Red"), "'red' and 'Red' look like one class"),
        ("a,label\n" + "1,red\n" * 3 + "2,red.\n", "row 5, column 'label': 'red.' and 'red' look"),
        ("a,label\n" + "1,OK\n" * 3 + "2,ＯＫ\n", "row 5, column 'label': 'ＯＫ' and 'OK' look"),
        ("@RELATION a\n@attribute u numeric\n@data\n1\n", "ARFF"),
        ("+1 1:0.5 3:2\n-1 2:1e-3\n", "libsvm"),
        ('[{"a": 1}]', "JSON"),
        (
            "5,oops,1,a\n" + "4,2,9,a\n6,3,1,b\n" * 2 + "3,1,5,c\n",
            "row 1, column '2': 'oops' is not",
        ),
        ("5,oops,9,7\n" + "4,2,9,1\n6,3,1,8\n" * 3, "--header or --no-header"),
        (CLEAN.replace("mass", "length"), "2 columns are named 'length'"),
        ("a,b\n1,2.5\n3,4.5\n", "say which column to predict, as in --target 'b'"),
        ("1,2.5\n3,4.5\n", "no header"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("<!DOCTYPE html><html>404</html>", "web page"),
        ("length,mass,kind\n", "no rows of data"),
        ("", "it is empty"),
        pytest.param("1.5," * 100_001, "more than 100,000 cells", id="too wide"),
    ],
)
def test_faults_are_named(write, text, message):
    with pytest.raises(data.DataError, match=r"table\.csv: .*" + message):
        data.load(write(text))


def test_fault_far_down_keeps_its_row_number(write):
    path = write("a,kind\n" + "1,x\n" * 30_000 + "\noops,x\n")
    with pytest.raises(data.DataError, match="row 30003, column 'a'"):
        data.load(path)


def test_first_row_of_a_table_without_header_is_kept(write):
    dataset = data.load(write(CLEAN.split("\n", 1)[1])).train
    assert (dataset.X.tolist(), dataset.y.tolist(), dataset.columns) == (X, LABELS, None)
    dataset = data.load(write("7,1,2.5\n8,3,4\n"), target="1").train
    assert (dataset.X.tolist(), dataset.y.tolist()) == ([[1, 2.5], [3, 4]], [7, 8])


@pytest.mark.parametrize("header", ["400,410,octane", "0,1,2", "1990,2000,label"])
def test_numbers_can_name_columns(write, header):
    dataset = data.load(write(header + "\n5,3,1.5\n6,2,2.5\n"), target=header.split(",")[-1]).train
    assert dataset.X.tolist() == [[5, 3], [6, 2]]


def test_columns_are_matched_by_name_in_any_order_and_case(write):
    path = write("Note,MASS ,Kind,Length\nfine,20,RED,1.5\n,7,Blue,4\n")
    dataset = data.load_for(MODEL, path)
    assert (dataset.X.tolist(), dataset.y.tolist()) == ([[1.5, 20], [4, 7]], ["red", "Blue"])
    assert dataset.rows.tolist() == [2, 3]


@pytest.mark.parametrize("text", ["mass,length,kind\n20,1.5,\n", "mass,length\n20,1.5", "1.5,20\n"])
def test_prediction_needs_no_targets(write, text):
    assert data.load_for(MODEL, write(text), labelled=False).X.tolist() == [[1.5, 20]]


def test_missing_column_is_named(write):
    with pytest.raises(data.DataError, match="no column 'mass'; its columns are 'length', 'size'"):
        data.load_for(MODEL, write("length,size\n1,2\n"), labelled=False)


def test_kaggle_digits_are_images_of_bytes(write):
    header = ",".join(["label", *(f"pixel{i}" for i in range(9))])
    dataset = data.load(write(header + "\n3" + ",255" * 9 + "\n7" + ",0" * 9)).train
    assert (dataset.image_shape, dataset.X.dtype, dataset.y.tolist()) == ((3, 3), np.uint8, [3, 7])
    assert dataset.task == "classification"


@pytest.mark.parametrize(
    ("targets", "task", "expected"),
    [
        ("1 2 1.0 2", None, [1, 2, 1, 2]),
        ("1,5 2 1 2", None, [1.5, 2.0, 1.0, 2.0]),
        ("150 230 170 90", None, [150.0, 230.0, 170.0, 90.0]),
        ("1 2 1 2", "regression", [1.0, 2.0, 1.0, 2.0]),
        ("007 12 007 12", None, ["007", "12", "007", "12"]),
        ("1 2 3+ 2", "classification", ["1", "2", "3+", "2"]),
        ("10 2 10,0 2", "classification", [10, 2, 10, 2]),
        ("a A a A", "classification", ["a", "A", "a", "A"]),
    ],
)
def test_classes_and_quantities(write, targets, task, expected):
    path = write("a;target\n" + "".join(f"1;{cell}\n" for cell in targets.split()))
    assert repr(data.load(path, task=task).train.y.tolist()) == repr(expected)


def test_many_codes_are_ambiguous(write):
    path = write("a,target\n" + "".join(f"1,{i % 26}\n" for i in range(100)))
    with pytest.raises(data.DataError, match="0 to 25, which could be classes or a quantity"):
        data.load(path)


def test_separate_test_file_and_ignored_column(write):
    train = write(CLEAN)
    test = write("kind;mass\nRED;0,5\n", "test.csv")
    loaded = data.load(train, test=test, ignore=["LENGTH"])
    assert (loaded.train.columns, loaded.train.ignored) == (("mass",), ("length",))
    assert (loaded.test.X.tolist(), loaded.test.y.tolist()) == ([[0.5]], ["red"])


@pytest.mark.parametrize(
    ("name", "cells", "is_input"),
    [
        ("PassengerId", "7 3 9 4", False),
        ("sample_id", "a1 b2 c3 d4", False),
        ("Serial No.", "1 2 3 4", False),
        ("index", "7 3 9 4", False),
        ("store_id", "1 2 1 2", True),
        ("index", "1.5 1.3 1.4 1.6", True),
        ("room number", "7 3 9 4", True),
        ("acid", "1 2 3 4", True),
        ("day", "1 2 3 4", True),
    ],
)
def test_identifiers_are_no_inputs(write, name, cells, is_input):
    lines = zip([name, *cells.split()], CLEAN.splitlines(), strict=True)
    dataset = data.load(write("".join(f"{cell},{line}\n" for cell, line in lines))).train
    assert (name in dataset.columns, name in dataset.ignored) == (is_input, not is_input)


def test_ignored_column_of_a_table_without_header_is_found_again(write):
    path = write("901,red,1.5,20\n902,red,3,7\n")
    train = data.load(path, target="2", ignore=["1"]).train
    model = SimpleNamespace(**vars(MODEL) | {"columns": train.columns, "target_name": "2"})
    assert data.load_for(model, path).X.tolist() == [[1.5, 20], [3, 7]]
    assert data.load_for(model, write("1.5,20\n"), labelled=False).X.tolist() == [[1.5, 20]]
    with pytest.raises(data.DataError, match="all the training file's columns or only inputs"):
        data.load_for(model, write("901,1.5,20\n"), labelled=False)


def test_header_of_numbers_is_no_example_to_predict(write):
    model = SimpleNamespace(**vars(MODEL) | {"columns": ("400", "410")})
    assert data.load_for(model, write("410,400\n3,5\n"), labelled=False).X.tolist() == [[5, 3]]


def test_leading_zeros_far_down_are_kept(write):
    path = write("a,target\n" + "1,12\n" * 100 + "1,007\n")
    assert set(data.load(path).train.y) == {"12", "007"}


@pytest.mark.parametrize(
    "codes", ["1.1 1.10", "1e3 1000", "-1 -01", "9007199254740993 9007199254740992"]
)
def test_codes_that_look_like_numbers_stay_distinct(write, codes):
    path = write("a,target\n" + "".join(f"1,{code}\n" for code in codes.split() * 3))
    y = data.load(path, task="classification").train.y
    assert list(map(str, y)) == codes.split() * 3
    model = SimpleNamespace(sizes=(1, 2), labels=np.unique(y), columns=("a",), target_name="target")
    assert data.load_for(model, path).y.tolist() == y.tolist()
    if len(codes) > 20:
        assert data.load(path).train.y.tolist() == y.tolist()
    else:
        with pytest.raises(data.DataError, match="two classes or one quantity"):
            data.load(path)


@pytest.mark.parametrize(
    "counter",
    [
        np.arange(40),
        1000 - np.arange(40),
        np.arange(40) * 7 % 40,
        np.r_[:20, 23:43],
        10 * np.arange(100),
    ],
)
def test_a_counter_of_any_name_is_left_out_unless_kept_or_alone(write, counter):
    path = write("acid,b,label\n" + "".join(f"{i},{i % 3},{'xy'[i % 2]}\n" for i in counter))
    assert data.load(path).train.columns == ("b",)
    assert data.load(path, keep=["ACID"]).train.columns == ("acid", "b")
    assert data.load(path, ignore=["b"]).train.columns == ("acid",)


@pytest.mark.parametrize("separator", [",", " "])
def test_savetxt(tmp_path, separator):
    header = "Run 7\n" + separator.join(["label", "u", "v"])
    np.savetxt(tmp_path / "t.txt", np.c_[[0, 1, 0, 1], X], delimiter=separator, header=header)
    dataset = data.load(tmp_path / "t.txt").train
    assert (dataset.columns, dataset.X.tolist(), dataset.y.tolist()) == (
        ("u", "v"),
        X,
        [0, 1, 0, 1],
    )


@pytest.mark.parametrize("names", ["4000,3998,3996,label", "0,1,2,species", "400,500,600,700"])
def test_a_header_is_unlike_its_columns(write, names):
    values = np.random.default_rng(0).normal(size=(20, 4)).round(4).astype(str)
    if not names[-1].isdigit():
        values[:, 3] = ["oil", "wax"] * 10
    body = "".join(",".join(row) + "\n" for row in values)
    sizes = [
        len(data.load(write(text), header=header, labelled=False).train)
        for text, header in [(f"{names}\n{body}", None), (body, None), (body, True)]
    ]
    assert sizes == [20, 20, 19]


def test_no_header_can_be_said(write):
    assert len(data.load(write("0,1,2\n5,3,1.5\n"), header=False, target="3").train) == 2


def test_rows_without_a_target_are_left_out(write):
    dataset = data.load(write("a,target\n1,0.5\n2,\n3,NA\n4,1.5\n")).train
    assert (dataset.y.tolist(), dataset.rows.tolist(), dataset.n_unlabelled) == (
        [0.5, 1.5],
        [2, 5],
        2,
    )


def test_an_mlp_is_told_of_every_gap(write):
    with pytest.raises(
        data.DataError, match="'length' has a gap in row 3, 'mass' has a gap in row 2"
    ):
        data.load_for(MODEL, write("length,mass\n1,\n?,2\n"), labelled=False)


def test_useless_columns_are_left_out_with_their_reason(write):
    rows = "".join(f"n{i},,{'word ' * 20}{i},{i % 3},{'xy'[i % 2]}\n" for i in range(20))
    dataset = data.load(write("name,blank,remark,a,label\n" + rows)).train
    assert dataset.left_out == {"name": "identifier", "blank": "empty", "remark": "free text"}


def test_a_long_cell_or_label_costs_only_its_own_length(write):
    long = "a." * 100_000
    path = write(f"a,note,label\n1,{long},{long}\n" + "2,x,short\n3,y,other\n" * 2000)
    tracemalloc.start()
    try:
        splits = data.split(data.load(path))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert splits.train.y[0] == long
    assert peak < 20e6


def test_a_guess_that_fails_is_no_error_where_no_target_is_needed(write):
    dataset = data.load(write("a,b,note\n" + "1,NA,NA\n2,NA,late\n" * 4), labelled=False).train
    assert (dataset.columns, dataset.left_out, len(dataset.y)) == (("a", "note"), {"b": "empty"}, 0)


@pytest.mark.parametrize("day", ["2024-12-31", "31.12.2024"])
@pytest.mark.parametrize(
    ("last", "values"), [("2,500;1,065", [2.5, 1.065]), ("1.065;2.000", [1065, 2000])]
)
def test_numbers_far_down_follow_the_decimal_comma(write, day, last, values):
    path = write("a;b;day;label\n" + f"0,5;7;{day};x\n" * 300 + f"{last};{day};y\n")
    dataset = data.load(path).train
    assert (list(dataset.X.row(-1)[:2]), dataset.X[0, 0], dataset.decimal_mark) == (
        values,
        0.5,
        ",",
    )


def test_an_empty_column_without_a_name_is_no_identifier(write):
    assert data.load(write("a,,label\n1,,x\n2,,y\n")).train.left_out == {"column 2": "empty"}
