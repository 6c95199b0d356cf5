import numpy as np
from numpy.typing import NDArray

from fastnn.core.inputs import Inputs

def sums(inputs: Inputs, parameters: NDArray[np.float64]) -> NDArray[np.float64]: ...
def learn(
    inputs: Inputs,
    labels: NDArray[np.float64],
    parameters: NDArray[np.float64],
    rate: float,
    bias: bool,
) -> float: ...
