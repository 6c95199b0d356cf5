from typing import Any

from numpy.typing import ArrayLike, DTypeLike, NDArray

class Targets:
    rows: int
    def __init__(
        self,
        width: int,
        dtype: DTypeLike,
        loss: str,
        output: str,
        y: NDArray[Any],
        weights: ArrayLike | None = None,
        smoothing: float = 0.0,
        settings: ArrayLike | None = None,
    ) -> None: ...
    def total_loss(self, logits: ArrayLike, first: int = 0) -> float: ...
