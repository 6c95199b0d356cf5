"""NumPy's .npz and .npy files. Nothing is unpickled."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from fastnn.data.arrays import wrap
from fastnn.data.dataset import DataError, Dataset, Parts

_INPUTS = ("x", "data", "images", "features", "arr_0")
_TARGETS = ("y", "target", "targets", "labels", "label", "arr_1")
_PATTERNS = {"train": ("{}_train", "train_{}", "{}"), "test": ("{}_test", "test_{}")}


def open_npz(path: Path) -> Parts:
    """Find the arrays by their usual names: X and y, x_train and y_train, and so on."""
    with _explained(), zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist()]
    parts: Parts = {
        part: partial(_read, path, inputs, _find(names, _TARGETS, patterns))
        for part, patterns in _PATTERNS.items()
        if (inputs := _find(names, _INPUTS, patterns))
    }
    if not parts:
        raise DataError(f"its arrays are {names}; name them X and y, or x_train and y_train")
    return parts


def open_npy(path: Path) -> Parts:
    """Open inputs without targets, for prediction."""
    with _explained():
        X = np.lib.format.open_memmap(path, mode="r")
    return {"train": partial(wrap, X, None)}


def _find(names: list[str], stems: tuple[str, ...], patterns: tuple[str, ...]) -> str | None:
    spelling = {name.lower(): name for name in names}
    wanted = (pattern.format(stem) for pattern in patterns for stem in stems)
    return next((spelling[name] for name in wanted if name in spelling), None)


def _read(path: Path, inputs: str, targets: str | None) -> Dataset:
    with _explained(), path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        X, y = archive[inputs], archive[targets] if targets else None
    return wrap(X, y)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (MemoryError, PermissionError):
        raise
    # Damage surfaces as nearly anything: TokenError, NotImplementedError, OverflowError...
    except Exception as error:
        raise DataError(f"it is not a whole NumPy file of numbers or text ({error})") from None
