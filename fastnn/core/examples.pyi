from typing import Any

from numpy.typing import ArrayLike, NDArray

from fastnn.core.network import Network

def is_readable(array: NDArray[Any]) -> bool: ...

class UnsortedColumns(ValueError): ...

class Inputs:
    network: Network
    rows: int
    def __init__(
        self,
        network: Network,
        data: NDArray[Any],
        columns: ArrayLike | None = None,
        starts: ArrayLike | None = None,
    ) -> None: ...
    @property
    def always_finite(self) -> bool: ...

class Answers:
    network: Network
    rows: int
    def __init__(
        self,
        network: Network,
        loss: str,
        output: str,
        y: ArrayLike,
        weights: ArrayLike | None = None,
        smoothing: float = 0.0,
    ) -> None: ...
    def mean_loss(self, logits: ArrayLike) -> float: ...
