from dataclasses import replace

import numpy as np
import pytest

from fastnn.tables import fit, settings
from fastnn.tables.ranking import Moments, RankedDirections, RankedUnits
from tests.tables.shop import grades, shop


def fit_whole_and_pruned(monkeypatch, X, y, task):
    pruned = fit(X, y, task, 2)
    monkeypatch.setitem(settings.EFFORTS, 2, replace(settings.EFFORTS[2], pruning=0))
    return fit(X, y, task, 2), pruned


def size(model):
    return sum(weights.size for weights in model.members[0].weights)


@pytest.mark.parametrize("count", [1, 4, 10])
def test_units_are_ranked_and_refitted_by_least_squares(count):
    random = np.random.default_rng(0)
    units = np.maximum(random.normal(size=(2, 500, 6)) @ random.normal(size=(2, 6, 10)), 0)
    weights, biases = random.normal(size=(2, 10, 3)), random.normal(size=(2, 3))
    covariance = np.array([np.cov(own.T, bias=True) for own in units])
    curvature = np.array([np.diag([1.0, 2, 3])] * 2)
    ranked = RankedUnits(Moments(units.mean(axis=1), covariance, curvature), weights, biases)
    assert (np.sort(ranked.order) == np.arange(10)).all()

    def loss(errors):
        return (errors**2 @ [1, 2, 3]).mean() / 2

    sums = units @ weights + biases[:, None]
    kept = np.take_along_axis(units, ranked.order[:, None, :count], axis=2)
    new_weights, new_biases = ranked.refitted(count)
    lost = loss(kept @ new_weights + new_biases[:, None] - sums)
    inputs = np.dstack([kept, np.ones((2, 500))])
    assert lost == pytest.approx(loss(inputs @ np.linalg.pinv(inputs) @ sums - sums), 0.01, 1e-6)
    assert lost == pytest.approx(ranked.gains[count:].sum(), 0.05, 1e-6)


@pytest.mark.parametrize("width", [1, 2, 3])
def test_a_vector_is_turned_so_that_its_last_entries_matter_least(width):
    random = np.random.default_rng(0)
    vectors = 1 + random.normal(size=(500, 3)) @ random.normal(size=(3, 3))
    weights, biases = random.normal(size=(1, 3, 5)), random.normal(size=(1, 5))
    padded, slots = np.pad(vectors, ((0, 0), (0, 1))), np.array([[True, True, True, False]])
    mean, covariance = padded.mean(axis=0), np.cov(padded.T, bias=True)
    moments = Moments(mean[None, None], covariance[None, None], np.eye(5)[None])
    ranked = RankedDirections(moments, weights, biases, slots)
    assert (np.diff(ranked.gains) <= 0).all()
    turned = (padded - mean) @ ranked.turn[0, 0, :, :width]
    errors = turned @ ranked.weights[0, 0, :width] + ranked.biases - (vectors @ weights + biases)
    lost = (errors**2).sum() / 500 / 2
    assert lost == pytest.approx(ranked.gains[0, width:].sum(), 0.1, 1e-6)


def test_a_noisy_table_needs_a_fraction_of_the_weights(monkeypatch):
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 10))
    y = X[:, 0] + random.normal(size=2000) > 0
    whole, pruned = fit_whole_and_pruned(monkeypatch, X, y, "classification")
    assert size(pruned) < size(whole) / 4
    assert np.abs(pruned.predict_proba(X) - whole.predict_proba(X)).mean() < 0.03


def test_every_kind_of_column_survives(monkeypatch):
    X, y = shop()
    whole, pruned = fit_whole_and_pruned(monkeypatch, X, grades(y), "classification")
    assert size(pruned) < size(whole)
    assert pruned.kinds == whole.kinds
    assert (pruned.predict(X) == whole.predict(X)).mean() > 0.98


def test_rows_too_rare_for_the_sample_keep_their_predictions(monkeypatch):
    monkeypatch.setattr("fastnn.tables.pruning._SAMPLE_ROWS", 16)
    random = np.random.default_rng(0)
    X = random.uniform(size=(3000, 4))
    rare = (X[:, 0] > 0.9) & (X[:, 1] > 0.9)
    y = X[:, 2] + 5 * rare + 0.1 * random.normal(size=3000)
    whole, pruned = fit_whole_and_pruned(monkeypatch, X, y, "regression")
    assert pruned.predict(X[rare]).mean() == pytest.approx(whole.predict(X[rare]).mean(), abs=0.1)


def test_a_rare_class_is_still_found(monkeypatch):
    random = np.random.default_rng(2)
    X = random.normal(size=(6000, 8))
    y = (X[:, 0] + random.normal(size=6000) > 0).astype(int)
    rare, shift = random.random(6000) < 0.004, np.array([0, 0, 0, 0, 2.5, -2.5, 0, 0])
    X[rare] += shift
    y[rare] = 2
    whole, pruned = fit_whole_and_pruned(monkeypatch, X, y, "classification")
    fresh = random.normal(size=(2000, 8)) + shift
    recall = (whole.predict(fresh) == 2).mean()
    assert recall > 0.1
    assert (pruned.predict(fresh) == 2).mean() > 0.8 * recall


def test_a_precise_target_keeps_its_error_beside_noisy_ones(monkeypatch):
    random = np.random.default_rng(0)
    X = random.normal(size=(4000, 6))
    y = X[:, :3] + random.normal(size=(4000, 3)) * [0.02, 2, 2]
    models = fit_whole_and_pruned(monkeypatch, X[:2000], y[:2000], "regression")
    whole, pruned = (np.sqrt(((m.predict(X[2000:]) - y[2000:]) ** 2).mean(axis=0)) for m in models)
    assert (pruned < 1.01 * whole).all()


def test_weights_too_large_to_rank_are_kept(monkeypatch):
    def inflate(member, sharpness):
        member.network.weights[0][:] = 1e20

    monkeypatch.setattr("fastnn.tables.member.Member.finish", inflate)
    X, y = shop()
    assert fit(X, grades(y), "classification", 2, epochs=1).members[0].sizes[1:] == (40, 32, 3)
