import numpy as np
import onnxruntime

import fastnn
from tests.export.compiling import read_strings, run_rows
from tests.helpers import assert_close


def test_the_suffix_chooses_c(run, wine, tmp_path):
    run("train wine.csv --hidden 8 --epochs 1")
    assert "pump_forward" in run("export wine.safetensors pump.c").out
    model, X = fastnn.load("wine.safetensors"), np.float32([row[:-1] for row in wine[1:]])
    assert_close(run_rows(tmp_path, [("pump", "forward")], X)[0], model.forward(X), 1e-5)
    assert read_strings(tmp_path, "pump", "labels") == model.labels.tolist()


def test_class_numbers(run, wine):
    run("train wine.csv --hidden 8 --epochs 1")
    assert "does not apply" in run("export wine.safetensors a.c --class-numbers", expect=2).err
    run("export wine.safetensors --class-numbers")
    model, X = fastnn.load("wine.safetensors"), np.float32([row[:-1] for row in wine[1:]])
    (numbers,) = onnxruntime.InferenceSession("wine.onnx").run(["labels"], {"inputs": X})
    assert model.labels[numbers].tolist() == model.predict(X).tolist()


def test_nothing_else_is_written_as_c(run, wine):
    assert "would hold a model" in run("train wine.csv -o pump.c", expect=2).err
