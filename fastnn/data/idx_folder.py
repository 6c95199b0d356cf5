"""A folder of IDX files, under the names and in the subfolders that people really have."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from fastnn.data.arrays import decode_one_hot, wrap
from fastnn.data.dataset import DataError, Dataset, Parts
from fastnn.formats.idx import read_header, read_idx

IDX_NAME = re.compile(
    r"(?P<prefix>(?!\.).*?)(?P<part>train|t10k|test)[-_.](?P<role>images|labels)"
    r"[-_.]idx\d([-_.]\w+)?(\.gz)?",
    re.IGNORECASE,
)

_Files = dict[tuple[str, str], Path]  # By part and role.


def open_folder(folder: Path) -> Parts:
    """Find the one set of IDX files in `folder`, or at most two folders below it."""
    sets = _find_sets(folder)
    if not sets:
        raise DataError("it holds no IDX files named like train-images-idx3-ubyte.gz")
    nearest = min(len(home.parts) for home, _ in sets)
    found = [files for (home, _), files in sets.items() if len(home.parts) == nearest]
    if len(found) > 1:
        examples = " and ".join(str(min(files.values())) for files in found[:2])
        raise DataError(f"it holds several sets, such as {examples}; name one set's images file")
    return _parts(found[0])


def open_file(path: Path) -> Parts:
    """Open one images file with its labels; a training file brings its test set along."""
    place = _place(path)
    assert place is not None
    home, prefix, part, _ = place
    parts = _parts(_find_sets(home)[home, prefix])
    if part not in parts:
        raise DataError("its images file is missing")
    return parts if part == "train" else {part: parts[part]}


def _place(path: Path) -> tuple[Path, str, str, str] | None:
    """The folder and prefix of the set that a file belongs to, and its part and role there."""
    match = IDX_NAME.fullmatch(path.name.lower())
    if match is None:
        return None
    # Some archives wrap each file in a folder of its own name.
    home = path.parent.parent if IDX_NAME.fullmatch(path.parent.name) else path.parent
    return home, match["prefix"], "train" if match["part"] == "train" else "test", match["role"]


def _find_sets(folder: Path) -> dict[tuple[Path, str], _Files]:
    sets: dict[tuple[Path, str], _Files] = defaultdict(dict)
    for depth in range(3):
        # Sorting puts an unpacked file before its slower gzipped twin.
        for path in sorted(folder.glob("*/" * depth + "*[iI][dD][xX]*")):
            if path.is_file() and (place := _place(path)):
                home, prefix, part, role = place
                sets[home, prefix].setdefault((part, role), path)
    return sets


def _parts(files: _Files) -> Parts:
    return {
        part: partial(_read_pair, images, files.get((part, "labels")))
        for (part, role), images in files.items()
        if role == "images"
    }


def _read_pair(images: Path, labels: Path | None) -> Dataset:
    shape = read_header(images).shape
    if len(shape) < 2:
        raise DataError(f"{images.name} holds labels, not images; are two files swapped?")
    if labels is None:
        return _as_images(read_idx(images), None)
    count, *rest = read_header(labels).shape
    if len(rest) > 1:
        raise DataError(f"{labels.name} holds images, not labels; are two files swapped?")
    if count != shape[0]:
        raise DataError(
            f"{images.name} holds {shape[0]:,} images, but {labels.name} holds {count:,} labels"
        )
    y = read_idx(labels)
    # QMNIST's further columns name the writer and the source.
    return _as_images(
        read_idx(images), y[:, 0] if rest and rest[0] and not decode_one_hot(y) else y
    )


def _as_images(X: NDArray[Any], y: NDArray[Any] | None) -> Dataset:
    """The file's name says that these are images, whatever they look like."""
    dataset = wrap(X, y)
    return replace(dataset, image_shape=(X.shape[1], X.shape[2])) if X.ndim == 3 else dataset
