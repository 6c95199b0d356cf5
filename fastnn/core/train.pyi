from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn.core.inputs import Inputs
from fastnn.core.network import Network
from fastnn.core.targets import Targets
from fastnn.core.trainer_state import TrainerState

class Trainer:
    def __init__(
        self,
        network: Network,
        inputs: Inputs,
        targets: Targets,
        batch_size: int,
        optimizer: str,
        *,
        state: TrainerState | None = None,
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
        destination: NDArray[Any] | None = None,
        per_batch_weights: bool = False,
        lazy: bool = False,
        bfloat16: bool = False,
    ) -> None: ...
    def run(self, order: NDArray[np.int64] | None, rates: ArrayLike) -> tuple[float, float]: ...
