"""Builds the Cython core, and the one kernel source once per instruction set and dtype.

docs/building.md describes the environment variables read here.
"""

import copy
import os
import platform
import sys
import sysconfig
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError
from setuptools.modified import newer_group

MSVC = sys.platform == "win32"
THREADED_MODULE = "fastnn.core.runtime.team"  # the only one that OpenMP is enabled for
C_FILES = sorted(str(path) for path in Path("src_c").rglob("*.[ch]"))


def is_on(variable: str, default: bool = False) -> bool:
    return os.environ[variable] != "0" if os.environ.get(variable) else default


# Here and not in CFLAGS, which a user's own would replace. Contraction is off so that every
# multiply-add is one that the source asks for, and edges round exactly as whole tiles do.
# /GL- keeps Microsoft's linker from mixing code that was compiled for different instruction sets.
FLAGS = (
    ["/O2", "/GL-", "/utf-8", "/std:c11", "/experimental:c11atomics"]
    if MSVC
    else ["-O3", "-g0", "-std=gnu11", "-ffp-contract=off", "-fno-math-errno", "-fvisibility=hidden"]
)
# Python's own flags may make signed overflow wrap, which would hide it from the sanitizer.
SANITIZERS = (
    ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-fno-wrapv", "-O1", "-g1"]
    if is_on("FASTNN_SANITIZE")
    else []
)
WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-Werror"] if is_on("FASTNN_WERROR") else []
AVX2 = ["/arch:AVX2"] if MSVC else ["-mavx2", "-mfma", "-mprfchw"]
AVX512 = (
    ["/arch:AVX512"] if MSVC else [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"]
)
OPENMP_COMPILE, OPENMP_LINK = {
    "darwin": (["-Xpreprocessor", "-fopenmp"], ["-lomp"]),
    "win32": (["/openmp"], []),
}.get(sys.platform, (["-fopenmp"], ["-fopenmp"]))

TARGET = sysconfig.get_platform()
if TARGET.endswith("universal2"):  # The kernels' flags suit one architecture at a time.
    TARGET = os.environ.setdefault("ARCHFLAGS", f"-arch {platform.machine()}")


def instruction_sets() -> dict[str, list[str]]:
    if TARGET.endswith(("x86_64", "amd64")):
        return {"scalar": [], "avx2": AVX2, "avx512": AVX512}
    if TARGET.endswith(("aarch64", "arm64")):
        return {"scalar": [], "neon": []}
    return {"scalar": []}


def narrow_variants() -> Iterator[tuple[str, str, list[str]]]:
    """The name, instruction set and flags of each table of kernels for bfloat16 and int8."""
    for isa, flags in instruction_sets().items():
        yield isa, isa, flags
        if isa == "avx512" and not MSVC:
            with_int8 = [*flags, "-mavx512vnni", "-DHAS_INT8_DOT"]
            yield "avx512_vnni", isa, with_int8
            yield "avx512_bf16", isa, [*with_int8, "-mavx512bf16", "-DHAS_BFLOAT16_DOT"]
        if isa == "neon" and not MSVC:
            yield "neon_dot", isa, ["-march=armv8.2-a+dotprod", "-DHAS_INT8_DOT"]


def extension(source: Path) -> Extension:
    return Extension(
        ".".join(source.with_suffix("").parts),
        [str(source)],
        include_dirs=["src_c", numpy.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
        depends=C_FILES,
        extra_compile_args=FLAGS + SANITIZERS,
        extra_link_args=SANITIZERS,
    )


def c_units() -> Iterator[tuple[str, str, list[str]]]:
    """The name, source and flags of each object that src_c compiles to."""
    yield "baseline", "src_c/dispatch.c", []
    for (isa, flags), bits in product(instruction_sets().items(), (32, 64)):
        macros = [f"-DISA_{isa.upper()}", f"-DREAL_BITS={bits}", f"-DKERNELS=kernels_{isa}_{bits}"]
        yield f"{isa}_{bits}", "src_c/kernels.c", flags + macros
    for name, isa, flags in narrow_variants():
        macros = [f"-DISA_{isa.upper()}", f"-DKERNELS=narrow_{name}"]
        yield f"narrow_{name}", "src_c/narrow_kernels.c", flags + macros


class BuildWithKernels(build_ext):
    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()
        # Were it renamed, the build would silently lack OpenMP.
        assert THREADED_MODULE in (ext.name for ext in self.extensions)

    def build_extensions(self) -> None:
        if MSVC and not self.compiler.initialized:  # or the threads below would race to
            self.compiler.initialize()
        super().build_extensions()

    def build_extension(self, ext: Extension) -> None:
        if ext.name == "fastnn.core.kernels":
            with ThreadPoolExecutor(self.parallel) as pool:
                jobs = [pool.submit(self.compile_object, *unit) for unit in c_units()]
            ext.extra_objects = [job.result() for job in jobs]
        if ext.name != THREADED_MODULE or not self.try_with_openmp(ext):
            super().build_extension(ext)

    def try_with_openmp(self, ext: Extension) -> bool:
        """Opt-in on macOS, where a second copy of the runtime crashes the process."""
        if not is_on("FASTNN_OPENMP", default=sys.platform != "darwin"):
            return False
        threaded = copy.copy(ext)
        threaded.extra_compile_args = ext.extra_compile_args + OPENMP_COMPILE
        threaded.extra_link_args = ext.extra_link_args + OPENMP_LINK
        try:
            super().build_extension(threaded)
        except (CompileError, LinkError):
            if is_on("FASTNN_OPENMP"):
                raise
            self.warn("this compiler lacks OpenMP, so fastnn will use native threads")
            return False
        return True

    def compile_object(self, name: str, source: str, flags: list[str]) -> str:
        folder = f"{self.build_temp}/{name}"
        (target,) = self.compiler.object_filenames([source], output_dir=folder)
        if self.force or newer_group(C_FILES, target):
            flags = FLAGS + SANITIZERS + WARNINGS + flags
            self.compiler.compile([source], output_dir=folder, extra_postargs=flags)
        return target


setup(
    cmdclass={"build_ext": BuildWithKernels},
    ext_modules=cythonize(
        [extension(source) for source in sorted(Path("fastnn").rglob("*.pyx"))],
        build_dir="build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "infer_types": True,
            "auto_pickle": False,
        },
    ),
)
