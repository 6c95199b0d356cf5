"""A neuron's weights or sums: a list to the user, and a view of the engine's memory within."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastnn.neuralnet._sequences import read_values


class LiveList(Sequence[float]):
    """A list of floats of fixed length. Slices and copies of it are plain lists.

    `refresh` is called before each use, to bring the array up to date.
    """

    def __init__(self, name: str, array: NDArray[np.float64], refresh: Callable[[], None]) -> None:
        self._name, self._array, self._refresh = name, array, refresh

    def detach(self) -> None:
        """Keep the present values, as a plain list does when its owner is given another."""
        self._array, self._refresh = self._current().copy(), lambda: None

    def copy(self) -> list[float]:
        values: list[float] = self._current().tolist()
        return values

    def __len__(self) -> int:
        return len(self._array)

    def __getitem__(self, index: Any) -> Any:
        array = self._current()
        return array.item(index) if isinstance(index, int) else array[index].tolist()

    def __setitem__(self, index: Any, value: Any) -> None:
        array = self._current()
        if isinstance(index, slice):
            array[index] = read_values(value, len(array[index]), self._name)
        else:
            array[index] = read_values([value], 1, self._name)[0]

    def __iter__(self) -> Iterator[float]:
        return iter(self.copy())

    def __eq__(self, other: object) -> Any:
        return self.copy() == other

    def __add__(self, other: list[float]) -> list[float]:
        return self.copy() + other

    def __radd__(self, other: list[float]) -> list[float]:
        return other + self.copy()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError(f"{self._name} cannot become an array without a copy")
        return np.array(self._current(), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self.copy(),)

    def __repr__(self) -> str:
        return repr(self.copy())

    def _current(self) -> NDArray[np.float64]:
        self._refresh()
        return self._array
