"""OpenMP's settings, where fastnn has to read them itself."""

import os
import re
import threading
from contextlib import suppress


def openmp_stack_bytes() -> int:
    """The stack that OpenMP gives each thread that it starts, or 0 for the system's default."""
    text = os.environ.get("OMP_STACKSIZE") or os.environ.get("GOMP_STACKSIZE", "")
    size = re.fullmatch(r"\s*(\d{1,9})\s*([bkmg]?)\s*", text.lower())
    return int(size[1]) << 10 * "bkmg".index(size[2] or "k") if size else 0


def _threads_in_environment() -> int:
    outermost = re.fullmatch(r"\s*([1-9]\d{0,8})\s*(,.*)?", os.environ.get("OMP_NUM_THREADS", ""))
    return int(outermost[1]) if outermost else os.cpu_count() or 1


class _Limit(threading.local):
    threads = _threads_in_environment()


# Stands in for `omp_get_max_threads` in a build without OpenMP. Each thread has its own, as there.
native_limit = _Limit()


def share_limit_with_threadpoolctl() -> None:
    """Let threadpoolctl, if it is installed, read and set `native_limit` as it does OpenMP's."""
    with suppress(ImportError):
        from threadpoolctl import LibController, register

        class Controller(LibController):  # type: ignore[misc]
            user_api, internal_api = "openmp", "fastnn"
            # It finds a pool by its library, which is the module `team`.
            filename_prefixes, check_symbols = ("team.",), ("PyInit_team",)

            def get_num_threads(self) -> int:
                return native_limit.threads

            def set_num_threads(self, num_threads: int) -> None:
                native_limit.threads = num_threads

            def get_version(self) -> None:
                return None

        register(Controller)
