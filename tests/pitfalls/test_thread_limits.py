"""How many threads a call starts, and what happens where the system restricts them."""

import ctypes
import importlib
import os
import platform
import shutil
import struct
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastnn
from tests.helpers import run_python
from tests.pitfalls.process import limit_growth, measures_the_process

if sys.platform != "linux":
    pytest.skip("counts and restricts threads as Linux does", allow_module_level=True)

X = np.random.default_rng(0).normal(size=(1024, 200)).astype(np.float32)
y = np.arange(1024) % 2
MANY_CORES = """
    #include <stddef.h>
    #include <string.h>
    int sched_getaffinity(int process, size_t size, void *mask) {
        memset(mask, 0, size);
        memset(mask, 0xff, 8);
        return 0;
    }
"""


def thread_ids():
    return set(os.listdir("/proc/self/task"))


def outputs_after_training(n_threads):
    model = fastnn.MLP([200, 512, 512, 2], n_threads=n_threads)
    model.fit(X, y, 1, 512)
    return model.forward(X)


@pytest.fixture(scope="module")
def on_64_cores(tmp_path_factory):
    """Calls a function of this module in a process whose affinity mask seems to hold 64 cores."""
    if not shutil.which("cc") or "LD_PRELOAD" in os.environ:
        pytest.skip("compiles and preloads a library")
    library = tmp_path_factory.mktemp("cores") / "cores.so"
    compiler = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(compiler, input=MANY_CORES, text=True, check=True)
    return lambda function: run_python(
        f"from tests.pitfalls.test_thread_limits import *; {function.__name__}()",
        LD_PRELOAD=str(library),
        OMP_NUM_THREADS="64",
        OPENBLAS_NUM_THREADS="1",
        KMP_AFFINITY="disabled",
    )


def each_caller_starts_what_it_may_use():
    before, callers = thread_ids(), 3
    together = threading.Barrier(callers, timeout=60)

    def train_and_count(_):
        outputs_after_training(2)
        together.wait()
        started = len(thread_ids() - before) - callers
        together.wait()
        return started

    with ThreadPoolExecutor(callers) as pool:
        assert 1 <= max(pool.map(train_and_count, range(callers))) <= callers


def a_call_starts_what_its_work_can_occupy():
    before = thread_ids()
    fastnn.MLP([200, 32, 2]).forward(X[:128])
    assert len(thread_ids() - before) < 16


def a_limit_is_reached_and_not_passed():
    assert fastnn.build_info()["threads"] == 64
    before = thread_ids()
    for n_threads in (1, 2, 5):
        outputs_after_training(n_threads)
        assert len(thread_ids() - before) == n_threads - 1


def teams_of_different_sizes_share_their_threads():
    model = fastnn.MLP([200, 64, 2], n_threads=8)
    model.forward(X)
    before = thread_ids()
    for rows in (16, 32, 1024):
        model.forward(X[:rows])
    assert thread_ids() == before


@pytest.mark.parametrize(
    "case",
    [
        each_caller_starts_what_it_may_use,
        a_call_starts_what_its_work_can_occupy,
        a_limit_is_reached_and_not_passed,
        teams_of_different_sizes_share_their_threads,
    ],
)
def test_on_many_cores(case, on_64_cores):
    on_64_cores(case)


@measures_the_process
@pytest.mark.parametrize(
    "stack",
    [
        pytest.param("default", marks=pytest.mark.isolated),
        pytest.param("large", marks=pytest.mark.isolated(OMP_STACKSIZE="64M")),
    ],
)
def test_a_call_makes_do_with_the_threads_whose_stacks_fit(stack):
    expected = outputs_after_training(1)
    limit_growth(100)
    for _ in range(2):
        np.testing.assert_array_equal(outputs_after_training(64), expected)
    assert np.ones(16 << 20, np.uint8).all()  # there is still room


SYSTEM_CALLS = {
    "x86_64": {"clone": 56, "clone3": 435, "sched_setaffinity": 203},
    "aarch64": {"clone": 220, "clone3": 435, "sched_setaffinity": 122},
}.get(platform.machine())
KILL, TRY_AGAIN, ALLOW = 0x80000000, 0x50000 | 11, 0x7FFF0000
needs_seccomp = pytest.mark.skipif(not SYSTEM_CALLS, reason="needs the system calls' numbers")


def forbid(names, answer):
    """Add a seccomp filter to this thread, and to those that it starts."""
    load, jump_if_equal, give = 0x20, 0x15, 0x06
    steps = [(load, 0, 0, 0)]
    for name in names:
        steps += [(jump_if_equal, 0, 1, SYSTEM_CALLS[name]), (give, 0, 0, answer)]
    steps.append((give, 0, 0, ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    prctl, zero = ctypes.CDLL(None).prctl, ctypes.c_ulong(0)
    no_new_privileges, set_seccomp = 38, 22
    assert prctl(no_new_privileges, ctypes.c_ulong(1), zero, zero, zero) == 0
    assert prctl(set_seccomp, ctypes.c_ulong(2), program, zero, zero) == 0


@needs_seccomp
@pytest.mark.isolated
def test_a_call_runs_alone_if_no_thread_can_be_made():
    expected, before = outputs_after_training(1), thread_ids()
    forbid(["clone", "clone3"], TRY_AGAIN)
    np.testing.assert_array_equal(outputs_after_training(4), expected)
    assert thread_ids() == before


def train_with_a_crowd():
    """With more threads than cores, and pauses, some are sure to wake on the leader's core."""
    expected = outputs_after_training(1)
    for _ in range(5):
        time.sleep(0.02)
        np.testing.assert_array_equal(outputs_after_training(16), expected)


@needs_seccomp
@pytest.mark.isolated
def test_a_service_that_is_killed_for_setting_its_affinity_trains():
    forbid(["sched_setaffinity"], KILL)
    run_python("from tests.pitfalls.test_thread_limits import *; train_with_a_crowd()")


@needs_seccomp
@pytest.mark.isolated(KMP_AFFINITY="disabled")  # LLVM's runtime sets affinities of its own accord.
def test_that_filter_may_come_after_the_first_threads():
    outputs_after_training(2)
    forbid(["sched_setaffinity"], KILL)
    train_with_a_crowd()


@pytest.mark.isolated
def test_a_team_runs_after_a_subinterpreter_has_existed():
    name = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
    interpreters = importlib.import_module(name)
    interpreters.destroy(interpreters.create())
    np.testing.assert_array_equal(outputs_after_training(2), outputs_after_training(1))
