from typing import Any

from numpy.typing import NDArray

from fastnn.core.inputs import Reader
from fastnn.core.network import Network

def forward_row(
    network: Network, reader: Reader, x: object, function: int
) -> NDArray[Any] | None: ...
