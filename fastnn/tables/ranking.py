"""Ranks the parts of trained members by how much the loss would rise without them.

The rise is estimated to second order, from the covariance of a layer's inputs and the curvature of
the loss at its sums. Arrays have the members along their first axis. Nothing here calls BLAS on a
large matrix, because its sums may depend on the number of threads.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastnn.mlp import MLP
from fastnn.mlp.api import from_parameters

_Array = NDArray[Any]

# Of the mean variance. It keeps refitted weights from being large and cancelling each other.
_RIDGE = 1e-3


class Moments(NamedTuple):
    """Of one layer: its inputs' mean and covariance, and the loss's curvature at its sums.

    In the first layer, the mean and the covariance are those of each feature's vector alone.
    """

    mean: _Array
    covariance: _Array
    curvature: _Array


def product(a: _Array, b: _Array) -> _Array:
    """a @ b, by the engine."""
    layer = from_parameters([b], [np.zeros(b.shape[1])], "relu", "squared_error", "float32")
    layer.n_threads = 1
    return layer.logits(a)


def moments_of(network: MLP, inputs: _Array, slots: _Array, noise: _Array) -> list[Moments]:
    """For each layer. `slots` marks the entries of each feature's vector that are inputs.

    `noise` is standard normal, one number for each row and output. It is shaped so that its
    covariance is the curvature, and then carried back like a gradient.
    """
    rows, hidden, d_sums = len(inputs), network.hidden(inputs), 2**0.5 * noise  # squared error's
    if network.output == "softmax":
        chances = network.forward(inputs)
        d_sums = np.sqrt(chances) * noise
        d_sums -= chances * d_sums.sum(axis=1, keepdims=True)
    moments = []
    for units, weights in zip(hidden[::-1], network.weights[:0:-1], strict=True):
        mean = units.mean(axis=0)
        moments.append(Moments(mean, _mean_square(units - mean), _mean_square(d_sums)))
        d_sums = product(d_sums, weights.T) * (units > 0)
    vectors = np.zeros((*slots.shape, rows), np.float32)
    vectors[slots] = inputs.T
    mean = vectors.mean(axis=2)
    vectors -= mean[..., None]
    covariance = np.einsum("fir,fjr->fij", vectors, vectors) / rows
    return [Moments(mean, covariance, _mean_square(d_sums)), *moments[::-1]]


def _mean_square(values: _Array) -> _Array:
    return product(np.ascontiguousarray(values.T), values) / len(values)


def _with_ridge(covariance: _Array) -> _Array:
    variance = np.einsum("...ii->...i", covariance).mean(axis=-1, dtype=np.float64)
    ridge = _RIDGE * variance[..., None, None] + 1e-12
    return np.asarray(covariance + ridge * np.eye(covariance.shape[-1]))


def _products(left: Sequence[_Array] | _Array, right: _Array) -> _Array:
    return np.array([product(a, b) for a, b in zip(left, right, strict=True)], np.float64)


class RankedUnits:
    """A hidden layer's units, in the order in which greedy least squares would take them to
    reproduce the next layer's sums. `gains` has the loss that each place in that order saves."""

    def __init__(self, moments: Moments, weights: _Array, biases: _Array) -> None:
        covariance = _with_ridge(moments.covariance)
        members, units = np.arange(len(weights)), weights.shape[1]
        self._mean = moments.mean
        self._mean_sums = biases + np.einsum("mu,mus->ms", moments.mean, weights)
        self.order, self.gains = np.empty((len(members), units), np.intp), np.empty(units)
        # A Cholesky factorisation with pivoting. The next three describe what is left of each unit
        # once those taken so far have explained what they can.
        variances = np.einsum("muu->mu", covariance).copy()
        with_sums = _products(covariance, weights)
        curved = _products(with_sums, moments.curvature)
        self._factor, self._loadings = np.zeros_like(covariance), np.empty_like(with_sums)
        for place in range(units):
            gains = np.einsum("mus,mus->mu", with_sums, curved) / (2 * variances)
            gains[np.isinf(variances)] = -np.inf
            self.order[:, place] = best = gains.argmax(axis=1)
            self.gains[place] = gains[members, best].mean()
            spread, earlier = np.sqrt(variances[members, best])[:, None], self._factor[:, :place]
            explained = np.einsum("mp,mpu->mu", earlier[members, :, best], earlier)
            self._factor[:, place] = column = (covariance[members, best] - explained) / spread
            self._loadings[:, place] = with_sums[members, best] / spread
            for left in with_sums, curved:
                left -= np.einsum("mu,ms->mus", column, left[members, best] / spread)
            variances -= column**2
            variances[members, best] = np.inf

    def refitted(self, count: int) -> tuple[_Array, _Array]:
        """The next layer's weights and biases, for the first `count` units alone."""
        kept, weights = self.order[:, :count], self._loadings[:, :count].copy()
        triangle = np.take_along_axis(self._factor[:, :count], kept[:, None], axis=2)
        for i in reversed(range(count)):
            weights[:, i] -= np.einsum("mu,mus->ms", triangle[:, i, i + 1 :], weights[:, i + 1 :])
            weights[:, i] /= triangle[:, i, i, None]
        mean = np.take_along_axis(self._mean, kept, axis=1)
        return weights, self._mean_sums - np.einsum("mu,mus->ms", mean, weights)


class RankedDirections:
    """Each feature's vector, turned so that its entries come in the order of their use.

    `gains` has the loss that each entry saves: (features, MAX_WIDTH). A vector's new entries are
    ``(vector - mean) @ turn``.
    """

    def __init__(self, moments: Moments, weights: _Array, biases: _Array, slots: _Array) -> None:
        def by_feature(matrices: _Array) -> _Array:
            padded = np.zeros((len(matrices), *slots.shape, matrices.shape[2]))
            padded[:, slots] = matrices
            return padded

        curved, weights = by_feature(_products(weights, moments.curvature)), by_feature(weights)
        curvature = np.einsum("mfis,mfjs->mfij", curved, weights)
        root = np.linalg.cholesky(_with_ridge(moments.covariance)).swapaxes(2, 3)
        losses, axes = np.linalg.eigh(-root @ curvature @ root.swapaxes(2, 3))
        self.gains, self.mean = -losses.mean(axis=0) / 2, moments.mean
        self.turn = np.linalg.solve(root, axes)
        self.weights = np.einsum("mfij,mfjs->mfis", axes.swapaxes(2, 3) @ root, weights)
        self.biases = biases + np.einsum("mfi,mfis->ms", self.mean, weights)
