"""The machine's multiply-add peak, measured with the loop in peak.c."""

import ctypes
import functools
import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

# Bytes in a vector, chains (enough to hide the latency, too few to spill), and compiler flags.
INSTRUCTION_SETS = {
    "avx512": (64, 24, ["-mavx512f", "-mfma"]),
    "avx2": (32, 12, ["-mavx2", "-mfma"]),
    "neon": (16, 24, []),
}
# Compilers vectorise portable code for the 16 bytes that every 64-bit CPU has.
BASELINE = (16, 12, [])
ITERATIONS = 3_000_000
FIRST_ATTEMPTS, LATER_ATTEMPTS = 20, 3


@functools.cache
def build_loop(instruction_set: str, dtype: str) -> tuple[Callable[..., float], int]:
    """The compiled loop, and the operations in each of its iterations."""
    vector_bytes, chains, flags = INSTRUCTION_SETS.get(instruction_set, BASELINE)
    lanes = vector_bytes // np.dtype(dtype).itemsize
    real = "float" if dtype == "float32" else "double"
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "peak.so")
        command = [*shlex.split(os.environ.get("CC", "cc")), "-O3", "-ffp-contract=fast", *flags]
        command += [f"-DREAL={real}", f"-DLANES={lanes}", f"-DCHAINS={chains}", "-shared", "-fPIC"]
        subprocess.run([*command, Path(__file__).with_suffix(".c"), "-o", library], check=True)
        loop = ctypes.CDLL(str(library)).multiply_add
    loop.argtypes = [ctypes.c_long, ctypes.c_double, ctypes.c_double]
    loop.restype = ctypes.c_double
    return loop, 2 * lanes * chains


class Peak:
    """Operations per second on all cores: the best seen in a run, as noise can only lower it."""

    def __init__(self, instruction_set: str, threads: int) -> None:
        self.instruction_set = instruction_set
        self.threads = threads
        self.best: dict[str, float] = {}

    def measure(self, dtype: str) -> float:
        loop, operations = build_loop(self.instruction_set, dtype)
        with ThreadPoolExecutor(self.threads) as pool:
            for _ in range(LATER_ATTEMPTS if dtype in self.best else FIRST_ATTEMPTS):
                start = time.perf_counter()
                list(pool.map(lambda _: loop(ITERATIONS, 0.5, 1.0), range(self.threads)))
                rate = self.threads * ITERATIONS * operations / (time.perf_counter() - start)
                self.best[dtype] = max(rate, self.best.get(dtype, 0.0))
        return self.best[dtype]
