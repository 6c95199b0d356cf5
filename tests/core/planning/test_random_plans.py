"""Random shapes, inputs and settings, so that the plan's choices meet in every combination."""

import numpy as np
import pytest
import scipy.sparse

import fastnn
from tests.core.textbook import TOLERANCE, Textbook, examples, flat
from tests.helpers import assert_close

pytestmark = pytest.mark.usefixtures("instruction_set", "nan_filled_memory")

LAYOUTS = [
    np.asarray,
    lambda X: X.astype(np.float64),
    np.asfortranarray,
    lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    scipy.sparse.csr_array,
]
OPTIMIZERS = [fastnn.SGD(0.002), fastnn.SGD(0.002, momentum=0.8), fastnn.Adam(0.002, epsilon=1e-2)]
LOSSES = ["cross_entropy", "binary_cross_entropy", "squared_error"]


class Case:
    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        hidden = [self.size(1, 300) for _ in range(rng.integers(3))]
        self.sizes = [self.size(*self.pick([(1, 100), (100, 1500)])), *hidden, self.size(2, 70)]
        self.batch = self.size(*self.pick([(1, 12), (12, 200), (200, 1300)]))
        self.loss, self.dtype = self.pick(LOSSES), self.pick(list(TOLERANCE))
        self.optimizer, self.scaling = self.pick(OPTIMIZERS), None
        self.penalties = self.pick([{}, {}, {"l2": 0.3}, {"weight_decay": 0.2}])
        rows, density = self.batch + self.size(1, self.batch + 1), self.pick([1, 0.2, 0.03, 0.002])
        X, self.y, self.targets = examples(self.model(), rows, density, seed)
        if self.pick([False, True]):
            X = np.abs(40 * X).astype(np.uint8)
            offset = self.pick([0, 0, rng.normal(size=self.sizes[0])])
            self.scaling = fastnn.Scaling(offset, rng.uniform(40, 80, self.sizes[0]))
        self.X, self.scaled = self.pick(LAYOUTS)(X), (self.scaling or fastnn.Scaling()).apply(X)

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def size(self, least, beyond):
        return int(least * (beyond / least) ** self.rng.random())

    def model(self, n_threads=1):
        model = fastnn.MLP(self.sizes, "tanh", self.loss, dtype=self.dtype, n_threads=n_threads)
        model.input_scaling, model._network.threads.always = self.scaling, True
        return model

    def fit(self, model, **settings):
        return model.fit(
            self.X, self.y, 1, self.batch, self.optimizer, **self.penalties, **settings
        ).loss


@pytest.mark.parametrize("seed", range(30))
def test_training_follows_the_textbook(seed):
    case = Case(seed)
    model, tolerance = case.model(), TOLERANCE[case.dtype]
    textbook = Textbook(model)
    loss = textbook.epoch(case.scaled, case.targets, case.batch, case.optimizer, **case.penalties)
    assert_close(case.fit(model, shuffle=False), [loss], tolerance)
    trained = flat(model.weights, model.biases)
    assert_close(trained, flat(textbook.weights, textbook.biases), tolerance)
    assert_close(model.forward(case.X), textbook.forward(case.scaled), tolerance)


@pytest.mark.parametrize("seed", range(10_000, 10_020))
def test_same_bits_on_any_number_of_threads(seed):
    case = Case(seed)
    dropout, results = case.pick([0, 0.3]) * (len(case.sizes) > 2), []
    for model in (case.model(1), case.model(case.pick([2, 3, 4, 5, 7]))):
        loss = case.fit(model, dropout=dropout)
        results.append(flat(model.weights, model.biases, [np.array(loss), model.forward(case.X)]))
    np.testing.assert_array_equal(*results)
