import numpy as np
from numpy.typing import NDArray

from fastnn.core.inputs import Inputs
from fastnn.tables._embedding import Layout

class EmbeddedInputs(Inputs):
    def __init__(
        self,
        layout: Layout,
        embedding: NDArray[np.float32],
        scales: NDArray[np.float32],
        row_rates: NDArray[np.float32],
        positions: NDArray[np.float32],
        batch_size: int,
    ) -> None: ...
