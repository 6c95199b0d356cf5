import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

class Network:
    sizes: tuple[int, ...]
    dtype: np.dtype[Any]
    parameters: NDArray[Any]
    moments: list[NDArray[Any]]
    steps: int
    random_state: int
    n_threads: int | None
    always_threaded: bool
    training_lock: threading.Lock
    def __init__(
        self, sizes: Sequence[int], activations: Sequence[str], dtype: DTypeLike
    ) -> None: ...
    def zeros(self, number: int = 0) -> NDArray[Any]: ...
    def blocks(self, buffer: NDArray[Any]) -> list[NDArray[Any]]: ...
    def is_finite(self) -> bool: ...
    def scale_inputs(self, offset: ArrayLike, scale: ArrayLike) -> None: ...
