"""Builds a C file: its names, constants and functions.

Users' text enters it only as escaped string constants, never as a name or in a comment.
"""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from string import Template
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

# For each dtype: the C type, a format that loses no bit, and how many numbers go on a line.
_TYPES = {
    "float32": ("float", "{:#.9g}f", 6),
    "float64": ("double", "{!r}", 4),
    "int8": ("int8_t", "{}", 16),
    "uint16": ("uint16_t", "{:#06x}", 12),
}
# Three octal digits end an escape whatever follows, and "??" could start a trigraph.
_ESCAPES = [
    f"\\{chr(byte)}" if byte in b'"\\?' else chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}"
    for byte in range(256)
]
# C99 promises no longer string literal, and no longer line.
_LONGEST_LITERAL, _BYTES_PER_LINE = 4095, 80


def identifier(text: str) -> str:
    """The start of a C name that resembles `text`. With a suffix, it can be no keyword."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    words = re.findall("[A-Za-z0-9]+", plain)
    return "_".join(words if words and words[0][0].isalpha() else ["model", *words])


def c_type(dtype: DTypeLike) -> str:
    return _TYPES[np.dtype(dtype).name][0]


def literal(value: Any, dtype: DTypeLike) -> str:
    number = np.asarray(value, dtype)
    return _TYPES[number.dtype.name][1].format(number.item())


def utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def for_each(count: int, statement: str) -> str:
    return f"for (size_t i = 0; i < {count}; i++) {statement};"


class Source:
    """A C file under construction. Its names all start with `name`, so that files can be combined.

    In the code that it is given, `${p}` stands for that prefix and `${P}` for it in capitals,
    `$real` for the type in which the network computes, and `${f}` for that type's suffix.
    """

    def __init__(self, name: str, dtype: np.dtype[Any]) -> None:
        self.dtype = dtype
        self.stack_bytes = 0
        self._words = {"p": f"{name}_", "P": f"{name.upper()}_", "real": c_type(dtype)}
        self._words["f"] = "f" if dtype == np.float32 else ""
        self._declarations: list[str] = []
        self._constants: dict[str, Iterable[str]] = {}
        self._functions: dict[str, None] = {}

    def declare(self, comment: str, *lines: str) -> None:
        """Add to the interface at the top of the file."""
        self._declarations.append(_comment(self._expand(comment)) + self._expand("\n".join(lines)))

    def define(self, code: str) -> None:
        """Add code after all the constants, unless it is there already."""
        self._functions[self._expand(code).strip()] = None

    def function(self, signature: str, body: Iterable[str], comment: str | None = None) -> None:
        """With a `comment` it is public."""
        if comment is not None:
            self.declare(comment, f"{signature};")
        head = f"static {signature}" if comment is None else signature
        self.define("\n    ".join([f"{head} {{", *body]) + "\n}")

    def local(self, name: str, dtype: DTypeLike, count: int) -> str:
        """The declaration of an array on the stack."""
        self.stack_bytes += count * np.dtype(dtype).itemsize
        return f"{c_type(dtype)} {name}[{count}];"

    def array(self, name: str, values: NDArray[Any]) -> str:
        """Add a constant, flattened row by row, and return its full name."""
        name = self._words["p"] + name
        self._constants[name] = _array(name, values)
        return name

    def element(self, name: str, values: NDArray[Any]) -> str:
        """An expression for `values[i]`, which takes no array if they are all the same."""
        if (values == values.flat[0]).all():
            return literal(values.flat[0], values.dtype)
        return f"{self.array(name, values)}[i]"

    def strings(self, name: str, texts: Sequence[str], comment: str | None = None) -> str:
        """Add an array of strings, and return its full name. With a `comment` it is public."""
        full_name = self._words["p"] + name
        variable = f"const char *const {full_name}[{len(texts)}]"
        if comment is not None:
            self.declare(comment, f"extern {variable};")
        entries = []
        for number, text in enumerate(map(utf8, texts)):
            if len(text) <= _LONGEST_LITERAL:
                entries.append(_string(text))
            else:
                characters = np.frombuffer(text + b"\0", np.int8)
                entries.append(f"(const char *){self.array(f'{name}_{number}', characters)}")
        head = f"static {variable}" if comment is None else variable
        lines = [f"    {entry},\n" for entry in entries]
        self._constants[full_name] = [f"\n{head} = {{\n", *lines, "};\n"]
        return full_name

    def pieces(self, summary: str) -> Iterator[str]:
        """The file's text, a little at a time."""
        yield _comment(
            f"{summary} Written by fastnn, in C99. Link with -lm. The functions keep no state, "
            f"allocate nothing, and put at most {self.stack_bytes:,} bytes of arrays on the stack."
        )
        yield self._expand(_OPENING)
        yield from (f"\n{declaration}\n" for declaration in self._declarations)
        yield self._expand(_MIDDLE)
        for constant in self._constants.values():
            yield from constant
        yield from (f"\n{function}\n" for function in self._functions)
        yield "\n#endif\n"

    def _expand(self, code: str) -> str:
        return Template(code).substitute(self._words)


_OPENING = """
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
"""
_MIDDLE = """
#ifdef __cplusplus
}
#endif

/* With this defined, the file serves as its own header. */
#ifndef ${P}DECLARATIONS_ONLY

#include <math.h>
#include <stdint.h>
"""


def _comment(text: str) -> str:
    return "/* " + "\n * ".join(textwrap.wrap(text, 94, break_long_words=False)) + " */\n"


def _array(name: str, values: NDArray[Any]) -> Iterator[str]:
    element, form, per_line = _TYPES[values.dtype.name]
    yield f"\nstatic const {element} {name}[{' * '.join(map(str, values.shape))}] = {{\n"
    flat = values.ravel()
    for start in range(0, len(flat), per_line):
        yield f"    {', '.join(map(form.format, flat[start : start + per_line].tolist()))},\n"
    yield "};\n"


def _string(text: bytes) -> str:
    lines = [text[at : at + _BYTES_PER_LINE] for at in range(0, len(text) or 1, _BYTES_PER_LINE)]
    joined = "\n    ".join('"' + "".join(_ESCAPES[byte] for byte in line) + '"' for line in lines)
    # Without the brackets, clang suspects a missing comma.
    return joined if len(lines) == 1 else f"({joined})"
