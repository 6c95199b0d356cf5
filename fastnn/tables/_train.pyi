import numpy as np
from numpy.typing import NDArray

from fastnn.core.network import Network
from fastnn.core.targets import Targets
from fastnn.tables._embedding_trainer import EmbeddingTrainer

class MemberTrainer:
    def __init__(
        self,
        embedding: EmbeddingTrainer,
        network: Network,
        targets: Targets,
        batch_size: int,
        dropout: float,
        weight_decay: float,
        key: int,
    ) -> None: ...
    def run(self, order: NDArray[np.int64], rates: NDArray[np.float64]) -> float: ...
