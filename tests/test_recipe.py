from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_diabetes, load_wine

import fastnn
from fastnn import data
from fastnn.evaluation import evaluate
from fastnn.mlp.wild import wild_rows
from fastnn.recipe import Recipe, train


def test_defaults_learn_a_small_unscaled_table_and_the_file_takes_raw_data(tmp_path):
    wine = load_wine()
    splits = data.split(data.from_arrays(wine.data, wine.target_names[wine.target]))
    trained = train(splits, Recipe(hidden=(64, 64)))
    np.testing.assert_allclose(trained.model.input_scaling.offset, splits.train.X.mean(axis=0))
    trained.model.save(tmp_path / "wine.safetensors")
    assert evaluate(fastnn.load(tmp_path / "wine.safetensors"), splits.test).accuracy > 0.9


def test_defaults_match_a_linear_fit_on_noisy_regression():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    splits = data.split(data.from_arrays(X, y))
    with_ones = np.c_[splits.train.X, np.ones(len(splits.train))]
    line = np.linalg.lstsq(with_ones, splits.train.y, rcond=None)[0]
    linear_rmse = np.mean((splits.test.X @ line[:-1] + line[-1] - splits.test.y) ** 2) ** 0.5
    assert evaluate(train(splits).model, splits.test).rmse < 1.1 * linear_rmse


def test_images_keep_their_zeros():
    model = train(data.split(data.load("digits")), Recipe(hidden=8, epochs=1)).model
    assert (model.input_scaling.offset, model.input_scaling.scale) == (0, 16)
    assert (model.sizes, model.image_shape) == ((64, 8, 10), (8, 8))


def test_best_epoch_on_validation_is_kept():
    splits = data.split(data.from_arrays(*load_diabetes(return_X_y=True)))
    trained = train(splits, Recipe(hidden=(64, 64), epochs=80))
    assert trained.history.best_epoch < 80
    assert trained.loss == pytest.approx(min(trained.history.validation_loss), rel=1e-5)


def test_one_class_is_refused():
    splits = data.split(data.from_arrays(np.arange(20), ["only"] * 20))
    with pytest.raises(data.DataError, match="every example has the label 'only'"):
        train(splits)


def test_choices_are_kept_when_the_rest_is_filled_in():
    recipe = Recipe(hidden=[], epochs=3).completed(data.from_arrays(np.arange(20)))
    assert (recipe.hidden, recipe.epochs) == ((), 3)
    assert [name for name, value in vars(recipe).items() if value is None] == [
        "effort",
        "class_weight",
    ]
    with pytest.raises(ValueError, match="optimizer"):
        replace(recipe, optimizer="lbfgs")


@pytest.mark.parametrize("where", ["train", "validation"])
@pytest.mark.parametrize("column", [0, 2])
@pytest.mark.parametrize("hidden", [None, (64, 64)])
def test_one_wild_input_or_target_does_not_ruin_the_model(where, column, hidden):
    X = np.random.default_rng(0).normal(size=(1000, 2))
    splits = data.split(data.from_arrays(X, X[:, 0] + X[:, 1]))
    spoilt = getattr(splits, where)
    (spoilt.y if column == 2 else spoilt.X[:, column])[3] = -999_999
    named = f"left out .* index {spoilt.rows[3]}$"
    with pytest.warns(UserWarning, match=named) if hidden else nullcontext():
        trained = train(splits, Recipe(hidden, epochs=20))
    assert evaluate(trained.model, splits.test).r2 > 0.97
    if hidden or column == 2:  # A table's model is validated on wild inputs too.
        assert trained.score > 0.97
    assert min(spoilt.X.min(), spoilt.y.min()) == -999_999


@pytest.mark.parametrize("count", [3, 40])
@pytest.mark.parametrize(("column", "hidden"), [(0, (16,)), (2, (16,)), (2, None)])
def test_a_recurring_code_for_unknown_does_not_ruin_the_model(count, column, hidden):
    X = np.random.default_rng(0).normal(size=(1000, 2))
    table = np.c_[X, X.sum(axis=1)]
    table[:count, column] = -999_999
    with pytest.warns(UserWarning, match="left out .* index 0, 1, 2"):
        model = fastnn.train(table[:, :2], table[:, 2], hidden=hidden, epochs=40)
    assert np.mean((model.predict(X) - X.sum(axis=1)) ** 2) < 0.05


def test_a_far_value_that_may_be_real_is_named_and_learnt():
    noise, is_spike = np.random.default_rng(0).normal(size=1000), np.arange(1000) % 30 == 0
    table = {"load": np.where(is_spike, 5000, noise), "b": noise, "y": noise + 9 * is_spike}
    with pytest.warns(UserWarning, match="column 'load' often holds 5000"):
        model = fastnn.train(table, "y", hidden=(16,), epochs=60)
    assert model.predict([[5000, 0]]) == pytest.approx(9, abs=1)


def test_a_long_tail_and_a_rare_flag_are_not_wild():
    random = np.random.default_rng(0)
    X = np.c_[random.lognormal(0, 2, 5000), 1e6 * (random.random(5000) < 0.01)]
    assert not wild_rows(X).any()


def test_rare_large_values_are_learnt():
    random = np.random.default_rng(0)
    noise, is_accident = random.normal(size=2000), random.random(2000) < 0.04
    splits = data.split(
        data.from_arrays(np.c_[noise, 500 * is_accident + noise], 1000 * is_accident + noise)
    )
    assert evaluate(train(splits, Recipe(epochs=20)).model, splits.test).r2 > 0.99


def test_distortion_has_its_own_defaults_and_changes_what_is_learnt():
    many = data.from_arrays(np.zeros((55_000, 2, 2), "uint8"), np.arange(55_000) % 2)
    recipe = Recipe(distort=True).completed(many)
    assert (recipe.hidden, recipe.epochs, recipe.batch_size) == ((256, 256), 12, 256)
    splits, recipe = data.split(data.load("digits")), replace(recipe, hidden=8, epochs=1)
    assert train(splits, recipe).loss != train(splits, replace(recipe, distort=False)).loss
    with pytest.raises(ValueError, match="not images"):
        recipe.completed(data.from_arrays(np.arange(20)))


def test_reprs_are_one_line():
    splits = data.split(data.load("digits"))
    trained = train(splits, Recipe(hidden=8, epochs=1))
    assert repr(splits) == "<Splits: 1,257 training, 270 validation and 270 test examples>"
    assert repr(splits.test) == "<Dataset: 270 images of 8×8, classification>"
    assert f"{trained.model!r}, validation score {trained.score:.4f}" in repr(trained)
    assert repr(evaluate(trained.model, splits.test)).endswith(" of 270)>")
