"""One seed gives the same bits on any number of threads, however the plan divides the work."""

import numpy as np
import pytest
import scipy.sparse

import fastnn
from fastnn.core.train import Trainer
from fastnn.mlp.batches import Examples
from tests.core.textbook import examples, flat

# The sizes, rows, batch size and density; and the choices that the plan should make for them.
CASES = {
    "by rows": (([20, 30, 17, 3], 150, 37, 1.0), {"by_rows"}),
    "by columns": (([130, 250, 150, 5], 100, 50, 1.0), set()),
    "few rows": (([130, 200, 150, 5], 8, 3, 1.0), {"backward_by_dots"}),
    "one row": (([130, 200, 150, 5], 4, 1, 0.3), {"sparse_forward", "backward_by_dots"}),
    "sparse": (([400, 100, 4], 120, 10, 0.02), {"sparse_forward"}),
    "sparse, several panels": (([400, 300, 4], 120, 10, 0.02), {"sparse_forward"}),
    "sliced": (([333, 100, 4], 120, 50, 1.0), {"first_slice"}),
    "skips": (([150, 140, 4], 120, 50, 0.2), {"forward_skips", "by_rows"}),
    "skips, by columns": (([400, 300, 4], 120, 50, 0.1), {"forward_skips"}),
    "skips, sliced": (([333, 40, 4], 120, 50, 0.2), {"forward_skips", "first_slice", "by_rows"}),
    "transposed update": (([200, 200, 3], 300, 290, 1.0), {"by_rows"}),
    "shards": (([4, 20, 9, 3], 3100, 3000, 1.0), {"shards", "stored_gradient", "by_rows"}),
    "chunks": (([300, 400, 3], 1300, 1200, 1.0), {"stored_gradient"}),
    "large weights": (([600, 530, 70, 3], 130, 60, 1.0), set()),
}


def choices(case, as_input=np.asarray):
    """What the plan chose for the batch, the first layer and the second one's backward product."""
    sizes, rows, batch, density = CASES[case][0]
    model = fastnn.MLP(sizes, n_threads=2)
    model._network.threads.always = True
    X, y, _ = examples(model, rows, density)
    read = Examples(model, as_input(X), y)
    trainer = Trainer(read.network, read.inputs, read.targets, batch, "sgd")
    trainer.run(None, 0.0)
    plan = trainer.plan.describe()
    first, second = (layer | layer["kernels"] for layer in plan["layers"][:2])
    made = {
        name: first[name] for name in ("by_rows", "first_slice", "forward_skips", "sparse_forward")
    }
    made["backward_by_dots"] = second["backward_by_dots"]
    made |= {"shards": plan["shards"] > 1, "stored_gradient": not plan["fused_update"]}
    return {name for name, chosen in made.items() if chosen}


@pytest.mark.parametrize("case", CASES)
def test_each_case_has_the_plan_that_it_is_named_for(case, instruction_set):
    """If the cost model is retuned and this fails, change the case until it has its plan again."""
    # With wider vectors the sparse kernels have one panel, which is always divided by rows.
    either_way = {"by_rows"} if case == "sparse" else set()
    assert choices(case) - either_way == CASES[case][1]


def results(case, n_threads, optimizer, as_input=np.asarray, activation="relu", **settings):
    sizes, rows, batch, density = CASES[case][0]
    model = fastnn.MLP(sizes, activation, n_threads=n_threads, seed=3)
    model._network.threads.always = True
    X, y, _ = examples(model, rows, density)
    X = as_input(X)
    history = model.fit(X, y, 2, batch, optimizer, **settings)
    loss, *gradients = model.gradients(X, y)
    outputs = [model.forward(X), model.forward(X[:5]), np.array([*history.loss, loss])]
    outputs += [model.input_gradients(X, outputs[0]), model.jacobian(X[:9]), *model.hidden(X)]
    return flat(model.weights, model.biases, *gradients, outputs)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    "settings",
    [
        {"optimizer": fastnn.SGD(0.01)},
        {
            "optimizer": fastnn.Adam(),
            "l2": 0.1,
            "dropout": 0.2,
            "label_smoothing": 0.1,
            "activation": "silu",
        },
        {"optimizer": fastnn.SGD(0.01, 0.9), "l2": 0.1},
    ],
    ids=["sgd", "adam", "momentum"],
)
def test_same_bits_on_any_number_of_threads(case, settings):
    alone = results(case, 1, **settings)
    for n_threads in (2, 3, 8):
        np.testing.assert_array_equal(results(case, n_threads, **settings), alone)


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("optimizer", [fastnn.SGD(0.01), fastnn.Adam()], ids=["sgd", "adam"])
def test_same_bits_on_scipy_input(optimizer):
    assert "sparse_forward" in choices("sparse, several panels", scipy.sparse.csr_array)
    alone = results("sparse, several panels", 1, optimizer, scipy.sparse.csr_array)
    for n_threads in (2, 3, 8):
        together = results("sparse, several panels", n_threads, optimizer, scipy.sparse.csr_array)
        np.testing.assert_array_equal(together, alone)
