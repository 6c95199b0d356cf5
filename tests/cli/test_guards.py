"""No command loses a file, ignores a word or flatters a model."""

from pathlib import Path

import numpy as np
import pytest

import fastnn
from fastnn.cli import csv_output
from fastnn.data import named
from fastnn.notes import Notes
from tests.cli.conftest import write_rows
from tests.data.test_sources import write_set


@pytest.mark.parametrize("source", ["set", f"set/{named.FILES[0]}"])
def test_no_file_of_a_set_is_overwritten(run, tmp_path, source):
    write_set(tmp_path / "set")
    fastnn.MLP([6, 3]).save("m")
    labels = Path("set", named.FILES[1])
    before = labels.read_bytes()
    assert "would overwrite" in run(f"predict m {source} --divide-by 1 -o", labels, expect=2).err
    assert labels.read_bytes() == before
    run(f"predict m {source} --divide-by 1 -o set/new.csv")
    assert "would overwrite" in run("predict m set -o set/new.csv", expect=2).err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train wine.csv --task regression --task classification", "--task takes one value"),
        ("train wine.csv --hidden 4 --hidden 8", "--hidden takes one value"),
        ("predict m wine.csv -o a.csv --output b.csv", "--output takes one value"),
        ("show m --target ash", "--target does not apply to a model"),
        ("export m m.tflite", "names no format"),
        ("export m plain", "names no format"),
        ("train wine.csv -o m.onnx", "would hold a model"),
        ("predict m wine.csv -o out.xlsx", "would hold CSV"),
        ("test m wine.csv --report out.pdf", "would hold HTML"),
    ],
)
def test_no_word_is_ignored(run, wine, command, message):
    fastnn.MLP([13, 3]).save("m")
    assert message in run(command, expect=2).err
    assert sorted(path.name for path in Path().iterdir()) == ["m", "wine.csv"]


def test_a_second_target_is_learnt_too_or_refused(run, wine):
    two = "--target ash --target hue"
    assert "regression of 'ash', 'hue'" in run(f"train wine.csv {two} --effort 1").out
    assert "one target" in run(f"train wine.csv {two} --task classification", expect=1).err
    assert "not 1" in run("test wine.safetensors wine.csv --target ash", expect=1).err


def test_copies_of_training_rows_are_not_scored(run, wine):
    write_rows(Path("shuffled.csv"), [wine[0], *wine[:0:-1]])
    assert "very examples" in run("train wine.csv --test-data shuffled.csv", expect=1).err
    write_rows(Path("some.csv"), wine[:1] + wine[1::2])
    run("train some.csv --epochs 1 --test-share 0 -o m")
    for command in "test m wine.csv", "train some.csv --epochs 1 --test-data wine.csv":
        outcome = run(command)
        assert "of 89)" in outcome.out
        assert "not scored: 89" in outcome.err
    run("train wine.csv --epochs 1 -o m")
    assert "another order" in run("test m shuffled.csv", expect=1).err


def test_unknown_test_labels_are_refused_before_training(run, wine):
    write_rows(Path("other.csv"), [wine[0], ["1"] * 13 + ["white"]])
    assert "knows none" in run("train wine.csv --test-data other.csv -o m", expect=1).err
    assert not Path("m").exists()


def test_a_counter_is_named_and_can_be_kept(run):
    X = np.c_[np.arange(40) % 7, np.arange(40)]
    np.savez("a.npz", X=X, y=np.arange(40) // 20)
    assert "ignoring 'column 2'" in run("train a.npz --epochs 1").out
    assert "ignoring" not in run("train a.npz --epochs 1 --keep 2").out


@pytest.mark.parametrize("note", ["mine", 7, [1], {"loss": "low", "inputs_sha256": 1}])
def test_users_notes_may_have_any_name(run, note):
    model = fastnn.MLP([2, 2])
    model.notes = dict.fromkeys(Notes._fields, note)
    model.save("m")
    np.savez("a.npz", X=np.eye(2), y=[0, 1])
    assert "sizes" in run("show m").out
    assert "accuracy" in run("test m a.npz --report r.html").out


def test_a_sweeps_table_is_not_rewritten_for_every_trial(run, wine, monkeypatch):
    saved, save = [], csv_output.save_csv

    def watch(path, *content):
        saved.append(path.read_text().count("\n") if path.exists() else 0)
        save(path, *content)

    monkeypatch.setattr(csv_output, "save_csv", watch)
    run("sweep wine.csv --restarts 9 --epochs 1 --table trials.csv")
    assert saved == [0, 10]
