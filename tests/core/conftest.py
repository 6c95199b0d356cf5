import ctypes
import platform

import pytest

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
