"""The text files in which the article's program saves a network.

Line 1 names the activation. Line 2 is `True` or `False`, for `average_gradient`; older files lack
it. Then come the layers' sizes, and one line per neuron: its weights and lastly its bias.
"""

import math
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from fastnn._utils.atomic import atomic_path

ENGINE_ACTIVATIONS = {
    "Sigmoid": "sigmoid",
    "TanH": "tanh",
    "ReLu": "relu",
    "LeakyReLu": "leaky_relu",
}

_MAX_TITLE_LINES = 10
_SNIFFED_CHARACTERS = 2**16
_Line = tuple[int, list[str]]


class FormatError(ValueError, RuntimeError):
    """A file does not hold a network. The article's programs expect a `RuntimeError`."""


class ArticleNetwork(NamedTuple):
    """What a file holds. `layers[l][j]` lists a neuron's weights and lastly its bias."""

    activation: str
    average_gradient: bool
    layers: list[list[list[float]]]


def read(path: str | os.PathLike[str]) -> ArticleNetwork:
    """Read a network, or raise `FormatError` naming the file, the line and the cause."""
    with open(path, encoding="utf-8-sig") as file:
        try:
            return _parse(_split(file))
        except UnicodeDecodeError:
            raise FormatError(f"cannot read {path}: it is not a text file in UTF-8") from None
        except FormatError as error:
            raise FormatError(f"cannot read {path}: {error}") from None


def starts_like_one(path: str | os.PathLike[str]) -> bool:
    """Whether a file of any kind names an activation where `read` looks for one."""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        start = file.read(_SNIFFED_CHARACTERS)
    try:
        return bool(_activation(_split(start.splitlines())))
    except FormatError:
        return False


def write(path: str | os.PathLike[str], network: ArticleNetwork) -> None:
    """Save a network atomically, with every digit, refusing one that `read` would refuse."""
    if network.activation not in ENGINE_ACTIVATIONS:
        raise ValueError(f"cannot save the unknown activation {network.activation!r}")
    if not network.layers:
        raise ValueError("cannot save a network without layers")
    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        print(network.activation, bool(network.average_gradient), sep="\n", file=file)
        print(*map(len, network.layers), sep=",", file=file)
        width = len(network.layers[0][0])
        for layer in network.layers:
            for neuron in layer:
                if len(neuron) != width or not all(map(math.isfinite, neuron)):
                    raise ValueError(f"cannot save a neuron without {width} finite parameters")
                print(",".join(map(repr, map(float, neuron))), file=file)
            width = len(layer) + 1


def _split(lines: Iterable[str]) -> Iterator[_Line]:
    """Yield each line's number and fields, also as a spreadsheet or an editor leaves them."""
    for number, line in enumerate(lines, start=1):
        line = line.replace('"', "").strip().rstrip(",; \t")
        if ";" in line or "\t" in line:
            # A comma that does not separate the fields is a decimal comma.
            yield number, re.split("[;\t]", line.replace(",", "."))
        elif line:
            yield number, line.split("," if "," in line else None)


def _parse(lines: Iterator[_Line]) -> ArticleNetwork:
    activation = _activation(lines)
    line = _next(lines, "the layers' sizes")
    flag = ",".join(line[1]).lower()
    if flag in ("true", "false"):
        line = _next(lines, "the layers' sizes")
    layers: list[list[list[float]]] = []
    width = None
    for size in _sizes(line):
        layer: list[list[float]] = []
        for _ in range(size):
            line = _next(lines, f"neuron {len(layer) + 1} of layer {len(layers) + 1}")
            width = width or max(len(line[1]), 2)
            layer.append(_parameters(line, width))
        layers.append(layer)
        width = size + 1
    if extra := next(lines, None):
        raise FormatError(f"line {extra[0]} comes after the last neuron that the sizes allow")
    return ArticleNetwork(activation, flag == "true", layers)


def _next(lines: Iterator[_Line], wanted: str) -> _Line:
    line = next(lines, None)
    if line is None:
        raise FormatError(f"it is truncated, and ends before {wanted}")
    return line


def _activation(lines: Iterator[_Line]) -> str:
    """Find the activation's name, which may have a title above it."""
    names = {name.lower(): name for name in ENGINE_ACTIVATIONS}
    first = _next(lines, "the activation's name")
    for _, fields in chain([first], islice(lines, _MAX_TITLE_LINES)):
        if name := names.get(",".join(fields).lower()):
            return name
    known = ", ".join(ENGINE_ACTIVATIONS)
    raise FormatError(f"unknown activation on {_quote(*first)}; expected one of {known}")


def _sizes(line: _Line) -> list[int]:
    sizes = [_number(line[0], field) for field in line[1]]
    if not all(size >= 1 and size.is_integer() for size in sizes):
        raise FormatError(f"the sizes must be whole numbers from 1, on {_quote(*line)}")
    return [int(size) for size in sizes]


def _parameters(line: _Line, width: int) -> list[float]:
    number, fields = line
    if len(fields) != width:
        raise FormatError(
            f"line {number} has {len(fields)} values, "
            f"but a neuron of its layer has {width}: its weights and a bias"
        )
    return [_number(number, field) for field in fields]


def _number(line_number: int, field: str) -> float:
    try:
        value = float(field)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise FormatError(f"expected a finite number on {_quote(line_number, [field])}")
    return value


def _quote(number: int, fields: list[str]) -> str:
    return f"line {number}: {' '.join(fields)[:40]!r}"
