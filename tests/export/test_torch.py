import pickle
import re

import numpy as np
import pytest

import fastnn
from fastnn.core.kernels import ACTIVATIONS
from fastnn.export import from_torch, to_torch
from tests.helpers import assert_close

torch = pytest.importorskip("torch", reason="needs PyTorch, which is no dependency")
nn = torch.nn

X = np.random.default_rng(0).normal(scale=3, size=(50, 6))


def run(module, X, dtype=np.float32):
    with torch.no_grad():
        return module.eval()(torch.from_numpy(X.astype(dtype))).numpy()


def trained(*layers):
    """A module in training mode, whose batch normalisations all have an effect."""
    torch.manual_seed(0)
    module = nn.Sequential(*layers)
    for name, tensor in module.state_dict().items():
        if tensor.is_floating_point():
            tensor.uniform_(0.5, 2) if name.endswith("var") else tensor.uniform_(-1, 1)
    return module


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(
    "loss",
    ["cross_entropy", "binary_cross_entropy", "poisson", "huber", fastnn.Quantile([0.1, 0.9])],
)
def test_there_and_back(activation, loss, dtype):
    output = activation if loss == "huber" else None
    model = fastnn.MLP([6, 9, 7, 2], [activation, "tanh"], loss, output, dtype)
    module = to_torch(model)
    assert_close(run(module, X, dtype), model.logits(X), 1e-5 if dtype == "float32" else 1e-12)
    back = from_torch(module)
    assert repr(back) == repr(model)
    np.testing.assert_array_equal(back.forward(X), model.forward(X), strict=True)


def test_labels_names_and_scalings_come_back():
    classifier, regressor = fastnn.MLP([6, 5, 2]), fastnn.MLP([6, 5, 2], loss="squared_error")
    classifier.labels, classifier.columns = ["no", "yes"], list("abcdef")
    regressor.input_scaling = fastnn.Scaling([1, 2, 3, 4, 5, 1e9], [2, 3, -1, 7, 1, np.inf])
    regressor.target_scaling = fastnn.Scaling([5, 6], [70, 80])
    back = from_torch(pickle.loads(pickle.dumps(to_torch(classifier))))
    assert (back.columns, back.predict(X).tolist()) == (tuple("abcdef"), [*classifier.predict(X)])
    assert_close(run(to_torch(regressor), X), regressor.logits(X), 1e-5)
    assert_close(from_torch(to_torch(regressor)).predict(X), regressor.predict(X), 1e-5)


def test_a_new_last_layer_drops_the_old_labels():
    model = fastnn.MLP([6, 5, 2])
    model.labels, model.columns = ["no", "yes"], list("abcdef")
    module = to_torch(model)
    module[-1] = nn.Linear(5, 3)
    back = from_torch(module)
    assert (back.labels, back.columns) == (None, model.columns)
    assert_close(back.forward(X), run(module, X), 1e-5)


@pytest.mark.parametrize(("offset", "dtype"), [(2010.123, np.float32), (1.7e9, np.float64)])
def test_a_large_offset_costs_no_digits(offset, dtype):
    model, rows = fastnn.MLP([6, 5, 2]), (X + offset).astype(dtype)
    model.input_scaling = fastnn.Scaling(offset, 3)
    module = to_torch(model)
    assert module[0].offset.numpy().dtype == dtype
    assert_close(run(module, rows, dtype), model.logits(rows), 1e-6)
    assert_close(from_torch(module).logits(rows), model.logits(rows), 1e-6)
    assert_close(run(module.double(), rows, np.float64), model.logits(rows), 1e-6)


def test_a_frozen_model_gives_the_weights_that_its_own_stand_for():
    frozen = fastnn.MLP([6, 5, 2]).freeze("int8", X)
    assert_close(run(to_torch(frozen), X), frozen.logits(X), 1e-5)


def test_the_module_is_a_trainable_copy_and_draws_no_random_numbers():
    model, state = fastnn.MLP([6, 1, 2], "tanh"), torch.get_rng_state()
    before, module = model.forward(X), to_torch(model)
    assert torch.equal(state, torch.get_rng_state())
    back = from_torch(module)
    module(torch.ones(1, 6)).sum().backward()
    torch.optim.SGD(module.parameters(), 1.0).step()
    assert not np.allclose(run(module, X), model.logits(X))
    for untouched in model, back:
        np.testing.assert_array_equal(untouched.forward(X), before)


def norm(width=6, **settings):
    return nn.BatchNorm1d(width, **settings)


SHARED = nn.Linear(6, 6), nn.Tanh()


@pytest.mark.parametrize(
    ("layers", "depth"),
    [
        ([nn.Flatten(), nn.Linear(6, 4), nn.ReLU(), nn.Dropout(), nn.Linear(4, 2, bias=False)], 2),
        ([nn.Linear(6, 4), norm(4, eps=0.1), nn.GELU(), nn.Linear(4, 2), norm(2)], 2),
        ([nn.Linear(6, 4), nn.SiLU(), norm(4), nn.Dropout(), norm(4), nn.Linear(4, 2)], 2),
        ([norm(), norm(affine=False), nn.Linear(6, 2), nn.Softmax(dim=1)], 1),
        ([nn.Linear(6, 4), nn.ReLU(), norm(4)], 2),
        ([norm(), nn.Tanh(), nn.Linear(6, 4), nn.ReLU(), norm(4), nn.Softplus()], 3),
        ([nn.Linear(6, 4), nn.Linear(4, 1), nn.Identity(), nn.Sigmoid()], 2),
        ([nn.Sequential(nn.Linear(6, 4), nn.Sequential(nn.LeakyReLU())), nn.Linear(4, 2)], 2),
        ([*SHARED, *SHARED], 2),
        ([nn.utils.parametrizations.weight_norm(nn.Linear(6, 2))], 1),
    ],
)
def test_a_module_is_folded_into_dense_layers(layers, depth):
    module = trained(*layers)
    model = from_torch(module)
    assert module.training
    assert len(model.weights) == depth
    assert_close(model.forward(X), run(module, X), 1e-5)


def test_the_loss_says_what_the_logits_mean():
    module = trained(nn.Linear(6, 3))
    model = from_torch(module, "cross_entropy")
    np.testing.assert_array_equal(model.predict(X), run(module, X).argmax(axis=1))
    module.append(nn.LogSoftmax(dim=1))
    assert_close(from_torch(module, "cross_entropy").forward(X), np.exp(run(module, X)), 1e-5)
    with pytest.raises(ValueError, match="with cross_entropy, output"):
        from_torch(trained(nn.Linear(6, 3), nn.ReLU()), "cross_entropy")


def test_fit_continues_from_the_weights_and_sets_no_scaling():
    model = from_torch(trained(nn.Linear(6, 2)).bfloat16(), "cross_entropy")
    model.fit(X + 1000, X[:, 0] > 0, epochs=1)
    assert (model.dtype, model.input_scaling) == (np.float32, None)


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


def hooked():
    layer = nn.Linear(6, 6)
    layer.register_forward_hook(lambda module, inputs, output: 2 * output)
    return layer


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (nn.Conv1d(1, 1, 1), "Conv1d (layer 1)"),
        (nn.Sequential(nn.ReLU(), nn.LayerNorm(6)), "LayerNorm (layer 1.1)"),
        (Residual(nn.Linear(6, 6)), "Residual (layer 1)"),
        (nn.ReLU6(), "ReLU6"),
        (nn.LeakyReLU(0.2), "LeakyReLU (layer 1): its negative_slope must be 0.01, not 0.2"),
        (nn.GELU("tanh"), "approximate"),
        (nn.Softplus(beta=2), "beta"),
        (nn.Softmax(dim=0), "dim"),
        (nn.Flatten(0), "start_dim"),
        (nn.LogSoftmax(dim=1), 'LogSoftmax, unless you pass loss="cross_entropy"'),
        (nn.Sequential(nn.Softmax(dim=1), nn.Linear(6, 2)), "Softmax (layer 1.0): it can only"),
        (norm(track_running_stats=False), "track_running_stats"),
        (norm(5), "BatchNorm1d (layer 1): it takes 5 values, but a row has 6"),
        (nn.Linear(5, 2), "takes 5 values"),
        (nn.Linear(6, 2, dtype=torch.complex64), "not real numbers"),
        (hooked(), "hook"),
    ],
)
def test_anything_else_is_refused_by_name(layer, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        from_torch(nn.Sequential(nn.Linear(6, 6), layer))


def test_what_is_no_network_is_refused():
    with pytest.raises(TypeError, match="OrderedDict"):
        from_torch(nn.Linear(2, 2).state_dict())
    with pytest.raises(ValueError, match="without a Linear"):
        from_torch(nn.Sequential(nn.ReLU()))
    broken = nn.Linear(2, 2)
    nn.init.constant_(broken.bias, np.nan)
    with pytest.raises(ValueError, match="NaN"):
        from_torch(broken)
    with pytest.raises(TypeError, match="Perceptron"):
        to_torch(fastnn.Perceptron(2))
