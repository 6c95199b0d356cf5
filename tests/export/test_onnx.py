import json
import sys

import numpy as np
import onnx
import onnxruntime
import pytest

import fastnn
from fastnn.export import export_onnx
from tests.helpers import assert_close

ACTIVATIONS = ["identity", "sigmoid", "tanh", "relu", "leaky_relu", "gelu", "silu", "softplus"]
X = np.random.default_rng(0).normal(scale=3, size=(200, 5))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def run_exported(model, path, X=X):
    """Check the file and its outputs against the model, and return its labels, if it has any."""
    export_onnx(model, path)
    onnx.checker.check_model(path, full_check=True)
    X = X.astype(model.dtype)
    session = onnxruntime.InferenceSession(path)
    X = X.astype(np.float64 if "double" in session.get_inputs()[0].type else np.float32)
    outputs, *labels = session.run(None, {"inputs": X})
    assert outputs.dtype == model.dtype
    assert_close(outputs, model.forward(X), 1e-5)
    return labels[0] if labels else None


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(
    ("loss", "output"),
    [
        ("cross_entropy", None),
        ("binary_cross_entropy", None),
        ("poisson", None),
        ("absolute_error", None),
        *(("squared_error", name) for name in ACTIVATIONS),
    ],
)
def test_every_activation_and_output_matches(path, activation, loss, output, dtype):
    model = fastnn.MLP([5, 19, 7, 3], [activation, "tanh"], loss, output, dtype)
    labels = run_exported(model, path)
    if "cross_entropy" in loss:
        np.testing.assert_array_equal(labels, model.predict(X))
    else:
        assert labels is None


@pytest.mark.parametrize(
    ("n_outputs", "loss"), [(2, "cross_entropy"), (1, "binary_cross_entropy"), (2, "squared_error")]
)
@pytest.mark.parametrize(
    "labels",
    [
        np.array([7, -3], np.int16),
        np.array([0.5, 1.5]),
        np.array([False, True]),
        np.array(["猫", "dog"]),
        np.array(["cat", "dog"], object),
        np.array([4, 5], ">u4"),
    ],
    ids=str,
)
def test_labels_match_predict(path, labels, n_outputs, loss):
    model = fastnn.MLP([5, n_outputs], loss=loss)
    model.labels = labels
    predicted = run_exported(model, path).tolist()
    assert predicted == model.predict(X).tolist()
    assert set(predicted) == set(labels)


def test_one_sigmoid_without_labels_gives_a_vector(path):
    model = fastnn.MLP([5, 1], loss="binary_cross_entropy")
    np.testing.assert_array_equal(run_exported(model, path), model.predict(X), strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("per_column", [True, False])
def test_scaling_is_applied_even_with_a_large_offset(path, dtype, per_column):
    raw = X + 100_000.3
    model = fastnn.MLP([5, 8, 2], loss="squared_error", dtype=dtype)
    model.input_scaling = (fastnn.Scaling(100_000.3, 3), fastnn.Scaling.standardize(raw))[
        per_column
    ]
    model.target_scaling = (
        fastnn.Scaling([1, -2], [30, 0.5]) if per_column else fastnn.Scaling(2, 9)
    )
    assert run_exported(model, path, raw) is None


def test_versions_are_pinned_and_names_are_carried(path):
    model = fastnn.MLP([5, 2])
    model.columns, model.target_name = tuple("abcdé"), "kind"
    run_exported(model, path, X[:1])
    stored = onnx.load(path)
    assert (stored.ir_version, [opset.version for opset in stored.opset_import]) == (8, [17])
    metadata = {entry.key: json.loads(entry.value) for entry in stored.metadata_props}
    assert metadata == {"columns": list("abcdé"), "target_name": "kind"}


def test_a_model_too_large_for_onnx_is_refused(path, monkeypatch):
    monkeypatch.setattr("fastnn.export.onnx.MAX_WEIGHT_BYTES", 10)
    with pytest.raises(ValueError, match="2 GB"):
        export_onnx(fastnn.MLP([5, 2]), path)
    assert not path.exists()


def test_without_onnx_the_error_says_what_to_install(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ModuleNotFoundError, match="pip install onnx"):
        export_onnx(fastnn.MLP([5, 2]), path)


def test_timestamps_keep_their_precision_on_the_way_in_and_out(path):
    seconds = 1.7e9 + np.arange(100.0)[:, None]
    model = fastnn.MLP([1, 1], loss="squared_error")
    model.weights, model.biases = [[[1]]], [[0]]
    model.input_scaling, model.target_scaling = fastnn.Scaling(1.7e9, 50), fastnn.Scaling(2e9, 50)
    export_onnx(model, path)
    (outputs,) = onnxruntime.InferenceSession(path).run(None, {"inputs": seconds})
    np.testing.assert_allclose(outputs, seconds + 3e8, rtol=0, atol=1e-4)


def test_a_modest_offset_and_an_ignored_column_keep_float32(path):
    model = fastnn.MLP([2, 2])
    model.input_scaling = fastnn.Scaling([2010, 1e9], [8, np.inf])
    export_onnx(model, path)
    rows = np.array([[2001, 1e9], [2001, -5]], np.float32)
    (outputs,) = onnxruntime.InferenceSession(path).run(["outputs"], {"inputs": rows})
    assert_close(outputs, model.forward(rows[[0, 0]]), 1e-6)


def test_what_cannot_be_exported_is_refused_by_name(path):
    from fastnn.sklearn import MLPClassifier

    for other, message in (
        (fastnn.Perceptron(2), "Perceptron"),
        (MLPClassifier(), "pass its `mlp_`"),
    ):
        with pytest.raises(TypeError, match=message):
            export_onnx(other, path)
    model = fastnn.MLP([2, 2])
    model.biases[0][1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        export_onnx(model, path)


@pytest.mark.parametrize(("width", "loss"), [(2, "cross_entropy"), (1, "binary_cross_entropy")])
def test_class_numbers_leave_no_text_in_the_graph(path, width, loss):
    model = fastnn.MLP([5, width], loss=loss)
    model.labels = ["猫", "dog"]
    export_onnx(model, path, class_numbers=True)
    stored = onnx.load(path)
    assert all(tensor.data_type != onnx.TensorProto.STRING for tensor in stored.graph.initializer)
    names = json.loads({entry.key: entry.value for entry in stored.metadata_props}["labels"])
    (numbers,) = onnxruntime.InferenceSession(path).run(["labels"], {"inputs": np.float32(X)})
    assert [names[number] for number in numbers] == model.predict(X).tolist()
