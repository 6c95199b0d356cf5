from typing import Any

from numpy.typing import NDArray

from fastnn.core.inputs import Inputs
from fastnn.core.network import Network

def predict(
    network: Network, inputs: Inputs, function: str = "identity", depth: int | None = None
) -> NDArray[Any]: ...
