import copy
import json
import pickle

import numpy as np
import pytest
from safetensors import numpy as safetensors

import fastnn
from fastnn.formats import model_file
from fastnn.formats.model_file import ModelFileError
from fastnn.tables import fit
from tests.tables.shop import rows_of, shop

X, Y = shop()


@pytest.mark.parametrize("precision", [None, "float32", "bfloat16"])
@pytest.mark.parametrize("name", ["regression", "classifier"])
def test_a_saved_or_pickled_model_is_the_same(name, precision, request, tmp_path):
    model = copy.deepcopy(request.getfixturevalue(name))
    model.notes, model.target_names = {"by": ["me"]}, ("worth",)
    model = model.freeze(precision) if precision else model
    model.save(tmp_path / "model")
    for again in fastnn.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(again._run(X, "identity"), model._run(X, "identity"))
        np.testing.assert_array_equal(again.predict(X), model.predict(X), strict=True)
        assert (again.notes, again.target_names) == ({"by": ["me"]}, ("worth",))
        assert (again.kinds, again.left_out) == (model.kinds, model.left_out)
        assert getattr(again.members[0], "precision", None) == precision


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("bfloat16", 0.1)])
def test_a_frozen_model_predicts_alike_and_keeps_its_own_weights(regression, precision, tolerance):
    model = copy.deepcopy(regression)
    frozen, expected = model.freeze(precision), model.predict(X)
    model.members[0].weights[0][:] = 0
    np.testing.assert_allclose(frozen.predict(X), expected, atol=tolerance)
    np.testing.assert_allclose(list(map(frozen.predict, rows_of(X))), expected, atol=tolerance)


@pytest.mark.parametrize("labels", [[False, True], [-3, 2**40], [0.5, 2.0], ["é", "x" * 99]])
def test_labels_keep_their_values_and_types(labels, tmp_path):
    fit({"a": [0, 1] * 4}, labels * 4, "classification", 1).save(tmp_path / "model")
    predicted = fastnn.load(tmp_path / "model").predict({"a": [0, 1]}).tolist()
    assert list(map(repr, predicted)) == list(map(repr, labels))


@pytest.mark.parametrize(
    "damage",
    [
        lambda d, t: d["features"][0].update(column=99),
        lambda d, t: d["features"][0].update(rows=10**9),
        lambda d, t: d["features"][0].update(cycle=[0, 0]),
        lambda d, t: d["features"].pop(),
        lambda d, t: d["columns"][1]["categories"].pop(),
        lambda d, t: d["columns"][0].update(kind="colour"),
        lambda d, t: d.update(members=0),
        lambda d, t: d.update(precision="int4"),
        lambda d, t: d.update(activations=["relu"]),
        lambda d, t: d.update(labels=["a", "a", "b"]),
        lambda d, t: t.update({"knots.0": t["knots.0"][::-1].copy()}),
        lambda d, t: t["embeddings.0"].fill(np.nan),
    ],
)
def test_an_inconsistent_file_is_refused_even_with_a_right_checksum(classifier, damage, tmp_path):
    description, tensors = copy.deepcopy(classifier._record())
    damage(description, tensors)
    text = json.dumps(description | {"version": 2})
    tensors["checksum"] = np.array(model_file._checksum(text, tensors), np.uint32)
    safetensors.save_file(tensors, tmp_path / "model", {"fastnn": text})
    with pytest.raises(ModelFileError, match="cannot load"):
        fastnn.load(tmp_path / "model")
