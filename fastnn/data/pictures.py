"""A photo or drawing of a digit, prepared the way MNIST's digits were."""

import os
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fastnn._utils.extras import require
from fastnn.data.dataset import DataError

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = {
    *(".avif", ".bmp", ".gif", ".heic", ".jpeg", ".jpg", ".pbm"),
    *(".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"),
}
MNIST_FILL = 20 / 28

_Pixels = NDArray[np.float32]
_WORKING_SIZE = 640
_DIGIT_SIZE = 100
# The share of the darkest ink from which a pixel counts as part of a stroke.
_STROKE = 0.4
# The width of a thin stroke in MNIST, as a share of the digit's longer side.
_THINNEST = 0.1


def read_picture(
    path: str | os.PathLike[str], shape: tuple[int, int] = (28, 28), fill: float = MNIST_FILL
) -> _Pixels:
    """Read a picture of any size, dark on light or light on dark, as light ink on black.

    The ink is cropped, thickened if it is thin, scaled and centred by its mass. A picture that
    already has `shape` is not moved.

    Parameters
    ----------
    shape : (int, int)
        The height and width to return.
    fill : float
        The share of the frame that the ink's longer side spans; see `typical_fill`.

    Returns
    -------
    ndarray of `shape`, from 0 to 1
    """
    ink = _ink(_read_grey(path))
    if not ink.any():
        raise DataError(f"{os.fspath(path)}: the picture is blank")
    if ink.shape == shape:
        return ink
    digit = _thicken(_resize(_crop(ink), _DIGIT_SIZE))
    longest = fill * max(digit.shape) * min(np.divide(shape, digit.shape))
    small = _resize(digit, longest)
    return _centre(small / small.max(), shape)


def typical_fill(images: NDArray[Any]) -> float:
    """The median share of the frame that the ink spans in images of shape (n, height, width)."""
    fills = [max(np.divide(_crop(image).shape, image.shape)) for image in images if image.max() > 0]
    return float(np.median(fills)) if fills else MNIST_FILL


def _read_grey(path: str | os.PathLike[str]) -> _Pixels:
    require("PIL", "pillow", "Reading a picture")
    from PIL import Image, ImageOps, UnidentifiedImageError

    with open(path, "rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        try:
            image = Image.open(file)
            image.draft("L", (_WORKING_SIZE, _WORKING_SIZE))
            grey = _flatten(ImageOps.exif_transpose(image))
        except UnidentifiedImageError:
            cause = "it is not a picture in a known format; save it as PNG or JPEG"
            raise DataError(f"{os.fspath(path)}: {cause}") from None
        # Pillow's decoders report damage as SyntaxError, struct.error, TypeError and more.
        except Exception as error:
            raise DataError(f"{os.fspath(path)}: the picture cannot be read ({error})") from None
    if max(grey.size) > _WORKING_SIZE * min(grey.size):  # Pillow would shrink a side to nothing.
        raise DataError(f"{os.fspath(path)}: the picture is too narrow to hold a digit")
    grey.thumbnail((_WORKING_SIZE, _WORKING_SIZE), Image.Resampling.BOX)
    if not np.isfinite(np.asarray(grey)).all():
        raise DataError(f"{os.fspath(path)}: the picture holds NaN or infinity")
    return np.asarray(grey)


def _flatten(image: "Image") -> "Image":
    """Drop colour, and put what is transparent on a background that the ink shows against."""
    from PIL import Image, ImageStat

    if not image.has_transparency_data:
        return image.convert("F")
    grey, alpha = image.convert("RGBA").convert("LA").split()
    seen = ImageStat.Stat(grey, alpha)
    if not seen.count[0]:
        return alpha.convert("F")
    left, top, right, bottom = alpha.getbbox() or (0, 0, *image.size)
    darkest, lightest = seen.extrema[0]
    # A lone straight stroke fills its box as a sheet does, but has nothing written on it.
    is_sheet = seen.count[0] > 0.9 * (right - left) * (bottom - top) and lightest - darkest > 64
    if is_sheet or seen.count[0] > alpha.width * alpha.height / 2:
        shade = seen.median[0]
    else:
        shade = 0 if seen.mean[0] > 127 else 255
    backing = Image.new("L", image.size, shade)
    return Image.composite(grey, backing, alpha).convert("F")


def _ink(grey: _Pixels) -> _Pixels:
    """How far each pixel is from the paper, from 0 to 1."""
    edge = np.ones(grey.shape, bool)
    edge[1:-1, 1:-1] = False
    contrast = grey - _paper(grey, edge)
    if -contrast.min() > contrast.max():
        contrast = -contrast
    grain = 4 * np.median(np.abs(contrast[edge]))
    ink = np.maximum(contrast - grain, 0)
    # Less than one grey level is rounding in the fit, not ink.
    return np.asarray(ink / ink.max() if ink.max() > 0.5 else 0 * ink, np.float32)


def _paper(grey: _Pixels, edge: NDArray[np.bool_]) -> _Pixels:
    """A plane through the picture's edge, because light seldom falls evenly on paper."""
    y, x = np.indices(grey.shape)
    basis = np.stack([np.ones(grey.shape), y, x], axis=-1)
    points, values = basis[edge], grey[edge]
    plane = np.array([np.median(values), 0, 0])
    for _ in range(3):  # Ink may touch the edge, so fit only the closest points.
        misfit = np.abs(values - points @ plane)
        close = misfit <= 2 * np.median(misfit)
        plane = plane + np.linalg.lstsq(points[close], (values - points @ plane)[close], None)[0]
    return np.asarray(basis @ plane, np.float32)


def _crop(ink: NDArray[Any]) -> NDArray[Any]:
    strokes = ink >= _STROKE * ink.max()
    return ink[_span(strokes.sum(axis=1)), _span(strokes.sum(axis=0))]


def _span(counts: NDArray[np.intp]) -> slice:
    """The stretch that holds the ink, without specks that lie apart from it."""
    inked = np.flatnonzero(counts)
    runs = np.split(inked, np.flatnonzero(np.diff(inked) > 1) + 1)
    weights = [counts[run].sum() for run in runs]
    kept = [run for run, weight in zip(runs, weights, strict=True) if 20 * weight >= max(weights)]
    return slice(kept[0][0], kept[-1][-1] + 1)


def _resize(pixels: _Pixels, longest: float) -> _Pixels:
    from PIL import Image

    height, width = (max(1, round(side * longest / max(pixels.shape))) for side in pixels.shape)
    resized = Image.fromarray(pixels).resize((width, height), Image.Resampling.BICUBIC)
    return np.asarray(resized).clip(0)


def _thicken(digit: _Pixels) -> _Pixels:
    """Widen a pen's line, which would otherwise fade when scaled down."""
    strokes = np.pad(digit >= _STROKE * digit.max(), 1)
    outline = np.diff(strokes, axis=0).sum() + np.diff(strokes, axis=1).sum()
    width = 2 * strokes.sum() / outline
    reach = max(0, round(_THINNEST * max(digit.shape) - width))
    for axis in (0, 1):
        padded = np.pad(digit, [(reach, reach) if side == axis else (0, 0) for side in (0, 1)])
        digit = np.lib.stride_tricks.sliding_window_view(padded, reach + 1, axis).max(axis=-1)
    return digit


def _centre(digit: _Pixels, shape: tuple[int, int]) -> _Pixels:
    padding = []
    for axis, (size, room) in enumerate(zip(digit.shape, shape, strict=True)):
        mass_centre = np.average(np.arange(size), weights=digit.sum(axis=1 - axis))
        before = int(np.clip(round(room / 2 - mass_centre), 0, room - size))
        padding.append((before, room - size - before))
    return np.pad(digit, padding)
