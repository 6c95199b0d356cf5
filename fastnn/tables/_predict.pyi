from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.core.network import Network
from fastnn.core.runtime.team import Threads
from fastnn.tables._embedding import Layout

class Ensemble:
    threads: Threads
    def __init__(
        self, layout: Layout, networks: Sequence[Network], embeddings: Sequence[NDArray[np.float32]]
    ) -> None: ...
    def run(self, positions: NDArray[np.float32], function: str = ...) -> NDArray[np.float32]: ...
    def run_columns(
        self, columns: list[NDArray[np.float64]], function: str
    ) -> NDArray[np.float32]: ...
    def run_row(self, row: Any, columns: tuple[Any, ...], function: int) -> NDArray[np.float32]: ...
