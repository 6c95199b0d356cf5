"""The products that skip zeros, against NumPy and the tile, around each band, panel and group."""

import numpy as np
import pytest

import fastnn
from fastnn.core.train import Trainer
from fastnn.mlp.batches import Examples
from tests.core.test_kernels import OPTIMIZERS, check_gradients, check_training
from tests.core.textbook import examples

pytestmark = pytest.mark.usefixtures("instruction_set", "nan_filled_memory")

NO_ZEROS, ZEROS_OF_INPUTS, ZEROS_OF_GRADIENT = range(3)


def chosen_kernels(model, rows, density):
    read = Examples(model, *examples(model, rows, density)[:2])
    trainer = Trainer(read.network, read.inputs, read.targets, rows, "sgd")
    trainer.run(None, 0.0)
    return [layer["kernels"] for layer in trainer.plan.describe()["layers"]]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("edge", [-1, 0, 1])
@pytest.mark.parametrize(("rows", "width"), [(192, 512), (256, 384)])
def test_relus_zeros_are_skipped_in_every_product(dtype, edge, rows, width):
    model = fastnn.MLP([width + edge, width + edge, width - edge, 3], dtype=dtype)
    first, second, _ = chosen_kernels(model, rows + edge, 1.0)
    assert first["update_skips"] == ZEROS_OF_GRADIENT
    assert second["forward_skips"]
    assert second["backward_skips"]
    assert second["update_skips"] in (ZEROS_OF_INPUTS, ZEROS_OF_GRADIENT)
    check_gradients(model, rows + edge)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_width_of_a_panel(dtype):
    skipped = 0
    for width in [*range(17, 113, 4), 127, 128, 129]:
        model = fastnn.MLP([130 + width % 7, width, 3], "tanh", dtype=dtype)
        skipped += chosen_kernels(model, 65, 0.15)[0]["forward_skips"]
        check_gradients(model, 65, 0.15)
    assert skipped >= 12


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("first", [150, 530], ids=["whole", "sliced"])
def test_every_optimizer_on_a_transposed_update(optimizer, first):
    model = fastnn.MLP([first, 131, 3], dtype="float64")
    assert chosen_kernels(model, 190, 1.0)[0]["update_skips"] == ZEROS_OF_GRADIENT
    check_training(model, 200, 190, optimizer, l2=0.3, weight_decay=0.2)


def test_the_bits_are_those_of_the_tile():
    model = fastnn.MLP([70, 300, 260, 3])
    X, _, _ = examples(model, 300, 1.0)
    assert chosen_kernels(model, 300, 1.0)[1]["forward_skips"]
    assert not chosen_kernels(model, 5, 1.0)[1]["forward_skips"]
    np.testing.assert_array_equal(model.forward(X)[:5], model.forward(X[:5]))


@pytest.mark.parametrize("density", [1.0, 0.15])
def test_rows_read_in_place_give_what_gathered_rows_give(density):
    model = fastnn.MLP([133, 100, 3], n_threads=1)
    X = examples(model, 300, density)[0].astype(np.float32)
    gathered = model.forward(np.asfortranarray(X))
    np.testing.assert_array_equal(model.forward(X), gathered)
    np.testing.assert_array_equal(model.forward(X[::-1])[::-1], gathered)
    np.testing.assert_array_equal(model.forward(np.hstack([X, X + np.nan])[:, :133]), gathered)
    X[217, 132] = -np.inf
    with pytest.raises(ValueError, match="row 217"):
        model.forward(X)
