from typing import Any

from numpy.typing import NDArray

from fastnn.core.network import Network

MOST_INT8_INPUTS: int

class FrozenNetwork(Network):
    def set_layer(
        self, number: int, weights: NDArray[Any], biases: NDArray[Any], in_bfloat16: bool
    ) -> None: ...
    def set_int8_layer(
        self,
        number: int,
        weights: NDArray[Any],
        biases: NDArray[Any],
        scales: NDArray[Any],
        input_factors: NDArray[Any],
    ) -> None: ...
