import numpy as np
from numpy.typing import NDArray

from fastnn.tables._embedding import Layout

class EmbeddingTrainer:
    def __init__(
        self,
        layout: Layout,
        embedding: NDArray[np.float32],
        scales: NDArray[np.float32],
        row_rates: NDArray[np.float32],
        positions: NDArray[np.float32],
        scale_rate: float,
    ) -> None: ...
