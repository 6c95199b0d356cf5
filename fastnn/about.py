"""What this installation of fastnn can do."""

from typing import Any

from fastnn.core import kernels
from fastnn.core.runtime import team

__version__ = "0.1.0"


def build_info() -> dict[str, Any]:
    """The version, the instruction set in use and those available, OpenMP, and the thread limit."""
    return {
        "version": __version__,
        "instruction_set": kernels.instruction_set(),
        "instruction_sets": kernels.instruction_sets(),
        "dot_products": kernels.dot_products(),
        "openmp": team.OPENMP,
        "threads": team.default_threads(),
    }
