"""Finds a table's columns by name, for data frames and files alike."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any


class ColumnFinder:
    """Finds a name among `names`: exactly or, failing that, by an equal `key`."""

    def __init__(
        self,
        names: Sequence[Any],
        key: Callable[[Any], Hashable] = lambda name: name,
        error: type[ValueError] = ValueError,
    ) -> None:
        self._names, self._key, self._error = names, key, error
        self._places: dict[Hashable, list[int]] = defaultdict(list)
        for place, name in enumerate(names):
            self._places[key(name)].append(place)

    def __contains__(self, name: object) -> bool:
        return self._key(name) in self._places

    def find(self, name: Any) -> int:
        """The place of the one column of this name, from 0."""
        alike = self._places.get(self._key(name), [])
        places = [place for place in alike if self._names[place] == name] or alike
        if len(places) > 1:
            raise self._error(f"{len(places)} columns are named {name!r}; rename all but one")
        if not places:
            raise self.no_column([name])
        return places[0]

    def no_column(self, missing: Sequence[Any]) -> ValueError:
        """The error for names that are not found, which shows those that there are."""
        shown = ", ".join(map(repr, self._names[:12])) + ", ..." * (len(self._names) > 12)
        wanted = ", ".join(map(repr, missing[:50]))
        return self._error(f"it has no column {wanted}; its columns are {shown}")

    def find_all(self, names: Sequence[Any], complaint: str) -> list[int]:
        """Each name's place. Those that are missing are listed after `complaint`."""
        if missing := [name for name in names if name not in self]:
            raise self._error(f"{complaint} {missing[:10]}")
        return [self.find(name) for name in names]


def columns_of_rows(rows: Sequence[Mapping[Any, Any]]) -> dict[Any, list[Any]]:
    """Each name's cells, with None where a row lacks the name."""
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}
