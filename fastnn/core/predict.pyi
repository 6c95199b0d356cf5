from typing import Any

from numpy.typing import NDArray

from fastnn.core.inputs import Inputs
from fastnn.core.network import Network

class NonFiniteOutputs(ValueError): ...

def predict(
    network: Network,
    inputs: Inputs,
    function: str = "identity",
    first: int = 0,
    end: int | None = None,
) -> NDArray[Any]: ...
def hidden_outputs(network: Network, inputs: Inputs) -> list[NDArray[Any]]: ...
def input_gradients(
    network: Network, inputs: Inputs, function: str, d_outputs: NDArray[Any] | None
) -> NDArray[Any]: ...
