import ctypes
import platform

import pytest

from fastnn.core import kernels

M_PERTURB = -6


@pytest.fixture
def nan_filled_memory():
    """Where glibc can, it fills fresh memory with NaN, so that reading unwritten scratch shows."""
    glibc = platform.libc_ver()[0] == "glibc"
    if glibc:
        ctypes.CDLL(None).mallopt(M_PERTURB, 256)  # fills with the lowest byte's complement
    yield
    if glibc:
        ctypes.CDLL(None).mallopt(M_PERTURB, 0)


@pytest.fixture
def bfloat16_anywhere():
    """Runs the bfloat16 kernels on processors without the instruction too."""
    kernels.emulate_bfloat16(True)
    yield
    kernels.emulate_bfloat16(False)
