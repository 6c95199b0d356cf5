"""Builds the Cython core, and the one kernel source once per instruction set and dtype.

FASTNN_OPENMP=0 builds without threads; FASTNN_WERROR=1 makes warnings in src_c errors.
"""

import os
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.modified import newer_group

MSVC = sys.platform == "win32"
HEADERS = sorted(str(path) for path in Path("src_c").rglob("*.h"))

# Here and not in CFLAGS, which a user's own would replace. Contraction is off so that every
# multiply-add is one that the source asks for, and edges round exactly as whole tiles do.
FLAGS = (
    ["/O2", "/std:c11", "/experimental:c11atomics"]
    if MSVC
    else ["-O3", "-std=gnu11", "-ffp-contract=off", "-fno-math-errno", "-fvisibility=hidden"]
)
WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-Werror"] if os.environ.get("FASTNN_WERROR") else []
AVX2 = ["/arch:AVX2"] if MSVC else ["-mavx2", "-mfma"]
AVX512 = (
    ["/arch:AVX512"] if MSVC else [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"]
)


def instruction_sets() -> dict[str, list[str]]:
    platform = sysconfig.get_platform()
    if platform.endswith(("x86_64", "amd64")):
        return {"scalar": [], "avx2": AVX2, "avx512": AVX512}
    if platform.endswith(("aarch64", "arm64")):
        return {"scalar": [], "neon": []}
    return {"scalar": []}


def openmp_flags() -> tuple[list[str], list[str]]:
    """To compile and to link. Apple's compiler has no runtime of its own, so there it is opt-in."""
    if os.environ.get("FASTNN_OPENMP", "0" if sys.platform == "darwin" else "1") == "0":
        return [], []
    if sys.platform == "darwin":
        return ["-Xpreprocessor", "-fopenmp"], ["-lomp"]
    return (["/openmp"], []) if MSVC else (["-fopenmp"], ["-fopenmp"])


def extension(source: Path) -> Extension:
    compile_flags, link_flags = openmp_flags() if source.stem == "team" else ([], [])
    return Extension(
        ".".join(source.with_suffix("").parts),
        [str(source), *(["src_c/dispatch.c"] if source.stem == "kernels" else [])],
        include_dirs=["src_c", numpy.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
        depends=HEADERS,
        extra_compile_args=FLAGS + compile_flags,
        extra_link_args=link_flags,
    )


class BuildWithKernels(build_ext):
    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()

    def build_extension(self, ext: Extension) -> None:
        if ext.name == "fastnn.core.kernels":
            variants = [(name, bits) for name in instruction_sets() for bits in (32, 64)]
            with ThreadPoolExecutor(self.parallel) as pool:
                ext.extra_objects = list(pool.map(self.compile_kernels, variants))
        super().build_extension(ext)

    def compile_kernels(self, variant: tuple[str, int]) -> str:
        name, bits = variant
        sources, folder = ["src_c/kernels.c"], f"{self.build_temp}/{name}_{bits}"
        (target,) = self.compiler.object_filenames(sources, output_dir=folder)
        if self.force or newer_group(sources + HEADERS, target):
            self.compiler.compile(
                sources,
                output_dir=folder,
                macros=[
                    (f"ISA_{name.upper()}", None),
                    ("REAL_BITS", str(bits)),
                    ("KERNELS", f"kernels_{name}_{bits}"),
                ],
                extra_postargs=FLAGS
                + WARNINGS
                + instruction_sets()[name]
                + ([] if MSVC else ["-g0"]),
            )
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
