from numpy.typing import ArrayLike, DTypeLike

class Targets:
    rows: int
    def __init__(
        self,
        width: int,
        dtype: DTypeLike,
        loss: str,
        output: str,
        y: ArrayLike,
        weights: ArrayLike | None = None,
        smoothing: float = 0.0,
        settings: ArrayLike | None = None,
    ) -> None: ...
    def total_loss(self, logits: ArrayLike, first: int = 0) -> float: ...
