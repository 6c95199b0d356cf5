import threading
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

import fastnn
from fastnn.tables import fit
from fastnn.tables.settings import effort_of, settings_for
from fastnn.tables.threads import side_by_side
from tests.tables.shop import grades, shop


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


def wave(rows, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + 0.1 * random.normal(size=rows)


@pytest.mark.parametrize("effort", range(1, 6))
def test_every_effort_learns(effort):
    X, y = wave(1000)
    assert rmse(fit(X[:300], y[:300], "regression", effort).predict(X[300:]), y[300:]) < 0.35


def test_results_depend_on_the_seed_and_not_on_the_threads():
    X, y = shop()
    one, three, other = (
        fit(X, y, "regression", 2, n_threads=threads, seed=seed).predict(X)
        for threads, seed in ((1, 0), (3, 0), (1, 1))
    )
    np.testing.assert_array_equal(one, three)
    assert not np.array_equal(one, other)


@pytest.mark.parametrize("wild", [1e9, -1e308])
@pytest.mark.parametrize("where", ["input", "target"])
def test_one_wild_value_does_no_harm(where, wild):
    (X, y), (X_new, y_new) = wave(600), wave(600, seed=1)
    clean = rmse(fit(X, y, "regression", 2).predict(X_new), y_new)
    (X[:, 1] if where == "input" else y)[5] = wild
    assert rmse(fit(X, y, "regression", 2).predict(X_new), y_new) < 1.3 * clean


def test_rare_large_targets_are_no_wild_values():
    x = np.arange(2000) % 100
    predicted = fit({"a": x}, np.where(x == 99, 1000.0, x / 99), "regression", 2).predict({"a": 99})
    assert predicted == pytest.approx(1000, rel=0.05)


def test_probabilities_are_calibrated_and_noise_stops_training_early():
    random = np.random.default_rng(0)
    X = random.normal(size=(4000, 10))
    chance = 1 / (1 + np.exp(-X[:, 0]))
    model = fit(X[:2000], (random.random(4000) < chance)[:2000], "classification")
    assert model.labels.tolist() == [False, True]
    predicted, chance = model.predict_proba(X[2000:])[:, 1], chance[2000:]
    assert np.corrcoef(predicted, chance)[0, 1] > 0.9
    for alike in np.split(predicted.argsort(), 4):
        assert predicted[alike].mean() == pytest.approx(chance[alike].mean(), abs=0.05)
    assert model.history.best_epoch < len(model.history.loss) < model.history.epochs


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ({}, 0.1),
        ({"class_weight": "balanced"}, 0.5),
        ({"class_weight": {"b": 3}}, 0.25),
        ({"sample_weight": np.tile([27] + [1] * 9, 200)}, 0.75),
    ],
)
def test_weights_move_the_probabilities(weights, expected):
    X, y = {"a": np.arange(2000) // 10 % 2}, ["b", *"a" * 9] * 200
    model = fit(X, y, "classification", 2, **weights)
    assert model.predict_proba({"a": 0})[1] == pytest.approx(expected, abs=0.04)


def test_several_targets_keep_their_names_and_units():
    X, y = wave(600)
    Y = pd.DataFrame({"small": y / 1000, "far": 1e9 + X[:, 2], "fixed": 7.0})
    model = fit(X, Y, "regression", 2)
    assert model.target_names == ("small", "far", "fixed")
    errors = np.abs(model.predict(X) - Y.to_numpy()).mean(axis=0)
    assert (errors <= [2e-4, 0.2, 0]).all()


def test_thousands_of_categories_are_learnt():
    random = np.random.default_rng(0)
    effects, shops = random.normal(size=3000), random.integers(3000, size=20_000)
    model = fit({"shop": shops.astype(str)}, effects[shops] + 50, "regression", 1)
    assert rmse(model.predict({"shop": shops.astype(str)}), effects[shops] + 50) < 0.4
    assert model.predict({"shop": "new"}) == pytest.approx(50, abs=0.5)


def test_weekdays_and_seasons_carry_into_the_future():
    days = [date(2018, 1, 1) + timedelta(i) for i in range(1400)]
    y = np.array([3.0 * (day.weekday() > 4) + 2 * (day.month in (6, 7, 8)) for day in days])
    model = fit({"a": days[:1100]}, y[:1100], "regression", 2)
    assert rmse(model.predict({"a": days[1100:]}), y[1100:]) < 0.3


@pytest.mark.parametrize(
    ("rows", "outputs", "hidden"),
    [
        (1000, 1, (32, 24)),
        (20_000, 2, (64, 24)),
        (20_000, 8, (128, 48)),
        (20_000, 1000, (192, 72)),
        (10**6, 1, (128, 24)),
    ],
)
def test_more_rows_or_outputs_get_wider_layers(rows, outputs, hidden):
    assert settings_for(effort_of(3), rows, outputs, None, None).hidden == hidden


def test_a_handful_of_rows_is_enough():
    X = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}
    assert fit(X, [0, 1, 1, 0], "classification").predict(X).tolist() == [0, 1, 1, 0]


def test_the_recipe_can_be_overridden():
    model = fit(*shop(), "regression", hidden=[7], epochs=3, batch_size=10, dropout=0)
    assert [member.sizes[1:] for member in model.members] == [(7, 1)]
    assert len(model.history.loss) == 3
    with pytest.raises(fastnn.DivergenceError, match="learning rate of 1e"):
        fit(*shop(), "regression", 1, learning_rate=1e12)


def test_progress_is_reported_and_can_stop_training():
    seen = []
    fit(*shop(), "regression", 1, progress=seen.append)
    assert seen == sorted(seen)
    assert seen[-1] == 1
    assert len(fit(*shop(), "regression", progress=lambda _: True).history.loss) == 1


@pytest.mark.parametrize(
    ("y", "task", "options", "message"),
    [
        ([1, 2], "regression", {}, "each of 3 rows"),
        ([1, np.nan, 2], "regression", {}, "row 1 of y is missing"),
        (["a", "b", None], "classification", {}, "row 2 of y is missing"),
        (["a", "b", 1], "classification", {}, "all numbers, all booleans or all text"),
        (["a"] * 3, "classification", {}, "only one class"),
        ([1, 2, 3], "ranking", {}, "task must be"),
        ([1, 2, 3], "regression", {"effort": 6}, "effort must be a whole number from 1 to 5"),
        ([1, 2, 3], "regression", {"class_weight": "balanced"}, "class_weight needs"),
        ([1, 2, 3], "regression", {"keep": ["b"]}, "keep names columns"),
    ],
)
def test_bad_settings_are_refused(y, task, options, message):
    with pytest.raises(ValueError, match=message):
        fit({"a": [1, 2, 3]}, y, task, **options)


def test_a_long_label_costs_only_its_own_length():
    X, y = shop()
    labels = [label * 10_000 if label == "low" else label for label in grades(y).tolist()]
    assert fit(X, labels, "classification", 1).predict(X).nbytes == 8 * len(labels)


def test_an_interruption_stops_the_other_threads():
    ended, started = threading.Event(), threading.Barrier(2, timeout=10)

    def job(stop):
        started.wait()
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        if stop.wait(10):
            ended.set()

    with pytest.raises(KeyboardInterrupt):
        side_by_side([job, job], 2)
    assert ended.wait(10)


def test_jobs_finish_where_no_thread_can_start(monkeypatch):
    def refuse(self):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert side_by_side([lambda _: 1, lambda _: 2], 2) == [1, 2]


@pytest.mark.parametrize("copies", [2, 3])
def test_copies_neither_flatter_nor_harm_the_model(copies):
    random = np.random.default_rng(0)
    X = random.standard_normal((3000, 5))
    y = X[:, 0] + random.standard_normal(3000) > 0  # at best 75% are right
    model = fit(np.tile(X[:1000], (copies, 1)), np.tile(y[:1000], copies), "classification", 2)
    assert max(model.history.validation_score) < 0.79
    chances = model.predict_proba(X[1000:])[np.arange(2000), y[1000:].astype(int)]
    assert -np.log(chances).mean() < 0.55


def test_too_large_a_batch_is_refused_with_the_limit():
    with pytest.raises(ValueError, match="batch size of at most 1032"):
        fit(*shop(3000), "regression", epochs=1, batch_size=1033)
