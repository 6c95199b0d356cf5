"""The Huber and quantile losses."""

import pickle

import numpy as np
import pytest
from scipy import special
from sklearn.metrics import d2_pinball_score, mean_pinball_loss

import fastnn
from fastnn import MLP, Huber, Quantile, Scaling
from tests.helpers import assert_close
from tests.mlp.models import VALUES, WEIGHTS, X, flat, gradient_by_differences, small

LEVELS = [0.1, 0.5, 0.95]


@pytest.mark.parametrize(("loss", "delta"), [("huber", 1), (Huber(0.3), 0.3)])
def test_huber(loss, delta):
    model = small(loss=loss, output="silu")

    def expected():
        return np.average(special.huber(delta, model.forward(X) - VALUES).sum(axis=1), 0, WEIGHTS)

    value, *gradients = model.gradients(X, VALUES, WEIGHTS)
    assert value == pytest.approx(expected())
    assert_close(flat(*gradients), gradient_by_differences(model, expected), 1e-7)


def test_quantiles():
    model, y = small(loss=Quantile(LEVELS)), VALUES[:, 0]

    def each(metric):
        columns = zip(LEVELS, model.predict(X).T, strict=True)
        return [metric(y, column, alpha=q, sample_weight=WEIGHTS) for q, column in columns]

    value, *gradients = model.gradients(X, y, WEIGHTS)
    assert value == pytest.approx(sum(each(mean_pinball_loss)))
    by_differences = gradient_by_differences(model, lambda: sum(each(mean_pinball_loss)))
    assert_close(flat(*gradients), by_differences, 1e-7)
    assert model.evaluate(X, y, WEIGHTS)[1] == pytest.approx(np.mean(each(d2_pinball_score)))


@pytest.mark.parametrize(("level", "unit"), [(0, 1), (3e5, 5e4)])
def test_quantiles_cover_their_share_of_new_rows(level, unit):
    rng = np.random.default_rng(0)
    inputs = rng.uniform(-1, 1, (30_000, 3))
    noise = (1.1 + inputs[:, 1]) * rng.exponential(size=30_000)
    y = level + unit * (np.sin(3 * inputs[:, 0]) + noise)
    model = MLP([3, 32, 3], "silu", Quantile(LEVELS))
    model.fit(inputs[:10_000], y[:10_000])
    covered = (y[10_000:, None] <= model.predict(inputs[10_000:])).mean(axis=0)
    np.testing.assert_allclose(covered, LEVELS, atol=0.02)


@pytest.mark.parametrize(
    ("loss", "unit", "least"), [("huber", 1, 0.98), (Huber(0.05), 1e4, 0.999), ("huber", 1e4, 0.95)]
)
def test_huber_resists_outliers_in_any_unit(loss, unit, least):
    """Each outlier pulls as hard as an error of delta, which in the last case is a deviation."""
    clean = unit * VALUES[:, 0]
    model = MLP([4, 1], loss=loss)
    model.fit(X, np.where(np.arange(90) % 15, clean, 3000 * unit), learning_rate=0.01)
    assert model.evaluate(X, clean)[1] > least


@pytest.mark.parametrize("loss", ["huber", Huber(2), Quantile(LEVELS)])
def test_a_loss_is_stored_with_its_settings(loss, tmp_path):
    model = small(loss=loss)
    model.target_scaling = Scaling([3], [2]) if loss == Quantile(LEVELS) else Scaling(3, 2)
    model.save(tmp_path / "model")
    for copy in fastnn.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert copy.loss == loss
        np.testing.assert_array_equal(copy.predict(X), model.predict(X))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Huber(0), "above 0"),
        (lambda: Quantile([0.5, 1]), "below 1"),
        (lambda: Quantile([]), "between 0 and 1"),
        (lambda: small(loss="quantile"), "which quantiles"),
        (lambda: small(loss="linear"), "loss must be one of"),
        (lambda: small(loss=Quantile(0.5)), "1 quantiles need as many outputs, not 3"),
        (lambda: small(loss=Quantile(LEVELS)).fit(X, VALUES), "of one target"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def noisy_line(rows):
    random = np.random.default_rng(0)
    inputs = random.standard_normal((rows, 20))
    return inputs, 5 + inputs[:, 0] + random.standard_normal(rows)


@pytest.mark.parametrize(
    ("output", "settings"),
    [
        ("identity", {}),
        ("identity", {"epochs": 60}),
        ("identity", {"early_stopping": True}),
        ("identity", {"validation": tuple(part[10_000:16_000] for part in noisy_line(32_000))}),
        ("softplus", {}),
    ],
)
def test_quantiles_of_a_network_that_overfits_are_calibrated(output, settings):
    inputs, values = noisy_line(32_000)
    model = MLP([20, 64, 64, 2], loss=Quantile([0.1, 0.9]), output=output)
    model.fit(inputs[:10_000], values[:10_000], **settings)
    below = (values[16_000:, None] < model.predict(inputs[16_000:])).mean(axis=0)
    np.testing.assert_allclose(below, [0.1, 0.9], atol=0.02)


@pytest.mark.parametrize("settings", [{"epochs": 9}, {"epochs": 10, "validation": 0}])
def test_a_brief_fit_or_no_validation_holds_nothing_out(settings):
    history = MLP([20, 1], loss=Quantile(0.5)).fit(*noisy_line(100), **settings)
    assert history.validation_loss == []


@pytest.mark.parametrize("output", ["softplus", "relu"])
def test_targets_that_tie_at_the_outputs_bound_keep_their_quantiles(output):
    random = np.random.default_rng(0)
    inputs = random.standard_normal((2000, 3))
    model = MLP([3, 32, 3], loss=Quantile([0.1, 0.5, 0.9]), output=output)
    model.fit(inputs, np.maximum(0, 2 * inputs[:, 0] + 0.5 * random.standard_normal(2000)))
    np.testing.assert_allclose(model.predict([1.5, 0, 0]), [2.36, 3, 3.64], atol=0.3)
