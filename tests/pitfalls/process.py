"""The memory of the process that a test runs in."""

import os
import resource
import sys
from pathlib import Path

import pytest

measures_the_process = pytest.mark.skipif(
    sys.platform != "linux" or "ASAN_OPTIONS" in os.environ,
    reason="needs /proc, and an allocator that gives memory back",
)


def _mapped_and_resident():
    return [int(n) * resource.getpagesize() for n in Path("/proc/self/statm").read_text().split()]


def resident_bytes():
    return _mapped_and_resident()[1]


def limit_growth(megabytes):
    """Make allocation fail once the address space has grown by this much."""
    _, most = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (_mapped_and_resident()[0] + megabytes * 2**20, most))
