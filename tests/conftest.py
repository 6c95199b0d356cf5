import os
from pathlib import Path

import pytest
from hypothesis import settings

from fastnn.core import kernels

settings.register_profile("fastnn", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("fastnn")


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
