from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.core.network import Network

class RandomStream:
    state: int
    def __init__(self, state: int = 0) -> None: ...
    def permutation(self, n: int) -> NDArray[np.int64]: ...

class TrainerState:
    optimizer: Any
    moments: list[NDArray[Any]]
    steps: int
    @property
    def random(self) -> RandomStream: ...
    def restart(self, network: Network, n_moments: int) -> None: ...
