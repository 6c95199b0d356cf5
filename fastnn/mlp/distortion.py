"""Data augmentation for images."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn._utils.checks import non_negative, whole_number
from fastnn._utils.pickling import public
from fastnn.core.distortion import DistortedInputs
from fastnn.core.finite import check_finite
from fastnn.core.inputs import Inputs, Reader
from fastnn.mlp.inputs import numeric_array

_BELOW = {"rotation": 4, "scale": 1, "shear": 10, "shift": 1, "elastic": 1}


@public("fastnn")
@dataclass(frozen=True)
class Distortion:
    """Warps each training image anew every time that it is drawn. The defaults suit handwriting.

    Parameters
    ----------
    rotation : float
        The largest angle either way, in radians.
    scale : float
        The largest relative change of the width and, independently, of the height.
    shear : float
        The largest slant: a row moves sideways by this times its distance from the middle.
    shift : float
        The largest move along each axis, as a fraction of that side.
    elastic : float
        The deviation of a smooth random displacement, as a fraction of each side.
    """

    rotation: float = 0.2
    scale: float = 0.12
    shear: float = 0.1
    shift: float = 0.05
    elastic: float = 0.03

    def __post_init__(self) -> None:
        for name, below in _BELOW.items():
            non_negative(name, getattr(self, name), below)

    def apply(self, images: ArrayLike, seed: int = 0) -> NDArray[Any]:
        """Each of `images`, of shape (n, height, width), warped once as training would warp it."""
        array = numeric_array("images", images)
        if array.ndim != 3 or 0 in array.shape[1:]:
            raise ValueError(f"images must have the shape (n, height, width), not {array.shape}")
        count, height, width = array.shape
        reader = Reader(height * width, np.float64 if array.dtype == np.float64 else np.float32)
        inputs = Inputs(reader, array.reshape(count, reader.width))
        check_finite(inputs)
        key = whole_number("seed", seed, 0, 2**64 - 1)
        return self._of(inputs, (height, width)).draw(key).reshape(array.shape)

    def _of(self, inputs: Inputs, shape: tuple[int, int] | None) -> DistortedInputs:
        if shape is None:
            raise ValueError("a distortion needs model.image_shape, such as (28, 28)")
        if len(shape) != 2:
            raise ValueError(f"image_shape must be (height, width), not {shape!r}")
        height, width = (whole_number("each side of image_shape", side) for side in shape)
        return DistortedInputs(inputs, (height, width), **asdict(self))
