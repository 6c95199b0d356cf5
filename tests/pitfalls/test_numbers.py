import ctypes
import sys
from contextlib import suppress

import numpy as np
import pytest

import fastnn
from fastnn import neuralnet
from tests.helpers import assert_close
from tests.pitfalls.interfaces import (
    LARGE,
    LARGE_ROWS,
    SMALL,
    Article,
    Estimator,
    Handle,
    examples,
    on_matrices,
    trained,
)


def subnormals_work():
    return (sys.float_info.min / 2).hex() == "0x0.8000000000000p-1022"


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("n_threads", [1, 3])
def test_adams_moments_decay_to_zero_and_never_to_subnormals(dtype, n_threads):
    model, (X, y) = fastnn.MLP(LARGE, dtype=dtype, n_threads=n_threads), examples(LARGE, 12)
    model._network.threads.always = True
    model.fit(X, y, 1, optimizer=fastnn.Adam(beta_1=0.05, beta_2=0.05))
    assert all(layers[0][1:].any() for layers in model.training_state.moments)

    def check_moments(history):
        for layers in model.training_state.moments:
            assert not ((layers[0] != 0) & (np.abs(layers[0]) < np.finfo(dtype).tiny)).any()

    model.fit(np.zeros_like(X), y, 250 if dtype == "float64" else 35, callback=check_moments)
    assert not any(layers[0][1:].any() for layers in model.training_state.moments)


def test_subnormals_work_after_every_call(interface):
    network, (X, _) = trained(interface, LARGE, LARGE_ROWS), examples(LARGE)
    assert subnormals_work()
    for rows in (X[:1], X, X[:1] * np.nan, X * np.nan):
        with suppress(ValueError):
            network.outputs(rows)
        assert subnormals_work()


def test_subnormals_work_in_users_code():
    seen = set()

    def look(*_):
        seen.add(subnormals_work())
        return 0

    class Own(neuralnet.ReLu):
        value = derivative = look

    X, y = examples(SMALL)
    fastnn.MLP(SMALL).fit(X, y, 2, schedule=look, callback=look)
    neuralnet.NeuralNet(SMALL[0], SMALL[1:], Own()).train(2, 2, 0.1, X, y)
    assert seen == {True}


@pytest.mark.skipif(
    not fastnn.build_info()["openmp"] or sys.platform != "linux", reason="calls OpenMP's runtime"
)
@pytest.mark.isolated
def test_subnormals_work_on_openmps_threads_which_other_libraries_share():
    trained(Handle, LARGE, LARGE_ROWS)
    seen = []
    look = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: seen.append(subnormals_work()))
    ctypes.CDLL(fastnn.core.runtime.team.__file__).GOMP_parallel(look, None, 2, 0)
    assert seen == [True, True]


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("column", [0, -1])
def test_input_that_is_not_finite_is_refused_before_any_weight_changes(interface, value, column):
    network, (X, y) = trained(interface), examples(SMALL)
    before = network.parameters()
    X[67, column] = value
    with pytest.raises(ValueError, match=r"(row|example) 67\b"):
        network.fit(X, y)
    np.testing.assert_array_equal(network.parameters(), before)
    for rows in (X, X[67:68]):
        with pytest.raises(ValueError, match=r"NaN|finite"):
            network.outputs(rows)


@on_matrices
def test_input_too_large_for_float32_is_refused(interface):
    X, y = examples(SMALL)
    network = interface(SMALL).fit(X.astype(np.float32), y)
    X[5, 2] = 1e39
    with pytest.raises(ValueError, match=r"row 5 .*too large"):
        network.outputs(X)


def test_divergence_raises_and_leaves_finite_weights(interface):
    network, (X, y) = trained(interface), examples(SMALL)
    when = "round" if interface is Article else "epoch"
    error = ValueError if interface is Estimator else fastnn.DivergenceError
    with pytest.raises(error, match=rf"{when} \d+.* learning rate (of )?1e\+30"):
        network.fit(X * 1e30, y, epochs=50, rate=1e30)
    assert np.isfinite(network.parameters()).all()


def test_divergence_leaves_the_last_finite_epochs_weights():
    model, (X, y) = fastnn.MLP(SMALL, loss="squared_error"), examples(SMALL)
    epochs = []
    with pytest.raises(fastnn.DivergenceError, match="epoch 3"):
        model.fit(
            X,
            y,
            4,
            optimizer=fastnn.SGD(0.01),
            schedule=lambda progress: 1 if progress < 0.5 else 1e30,
            callback=lambda history: epochs.append(model.weights[0].copy()),
        )
    np.testing.assert_array_equal(model.weights[0], epochs[1])


@pytest.mark.usefixtures("instruction_set")
def test_a_rows_result_does_not_depend_on_its_position(interface):
    network, (X, _) = trained(interface), examples(SMALL, 101)
    np.testing.assert_array_equal(network.outputs(X[::-1]), network.outputs(X)[::-1])


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        ([0, 0], [1e-30, 2e-30]),
        ([1e-30, 0], [0, 0]),
        ([1, 2.001], [1, 2]),
        ([1, np.nan], [1, 2]),
        ([1, np.nan], [1, np.nan]),
        ([1, 2], [1, np.inf]),
        ([1], [1, 1]),
    ],
)
def test_the_comparison_that_other_tests_rely_on_rejects_a_wrong_answer(actual, expected):
    with pytest.raises(AssertionError):
        assert_close(actual, expected, 1e-5)
