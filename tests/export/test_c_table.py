import numpy as np
import pytest

from fastnn.export import export_c, to_torch
from fastnn.tables import fit
from fastnn.tables.cells import as_cells
from tests.export.compiling import every_toolchain, read_strings, run_c, run_rows
from tests.helpers import assert_close
from tests.tables.shop import grades, shop


def encoded(model, X):
    """A number for each cell, as docs/export.md says."""
    return np.column_stack([c.values(as_cells(X[c.name])) for c in model._encoding.columns])


def with_surprises(X):
    X = {name: list(cells) for name, cells in X.items()}
    X["size"][:4], X["colour"][4] = [np.inf, -1e308, 1e308, 3.14159], "new"
    X["when"][5], X["when"][6], X["sale"][7] = None, X["when"][6].replace(year=1931), None
    return X


@pytest.fixture(scope="module")
def classifier():
    X, y = shop()
    return fit(X, grades(y), "classification", 1)


@every_toolchain
def test_a_classifier(classifier, tmp_path, toolchain):
    X = with_surprises(shop()[0])
    assert len(classifier.members) > 1
    export_c(classifier, tmp_path / "m.c")
    calls = [("m", "forward_double"), ("m", "predict_double")]
    probabilities, places = run_rows(tmp_path, calls, encoded(classifier, X), toolchain)
    assert_close(probabilities, classifier.predict_proba(X), 1e-5)
    assert classifier.labels[places[:, 0].astype(int)].tolist() == classifier.predict(X).tolist()


def test_several_targets_far_from_zero(tmp_path):
    X, y = shop()
    model, X = fit(X, np.c_[y + 1e9, -y, 0 * y], "regression", 1), with_surprises(X)
    export_c(model, tmp_path / "m.c")
    (values,) = run_rows(tmp_path, [("m", "forward_double")], encoded(model, X))
    np.testing.assert_allclose(values, model.predict(X), rtol=0, atol=1e-4)


def test_a_frozen_model_of_numbers_on_floats(tmp_path):
    X = np.random.default_rng(0).normal(size=(80, 2)).astype(np.float32)
    model = fit(X, X.sum(axis=1), "regression", 1).freeze()
    export_c(model, tmp_path / "m.c")
    assert_close(run_rows(tmp_path, [("m", "forward")], X)[0][:, 0], model.predict(X), 1e-5)


def test_text_gets_the_codes_that_it_has_in_python(classifier, tmp_path):
    export_c(classifier, tmp_path / "m.c")
    place = classifier.columns.index("colour")
    texts = ["red", "grün", "007", " \tred\r\n", "re", "reds", "r ed", "", "  "]
    literals = ['"' + "".join(f"\\{byte:03o}" for byte in text.encode()) + '"' for text in texts]
    arguments = [f"{place}, {text}" for text in [*literals, "NULL"]] + ['0, "red"', '99, "red"']
    prints = "".join(f'printf("%g\\n", m_code({each}));' for each in arguments)
    codes = run_c(tmp_path, f'#include "m.c"\nint main(void) {{ {prints} }}\n', "clang")
    expected = [classifier._encoding.columns[place].value(text) for text in texts]
    np.testing.assert_array_equal(np.array(codes, float), [*expected, np.nan, np.nan, np.nan])
    assert read_strings(tmp_path, "m", "kinds") == list(classifier.kinds.values())


def test_a_number_that_is_no_code_is_an_unknown_category(classifier, tmp_path):
    X = {name: cells[:1] * 3 for name, cells in shop()[0].items()} | {"colour": ["new"] * 3}
    rows = encoded(classifier, X)
    rows[:, classifier.columns.index("colour")] = [-1, 0.5, 1e30]
    export_c(classifier, tmp_path / "m.c")
    (probabilities,) = run_rows(tmp_path, [("m", "forward_double")], rows)
    assert_close(probabilities, classifier.predict_proba(X), 1e-5)


def test_pytorch_is_refused_by_name(classifier):
    with pytest.raises(TypeError, match="TableModel"):
        to_torch(classifier)
