"""Text as people type and read it."""

import math
import unicodedata
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SHORT_LABEL = 24
_PLAIN = str.maketrans("’–—", "'--")
_DIRECTION_OVERRIDES = {*map(chr, range(0x202A, 0x202F)), *map(chr, range(0x2066, 0x206A))}


def _truths(true: str, false: str) -> dict[str, bool]:
    return dict.fromkeys(true.split(), True) | dict.fromkeys(false.split(), False)


# Words that make a column boolean, and those that stand for a boolean where one is expected.
TRUTHS = _truths("true wahr vrai", "false falsch faux")
ANSWERS = TRUTHS | _truths("yes y t ja oui", "no n f nein non")


def fold(text: str) -> str:
    """Erase what keyboards and word processors vary: case, width, apostrophes and dashes."""
    return unicodedata.normalize("NFKC", text).casefold().translate(_PLAIN)


def label_key(label: str) -> str:
    """What is left of a label without a stray full stop, outer spaces or full-width letters."""
    return unicodedata.normalize("NFKC", label).strip().removesuffix(".").removesuffix("。")


def name_key(name: str) -> str:
    """What is left of a column's name without letter case and spare spaces."""
    return " ".join(fold(str(name)).strip().removeprefix("# ").split())


def amount(value: float) -> str:
    """A number to about six digits, and a large one in full: 1,250,000 and not 1.25e+06."""
    if not 1000 <= abs(value) < 1e15:
        return f"{value:.6g}"
    return f"{value:,.{0 if abs(value) >= 10_000 else 2}f}".removesuffix(".00")


def decimals_for(spread: float) -> int:
    """How many decimals of a prediction mean anything, if the targets vary by `spread`."""
    return max(2, 6 - math.floor(math.log10(spread))) if 0 < spread < math.inf else 15


def printable(value: object) -> str:
    """Spell out control characters, so that a user's text cannot steer whatever shows it."""
    text = str(value)
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if _is_control(char) else char for char in text)


def _is_control(char: str) -> bool:
    return unicodedata.category(char) in ("Cc", "Cs") or char in _DIRECTION_OVERRIDES


def text_array(labels: list[str]) -> NDArray[Any]:
    """In an array of fixed width, every row would take the room of the longest label."""
    return np.array(labels, str if max(map(len, labels), default=0) <= _SHORT_LABEL else object)
