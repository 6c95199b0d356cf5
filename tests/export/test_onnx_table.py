import numpy as np
import onnx
import onnxruntime
import pytest

from fastnn.export import export_onnx
from fastnn.tables import fit
from fastnn.tables.cells import as_cells
from tests.tables.shop import grades, shop


def run(model, X, path):
    """Feed each column as docs/tables.md says: text, or doubles."""
    export_onnx(model, path)
    onnx.checker.check_model(path, full_check=True)
    session, feed = onnxruntime.InferenceSession(path), {}
    for given, column in zip(session.get_inputs(), model._encoding.columns, strict=True):
        cells = X[column.name]
        is_text = column.kind == "category"
        feed[given.name] = (
            np.array([cell or "" for cell in cells]) if is_text else column.values(as_cells(cells))
        )
    return session.run(None, feed)


def with_surprises(X):
    X = {name: list(cells) for name, cells in X.items()}
    X["size"][:3], X["colour"][3] = [np.inf, -1e308, 1e308], "new"
    X["when"][4] = X["sale"][5] = None
    return X


@pytest.mark.parametrize("labels", [grades, lambda y: y > 5, lambda y: (y // 5).astype(int)])
def test_a_classifier(labels, tmp_path):
    X, y = shop()
    model, X = fit(X, labels(y), "classification", 1), with_surprises(X)
    probabilities, predicted = run(model, X, tmp_path / "model.onnx")
    np.testing.assert_allclose(probabilities, model.predict_proba(X), atol=2e-5)
    assert predicted.tolist() == model.predict(X).tolist()


def test_several_targets_far_from_zero(tmp_path):
    X, y = shop()
    model, X = fit(X, np.c_[y + 1e9, -y, 0 * y], "regression", 1), with_surprises(X)
    (values,) = run(model, X, tmp_path / "model.onnx")
    np.testing.assert_allclose(values, model.predict(X), rtol=0, atol=1e-4)


def test_columns_may_have_the_names_of_the_graphs_own_values(tmp_path):
    names = ["outputs", "_outputs", "", "fastnn/constant_0"]
    X = dict(zip(names, np.random.default_rng(0).normal(size=(4, 50)), strict=True))
    model = fit(X, X[""], "regression", 1)
    np.testing.assert_allclose(
        run(model, X, tmp_path / "m.onnx")[0][:, 0], model.predict(X), atol=1e-5
    )
