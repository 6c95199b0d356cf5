from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_WIDTH: int

class Layout:
    count: int
    rows: int
    width: int
    def __init__(self, features: Sequence[Any]) -> None: ...
    def zeros(self) -> NDArray[np.float32]: ...
    def locate(self, column: NDArray[np.float64]) -> NDArray[np.float32]: ...
    def embed(
        self, embedding: NDArray[np.float32], positions: NDArray[np.float32]
    ) -> NDArray[np.float32]: ...

def factorize(values: list[Any]) -> tuple[list[Any], NDArray[np.intp]]: ...
