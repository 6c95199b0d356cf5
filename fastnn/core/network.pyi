from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastnn.core.runtime.team import Threads

class Network:
    sizes: tuple[int, ...]
    dtype: np.dtype[Any]
    parameters: NDArray[Any]
    threads: Threads
    def __init__(
        self, sizes: Sequence[int], activations: Sequence[str], dtype: DTypeLike
    ) -> None: ...
    def zeros(self, number: int = 0) -> NDArray[Any]: ...
    def blocks(self, buffer: NDArray[Any]) -> list[NDArray[Any]]: ...
    def is_finite(self) -> bool: ...
    def set_hidden_activation(self, activation: str) -> None: ...
