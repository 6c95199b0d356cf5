"""Whether an array holds images, which are scaled as a whole and not column by column."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Narrower rows that happen to be square, such as 16 or 100 measurements, are seldom images.
_SMALLEST_FLAT_SIDE = 16
# A shorter side is more likely a few sensors than a few pixels.
_SMALLEST_SIDE = 8
_SAMPLED_EXAMPLES = 500


def square_shape(n_pixels: int) -> tuple[int, int] | None:
    side = math.isqrt(n_pixels)
    return (side, side) if side * side == n_pixels else None


def flat_image_shape(n_inputs: int) -> tuple[int, int] | None:
    """The shape that rows of this width would have if they were images."""
    return square_shape(n_inputs) if n_inputs >= _SMALLEST_FLAT_SIDE**2 else None


def image_shape(X: NDArray[Any]) -> tuple[int, int] | None:
    """The height and width of the examples, if they look like images."""
    is_stack = X.ndim == 3 or X.shape[3:] == (1,)
    shape = (X.shape[1], X.shape[2]) if is_stack else None
    if X.ndim == 2:
        shape = flat_image_shape(X.shape[1])
    if shape is None or X.dtype == np.uint8:
        return shape
    sample = X[:: math.ceil(len(X) / _SAMPLED_EXAMPLES)].reshape(-1, *shape).astype(np.float64)
    if not (is_stack or 0 <= sample.min() <= sample.max() <= 1):
        return None
    return shape if min(shape) >= _SMALLEST_SIDE and _share_one_scale(sample) else None


def _share_one_scale(images: NDArray[np.float64]) -> bool:
    """Pixels start from black, and each line of them uses the range or is mostly background."""
    is_black = images == images.min()
    if images.min() < 0 and is_black.mean() < 0.01:
        return False
    for others in (0, 1), (0, 2):
        is_faint = images.std(others) < np.abs(images).max() / 20
        if (is_faint & (is_black.mean(others) < 0.5)).any():
            return False
    return True


def brightest(X: NDArray[Any]) -> float:
    """The largest size of a pixel, of either sign."""
    return max(float(X.max()), -float(X.min()))
