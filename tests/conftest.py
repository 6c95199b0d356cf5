import inspect
import multiprocessing
import os
from pathlib import Path

import pytest
from hypothesis import settings

import fastnn
from fastnn.core import kernels
from tests.helpers import CAN_FORK, call_in_own_group, kill_group

settings.register_profile("fastnn", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("fastnn")

TIME_LIMIT = 300  # Only a hang reaches it, even on a busy machine or under a sanitizer.


def pytest_report_header():
    return f"fastnn: {Path(fastnn.__file__).parent}, {fastnn.build_info()}"


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Runs a test marked `isolated` in its own process, with the marker's environment variables."""
    marker = pyfuncitem.get_closest_marker("isolated")
    if marker is None:
        return None
    test = pyfuncitem.obj
    arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}
    # OpenMP reads its variables as it loads, so they need a new interpreter. Forking is quicker.
    context = multiprocessing.get_context(
        "forkserver" if CAN_FORK and not marker.kwargs else "spawn"
    )
    if CAN_FORK:
        context.set_forkserver_preload(["pytest", "pandas", "fastnn.neuralnet", "fastnn.sklearn"])
    process = context.Process(target=call_in_own_group, args=(test, arguments))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in marker.kwargs.items():
            patch.setenv(name, value)
        process.start()
    try:
        process.join(TIME_LIMIT)
        status = process.exitcode
    finally:
        kill_group(process)
    assert status == 0, "the test hung" if status is None else f"the test ended with {status}"
    return True


@pytest.fixture(scope="session")
def data_dir():
    """The folder that holds `mnist/` and `article/`, which are not part of the project."""
    folder = os.environ.get("FASTNN_TEST_DATA")
    if not folder:
        pytest.skip("set FASTNN_TEST_DATA to a folder that holds mnist/ and article/")
    return Path(folder)


@pytest.fixture(params=kernels.instruction_sets())
def instruction_set(request):
    """Runs a test on the kernels of each instruction set that this machine has."""
    before = kernels.instruction_set()
    kernels.limit_instruction_set(request.param)
    yield request.param
    kernels.limit_instruction_set(before)
