"""The compiled step of an embedding, against its definition in NumPy."""

import numpy as np
import pytest

import fastnn
from fastnn.core.targets import Targets
from fastnn.core.train import Trainer
from fastnn.tables._learning import EmbeddedInputs
from fastnn.tables.cells import as_table
from fastnn.tables.embedding import EmbeddingPrior
from fastnn.tables.encoding import learn_encoding
from tests.tables.shop import shop


def interpolation(feature, positions):
    """The matrix that takes a feature's rows to its vectors."""
    return np.maximum(0, 1 - np.abs(positions[:, None] - np.arange(feature.rows, dtype=float)))


@pytest.mark.parametrize("width", [1, 3, 4, 6])
def test_a_step_descends_along_rows_rises_and_slope(width):
    X, y = shop(64)
    encoding, positions = learn_encoding(as_table(X), 16, width)
    prior, layout, rate = EmbeddingPrior(encoding, positions), encoding.layout, 0.01
    embedding = prior.draw(np.random.default_rng(0))
    scales = np.linspace(0.5, 2, layout.count, dtype=np.float32)
    spans = list(encoding.spans())
    mixes = [interpolation(f, at) for (f, _), at in zip(spans, positions.T, strict=True)]
    vectors = [
        mix @ embedding[rows, : f.width] for mix, (f, rows) in zip(mixes, spans, strict=True)
    ]
    network = fastnn.MLP([layout.width, 9, 1], "tanh", "squared_error")
    inputs = np.hstack([scale * part for scale, part in zip(scales, vectors, strict=True)])
    d_inputs = network.input_gradients(inputs, network.forward(inputs) - y[:, None])
    parts = np.split(d_inputs, np.cumsum([feature.width for feature, _ in spans])[:-1], axis=1)

    expected, expected_scales = embedding.astype(float), scales.astype(float)
    for number, ((feature, rows), d_part) in enumerate(zip(spans, parts, strict=True)):
        alone, below, rise, slope = prior.row_rates[rows].T.astype(float)
        knots = np.arange(feature.rows)
        steps = ((knots[:, None] > knots) - (1 - below)) * (knots[:, None] < feature.rows - 1)
        kernel = np.diag(alone) + np.outer(slope, slope) + (steps * rise) @ steps.T
        size = np.sqrt((d_part**2).sum() / feature.width)
        expected[rows, : feature.width] -= rate / size * kernel @ mixes[number].T @ d_part
        expected_scales[number] -= 3 * rate * (np.sign((d_part * vectors[number]).sum()) + 0.03)

    learning = EmbeddedInputs(layout, embedding, scales, prior.row_rates, positions, 64)
    targets = Targets(1, np.float32, "squared_error", "identity", y[:, None])
    before = embedding.copy()
    Trainer(network._network, learning, targets, 64, "sgd").run(None, rate)
    assert np.abs(expected - before).max() > 1e-3
    np.testing.assert_allclose(embedding, expected, atol=1e-5)
    np.testing.assert_allclose(scales, expected_scales, atol=1e-5)


def test_a_steep_rise_takes_most_of_its_own_curves_rate():
    x = np.arange(22) % 11
    encoding, positions = learn_encoding(as_table({"a": x, "b": x, "c": list("ab" * 11)}), 16, 4)
    prior, embedding = EmbeddingPrior(encoding, positions), encoding.layout.zeros()
    embedding[4:11, 1] = 1
    expected = prior.row_rates.copy()
    expected[:10, 2] *= np.where(x[:10] == 3, 10, 0.1) / 1.09
    np.testing.assert_allclose(prior.sharpened(embedding), expected, rtol=1e-5)
