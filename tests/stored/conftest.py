import pytest

from fastnn.core import kernels


@pytest.fixture(autouse=True)
def portable_kernels():
    """A model in bfloat16 also rounds its inputs where the processor has the instruction."""
    before = kernels.instruction_set()
    kernels.limit_instruction_set("scalar")
    yield
    kernels.limit_instruction_set(before)
