"""Scalings: standardising, the ones that a fit sets itself, and the precision that they need."""

import copy
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import fastnn
from fastnn import MLP, Scaling
from tests.helpers import assert_close

rng = np.random.default_rng(1)
X, NOISE = rng.normal(size=(1000, 3)), rng.random(1000)
SINGLE = NOISE.astype(np.float32)
SIGNAL = X[:, 0] + np.sin(2 * X[:, 1])


@pytest.mark.parametrize("unit", [1e-200, 1e-19, 1, 1e200])
@pytest.mark.parametrize("level", [0, 1e9])
def test_standardize_gives_mean_0_and_deviation_1(unit, level):
    raw = (X + level) * unit
    scaling = Scaling.standardize(raw)
    assert_close(scaling.apply(raw), (X - X.mean(axis=0)) / X.std(axis=0), 1e-5)
    assert_close(scaling.undo(scaling.apply(raw)), raw, 1e-12)


@pytest.mark.parametrize(
    "column",
    [
        np.full(1000, 2500.0),
        np.zeros(1000),
        (NOISE + 0.3) - NOISE,
        (NOISE * 50 + 0.3) - NOISE * 50,
        (NOISE + 0.3) - NOISE - 0.3,
        (SINGLE + np.float32(0.3)) - SINGLE,
    ],
)
def test_a_column_that_is_constant_but_for_rounding_has_no_influence(column, tmp_path):
    model, inputs = MLP([4, 8, 2]), np.c_[X, column]
    model.input_scaling = Scaling.standardize(inputs)
    model.fit(inputs, SIGNAL > 0, 2)
    model.save(tmp_path / "model")
    for each in model, fastnn.load(tmp_path / "model"):
        np.testing.assert_array_equal(each.forward(np.c_[X, 1e6 * NOISE]), model.forward(inputs))


@pytest.mark.parametrize(
    "column", [1.7e9 + NOISE, 2.0**24 + 2 * (NOISE > 0.5), 1e-9 * NOISE, NOISE > 0.999]
)
def test_a_small_but_real_spread_is_kept(column):
    assert Scaling.standardize(column).scale == pytest.approx(column.std())


def test_a_constant_target_is_still_learnt_when_it_changes():
    model = MLP([3, 1], loss="squared_error")
    model.target_scaling = Scaling.standardize(np.full((9, 1), 7.0))
    model.fit(X, 7 + X[:, 0])
    assert model.evaluate(X, 7 + X[:, 0])[1] > 0.99


def test_standardize_takes_little_memory():
    pixels = rng.integers(0, 256, (20_000, 400), np.uint8)
    tracemalloc.start()
    scaling, peak = Scaling.standardize(pixels), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < pixels.nbytes / 2
    assert_close(scaling.scale, pixels.std(axis=0), 1e-12)


@pytest.mark.parametrize(
    "inputs",
    [
        np.c_[X, 1.7e9 + 3e7 * NOISE],
        np.c_[X, np.full(1000, 2500)],
        X * [1e5, 1, 1],
        X * [0.5, 1, 1] + [37, 0, 0],
        X * 1e-6,
        sparse.csr_array(X * 1e5),
        sparse.csr_array(X * 1e-6),
        sparse.csr_array(X * [5, 1, 1] + [2010, 0, 0]),
    ],
)
def test_a_fresh_model_scales_inputs_that_it_could_not_learn(inputs):
    model = copy.deepcopy(MLP([inputs.shape[1], 32, 2]))
    history = model.fit(inputs, SIGNAL > 0, validation=(inputs, SIGNAL > 0))
    assert model.evaluate(inputs, SIGNAL > 0)[1] == history.validation_score[-1] > 0.97


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
@pytest.mark.parametrize(("level", "unit"), [(3e5, 5e4), (1.7e9, 20), (30, 1), (0, 1e-4)])
def test_a_fresh_model_scales_targets_and_scores_what_it_predicts(loss, level, unit):
    model, y = MLP([3, 32, 1], loss=loss), level + unit * SIGNAL
    model.fit(X, y)
    score = 1 - np.mean((model.predict(X) - y) ** 2) / y.var()
    assert model.evaluate(X, y)[1] == pytest.approx(score, abs=1e-9)
    assert score > 0.85
    assert model.predict(X[0]).dtype == (np.float64 if level > 1e9 else np.float32)


@pytest.mark.parametrize("size", [1e-9, 1e-2, 1, 5e5, 1e50])
def test_the_poisson_loss_learns_targets_of_any_size(size):
    model, y = MLP([3, 32, 32, 1], loss="poisson"), size * np.exp(0.4 * SIGNAL)
    model.fit(X, y)
    assert model.evaluate(X, y)[1] > 0.95


@pytest.mark.parametrize(
    "inputs",
    [
        X,
        X * 10,
        X > 0,
        np.c_[X, np.ones(1000), 1e-5 * NOISE],
        rng.integers(0, 256, (1000, 64)),
    ],
)
def test_data_that_trains_well_is_left_alone(inputs):
    model = MLP([inputs.shape[1], 4, 1], loss="squared_error")
    model.fit(inputs, 20 + 8 * SIGNAL, 1)
    assert model.input_scaling is model.target_scaling is None


@pytest.mark.parametrize("how", ["trained", "assigned", "written", "loaded", "own scaling"])
def test_only_a_fresh_model_is_scaled(how, tmp_path):
    model, trained = MLP([3, 4, 2]), MLP([3, 4, 2])
    trained.fit(X, SIGNAL > 0, 1)
    if how == "trained":
        model = trained
    elif how == "assigned":
        model.weights = trained.weights
    elif how == "written":
        model.weights[1][...] = trained.weights[1]
    elif how == "loaded":
        trained.save(tmp_path / "model")
        model = fastnn.load(tmp_path / "model")
    else:
        model.input_scaling = Scaling()
    before = model.input_scaling
    model.fit(X * 1000, SIGNAL > 0, 1)
    assert model.input_scaling is before


def test_a_refused_fit_sets_no_scaling():
    model = MLP([3, 1], loss="squared_error")
    with pytest.raises(ValueError, match="epochs"):
        model.fit(X * 1000, SIGNAL * 1000, 0)
    assert model.input_scaling is model.target_scaling is None


def test_outliers_and_rows_without_weight_do_not_decide_the_scaling():
    wild = X.copy()
    wild[0, 0], wild[:, 2] = -99999, np.exp(3 * X[:, 2])
    model = MLP([3, 4, 1], loss="squared_error")
    model.fit(wild, np.where(NOISE < 0.9, SIGNAL, -999), 2, sample_weight=NOISE < 0.9)
    assert model.input_scaling is model.target_scaling is None
    model = MLP([3, 4, 2])
    model.fit(wild * 1000, SIGNAL > 0, 2)
    assert 900 < model.input_scaling.scale[0] < 1100


@pytest.mark.parametrize(("form", "level"), [(np.asarray, 7), (sparse.csr_array, 0)])
def test_a_constant_column_has_no_influence_until_a_later_fit_learns_it(form, level):
    first = np.c_[1e4 * X[:, 0], np.full(1000, level)]
    later = np.c_[first[:, 0], level + 1e4 * (NOISE > 0.5)]
    model = MLP([2, 16, 2])
    model.fit(form(first), SIGNAL > 0, 2)
    np.testing.assert_array_equal(model.forward(later), model.forward(first))
    model.fit(form(later), NOISE > 0.5)
    assert model.evaluate(later, NOISE > 0.5)[1] == 1


def test_a_brief_first_fit_is_scaled_only_for_large_values():
    model = MLP([3, 4, 1], loss="squared_error")
    model.fit(X[:32] * 1e-4, SIGNAL[:32] * 1e-4, 1)
    assert model.input_scaling is model.target_scaling is None
    model = MLP([3, 32, 1], loss="squared_error")
    for rows in np.tile(np.arange(1000), 3).reshape(-1, 4):
        model.partial_fit(1e5 + 1e3 * X[rows], 3e5 + 1e4 * SIGNAL[rows])
    assert model.evaluate(1e5 + 1e3 * X, 3e5 + 1e4 * SIGNAL)[1] > 0.7


def test_dummies_are_no_pixels_and_neither_a_bias_nor_a_floor_prevents_scaling():
    inputs = np.c_[rng.integers(0, 2, (1000, 70)), 200 + 3 * X[:, 0]]
    model, prices = MLP([71, 16, 1], loss="squared_error", output="softplus"), 3e5 + 5e4 * X[:, 0]
    model.biases[-1][:] = 0.1
    model.fit(inputs, prices)
    assert model.evaluate(inputs, prices)[1] > 0.95


def bumps(centres, count, width):
    return np.exp(-(((np.linspace(0, 1, count) - centres[:, None]) / width) ** 2))


def test_quiet_columns_beside_ordinary_ones_are_left_alone():
    model = MLP([102, 8, 1], loss="squared_error")
    model.fit(np.c_[X[:, :2], np.tile(X[:, :2], 50) * 1e-4], SIGNAL, 2)
    assert model.input_scaling is None


@pytest.mark.parametrize("width", [0.05, 0.002])
def test_peaks_over_a_quiet_baseline_are_not_magnified(width):
    random = np.random.default_rng(0)
    inputs = np.c_[bumps(random.random(1000), 20, width), random.integers(2000, 2020, 1000)]
    model = MLP([21, 8, 1], loss="squared_error")
    model.fit(inputs, inputs[:, 3] - inputs[:, 9], 2)
    assert_close(model.input_scaling.scale, inputs.std(axis=0), 1e-9)


def test_a_target_of_two_levels_is_learnt():
    high = X[:, 0] > 1
    model = MLP([1, 16, 1], loss="squared_error")
    model.fit(high[:, None], np.where(high, 500, 50) + X[:, 1] / 10)
    assert model.evaluate(high[:, None], np.where(high, 500, 50))[1] > 0.99


def test_the_start_of_a_stream_leaves_room_for_a_column_that_drifts():
    clock = 1.7e9 + 60.0 * np.arange(32)
    model = MLP([2, 8, 1], loss="squared_error")
    model.partial_fit(np.c_[clock, 5000 + 10 * X[:32, 0]], X[:32, 0])
    assert_close(model.input_scaling.scale, [clock.mean() / 25, 10 * X[:32, 0].std()], 1e-9)


FLAG = NOISE > 0.5


@pytest.mark.parametrize(
    ("inputs", "y"),
    [
        (X * [1e-6, 1, 1], SIGNAL),
        (X * [1, 1e-3, 1] + [0, 0.5, 0], SIGNAL),
        (np.c_[X * 1e-6, FLAG], SIGNAL + FLAG),
        (np.c_[X, FLAG * 1e-6], SIGNAL + 2 * FLAG),
        (X * [1e-6, 1, 1], X[:, 0] * X[:, 1]),
        (np.c_[X * 1e-6, FLAG], (X[:, 0] > 0) ^ FLAG),
    ],
)
def test_a_tiny_column_that_matters_is_learnt_beside_ordinary_ones(inputs, y):
    is_label = y.dtype == bool
    loss = "cross_entropy" if is_label else "squared_error"
    model = MLP([inputs.shape[1], 32, 1 + is_label], loss=loss)
    model.fit(inputs, y)
    assert model.evaluate(inputs, y)[1] > 0.95


@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize(("share", "height"), [(0.005, 200), (0.005, 1e6), (0.03, -1e6)])
def test_a_target_of_rare_huge_values_is_learnt(noise, share, height):
    is_rare = np.quantile(NOISE, share) > NOISE
    model, y = MLP([4, 32, 1], loss="squared_error"), height * is_rare + noise * SIGNAL
    model.fit(np.c_[X, is_rare], y)
    assert model.evaluate(np.c_[X, is_rare], y)[1] > 0.95


@pytest.mark.parametrize("share", [0.02, 0.05, 0.15])
def test_a_code_for_unknown_does_not_flatten_its_column(share):
    clean = X * [10, 1, 1] + [50, 0, 5000]
    coded = np.c_[np.where(share > NOISE, -999_999, clean[:, 0]), clean[:, 1:]]
    model = MLP([3, 64, 64, 1], loss="squared_error")
    model.fit(coded, SIGNAL)
    assert model.input_scaling.scale[0] == pytest.approx(10, rel=0.1)
    assert model.evaluate(clean, SIGNAL)[1] > 0.95


def test_faint_edges_counts_and_flags_are_left_alone():
    random = np.random.default_rng(0)
    edges = np.c_[X, (X[:, :1] > 2) / 255]
    for inputs in edges, random.poisson(0.1, (1000, 30)), np.eye(9)[random.integers(0, 9, 1000)]:
        model = MLP([inputs.shape[1], 4, 1], loss="squared_error")
        model.fit(inputs, np.exp(X[:, 0]), 2)
        assert model.input_scaling is model.target_scaling is None


@pytest.mark.parametrize("output", ["sigmoid", "tanh"])
def test_a_bounded_output_learns_targets_beyond_its_range(output):
    model, plain = (MLP([3, 32, 1], loss="squared_error", output=output) for _ in "12")
    model.fit(X, 100 + SIGNAL)
    assert model.evaluate(X, 100 + SIGNAL)[1] > 0.95
    plain.fit(X, NOISE, 2)
    assert plain.target_scaling is None


@pytest.mark.parametrize("output", ["sigmoid", "tanh"])
def test_a_bounded_output_learns_percentages_that_are_mostly_zero(output):
    model, plain = (MLP([3, 32, 1], loss="squared_error", output=output) for _ in "12")
    percent = np.clip(60 * X[:, 0] - 10, 0, 100)
    model.fit(X, percent)
    assert model.evaluate(X, percent)[1] > 0.95
    plain.fit(X, np.r_[9999, NOISE[1:]], 2)
    assert plain.target_scaling is None
