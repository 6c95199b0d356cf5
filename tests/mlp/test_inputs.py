"""The forms that X takes, and its scaling."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fastnn import Scaling
from tests.helpers import assert_close
from tests.mlp.models import X, Y, flat, small

COUNTS = np.round(np.abs(X) * (X > 0) * 3)
FRAME = pd.DataFrame(X, columns=["a", "b", "c", "d"])


def trained(inputs, scaling=None):
    model = small()
    model.input_scaling = scaling
    model.fit(inputs, Y, 2)
    return model


@pytest.mark.parametrize("scaling", [None, Scaling(scale=3), Scaling([1, 0, 2, -1], [2, 1, 4, 3])])
@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        *[lambda x, dtype=dtype: x.astype(dtype) for dtype in ("u1", "u8", "f2", "f4", "O")],
        lambda x: pd.DataFrame(x).astype({0: "int32", 1: "Float64"}),
        sparse.csr_array,
        sparse.csc_matrix,
        sparse.coo_array,
    ],
)
def test_every_form_is_scaled_and_learnt_alike(form, scaling):
    scaled = (scaling or Scaling()).apply(COUNTS)
    model, expected = trained(form(COUNTS), scaling), trained(scaled)
    assert_close(flat(model), flat(expected), 1e-10)
    assert_close(model.forward(form(COUNTS)), expected.forward(scaled), 1e-10)
    assert_close(model.forward(COUNTS[3]), expected.forward(scaled[3]), 1e-10)


def test_data_frames_are_matched_by_name():
    model = trained(FRAME)
    assert model.columns == ("a", "b", "c", "d")
    reordered = FRAME[["d", "a", "c", "b"]].assign(note="text")
    np.testing.assert_array_equal(model.forward(reordered), model.forward(X))
    assert_close(model.forward(reordered.iloc[4]), model.forward(X[4]), 1e-12)
    history = model.fit(reordered, Y, 1, validation=(reordered, Y))
    assert history.validation_loss == [model.evaluate(X, Y)[0]]
    with pytest.raises(ValueError, match=r"lacks columns .*\['c'\]"):
        model.forward(FRAME.rename(columns={"c": "C"}))


def test_a_vector_is_a_column_for_a_network_with_one_input():
    model = small([1, 3])
    np.testing.assert_array_equal(model.forward(X[:, 0]), model.forward(X[:, :1]))


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ([[1, 2], [3, np.nan]], "row 1 of X holds NaN"),
        (FRAME.assign(e="text"), "must hold real numbers"),
        (X[:0], "one row per example"),
        (sparse.csr_array(X), "sparse matrix"),
    ],
)
def test_standardize_names_what_it_cannot_read(inputs, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        Scaling.standardize(inputs)
