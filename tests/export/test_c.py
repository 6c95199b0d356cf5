import re
import shutil
import subprocess

import numpy as np
import pytest

import fastnn
from fastnn.core.kernels import ACTIVATIONS
from fastnn.export import export_c
from tests.export.compiling import every_toolchain, read_strings, run_c, run_rows
from tests.helpers import assert_close

X = np.random.default_rng(0).normal(scale=3, size=(40, 5)).astype(np.float32)
WIDE = np.random.default_rng(1).normal(size=(60, 70)).astype(np.float32)
LOSSES = ["cross_entropy", "binary_cross_entropy", "poisson", "huber", fastnn.Quantile([0.1, 0.9])]
AWKWARD_TEXT = ['"', "\\", "*/ oops /*", "??/", "??=", "a\nb\r", "猫7", "\x017", "%s", "${p}", ""]
AWKWARD_TEXT += ["\u202e", "é" * 100, "x" * 4095, "é" * 2048]


def results(folder, models, X, function="forward", toolchain="gcc"):
    names = [export_c(model, folder / f"m{number}.c") for number, model in enumerate(models)]
    return run_rows(folder, [(name, function) for name in names], X, toolchain)


def assert_all_match(folder, models, X, function="forward", toolchain="gcc", tolerance=1e-5):
    for model, outputs in zip(models, results(folder, models, X, function, toolchain), strict=True):
        assert_close(outputs, model.forward(X), tolerance)


def every_kind(dtype):
    """Each activation, hidden and as the output, and each other kind of output."""
    models = [fastnn.MLP([5, 19, 7, 3], a, "squared_error", a, dtype) for a in ACTIVATIONS]
    models += [fastnn.MLP([5, 6, 2], "tanh", loss, dtype=dtype) for loss in LOSSES]
    return [*models, fastnn.MLP([5, 2], dtype=dtype), fastnn.MLP([5, 2, 9, 8, 3, 4], dtype=dtype)]


@every_toolchain
def test_every_activation_and_output_matches(tmp_path, toolchain):
    assert_all_match(tmp_path, every_kind("float32"), X, toolchain=toolchain)


@every_toolchain
def test_float64_keeps_its_digits(tmp_path, toolchain):
    assert_all_match(tmp_path, every_kind("float64"), X, "forward_double", toolchain, 1e-12)


def test_a_float64_model_takes_floats_too(tmp_path):
    assert_all_match(tmp_path, [fastnn.MLP([5, 4, 3], dtype="float64")], X)


def test_large_sums_overflow_nothing(tmp_path):
    models = [fastnn.MLP([1, 2], loss="squared_error", output=name) for name in ACTIVATIONS]
    models.append(fastnn.MLP([1, 2]))
    rows = np.float32([[19], [21], [100], [1e4], [1e30]])
    for model in models:
        model.weights, model.biases = [[[1, -1]]], [[0, 0]]
    for model, outputs in zip(models, results(tmp_path, models, rows), strict=True):
        np.testing.assert_allclose(outputs, model.forward(rows), rtol=1e-5, atol=1e-6)


def test_scalings_match_in_floats(tmp_path):
    rows = (X * 0.7 + np.float32([2010, 700, -500, 0, 3])).astype(np.float32)
    models = [fastnn.MLP([5, 8, 2], loss="squared_error") for _ in range(3)]
    models[0].input_scaling = fastnn.Scaling([2010.123, 700.1, -500.7, 0, 3], [2, 1, 1, -4, np.inf])
    models[0].target_scaling = fastnn.Scaling([1, -2], [30, 0.5])
    models[1].input_scaling, models[1].target_scaling = fastnn.Scaling(0, 255), fastnn.Scaling(2, 9)
    models[2].input_scaling = fastnn.Scaling(-1, np.inf)
    assert_all_match(tmp_path, models, rows, tolerance=1e-6)
    assert "double" not in (tmp_path / "m0.c").read_text()


@every_toolchain
def test_timestamps_keep_their_precision_on_the_way_in_and_out(tmp_path, toolchain):
    seconds = 1.7e9 + np.arange(100.0).reshape(-1, 2)
    model = fastnn.MLP([2, 2], loss="squared_error")
    model.weights, model.biases = [np.eye(2)], [[0, 0]]
    model.input_scaling = fastnn.Scaling(1.7e9, 50)
    model.target_scaling = fastnn.Scaling([2e9, 3e9], 50)
    (outputs,) = results(tmp_path, [model], seconds, "forward_double", toolchain)
    np.testing.assert_allclose(outputs, seconds + np.array([3e8, 13e8]), rtol=0, atol=1e-4)


def test_scales_beyond_float32(tmp_path):
    models = [fastnn.MLP([5, 3], loss="squared_error") for _ in range(2)]
    scales = np.array([1e-200, 1e200, 1, 1e40, 1e-40])
    models[0].input_scaling = fastnn.Scaling(0, scales)
    assert_all_match(tmp_path, models[:1], X * scales, "forward_double")
    models[1].target_scaling = fastnn.Scaling(1e100, 1e99)
    assert_all_match(tmp_path, models[1:], X, "forward_double")


def test_an_ignored_column_may_hold_anything(tmp_path):
    model = fastnn.MLP([2, 3])
    model.input_scaling = fastnn.Scaling([1, 1e9], [2, np.inf])
    rows = np.array([[3, other] for other in (0, -3e38, np.nan, np.inf)])
    assert_close(results(tmp_path, [model], rows)[0], model.forward([[3, 1e9]] * 4), 1e-6)


@every_toolchain
def test_frozen_models_match_and_stay_small(tmp_path, toolchain):
    model = fastnn.MLP([70, 50, 33, 3], ["gelu", "relu"])
    model.input_scaling = fastnn.Scaling(0, 2)
    frozen = [model.freeze(precision, WIDE) for precision in ("float32", "bfloat16", "int8")]
    single, half, quarter = results(tmp_path, frozen, WIDE, toolchain=toolchain)
    assert_close(single, model.forward(WIDE), 1e-5)
    # Where the processor multiplies bfloat16, the frozen model rounds its inputs as well.
    model.weights, model.biases = frozen[1].weights, frozen[1].biases
    assert_close(half, model.forward(WIDE), 1e-5)
    # An input that lies midway between two levels may round to either.
    errors = np.abs(quarter - frozen[2].forward(WIDE)).max(axis=1)
    assert np.sort(errors)[-3] < 1e-6
    assert errors.max() < 5e-3
    for number, element in enumerate(["float", "uint16_t", "int8_t"]):
        text = (tmp_path / f"m{number}.c").read_text()
        assert re.findall(r"const (\w+) \w+_weights\[", text) == [element] * 3


def test_int8_takes_a_row_of_zeros(tmp_path):
    frozen = fastnn.MLP([70, 40, 3]).freeze("int8", WIDE)
    assert_all_match(tmp_path, [frozen], np.zeros((1, 70)))


def test_predict_gives_the_place_of_the_label(tmp_path):
    models = [fastnn.MLP([5, 3]), fastnn.MLP([5, 1], loss="binary_cross_entropy")]
    models += [fastnn.MLP([5, 3], loss="squared_error", output="sigmoid")]
    models[2].weights[0][:] *= 1000  # the outputs tie at 1, and only the logits can decide
    for model, labels in zip(models, ([7, -3, 0], ["no", "yes"], [0.5, 1.5, 2]), strict=True):
        model.labels = labels
    for model, places in zip(models, results(tmp_path, models, X, "predict"), strict=True):
        assert len(np.unique(places)) == len(model.labels)
        np.testing.assert_array_equal(model.labels[places[:, 0].astype(int)], model.predict(X))
    assert read_strings(tmp_path, "m0", "labels") == ["7", "-3", "0"]


@pytest.mark.parametrize("loss", ["squared_error", "binary_cross_entropy"])
def test_only_a_model_that_picks_one_class_has_predict(tmp_path, loss):
    export_c(fastnn.MLP([5, 3], loss=loss), tmp_path / "m.c")
    assert "m_predict" not in (tmp_path / "m.c").read_text()


def test_nan_does_not_pass_for_a_prediction(tmp_path):
    models = [fastnn.MLP([70, 32, 2], activation) for activation in ACTIVATIONS]
    models += [fastnn.MLP([70, 1], loss="binary_cross_entropy"), models[0].freeze("int8", WIDE)]
    row = np.where(np.arange(70) == 9, np.nan, WIDE[:1])
    names = [export_c(model, tmp_path / f"m{number}.c") for number, model in enumerate(models)]
    calls = [(name, function) for name in names for function in ("forward", "predict")]
    found = run_rows(tmp_path, calls, row)
    assert all(np.isnan(outputs).all() for outputs in found[::2])
    assert np.ravel(found[1::2]).tolist() == [-1] * len(models)


@every_toolchain
def test_text_stays_text(tmp_path, toolchain):
    model = fastnn.MLP([len(AWKWARD_TEXT)] * 2)
    model.labels, model.columns = AWKWARD_TEXT, AWKWARD_TEXT[::-1]
    model.target_name, model.notes = "*/ oops", {"*/": "oops"}
    export_c(model, tmp_path / "m.c")
    assert read_strings(tmp_path, "m", "labels", toolchain) == AWKWARD_TEXT
    assert read_strings(tmp_path, "m", "columns", toolchain) == AWKWARD_TEXT[::-1]


def test_any_file_name_gives_a_name_fit_for_c(tmp_path):
    names = {"pump": "pump", "My model-v2.1": "My_model_v2_1", "3d": "model_3d", "猫": "model"}
    names |= {"größe é": "gro_e_e", "__init__": "init", "int": "int", "exp": "exp", "$p": "p"}
    code = ""
    for stem, name in names.items():
        assert export_c(fastnn.MLP([1, 2]), tmp_path / f"{stem}.c") == name
        code += (tmp_path / f"{stem}.c").read_text()
    assert run_c(tmp_path, code + "int main(void) { puts(int_labels[1]); }\n") == ["1"]


def test_a_chosen_name_is_used_or_refused(tmp_path):
    export_c(fastnn.MLP([1, 2]), tmp_path / "a.c", name="pump")
    declaration = "void pump_forward(const float *inputs, float *outputs);"
    assert declaration in (tmp_path / "a.c").read_text()
    with pytest.raises(ValueError, match="as 'my_pump' is"):
        export_c(fastnn.MLP([1, 2]), tmp_path / "b.c", name="my pump")


@pytest.mark.skipif(not (shutil.which("gcc") and shutil.which("nm")), reason="needs gcc and nm")
def test_it_needs_only_libm_and_has_no_variables(tmp_path):
    export_c(fastnn.MLP([70, 40, 3], "gelu").freeze("int8", WIDE), tmp_path / "m.c")
    flags = ["-c", "-ffreestanding", "-fno-stack-protector", "-fno-pic"]
    subprocess.run(["gcc", *flags, "m.c"], cwd=tmp_path, check=True)
    symbols = subprocess.check_output(["nm", "m.o"], cwd=tmp_path, text=True)
    assert set(re.findall(r" U _?(\w+)", symbols)) == {"erfcf", "expf", "lrintf"}
    assert not re.findall(r" [bBdD] _?m_\w+", symbols)


def test_what_cannot_be_exported_is_refused_and_loses_nothing(tmp_path, monkeypatch):
    path, broken = tmp_path / "m.c", fastnn.MLP([2, 2])
    path.write_text("old")
    broken.biases[0][1] = np.nan
    with pytest.raises(TypeError, match="Perceptron"):
        export_c(fastnn.Perceptron(2), path)
    with pytest.raises(ValueError, match="NaN"):
        export_c(broken, path)
    with pytest.raises(ValueError, match="bytes of stack"):
        export_c(fastnn.MLP([1, 2**18, 2]), path)
    monkeypatch.setattr("fastnn.export.c.MAX_WEIGHTS", 3)
    with pytest.raises(ValueError, match="at most 3 weights"):
        export_c(fastnn.MLP([2, 2]), path)
    assert path.read_text() == "old"
