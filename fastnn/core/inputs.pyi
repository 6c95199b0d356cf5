from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

def is_readable(array: NDArray[Any]) -> bool: ...

class UnsortedColumns(ValueError): ...

class Reader:
    width: int
    dtype: np.dtype[Any]
    def __init__(
        self, width: int, dtype: DTypeLike, offset: ArrayLike = 0.0, scale: ArrayLike = 1.0
    ) -> None: ...

class Inputs:
    reader: Reader
    rows: int
    column_names: Sequence[str] | None
    def __init__(
        self,
        reader: Reader,
        data: NDArray[Any],
        columns: ArrayLike | None = None,
        starts: ArrayLike | None = None,
    ) -> None: ...
    @property
    def always_finite(self) -> bool: ...
