import json
import pickle
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

import fastnn
from fastnn.formats import model_file
from fastnn.formats.idx import read_idx
from fastnn.formats.model_file import ModelFileError
from tests.helpers import assert_close, run_python

# Written by release 0.1.0. Never write it again: it stands for the files that users hold.
VERSION_1 = Path(__file__).with_name("version-1.safetensors")
X = np.random.default_rng(0).normal(size=(40, 3))
Y = np.arange(40) % 2


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


def round_trip(model, path, **options):
    model.save(path, **options)
    return fastnn.load(path)


def assert_same_parameters(a, b):
    for ours, theirs in zip([*a.weights, *a.biases], [*b.weights, *b.biases], strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def rewrite(path, description=None, tensors=None):
    """Write the fixture with changes and a valid checksum, from the documented layout alone."""
    with safe_open(VERSION_1, "numpy") as file:
        text = json.dumps(json.loads(file.metadata()["fastnn"]) | (description or {}))
        stored = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    stored |= (tensors or {}) | {"checksum": None}
    stored = {name: tensor for name, tensor in sorted(stored.items()) if tensor is not None}
    checksum = zlib.crc32(text.encode() + b"".join(t.tobytes() for t in stored.values()))
    save_file(stored | {"checksum": np.array(checksum, np.uint32)}, path, {"fastnn": text})
    return path


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("sizes", "activation", "loss", "output"),
    [
        ([3, 2], "relu", "cross_entropy", None),
        ([3, 17, 5, 4], ["tanh", "leaky_relu"], "binary_cross_entropy", None),
        ([3, 65, 1], "identity", "squared_error", "sigmoid"),
        ([3, 1, 2], "sigmoid", "absolute_error", None),
        ([3, 4, 1], "relu", "poisson", None),
    ],
)
def test_networks_come_back_whole(path, sizes, activation, loss, output, dtype):
    model = fastnn.MLP(sizes, activation, loss, output, dtype, seed=7)
    loaded = round_trip(model, path)
    for name in ("sizes", "activations", "loss", "output", "dtype", "labels", "input_scaling"):
        assert getattr(loaded, name) == getattr(model, name)
    assert_same_parameters(loaded, model)
    np.testing.assert_array_equal(loaded.forward(X), model.forward(X))


def test_what_a_model_carries_comes_back(path):
    model = fastnn.MLP([3, 4, 2], loss="squared_error", n_threads=1)
    model.input_scaling = fastnn.Scaling(0.1, 255)
    model.target_scaling = fastnn.Scaling.standardize(X[:, :2])
    model.columns, model.target_name, model.image_shape = ("a", "é\n", '"'), "价格", (1, 3)
    model.notes = {"curve": [np.float32(0.5), float("inf")], "split": {"seed": np.int64(3)}}
    loaded = round_trip(model, path)
    for name in ("columns", "target_name", "image_shape", "notes"):
        assert getattr(loaded, name) == getattr(model, name)
    assert loaded.n_threads is None
    np.testing.assert_array_equal(loaded.forward(X), model.forward(X))


@pytest.mark.parametrize(
    "labels",
    [
        np.array([-3, 7], np.int8),
        np.array([1, 2**64 - 1], np.uint64),
        np.array([1, 2], ">i4"),
        np.array([0.1, 2.0], np.float32),
        np.array([False, True]),
        np.array(["1", "ñ 猫"], "U9"),
        np.array(["cat", "dog"], object),
    ],
    ids=lambda labels: labels.dtype.str,
)
def test_labels_keep_their_type(path, labels):
    model = fastnn.MLP([3, 2])
    model.labels = labels
    np.testing.assert_array_equal(round_trip(model, path).predict(X), model.predict(X), strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "optimizer", [fastnn.SGD(0.1), fastnn.SGD(0.1, 0.8, nesterov=True), fastnn.Adam(0.01, 0.8)]
)
def test_training_resumes_exactly_on_request(path, optimizer, dtype):
    def train(model):
        model.fit(X, Y, epochs=2, batch_size=7, optimizer=optimizer, dropout=0.2)
        return model

    model = train(fastnn.MLP([3, 18, 2], dtype=dtype, seed=5))
    resumed, fresh = round_trip(model, path, training_state=True), round_trip(model, path)
    assert resumed.training_state.optimizer == optimizer
    assert_same_parameters(train(resumed), train(model))
    assert not np.array_equal(train(fresh).weights[0], model.weights[0])


def test_an_untrained_model_keeps_its_generator(path):
    model = fastnn.MLP([3, 2], seed=9)
    loaded = round_trip(model, path, training_state=True)
    assert loaded.training_state.random_state == model.training_state.random_state


def test_saving_a_loaded_model_gives_the_same_bytes(path, tmp_path):
    round_trip(fastnn.load(VERSION_1), path, training_state=True).save(tmp_path / "again", True)
    assert (tmp_path / "again").read_bytes() == path.read_bytes()


def test_version_1_opens():
    model = fastnn.load(VERSION_1)
    assert (model.sizes, model.activations, model.output) == ((2, 3, 2), ("tanh",), "softmax")
    assert (model.columns, model.target_name) == (("width", "height"), "shape")
    assert (model.image_shape, model.notes) == ((1, 2), {"split": 0.25})
    rows = [[3.0, 1.0], [1.0, 4.0]]
    assert model.predict(rows).tolist() == ["wide", "tall"]
    assert_close(model.forward(rows), [[0.086418517, 0.91358143], [0.95360279, 0.046397187]], 1e-6)
    state = model.training_state
    assert (state.optimizer, state.steps) == (fastnn.Adam(0.1), 12)
    assert state.random_state == 9058525541327566494
    assert_close(state.moments[1][1][0], [0.00023071986, 0.00023071984], 1e-6)


def test_the_documented_layout_is_enough_to_write_a_file(path):
    loaded = fastnn.load(rewrite(path, tensors={"biases.1": np.float32([1, 2])}))
    assert loaded.biases[1].tolist() == [1, 2]


def test_every_truncation_is_refused(path):
    content = VERSION_1.read_bytes()
    for length in range(len(content)):
        path.write_bytes(content[:length])
        with pytest.raises(ModelFileError, match=r"truncated|nor a network") as error:
            fastnn.load(path)
        assert str(path) in str(error.value)


def test_no_flipped_bit_changes_the_model_unnoticed(path):
    content = VERSION_1.read_bytes()
    for position in range(len(content)):
        altered = bytearray(content)
        altered[position] ^= 1 << position % 8
        path.write_bytes(altered)
        with pytest.raises(ModelFileError):
            fastnn.load(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pickle.dumps({"weights": [1.0]}), "not a fastnn model"),
        (b"PK\x03\x04" + bytes(50), "not a fastnn model"),
        (b"\x89HDF\r\n\x1a\n" + bytes(50), "not a fastnn model"),
        (b"<!DOCTYPE html><title>404</title>", "not a fastnn model.*DOCTYPE"),
        (b"Sigmoid\n2\n1,2,3\n", "ends before neuron 2"),
        ((2**40).to_bytes(8, "little") + b"{}", "limit of 64 MiB"),
    ],
)
def test_foreign_files_are_refused(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(ModelFileError, match=cause):
        fastnn.load(path)


def test_another_programs_safetensors_is_refused(path):
    save_file({"weight": np.ones(3)}, path, {"format": "pt"})
    with pytest.raises(ModelFileError, match="another program"):
        fastnn.load(path)


@pytest.mark.parametrize(
    ("description", "tensors", "cause"),
    [
        ({"version": 3}, {}, "version 3.*upgrade"),
        ({"sizes": [2, 10**8, 2]}, {}, r"weights.0 should be F32 \[2, 100000000\]"),
        ({"sizes": [2, -3, 2]}, {}, "invalid description"),
        ({"sizes": None}, {}, "invalid description"),
        ({"dtype": "float64"}, {}, "should be F64"),
        ({"activations": ["\x1b[2Jgelu"]}, {}, "gelu"),
        ({"labels": {"dtype": "<U200000000", "values": ["a", "b"]}}, {}, "limit of 256 MiB"),
        ({"labels": {"dtype": "<U0", "values": ["a", "b"]}}, {}, "labels must be"),
        ({"labels": {"dtype": "<i8", "values": [1, 2, 3]}}, {}, "labels"),
        ({"columns": "ab"}, {}, "columns"),
        ({"notes": []}, {}, "notes"),
        ({"training": {"moments": 10**12}}, {}, "at most two"),
        ({"training": None}, {}, "'moments.0.0' is unexpected"),
        ({}, {"biases.1": None}, "'biases.1' is missing"),
        ({}, {"input_scaling.scale": np.ones(5)}, "input_scaling.scale should be"),
        ({}, {"input_scaling.scale": np.zeros(2)}, "scale"),
    ],
)
def test_inconsistent_files_are_refused_before_allocating(path, description, tensors, cause):
    rewrite(path, description, tensors)
    tracemalloc.start()
    try:
        with pytest.raises(ModelFileError, match=cause) as error:
            fastnn.load(path)
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()
    assert str(error.value).isprintable()


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("labels", np.array(["a", "b"], "U100"), "labels take more"),
        ("notes", {"path": Path()}, "JSON cannot hold"),
        ("notes", {"text": "x" * 2000}, "header"),
        ("image_shape", (1, 1, 3), "image_shape"),
    ],
)
def test_a_refused_save_keeps_the_old_file(path, monkeypatch, name, value, cause):
    monkeypatch.setattr(model_file, "MAX_HEADER_BYTES", 2000)
    monkeypatch.setattr(model_file, "MAX_LABEL_BYTES", 100)
    model = fastnn.MLP([3, 2])
    model.save(path)
    before = path.read_bytes()
    setattr(model, name, value)
    with pytest.raises(ValueError, match=cause):
        model.save(path)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == before


def test_a_failed_write_keeps_the_old_file(path):
    pytest.importorskip("resource")
    fastnn.MLP([3, 2]).save(path)
    code = f"""
        import resource, fastnn
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
        try:
            fastnn.MLP([300, 200]).save({str(path)!r})
        except OSError as error:
            print(error.strerror)
    """
    assert run_python(code) == "File too large"
    assert fastnn.load(path).sizes == (3, 2)


def test_a_missing_file_is_an_os_error(path):
    with pytest.raises(FileNotFoundError):
        fastnn.load(path)


def test_the_articles_text_opens_whatever_its_name(path):
    path.write_text("TanH\nTrue\n2,1\n1,2,3,0.5\n-1,0,1,0\n2,-3,0.25\n")
    model = fastnn.load(path)
    hidden = np.tanh(X @ [[1, -1], [2, 0], [3, 1]] + [0.5, 0])
    assert_close(model.forward(X), np.tanh(hidden @ [[2], [-3]] + 0.25), 1e-14)


def test_the_authors_networks_give_their_published_results(data_dir):
    images = read_idx(data_dir / "mnist/t10k-images-idx3-ubyte.gz").reshape(-1, 784) / 255
    labels = read_idx(data_dir / "mnist/t10k-labels-idx1-ubyte.gz")
    expected = json.loads((data_dir / "article/expected.json").read_text())
    assert len(expected) == 3
    for name, results in expected.items():
        predicted = fastnn.load(data_dir / "article" / name).predict(images)
        assert np.sum(predicted == labels) == results["correct"]
