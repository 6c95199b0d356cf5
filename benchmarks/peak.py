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

import fastnn

# Bytes in a vector, chains (enough to hide the latency, too few to spill), and compiler flags.
INSTRUCTION_SETS = {
    "avx512": (64, 24, ["-mavx512f", "-mfma"]),
    "avx2": (32, 12, ["-mavx2", "-mfma"]),
    "neon": (16, 24, []),
}
# Compilers vectorise portable code for the 16 bytes that every 64-bit CPU has.
BASELINE = (16, 12, [])
# The type of the sums, by that of the operands.
SUMS = {"float64": "double", "float32": "float", "bfloat16": "float", "int8": "unsigned"}
OPERAND_BYTES = {"float64": 8, "float32": 4, "bfloat16": 2, "int8": 1}
# By instruction set and operand, where the processor has the instruction: the step and its flag.
DOT_PRODUCTS = {
    ("avx512", "bfloat16"): ("_mm512_dpbf16_ps(c, (__m512bh)a, (__m512bh)b)", "-mavx512bf16"),
    ("avx512", "int8"): ("_mm512_dpbusd_epi32((__m512i)c, (__m512i)a, (__m512i)b)", "-mavx512vnni"),
    ("neon", "int8"): ("vdotq_u32(c, (uint8x16_t)a, (uint8x16_t)b)", "-march=armv8.2-a+dotprod"),
}
# x86 without VNNI takes three instructions. They read the chain, so none can leave the loop.
INT8_IN_PAIRS = (
    "c + (vector)_mm{0}_madd_epi16(_mm{0}_maddubs_epi16((__m{0}i)c, (__m{0}i)a), (__m{0}i)b)"
)
ITERATIONS = 3_000_000
FIRST_ATTEMPTS, LATER_ATTEMPTS = 20, 3


def choose_step(instruction_set: str, operand: str) -> tuple[str, str, list[str]]:
    """The fastest way to multiply `operand`: the type it really runs in, its C, and its flags."""
    if operand in fastnn.build_info()["dot_products"]:
        step, flag = DOT_PRODUCTS[instruction_set, operand]
        return operand, step, [flag]
    if operand == "int8" and instruction_set == "avx2":
        return operand, INT8_IN_PAIRS.format(256), []
    if operand == "int8" and instruction_set == "avx512":
        return operand, INT8_IN_PAIRS.format(512), ["-mavx512bw"]
    return "float64" if operand == "float64" else "float32", "c * a + b", []


@functools.cache
def build_loop(instruction_set: str, operand: str) -> tuple[Callable[..., float], int]:
    """The compiled loop, and the operations in each of its iterations."""
    vector_bytes, chains, flags = INSTRUCTION_SETS.get(instruction_set, BASELINE)
    operand, step, step_flags = choose_step(instruction_set, operand)
    lanes = vector_bytes // max(4, OPERAND_BYTES[operand])
    macros = {"SUM": SUMS[operand], "LANES": lanes, "CHAINS": chains, "STEP": step}
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "peak.so")
        command = [*shlex.split(os.environ.get("CC", "cc")), "-O3", "-ffp-contract=fast", *flags]
        command += [
            *step_flags,
            *(f"-D{n}={value}" for n, value in macros.items()),
            "-shared",
            "-fPIC",
        ]
        subprocess.run([*command, Path(__file__).with_suffix(".c"), "-o", library], check=True)
        loop = ctypes.CDLL(str(library)).multiply_add
    loop.argtypes = [ctypes.c_long, ctypes.c_double, ctypes.c_double]
    loop.restype = ctypes.c_double
    return loop, 2 * vector_bytes // OPERAND_BYTES[operand] * chains


class Peak:
    """Operations per second on all cores: the best seen in a run, as noise can only lower it."""

    def __init__(self, instruction_set: str, threads: int) -> None:
        self.instruction_set = instruction_set
        self.threads = threads
        self.best: dict[str, float] = {}

    def measure(self, operand: str) -> float:
        loop, operations = build_loop(self.instruction_set, operand)
        with ThreadPoolExecutor(self.threads) as pool:
            for _ in range(LATER_ATTEMPTS if operand in self.best else FIRST_ATTEMPTS):
                start = time.perf_counter()
                list(pool.map(lambda _: loop(ITERATIONS, 0.5, 1.0), range(self.threads)))
                rate = self.threads * ITERATIONS * operations / (time.perf_counter() - start)
                self.best[operand] = max(rate, self.best.get(operand, 0.0))
        return self.best[operand]
