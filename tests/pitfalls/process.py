"""The memory of the process that a test runs in."""

import ctypes
import os
import re
import sys
from pathlib import Path

import pytest

PR_SET_THP_DISABLE = 41

measures_the_process = pytest.mark.skipif(
    sys.platform != "linux" or "ASAN_OPTIONS" in os.environ,
    reason="needs /proc, and an allocator that gives memory back",
)


def _status(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def resident_bytes():
    # Otherwise the kernel may round the heap up to a huge page at any moment.
    ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, *map(ctypes.c_ulong, [1, 0, 0, 0]))
    return _status("RssAnon")


def forbid_access(address, size):
    if sys.platform == "win32":
        no_access, before = 1, ctypes.byref(ctypes.c_ulong())
        assert ctypes.windll.kernel32.VirtualProtect(address, size, no_access, before)
    else:
        assert ctypes.CDLL(None).mprotect(address, size, 0) == 0


def limit_growth(megabytes):
    """Make allocation fail once the address space has grown by this much."""
    import resource

    _, most = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (_status("VmSize") + megabytes * 2**20, most))
