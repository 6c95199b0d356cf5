"""The choice of examples, made in bulk exactly as the article's program makes it one at a time."""

import random

import numpy as np
from numpy.typing import NDArray

# Below this many indices, calling `randint` for each is quicker than setting up arrays.
_FEW = 16


class Drawer:
    """Hands out indices into `size` examples: at random, or in turn from the first."""

    def __init__(self, size: int, order: str) -> None:
        if order not in ("random", "sequential"):
            raise ValueError(f"order must be 'random' or 'sequential', got {order!r}")
        self._size, self._random, self._drawn = size, order == "random", 0

    def draw_one(self) -> int:
        self._drawn += 1
        return random.randint(0, self._size - 1) if self._random else (self._drawn - 1) % self._size

    def draw(self, count: int) -> NDArray[np.int64]:
        self._drawn += count
        if self._random:
            return _random_indices(self._size, count)
        return np.arange(self._drawn - count, self._drawn, dtype=np.int64) % self._size


def _random_indices(size: int, count: int) -> NDArray[np.int64]:
    """What `count` calls of `random.randint(0, size - 1)` give, leaving the generator as they do.

    Each call takes the top bits of a 32-bit word, and tries again if they are out of range. So
    drawing no more words than there are indices still to find never draws a word too many.
    """
    indices, found, bits = np.empty(count, np.int64), 0, size.bit_length()
    while (missing := count - found) > _FEW and bits <= 32:
        words = random.getrandbits(32 * missing).to_bytes(4 * missing, "little")
        candidates = np.frombuffer(words, "<u4") >> (32 - bits)
        accepted = candidates.compress(candidates < size)
        indices[found : found + len(accepted)] = accepted
        found += len(accepted)
    indices[found:] = [random.randint(0, size - 1) for _ in range(missing)]
    return indices
