from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.core.examples import Inputs

def check_finite(inputs: Inputs, order: NDArray[np.int64] | None = None) -> None: ...
def predict(
    inputs: Inputs, function: str = "identity", depth: int | None = None
) -> NDArray[Any]: ...
