"""Reading and showing MNIST's digits, under the names of Colin Pitrat's article.

For plain arrays, see `fastnn.formats.idx.read_idx`.
"""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastnn._utils.atomic import atomic_path
from fastnn._utils.extras import require
from fastnn.formats import idx
from fastnn.neuralnet._sequences import ByteRow

# Lists of pixels share these 256 floats, which makes them a quarter of the size.
_LEVELS = np.array([byte / 255 for byte in range(256)], dtype=object)


class Img(ByteRow, Sequence[float]):
    """A picture, which is also the sequence of its pixels.

    Attributes
    ----------
    width, height : int
    pixels : list of float
        Row by row, from 0 for the background to 1 for ink. An image from `read_images` stays
        in the file's bytes, on which training is fastest, until this list is first asked for.
    """

    def __init__(self, width: int, height: int, pixels: list[float]) -> None:
        self.width = width
        self.height = height
        self._pixels = pixels

    @property
    def pixels(self) -> list[float]:
        self.pixels = self._values()
        return self._pixels

    @pixels.setter
    def pixels(self, pixels: list[float]) -> None:
        self._pixels = pixels
        self._place(None, 0)

    def __len__(self) -> int:
        return len(self._pixels) if self._table is None else int(self._table.shape[1])

    def __iter__(self) -> Iterator[float]:
        return iter(self._values())

    def __getitem__(self, index: Any) -> Any:
        if self._table is None:
            return self._pixels[index]
        return (self._table[self._row][index] / 255).tolist()

    def __setitem__(self, index: Any, value: Any) -> None:
        self.pixels[index] = value

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("an image cannot become an array without a copy")
        values = self._pixels if self._table is None else self._table[self._row] / 255
        return np.array(values, dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        """Copy or pickle this image's bytes, and not the whole file's."""
        table = None if self._table is None else self._table[self._row : self._row + 1]
        return _restore, (type(self), table), vars(self)

    def __repr__(self) -> str:
        return f"<Img of {self.width} x {self.height} pixels>"

    def _values(self) -> list[float]:
        return self._pixels if self._table is None else _LEVELS[self._table[self._row]].tolist()


def _restore(kind: type[Img], table: NDArray[np.uint8] | None) -> Img:
    image = kind.__new__(kind)
    image._place(table, 0)
    return image


def read_labels(filename: str | os.PathLike[str], limit: int | None = None) -> list[int]:
    """Read the first `limit` labels of an IDX file, gzipped or not; all if it is 0 or `None`.

    Raises `RuntimeError` if the file is damaged or holds something else.
    """
    labels: list[int] = _read(filename, limit, "labels", 1, np.integer).tolist()
    return labels


def read_images(filename: str | os.PathLike[str], limit: int | None = None) -> list[Img]:
    """Read the first `limit` images of an IDX file, gzipped or not; all if it is 0 or `None`.

    Raises `RuntimeError` if the file is damaged or holds something else.
    """
    array = _read(filename, limit, "images of bytes", 3, np.uint8)
    count, height, width = array.shape
    table = array.reshape(count, height * width)
    unlisted: list[float] = []
    images = [Img(width, height, unlisted) for _ in range(count)]
    for row, image in enumerate(images):
        image._place(table, row)
    return images


def image_to_string(image: Img) -> str:
    """Draw an image in text, one line per row: a space below 0.01, `.` below 0.5, otherwise `#`."""
    return "\n".join(
        "".join(" " if pixel < 0.01 else "." if pixel < 0.5 else "#" for pixel in row)
        for row in _grid(image)
    )


def show_image(image: Img) -> None:
    """Print `image_to_string(image)`."""
    print(image_to_string(image))


def image_to_png(image: Img, filename: str | os.PathLike[str]) -> None:
    """Save an image as a greyscale PNG file, white on black. Needs Pillow."""
    pillow = require("PIL.Image", "pillow", "Saving a PNG file")
    grey = np.rint(_grid(image).clip(0, 1) * 255).astype(np.uint8)
    with atomic_path(filename) as temporary:
        pillow.fromarray(grey).save(temporary, format="PNG")


def _grid(image: Img) -> NDArray[np.float64]:
    pixels = np.asarray(image if isinstance(image, Img) else image.pixels, np.float64)
    if pixels.size != image.width * image.height:
        raise ValueError(f"{pixels.size} pixels do not fill {image.width} x {image.height}")
    return pixels.reshape(image.height, image.width)


def _read(
    path: str | os.PathLike[str], limit: int | None, what: str, ndim: int, kind: type
) -> NDArray[Any]:
    try:
        dtype, shape = idx.read_header(path)
        has_further_columns = ndim == 1 and len(shape) == 2 and shape[1] > 0  # As in QMNIST.
        if len(shape) != ndim + has_further_columns or not np.issubdtype(dtype, kind):
            raise RuntimeError(
                f"cannot read {path}: wrong magic number for {what}; "
                f"it holds {dtype.name} of shape {shape}"
            )
        array = idx.read_idx(path, limit or None)
        return array[:, 0] if has_further_columns else array
    except idx.IDXError as error:
        raise RuntimeError(str(error)) from None
