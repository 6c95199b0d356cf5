"""What a user may say about a table, and what a model needs of one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from fastnn.data.targets import Task

Names = str | Sequence[str] | None


class Options(NamedTuple):
    """As in `load`."""

    targets: tuple[str, ...] = ()
    task: Task | None = None
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    header: bool | None = None
    day_first: bool | None = None
    sheet: str | None = None

    @property
    def need_a_table(self) -> bool:
        return self._replace(task=None, keep=()) != Options()


class Wanted(NamedTuple):
    """The inputs and targets of a model. Without `kinds`, its inputs are unnamed numbers."""

    n_inputs: int
    kinds: dict[str, str] | None
    targets: tuple[str, ...]
    labels: NDArray[Any] | None
    day_first: bool | None = None
    identifiers: tuple[str, ...] = ()
    decimal_mark: str | None = None
    takes_gaps: bool = False
    known: tuple[str, ...] = ()  # its categories and classes


def as_names(names: Names) -> tuple[str, ...]:
    if names is None:
        return ()
    return (str(names),) if isinstance(names, str | int) else tuple(map(str, names))
