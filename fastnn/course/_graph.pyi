from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn.core.inputs import Inputs

class Graph:
    def __init__(
        self, n_inputs: int, activations: Sequence[int], fan_ins: ArrayLike, sources: ArrayLike
    ) -> None: ...

def evaluate(
    graph: Graph, parameters: NDArray[np.float64], inputs: Inputs, nodes: ArrayLike
) -> NDArray[np.float64]: ...

class Backpropagation:
    gradient: NDArray[np.float64]
    def __init__(
        self,
        graph: Graph,
        parameters: NDArray[np.float64],
        inputs: Inputs,
        outputs: ArrayLike,
        targets: NDArray[np.float64],
        batch_size: int,
    ) -> None: ...
    def accumulate(self) -> float: ...
    def descend(
        self,
        order: NDArray[np.int64] | None,
        rate: float,
        beta_1: float,
        nesterov: bool,
        velocity: NDArray[np.float64] | None,
    ) -> float: ...
