"""The commands in turn, on images."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import fastnn
from fastnn import data

FASHION = Path("/usr/share/datasets/fashion-mnist").resolve()


def save_pictures(dataset, count, margin):
    """Enlarge examples, off centre, every other one dark on light."""
    for i, pixels in enumerate(dataset.X[:count]):
        image = Image.fromarray(pixels.reshape(dataset.image_shape))
        image = image.resize((200, 200), Image.Resampling.BICUBIC)
        image = ImageOps.expand(image, (margin, 10, 10, margin))
        (ImageOps.invert(image) if i % 2 else image).save(f"{i}.png")
    return [f"{i}.png" for i in range(count)]


def count_right(run, model, dataset, count):
    predicted = run(f"predict --json {model}", *save_pictures(dataset, count, 150)).json
    return sum(row["prediction"] == label for row, label in zip(predicted, dataset.y, strict=False))


def test_mnist(run, data_dir):
    folder = data_dir / "mnist"
    accuracy = run("train --json", folder).json["test"]["accuracy"]
    assert accuracy > 0.98
    tested = run("test mnist.safetensors --report mnist.html --json", folder).json
    assert (tested["accuracy"], tested["examples"]) == (accuracy, 10_000)
    assert "Mistakes (first 60 of" in Path("mnist.html").read_text(encoding="utf-8")
    assert count_right(run, "mnist.safetensors", data.load(folder).test, 40) >= 38


@pytest.mark.skipif(not FASHION.exists(), reason="needs Debian's dataset-fashion-mnist")
def test_fashion_mnist(run):
    run("train --epochs 2 -o model", FASHION)
    assert run("test model --report page.html --json", FASHION).json["accuracy"] > 0.85
    assert count_right(run, "model", data.load(FASHION).test, 40) >= 28


def test_the_articles_network_scores_as_published(run, data_dir):
    network = data_dir / "article/sigmoid-20-10.txt"
    expected = json.loads((data_dir / "article/expected.json").read_text())[network.name]
    assert (
        run("test --json", network, data_dir / "mnist").json["confusion"] == expected["confusion"]
    )
    assert run("show --json", network).json["sizes"] == [784, 20, 10]


def test_show(run):
    assert "####" in run("show digits --index 3 --picture examples.png").out
    assert sum(row["examples"] for row in run("show digits --json").json["classes"]) == 1797
    run("train digits --hidden 12 --epochs 1")
    assert run("show digits.safetensors --picture weights.png --json").json["parameters"] == 910
    for name in "examples.png", "weights.png":
        assert Path(name).read_bytes().startswith(b"\x89PNG")
    assert "####" in run("show", *save_pictures(data.load("digits").train, 1, 30)).out


def test_table_model_refuses_pictures(run, wine):
    run("train wine.csv --epochs 1")
    Image.new("L", (9, 9)).save("digit.png")
    assert "trained on a table" in run("predict wine.safetensors digit.png", expect=1).err
    assert sorted(os.listdir()) == ["digit.png", "wine.csv", "wine.safetensors"]


def test_range_of_pixels_is_never_guessed(run):
    digits = data.load("digits").train
    images = digits.X.reshape(-1, 8, 8)
    np.savez("bytes.npz", X=images, y=digits.y)
    np.savez("unit.npz", X=images / 16, y=digits.y)
    model = fastnn.MLP([64, 10])
    model.fit(digits.X / 16, digits.y)
    model.save("plain")
    assert "--divide-by" in run("test plain bytes.npz", expect=1).err
    divided = run("test plain bytes.npz --divide-by 16 --json").json
    assert divided == run("test plain unit.npz --json").json
    run("train unit.npz --epochs 1")
    assert "pixels reach 16" in run("predict unit.safetensors bytes.npz", expect=1).err


def test_distortion(run, wine):
    plain, warped = (
        run(f"train digits --hidden 32 --epochs 10 {flag} --json").json
        for flag in ("", "--distort")
    )
    assert (plain["recipe"]["distort"], warped["recipe"]["distort"]) == (False, True)
    assert warped["test"]["accuracy"] > 0.8
    trials = run("sweep digits --distort --hidden 4 --epochs 1 --json").json["trials"]
    assert all(trial["distort"] for trial in trials)
    assert run("show digits --distort --picture sheet.png").out.count("Distorted") == 2
    assert Path("sheet.png").stat().st_size
    for command in "train", "show":
        assert "not images" in run(f"{command} wine.csv --distort", expect=2).err


def test_lower_precision(run):
    trained = run("train digits --hidden 32 --epochs 20 --precision bfloat16 -o m --json").json
    assert trained["recipe"]["precision"] == "bfloat16"
    run("freeze m --precision int8 --calibration digits")
    frozen = "m-int8.safetensors"
    assert run(f"show {frozen} --json --picture w.png").json["frozen_in"] == "int8"
    for command in f"test {frozen} digits --report r.html", "test m digits --precision int8":
        result = run(f"{command} --json").json
        assert result["held_out"]
        assert result["accuracy"] == pytest.approx(trained["test"]["accuracy"], abs=0.015)
    stored = run(f"predict {frozen} digits").out
    assert stored == run("predict m digits --precision int8").out != run("predict m digits").out
    for command, complaint in {
        "freeze m --precision int8": "--calibration",
        "freeze m --calibration digits": "does not apply to float32",
        f"freeze {frozen}": "frozen in int8",
        "freeze m m": "would overwrite",
    }.items():
        assert complaint in run(command, expect=2).err


def test_a_frozen_model_without_a_scaling_is_told_its_range(run):
    model = fastnn.MLP([64, 10])
    model.labels = np.arange(10)
    model.save("live")
    model.freeze().save("frozen")
    live, frozen = (run(f"test {m} digits --divide-by 16 --json").json for m in ("live", "frozen"))
    assert frozen["confusion"] == live["confusion"]
