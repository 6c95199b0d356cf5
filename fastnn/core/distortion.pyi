from typing import Any

from numpy.typing import NDArray

from fastnn.core.inputs import Inputs

class DistortedInputs(Inputs):
    def __init__(
        self,
        inputs: Inputs,
        shape: tuple[int, int],
        *,
        rotation: float,
        scale: float,
        shear: float,
        shift: float,
        elastic: float,
    ) -> None: ...
    def draw(self, key: int) -> NDArray[Any]: ...
