from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn.core.examples import Answers, Inputs
from fastnn.core.network import Network

class Trainer:
    def __init__(
        self,
        inputs: Inputs,
        answers: Answers,
        batch_size: int,
        rule: str,
        *,
        beta_1: float = 0,
        beta_2: float = 0,
        epsilon: float = 0,
        nesterov: bool = False,
        l2: float = 0,
        weight_decay: float = 0,
        loss_scale: float = 1,
        averaged: bool = True,
        layer_scales: ArrayLike | None = None,
        dropout: ArrayLike | None = None,
        target: NDArray[Any] | None = None,
        per_batch_weights: bool = False,
    ) -> None: ...
    def run(self, order: NDArray[np.int64] | None, rates: ArrayLike) -> tuple[float, float]: ...

def shuffled(network: Network, rows: int) -> NDArray[np.int64]: ...
