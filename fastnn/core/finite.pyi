from fastnn.core.inputs import Inputs
from fastnn.core.runtime.team import Threads

def check_finite(inputs: Inputs, threads: Threads | None = None) -> None: ...
