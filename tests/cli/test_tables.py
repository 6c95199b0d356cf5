"""The commands in turn, on tables."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastnn
from tests.cli.conftest import LABELS, write_rows


def weights(path):
    return [layer.tolist() for member in fastnn.load(path).members for layer in member.weights]


def test_train_test_and_predict(run, wine):
    trained = run("train wine.csv --json").json
    assert trained["test"]["accuracy"] > 0.9
    tested = run("test wine.safetensors wine.csv --report wine.html --json").json
    assert tested["held_out"]
    assert {key: tested[key] for key in ("examples", "confusion")}.items() <= trained[
        "test"
    ].items()
    assert "&lt;b&gt;x&lt;/b&gt;" in Path("wine.html").read_text(encoding="utf-8")
    assert run("test wine.safetensors wine.csv --all-rows --json").json["examples"] == 178

    reordered = [["note", *row[-2::-1]] for row in (wine[0], wine[1], wine[100], wine[178])]
    write_rows(Path("new.csv"), reordered, ";")
    predicted = run("predict wine.safetensors new.csv --json").json
    assert [(row["row"], row["prediction"]) for row in predicted] == list(enumerate(LABELS, 2))
    assert all(0.5 < row["probability"] <= 1 for row in predicted)


def test_a_tables_model_freezes_in_bfloat16(run, wine):
    run("train wine.csv -o m --epochs 10")
    run("freeze m --precision bfloat16")
    frozen = fastnn.load("m-bfloat16.safetensors")
    assert {member.precision for member in frozen.members} == {"bfloat16"}
    expected = fastnn.load("m").freeze("bfloat16").predict_proba("wine.csv")
    np.testing.assert_array_equal(frozen.predict_proba("wine.csv"), expected)
    stored = run("predict m-bfloat16.safetensors wine.csv").out
    assert stored == run("predict m wine.csv --precision bfloat16").out


def test_labels_stay_text_in_the_terminal_and_in_csv(run, wine):
    run("train wine.csv -o m --epochs 10")
    for command in "test m wine.csv", "show m", "show wine.csv", "predict m wine.csv":
        out = run(command).out
        assert "\x1b" not in out
        assert all(label.replace("\x1b", r"\x1b") in out for label in LABELS)
    run("predict m wine.csv -o out.csv")
    rows = list(csv.DictReader(io.StringIO(Path("out.csv").read_text(encoding="utf-8"))))
    assert rows[-1]["prediction"] == r"'=\x1b[31mrosé"


def test_european_file_gives_the_same_model(run, wine):
    text = Path("wine.csv").read_text(encoding="utf-8").replace(",", ";").replace(".", ",")
    Path("excel.csv").write_bytes(("\ufeffWines\n;;\n" + text).replace("\n", "\r\n").encode())
    run("train wine.csv --epochs 2")
    run("train excel.csv --epochs 2")
    assert weights("wine.safetensors") == weights("excel.safetensors")
    assert run("test wine.safetensors excel.csv --json").json["held_out"]


def test_changing_the_test_rows_changes_no_weight_and_no_choice(run, wine):
    options = "--epochs 5 --restarts 3 --json"
    first = run(f"train wine.csv {options}").json
    held_out = fastnn.load("wine.safetensors").notes["held_out"]
    for row in fastnn.data.held_out_rows(fastnn.data.load("wine.csv").train, held_out).rows:
        wine[row - 1][:-1] = ["1e6"] * 13
    write_rows(Path("spoilt.csv"), wine)
    second = run(f"train spoilt.csv {options}").json
    assert first["test"]["accuracy"] > second["test"]["accuracy"]
    assert (first["recipe"], first["validation"]) == (second["recipe"], second["validation"])
    assert weights("wine.safetensors") == weights("spoilt.safetensors")


def test_training_rows_are_not_scored_unasked(run, wine):
    run("train wine.csv --epochs 1 -o some")
    run("train wine.csv --epochs 1 --test-share 0 -o all")
    assert "no test rows" in run("test all wine.csv", expect=1).err
    write_rows(Path("apart.csv"), [wine[0], ["1"] * 13 + LABELS[:1]])
    run("train wine.csv --epochs 1 --test-data apart.csv -o apart")
    assert "no test rows" in run("test apart wine.csv", expect=1).err
    write_rows(Path("wine.csv"), wine[:-1])
    assert "--all-rows" in run("test some wine.csv", expect=1).err


def test_training_arrays_are_not_scored_unasked(run):
    X, y = np.random.default_rng(0).normal(size=(60, 3)), np.arange(60) % 2
    np.savez("learn.npz", X=X[:40], y=y[:40])
    np.savez("apart.npz", X=X[40:], y=y[40:])
    run("train learn.npz --test-data apart.npz --epochs 1 -o m")
    assert "no test rows" in run("test m learn.npz", expect=1).err
    assert run("test m apart.npz --json").json["examples"] == 20


def test_sweep_that_varies_nothing_gets_the_default_grid(run, wine):
    trials = run("sweep wine.csv --epochs 1 --hidden 4 --json").json["trials"]
    assert sorted(trial["learning_rate"] for trial in trials) == [0.001, 0.003, 0.01]


def test_trial_whose_loss_overflows_has_diverged(run):
    table = np.random.default_rng(0).normal(size=(40, 3))
    np.savetxt("noise.csv", table, delimiter=",", header="a,b,target", comments="")
    rates = "--learning-rate 0.01 --learning-rate 1e3 --learning-rate 1e8"
    trials = run(f"sweep noise.csv {rates} --optimizer sgd --epochs 1 --json").json["trials"]
    assert trials[0]["learning_rate"] == 0.01
    assert all(trial["error"] or np.isfinite(trial["loss"]) for trial in trials)


def test_unknown_labels(run, wine):
    run("train wine.csv --epochs 1 -o m")
    write_rows(Path("some.csv"), [wine[0], wine[1], [*wine[2][:-1], "new"]])
    assert "never saw" in run("test m some.csv --all-rows").err
    write_rows(Path("none.csv"), [wine[0], [*wine[2][:-1], "new"]])
    assert "knows none" in run("test m none.csv --all-rows", expect=1).err


def test_regression_in_the_targets_own_unit(run):
    a, b = np.random.default_rng(0).uniform([0, 1000], [1, 3000], (300, 2)).T
    table = np.c_[1e5 + 4e4 * np.sin(3 * a) + 10 * b, a, b]
    np.savetxt("homes.csv", table, delimiter=",", header="price,a,b", comments="")
    assert "regression of 'price'" in run("train homes.csv --target price").out
    assert run("test homes.safetensors homes.csv --json").json["r2"] > 0.99
    assert "Largest errors" in run("test homes.safetensors homes.csv").out
    predicted = [
        row["prediction"] for row in run("predict homes.safetensors homes.csv --json").json
    ]
    np.testing.assert_allclose(predicted, table[:, 0], rtol=0.03)


def test_sweep_writes_a_ranked_table(run, wine):
    grid = "--hidden none --hidden 8,4 --learning-rate 0.01 --learning-rate 1e-6"
    result = run(f"sweep wine.csv {grid} --epochs 9 --table trials.csv --json").json
    rows = list(csv.DictReader(io.StringIO(Path("trials.csv").read_text())))
    assert [row["learning_rate"] for row in rows] == ["0.01", "0.01", "1e-06", "1e-06"]
    assert {row["hidden"] for row in rows} == {"none", "8,4"}
    assert fastnn.load(result["model"]).sizes == (13, *result["trials"][0]["hidden"], 3)


def test_no_model_is_overwritten_unasked(run, wine):
    names = [run("train wine.csv --epochs 1 --json").json["model"] for _ in range(2)]
    assert names == ["wine.safetensors", "wine-2.safetensors"]
    assert "is a model" in run("export", *names, expect=2).err
    run("train wine.csv --epochs 1 -o", names[0])


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("train missing.csv", 1, "missing.csv: there is no such file"),
        ("train wine.csv --target colour", 1, "no column 'colour'"),
        ("train wine.csv -o ./wine.csv", 2, "would overwrite"),
        ("train digits -o wine.csv", 2, "is not a model"),
        ("train wine.csv --test-data wine.csv", 1, "very examples"),
        ("train wine.csv -o nowhere/m", 2, "folder is missing"),
        ("train wine.csv --hidden 8x8", 2, "such as 256 or 128,64"),
        ("train wine.csv --hidden 999999,999999", 1, "parameters"),
        ("train wine.csv --batch-size 0", 2, "--batch-size"),
        ("train wine.csv --optimizer sgd --learning-rate 1e30", 1, "learning rate"),
        ("train wine.csv --optimizer sgd --learning-rate 1e30 --restarts 2", 1, "every trial"),
        ("test wine.csv wine.csv", 1, "wine.csv"),
        ("predict missing wine.csv", 2, "does not exist"),
        ("tarin", 2, "No such command"),
    ],
)
def test_errors_take_one_line_and_write_nothing(run, wine, command, code, message):
    before = Path("wine.csv").read_bytes()
    [line] = run(command, expect=code).err.splitlines()
    assert message in line
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_show_needs_no_target(run):
    Path("plain.csv").write_text("a,b\n1,10\n3,30\n")
    shown = run("show plain.csv --json").json
    assert (shown["target"], [column["mean"] for column in shown["columns"]]) == (None, [2, 20])


@pytest.mark.parametrize("loss", ["cross_entropy", "squared_error"])
def test_predict_names_the_columns_of_a_frame_of_targets(run, loss):
    X = np.tile([[-1.0], [1.0]], (50, 1))
    model = fastnn.MLP([1, 8, 2], loss=loss)
    model.fit(
        pd.DataFrame({"x": X[:, 0]}), pd.DataFrame(X * [-1, 1] > 0, columns=["no", "yes"]), 99
    )
    model.save("m.safetensors")
    Path("new.csv").write_text("x\n1\n-1\n")
    rows = run("predict m.safetensors new.csv --json").json
    if loss == "cross_entropy":
        assert [row["prediction"] for row in rows] == ["yes", "no"]
    else:
        assert [row["prediction_yes"] > row["prediction_no"] for row in rows] == [True, False]
