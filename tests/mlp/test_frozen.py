"""Frozen models, in each precision."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fastnn
from fastnn.core import kernels
from fastnn.formats.model_file import ModelFileError
from fastnn.sklearn import MLPClassifier
from tests.helpers import assert_close

rng = np.random.default_rng(0)
X = rng.normal(size=(600, 100)) * rng.uniform(0.1, 30, 100) + 50
FRAME = pd.DataFrame(X).add_prefix("x")
LABELS = np.array(["a", "b", "c"])[((X - 50) / X.std(axis=0))[:, :3].argmax(axis=1)]
# Of the largest logit.
ERRORS = {"float32": 1e-5, "bfloat16": 0.01, "int8": 0.04}
each_precision = pytest.mark.parametrize("precision", ERRORS)


@pytest.fixture(scope="module")
def model():
    model = fastnn.MLP([100, 256, 128, 3], ["gelu", "relu"])
    model.input_scaling = fastnn.Scaling.standardize(FRAME)
    model.target_name, model.image_shape, model.notes = "kind", (10, 10), {"runs": [1]}
    model.fit(FRAME, LABELS, 5)
    return model


@each_precision
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_it_predicts_what_its_source_does(model, precision, dtype):
    frozen = model.astype(dtype).freeze(precision, FRAME[:300])
    assert (frozen.precision, frozen.sizes, frozen.dtype) == (precision, model.sizes, np.float32)
    for rows in X, X[:3], X[:1], X[0], FRAME[FRAME.columns[::-1]], sparse.csr_array(X):
        assert_close(frozen.logits(rows), model.logits(rows), ERRORS[precision])
    assert np.mean(frozen.predict(X) == model.predict(X)) > 0.99
    assert_close(frozen.predict_proba(X), model.forward(X), 5 * ERRORS[precision])
    assert frozen.evaluate(X, LABELS)[1] == np.mean(frozen.predict(X) == LABELS)
    assert_close(frozen.hidden(X)[1], model.hidden(X)[1], ERRORS[precision])
    assert_close(frozen.weights[1], model.weights[1], ERRORS[precision])
    assert frozen.forward(X[:0]).shape == (0, 3)


@each_precision
def test_it_is_saved_and_pickled_whole(model, precision, tmp_path):
    frozen = model.freeze(precision, X)
    frozen.save(tmp_path / "frozen")
    model.save(tmp_path / "live")
    share = {"float32": 1, "bfloat16": 0.5, "int8": 0.25}[precision]
    assert (tmp_path / "frozen").stat().st_size < (share + 0.04) * (
        tmp_path / "live"
    ).stat().st_size
    for copy in fastnn.load(tmp_path / "frozen"), pickle.loads(pickle.dumps(frozen)):
        assert repr(copy) == f"<FrozenMLP 100-256-128-3 in {precision}>"
        np.testing.assert_array_equal(copy.forward(X), frozen.forward(X))
        assert copy.labels.tolist() == ["a", "b", "c"]
        for name in "columns", "input_scaling", "target_name", "image_shape", "notes":
            assert getattr(copy, name) == getattr(model, name)


@each_precision
def test_a_file_opens_on_every_instruction_set(model, precision, instruction_set, tmp_path):
    kernels.limit_instruction_set("avx512")
    frozen = model.freeze(precision, X)
    frozen.save(tmp_path / "frozen")
    kernels.limit_instruction_set(instruction_set)
    loaded = fastnn.load(tmp_path / "frozen")
    assert_close(loaded.logits(X), frozen.logits(X), ERRORS[precision] / 2)


def test_a_damaged_file_is_refused(model, tmp_path):
    model.freeze("int8", X).save(tmp_path / "frozen")
    content = (tmp_path / "frozen").read_bytes()
    for old, new in (b"scales.1", b"scalez.1"), (b"int8", b"int4"), (b"frozen", b"molten"):
        (tmp_path / "frozen").write_bytes(content.replace(old, new))
        with pytest.raises(ModelFileError):
            fastnn.load(tmp_path / "frozen")


@each_precision
def test_nothing_changes_it(model, precision):
    source = model.astype("float32")
    frozen = source.freeze(precision, X)
    expected = frozen.forward(X)
    source.fit(X, LABELS, 1)
    source.notes["runs"].append(2)
    for name in "weights", "labels", "input_scaling", "precision", "other":
        with pytest.raises(AttributeError, match="cannot change"):
            setattr(frozen, name, None)
    for array in frozen.weights[0], frozen.biases[0]:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    frozen.n_threads = 2
    assert frozen.notes == {"runs": [1]}
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(frozen.forward, [X] * 8)), [expected] * 8)


@pytest.mark.parametrize("stretch", [3, 10, 1e4])
def test_int8_follows_its_source_beyond_the_calibrated_range(model, stretch):
    calibration = X.copy()
    calibration[:, 7] = model.input_scaling.offset[7]  # silent so far
    frozen, far = model.freeze("int8", calibration), 50 + (X - 50) * stretch
    assert_close(frozen.logits(far), model.logits(far), ERRORS["int8"])


def test_int8_evens_out_inputs_of_different_sizes():
    sizes = np.geomspace(0.03, 30, 100)
    inputs, model = rng.normal(size=(500, 100)) * sizes, fastnn.MLP([100, 64], loss="squared_error")
    model.weights = [model.weights[0] / sizes[:, None]]
    assert_close(model.freeze("int8", inputs).forward(inputs), model.forward(inputs), 0.15)


@each_precision
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_input_that_is_not_finite_is_refused_with_its_row(model, precision, value):
    frozen, spoilt = model.freeze(precision, X), X.copy()
    spoilt[123, 99] = value
    for rows, row in (spoilt, 123), (spoilt[123], 0):
        with pytest.raises(ValueError, match=f"row {row} .* 'x99'"):
            frozen.predict(rows)
    with pytest.raises(ValueError, match="row 123"):
        model.freeze("int8", spoilt)


def test_sparse_calibration_keeps_the_first_layer_sparse():
    inputs, model = sparse.random(200, 3000, 0.01, "csr", random_state=0), fastnn.MLP([3000, 64, 3])
    frozen = model.freeze("int8", inputs)
    assert frozen._layers[0].input_factors is None
    assert_close(frozen.logits(inputs), model.logits(inputs), ERRORS["int8"])


@pytest.mark.filterwarnings("ignore:.*Maximum iterations")
def test_precisions_that_do_not_apply_are_refused(model):
    for call, message in [
        (lambda: model.freeze("int8"), "calibration=X"),
        (lambda: model.freeze("float16"), "float32, bfloat16, int8"),
        (lambda: model.fit(X, LABELS, precision="int8"), "float32, bfloat16, not"),
        (lambda: model.astype("float64").fit(X, LABELS, precision="bfloat16"), "dtype float32"),
        (lambda: MLPClassifier(solver="lbfgs", precision="bfloat16").fit(X, LABELS), "sgd or adam"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert MLPClassifier(max_iter=1, precision="bfloat16").fit(X, LABELS).coefs_[0].dtype == "f4"
