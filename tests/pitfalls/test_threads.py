import ctypes.util
import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import fastnn
from fastnn.core.runtime import team
from tests.helpers import needs_posix
from tests.pitfalls.interfaces import (
    INTERFACES,
    LARGE,
    LARGE_ROWS,
    SMALL,
    Handle,
    examples,
    trained,
)

pytestmark = pytest.mark.isolated
needs_a_team = pytest.mark.skipif(
    fastnn.build_info()["threads"] < 2 or sys.platform != "linux",
    reason="counts threads, on Linux with two cores or more",
)
FOREVER = 10**9
LLVM_RUNTIME = ctypes.util.find_library("omp") or ctypes.util.find_library("omp5")


def train_large(interface):
    return trained(interface, LARGE, LARGE_ROWS).parameters()


def starts_threads(work):
    before = set(os.listdir("/proc/self/task"))
    work()
    return bool(set(os.listdir("/proc/self/task")) - before)


@needs_posix
def test_a_forked_child_trains_and_so_does_its_parent(interface):
    expected = train_large(interface)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply(train_large, [interface]), expected)
    np.testing.assert_array_equal(train_large(interface), expected)


@needs_a_team
@pytest.mark.skipif(not LLVM_RUNTIME or "LD_PRELOAD" in os.environ, reason="preloads LLVM's libomp")
@pytest.mark.isolated(LD_PRELOAD=LLVM_RUNTIME or "", KMP_INIT_AT_FORK="FALSE")  # As scikit-learn.
def test_a_forked_child_trains_under_llvms_runtime():
    expected = train_large(Handle)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(train_large, [Handle]).get(60), expected)


@needs_posix
def test_forking_while_another_thread_trains():
    expected, done = train_large(Handle), threading.Event()

    def keep_training():
        while not done.is_set():
            train_large(Handle)

    threading.Thread(target=keep_training).start()
    try:
        for _ in range(3):
            with multiprocessing.get_context("fork").Pool(1) as pool:
                np.testing.assert_array_equal(pool.apply(train_large, [Handle]), expected)
    finally:
        done.set()


@needs_posix
def test_a_child_forked_during_a_fit_trains_that_same_model(interface):
    network, (X, y) = trained(interface, LARGE), examples(LARGE, LARGE_ROWS)

    def fit_in_a_child():
        child, status = os.fork(), 1
        if child == 0:
            try:
                status = int(not np.isfinite(network.fit(X, y).parameters()).all())
            finally:
                os._exit(status)
        assert os.waitpid(child, 0)[1] == 0
        with pytest.raises(RuntimeError, match="already being trained"):
            network.fit(X, y)

    interrupt_training(network, X, y, fit_in_a_child)


@needs_posix
def test_a_child_forked_by_a_callback_trains_and_finishes_the_fit():
    model, (X, y) = fastnn.MLP(LARGE), examples(LARGE, LARGE_ROWS)
    children = []

    def fork_once(_):
        if not children:
            children.append(os.fork())
            if children == [0]:
                model.fit(X, y, 1)

    status = 1
    try:
        model.fit(X, y, 3, callback=fork_once)
        status = 0
    finally:
        if children == [0]:
            os._exit(status)
    assert os.waitpid(children[0], 0)[1] == 0


@pytest.mark.parametrize(
    "variable",
    [
        pytest.param(name, marks=pytest.mark.isolated(**{name: value}))
        for name, value in {
            "OMP_THREAD_LIMIT": "1",
            "OMP_DYNAMIC": "true",
            "OMP_MAX_ACTIVE_LEVELS": "0",  # As inside another library's parallel region.
            "OMP_WAIT_POLICY": "passive",
        }.items()
    ],
)
def test_a_team_smaller_or_sleepier_than_asked_for_gives_the_same_result(variable):
    assert variable in os.environ
    with threadpool_limits(1, "openmp"):
        alone = [train_large(interface) for interface in INTERFACES.values()]
    for interface, expected in zip(INTERFACES.values(), alone, strict=True):
        np.testing.assert_array_equal(train_large(interface), expected)
    crowded = Handle(LARGE)
    crowded.model.n_threads = 7
    np.testing.assert_array_equal(crowded.fit(*examples(LARGE, LARGE_ROWS)).parameters(), alone[0])


@contextmanager
def one_core():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    yield
    os.sched_setaffinity(0, cores)


@contextmanager
def quota_of_one_core():
    with mock.patch.object(team, "cpu_quota", return_value=1.5):
        wait_until(lambda: team.default_threads() == 1)
        yield
    wait_until(lambda: team.default_threads() > 1)


def wait_until(condition):
    while not condition():
        threading.Event().wait(0.01)


def threadpoolctl():
    return threadpool_limits(1, "openmp")


@needs_a_team
@pytest.mark.parametrize("limit", [threadpoolctl, one_core, quota_of_one_core])
def test_a_limit_holds_for_as_long_as_it_is_set(interface, limit):
    X, y = examples(LARGE, LARGE_ROWS)
    with limit():
        network = interface(LARGE)
        assert not starts_threads(lambda: network.fit(X, y).outputs(X))
    assert starts_threads(lambda: network.fit(X, y))


@needs_a_team
@pytest.mark.isolated(OMP_NUM_THREADS="1")
def test_omp_num_threads_is_obeyed():
    assert fastnn.build_info()["threads"] == 1
    for interface in INTERFACES.values():
        network = interface(LARGE)
        assert not starts_threads(lambda n=network: n.fit(*examples(LARGE, LARGE_ROWS)))


@needs_a_team
def test_small_work_starts_no_threads(interface):
    X, y = examples(SMALL)
    assert not starts_threads(lambda: interface(SMALL).fit(X, y).outputs(X))


@needs_a_team
def test_a_smaller_team_keeps_the_threads_and_the_settings_of_other_libraries():
    with threadpool_limits(4, "openmp"):
        settings = threadpool_info()
        network = trained(Handle, LARGE, LARGE_ROWS)
        for n_threads in (2, 1, None):
            network.model.n_threads = n_threads
            assert not starts_threads(lambda: network.fit(*examples(LARGE, LARGE_ROWS)))
        assert threadpool_info() == settings


@pytest.mark.parametrize("rows", [1, 200])
def test_many_threads_predict_with_one_model(interface, rows):
    network = trained(interface, LARGE)
    parts = np.split(examples(LARGE, 8 * rows)[0], 8)
    expected = [network.outputs(part) for part in parts]
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_array_equal(list(pool.map(network.outputs, parts * 10)), expected * 10)


def interrupt_training(network, X, y, meanwhile=lambda: None, **settings):
    """Once the weights move, call `meanwhile` from another thread and then press Ctrl-C."""
    before = network.parameters()

    def interrupt():
        try:
            wait_until(lambda: not np.array_equal(network.parameters(), before))
            meanwhile()
        finally:
            signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # Background jobs ignore it.
    with ThreadPoolExecutor(1) as pool:
        interruption = pool.submit(interrupt)
        with pytest.raises(KeyboardInterrupt):
            network.fit(X, y, FOREVER, **settings)
        interruption.result()


def test_a_second_fit_at_once_raises(interface):
    network, (X, y) = trained(interface, LARGE), examples(LARGE)

    def fit_again():
        with pytest.raises(RuntimeError, match="already being trained"):
            network.fit(X, y, FOREVER)

    interrupt_training(network, X, y, fit_again)


@pytest.mark.parametrize("batch", [1, 64])
def test_ctrl_c_ends_an_epoch_of_many_minutes_and_leaves_a_usable_model(interface, batch):
    sizes, rows = (4, 2500, 2500, 3), 3_000_000
    network = trained(interface, sizes)
    interrupt_training(network, *examples(sizes, rows), batch=batch, rate=1e-6)
    X, y = examples(sizes)
    assert np.isfinite(network.fit(X, y).outputs(X[:2])).all()
