"""Pickles of every release open, predict as they did, and carry on training."""

import importlib
import io
import pickle
from pathlib import Path

import pytest

from fastnn._utils import pickling
from tests.helpers import assert_close, run_python
from tests.stored.models import MODELS, SINCE

FIXTURES = sorted(Path(__file__).parent.glob("pickles-*/*.pickle"))


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_pickle_behaves_as_when_it_was_written(path):
    if path.stem.startswith("sklearn"):  # They hold a random generator of NumPy 2's.
        pytest.importorskip("numpy", "2.0")
    model, (expected_facts, expected_arrays) = pickle.loads(path.read_bytes())
    facts, arrays = MODELS[path.stem][1](model)
    assert facts == expected_facts
    for array, expected in zip(arrays, expected_arrays, strict=True):
        assert_close(array, expected, 1e-6)


def names_in(pickled):
    names = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            names.add((module, name))
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickled)).load()
    return {(module, name) for module, name in names if module.startswith("fastnn")}


def model_alone(name):
    made = MODELS[name][0]()
    return made[0] if isinstance(made, tuple) else made


@pytest.mark.parametrize("name", MODELS)
def test_a_pickle_names_only_public_classes(name):
    model = model_alone(name)
    getattr(model, "layers", None)  # a NeuralNet's neurons exist once they are asked for
    names = names_in(pickle.dumps(model))
    assert names
    for module, class_name in names:
        assert module in ("fastnn", "fastnn.sklearn", "fastnn.neuralnet")
        assert class_name in importlib.import_module(module).__all__


@pytest.mark.parametrize("name", MODELS)
def test_a_pickle_from_a_later_release_is_refused(name, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(pickling, "VERSION", pickling.VERSION + 1)
        pickled = pickle.dumps(model_alone(name))
    with pytest.raises(ValueError, match="upgrade fastnn"):
        pickle.loads(pickled)


def test_every_version_has_its_fixtures():
    expected = {
        f"pickles-{version}/{name}"
        for name in MODELS
        for version in range(SINCE.get(name, 1), pickling.VERSION + 1)
    }
    assert {f"{path.parent.name}/{path.stem}" for path in FIXTURES} == expected


def test_old_pickles_open_before_fastnn_is_imported():
    code = f"""
        import pickle
        print(pickle.loads(b"cfastnn.scaling\\nScaling\\n.").__name__)
        for path in {list(map(str, FIXTURES))}:
            pickle.load(open(path, "rb"))
    """
    assert run_python(code) == "Scaling"
