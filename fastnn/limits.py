"""Limits on a network's size: far above real use, and checked before anything is allocated."""

from collections.abc import Sequence
from itertools import pairwise
from numbers import Integral

MAX_WIDTH = 2**27
MAX_LAYERS = 1000
MAX_PARAMETERS = 2**33
MAX_THREADS = 1024


def check_sizes(sizes: Sequence[int]) -> None:
    """Refuse layer sizes, the input's first, that describe no network or one beyond the limits."""
    if len(sizes) < 2:
        raise ValueError("a network needs at least two sizes: its input's and its output's")
    if len(sizes) > MAX_LAYERS + 1:
        raise ValueError(f"{len(sizes) - 1} layers are more than the limit of {MAX_LAYERS}")
    for size in sizes:
        if not isinstance(size, Integral) or not 1 <= int(size) <= MAX_WIDTH:
            raise ValueError(
                f"a layer's size must be a whole number from 1 to {MAX_WIDTH:,}, not {size!r}"
            )
    parameters = sum((int(fan_in) + 1) * int(fan_out) for fan_in, fan_out in pairwise(sizes))
    if parameters > MAX_PARAMETERS:
        raise ValueError(f"{parameters:,} parameters are more than the limit of {MAX_PARAMETERS:,}")
