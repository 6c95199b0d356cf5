"""A library in a process of its own, which is stopped whenever it is not its turn.

The process lives through all rounds, so it compiles once. Stopping it keeps the threads that
OpenMP, BLAS and ONNX Runtime leave spinning from taking a core from the next library.
"""

import contextlib
import ctypes
import importlib
import os
import pickle
import re
import signal
import statistics
import subprocess
import sys
import time
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.libraries import Job
from benchmarks.workloads import Workload

ROOT = Path(__file__).parent.parent
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "PJRT_NPROC")
# Some containers set these, and they tie NumPy to the kernels of an older CPU.
HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
# By default glibc maps and unmaps large tensors in every step, which can double PyTorch's time.
KEEP_MEMORY = dict.fromkeys(["MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"], "1000000000")
# ONNX Runtime has no such switch.
HELD_TO_AVX2 = {
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


@dataclass(frozen=True)
class Entrant:
    """The function `call` of `benchmarks.libraries.<library>`, on a workload."""

    library: str
    call: str
    workload: Workload
    threads: int | None = None  # None leaves the choice to the library.
    form: str = ""
    # Of the products, where it is not left to the dtype. fastnn predicts with a model frozen in it.
    precision: str = ""


@dataclass(frozen=True)
class FirstCall:
    """What the first call shows. Memory is in bytes, and known only on Linux."""

    score: float | None
    peak_memory: int | None
    added_memory: int | None
    # Per unit, with any compilation.
    seconds: float


class WorkerError(RuntimeError):
    """A library raised, or its process died."""


def environment_of(library: str, threads: int | None) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name not in HANDICAPS}
    if threads:
        environment |= dict.fromkeys(THREAD_VARIABLES, str(threads))
    if library == "torch":
        environment |= KEEP_MEMORY
    if os.environ.get("FASTNN_ISA") == "avx2":
        environment |= HELD_TO_AVX2
    return environment | {"JAX_PLATFORMS": "cpu"}


class Worker:
    """The parent's end: `ask(name, ...)` calls that method of the `Server` in the child."""

    def __init__(self, library: str, threads: int | None) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-c", "from benchmarks.worker import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=ROOT,
            env=environment_of(library, threads),
            # The system hangs up on a stopped group whose parent dies, so none is left behind.
            process_group=0,
        )

    def ask(self, method: str, *arguments: Any) -> Any:
        try:
            self.signal(signal.SIGCONT)
            pickle.dump((method, arguments), self.process.stdin)
            self.process.stdin.flush()
            error, answer = pickle.load(self.process.stdout)
        except (EOFError, BrokenPipeError):
            raise WorkerError(f"the process ended with status {self.process.wait()}") from None
        self.signal(signal.SIGSTOP)
        if error:
            raise WorkerError(error)
        return answer

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def signal(self, number: int) -> None:
        """Signal the process and the compilers that it may have started."""
        if self.alive:
            os.killpg(self.process.pid, number)

    def close(self) -> None:
        self.signal(signal.SIGKILL)
        self.process.communicate()


def memory(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def reset_peak_memory() -> int | None:
    """Hand freed memory back, restart the high-water mark, and return what is resident."""
    with contextlib.suppress(OSError, AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        return memory("VmRSS")
    return None


def timed(job: Job, state: Any) -> tuple[Any, float]:
    """What the job returns, and its seconds per unit."""
    start = time.perf_counter()
    result = job.run(state)
    elapsed = time.perf_counter() - start
    return result, (job.seconds(result) if job.seconds else elapsed) / job.units


class Server:
    """The child's end, which holds the jobs of the current race."""

    def __init__(self) -> None:
        self.jobs: dict[Entrant, Job] = {}

    def prepare(self, entrant: Entrant) -> FirstCall:
        module = importlib.import_module(f"benchmarks.libraries.{entrant.library}")
        options = {key: value for key in ("form", "precision") if (value := getattr(entrant, key))}
        job = self.jobs[entrant] = getattr(module, entrant.call)(entrant.workload, **options)
        state = job.start()
        before = reset_peak_memory()
        result, seconds = timed(job, state)
        peak = before and memory("VmHWM")
        return FirstCall(job.score and job.score(result), peak, before and peak - before, seconds)

    def time(self, entrant: Entrant, at_least: float) -> float:
        """Seconds per unit: the median of as many calls as fit in `at_least` seconds, or one."""
        job, seconds = self.jobs[entrant], []
        deadline = time.perf_counter() + at_least
        while not seconds or time.perf_counter() < deadline:
            seconds.append(timed(job, job.start())[1])
        return statistics.median(seconds)

    def keep(self, entrants: list[Entrant]) -> None:
        """Free every other job."""
        self.jobs = {entrant: job for entrant, job in self.jobs.items() if entrant in entrants}


def serve() -> None:
    # Answers get the pipe to themselves: whatever a library prints goes to standard error.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    server = Server()
    while sys.stdin.buffer.peek(1):
        method, arguments = pickle.load(sys.stdin.buffer)
        try:
            reply = None, getattr(server, method)(*arguments)
        except Exception:
            reply = traceback.format_exc(), None
        pickle.dump(reply, answers)
        answers.flush()
