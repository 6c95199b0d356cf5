"""Which output a label, or a column of a one-hot frame, belongs to."""

import re
from collections.abc import Sequence
from typing import Any

_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0)?")


def labels_named(names: Sequence[Any]) -> list[Any]:
    """The labels that one-hot columns stand for: integers if they were numbers or booleans."""
    codes = [code for code in map(_plain, names) if isinstance(code, int)]
    return codes if len(set(codes)) == len(names) else list(map(str, names))


def output_names(own: Sequence[Any], given: Sequence[Any], are_columns: bool) -> list[Any]:
    """What targets call each output of a model that calls them `own`.

    `given` are the targets' distinct labels, or the names of their columns. Names decide, and
    positions count only where one side merely numbers the outputs. An output that the targets do
    not mention keeps its own name.
    """
    numbers, mine, theirs = list(range(len(own))), _keys(own), _keys(given)
    if are_columns:
        positions = list(given) if len(given) == len(own) and numbers in (mine, theirs) else None
    else:
        positions = numbers if set(given) <= set(numbers) else None
    if set(mine).isdisjoint(theirs):  # as `get_dummies` names the labels of a frame's column
        mine, theirs = _without_prefix(own), _without_prefix(given)
    spelling = dict(zip(theirs, given, strict=True))
    names = [spelling.get(key, name) for key, name in zip(mine, own, strict=True)]
    if positions is not None and not set(theirs) <= set(mine):
        return positions
    if set(mine).isdisjoint(theirs):
        raise ValueError(
            f"no target is one of the model's columns or labels: {given[0]!r} is not among "
            f"{list(own[:10])}"
        )
    if positions is not None and not are_columns and any(mine[int(i)] != i for i in given):
        raise ValueError(
            f"the labels {list(given[:10])} could be the model's columns, {list(own[:10])}, or "
            "the numbers of its outputs; set model.labels to say which"
        )
    return names


def _plain(name: Any) -> int | str:
    text = {"False": "0", "True": "1"}.get(str(name), str(name))
    return int(found[1]) if (found := _WHOLE.fullmatch(text)) else text


def _keys(names: Sequence[Any]) -> list[Any]:
    """1, 1.0 and "1" are one name, unless that would merge two."""
    keys: list[Any] = list(map(_plain, names))
    return keys if len(set(keys)) == len(keys) else list(map(str, names))


def _without_prefix(names: Sequence[Any]) -> list[Any]:
    parts = [str(name).split("_") for name in names]
    while len(parts) > 1 and all(len(words) > 1 and words[0] == parts[0][0] for words in parts):
        parts = [words[1:] for words in parts]
    return _keys(list(map("_".join, parts)))
