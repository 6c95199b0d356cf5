"""`fastnn.Distortion` for JAX, on a batch of MNIST's images at once."""

from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np

if TYPE_CHECKING:
    from fastnn import Distortion

SIDE, GRID_POINTS = 28, 4


def draw_grids(
    distortion: "Distortion", shape: tuple[int, ...], rng: np.random.Generator
) -> np.ndarray:
    """(*shape, 2, 16): the x and the y from which each image's control points are read.

    NumPy draws faster than XLA does, and while the previous epoch is still running.
    """
    draws = 2 * rng.random((6, *shape, 1), np.float32) - 1
    angle, shear = distortion.rotation * draws[0], distortion.shear * draws[1]
    x_scale, y_scale = 1 + distortion.scale * draws[2:4]
    middle = (SIDE - 1) / 2
    x_centre, y_centre = middle + distortion.shift * SIDE * draws[4:6]
    points = np.linspace(-middle, middle, GRID_POINTS, dtype=np.float32)
    y = y_scale * np.repeat(points, GRID_POINTS)
    x = x_scale * np.tile(points, GRID_POINTS) + shear * y
    sine, cosine = np.sin(angle), np.cos(angle)
    grids = np.stack([x_centre + cosine * x - sine * y, y_centre + sine * x + cosine * y], -2)
    return grids + distortion.elastic * SIDE * rng.standard_normal(grids.shape, np.float32)


def grid_weights() -> np.ndarray:
    """(16, pixels): each control point's weight at each pixel, by cubic interpolation."""
    points, pixels = (np.vander(np.linspace(-1, 1, n), GRID_POINTS) for n in (GRID_POINTS, SIDE))
    along_a_side = (pixels @ np.linalg.inv(points)).T
    return np.kron(along_a_side, along_a_side).astype(np.float32)


def warp(images: jax.Array, grids: jax.Array) -> jax.Array:
    """Flat images of bytes, read bilinearly where their `grids` say, or at the nearest edge."""
    x, y = (jnp.clip(grids[:, axis] @ grid_weights(), 0, SIDE - 1) for axis in (0, 1))
    left, top = jnp.floor(x), jnp.floor(y)
    # One gather is faster than four, so each pixel shares a word with its three neighbours.
    padded = jnp.pad(images, [(0, 0), (0, SIDE + 1)]).astype("uint32")
    offsets = 0, 1, SIDE, SIDE + 1
    words = sum(padded[:, at : at + SIDE**2] << 8 * byte for byte, at in enumerate(offsets))
    places = (top * SIDE + left).astype("int32")
    words = jnp.take_along_axis(words, places, 1, mode="promise_in_bounds")
    a, b, c, d = ((words >> 8 * byte & 255).astype("int32").astype("float32") for byte in range(4))
    above, below = a + (x - left) * (b - a), c + (x - left) * (d - c)
    return above + (y - top) * (below - above)
