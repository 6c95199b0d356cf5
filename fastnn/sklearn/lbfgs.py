"""The lbfgs solver: SciPy's optimiser on the engine's gradients."""

import math
import warnings
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from fastnn.core.network import Network
from fastnn.mlp.batches import Examples
from fastnn.mlp.training import DivergenceError, Gradient
from fastnn.sklearn.settings import Settings


def minimize_loss(
    examples: Examples, settings: Settings, loss_scale: float, reported_scale: float
) -> tuple[float, int]:
    """Move the network to the minimum found; returns the loss there and the iterations taken."""
    network = examples.network
    gradient = Gradient(examples, l2=settings.alpha, loss_scale=loss_scale)
    places = _places(network)

    def objective(point: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        network.parameters[places] = point
        loss, penalty = gradient.compute()
        return loss * reported_scale + penalty, gradient.buffer[places].astype(float, copy=False)

    options = {"maxiter": settings.max_iter, "maxfun": settings.max_fun, "gtol": settings.tol}
    point = network.parameters[places].astype(float)
    try:
        # SciPy's BLAS threads gain nothing here, and spin on the cores that the gradient needs.
        with _thread_pools().limit(limits=1, user_api="blas"):
            result = minimize(objective, point, method="L-BFGS-B", jac=True, options=options)
        if not (math.isfinite(result.fun) and np.isfinite(result.x).all()):
            raise DivergenceError("lbfgs found no finite loss: scale the data")
        point = result.x
    finally:  # a line search's trial point is no place to stay
        network.parameters[places] = point
    iterations = min(result.nit, settings.max_iter)
    if not result.success:
        warnings.warn(
            f"lbfgs failed to converge after {iterations} iterations ({result.message}). "
            "Scale the data, or raise max_iter and max_fun",
            ConvergenceWarning,
            stacklevel=4,
        )
    return float(result.fun), iterations


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _places(network: Network) -> NDArray[Any]:
    """Where the weights and then the biases lie in the network's padded buffer."""
    blocks = network.blocks(np.arange(network.parameters.size))
    return np.concatenate(
        [*(block[1:].ravel() for block in blocks), *(block[0] for block in blocks)]
    )
