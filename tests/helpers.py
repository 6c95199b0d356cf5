"""Comparisons and subprocesses shared by the tests."""

import os
import signal
import subprocess
import sys
import textwrap
from contextlib import suppress

import numpy as np
import pytest

CAN_FORK = hasattr(os, "fork")
needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs system calls that Windows lacks")


def assert_close(actual, expected, tolerance):
    """Require equal shapes and an error within `tolerance` times the largest expected value."""
    actual, expected = np.asarray(actual, np.float64), np.asarray(expected, np.float64)
    assert actual.shape == expected.shape
    assert np.isfinite(expected).all()
    error = np.max(np.abs(actual - expected), initial=0.0)
    assert error <= tolerance * np.max(np.abs(expected), initial=0.0), f"off by {error:g}"


def run_python(code, timeout=120, **environment):
    """Run code that might hang or crash in its own interpreter, and return what it prints."""
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def call_in_own_group(function, arguments):
    """So that whatever the function starts can be ended with it."""
    if CAN_FORK:
        os.setpgid(0, 0)
    function(**arguments)


def kill_group(process):
    if CAN_FORK:
        # macOS refuses a group in which only the dead are left.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    else:
        process.kill()
