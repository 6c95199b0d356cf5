"""Backpropagation of a gradient that the user has worked out: into the weights, or the inputs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn._utils.checks import one_of, refuse_rows
from fastnn._utils.columns import ColumnFinder
from fastnn._utils.frames import as_frame
from fastnn.core import predict
from fastnn.core.finite import check_finite
from fastnn.core.inputs import Inputs
from fastnn.core.kernels import all_finite
from fastnn.core.targets import Targets
from fastnn.mlp.features import distinct_names
from fastnn.mlp.inputs import numeric_array, read_inputs
from fastnn.mlp.model import Model
from fastnn.mlp.optimizers import Optimizer
from fastnn.mlp.training import Descent, problem_of


def step(model: Model, X: Any, d_outputs: Any, optimizer: Optimizer, of: str) -> None:
    features = model._features
    if type(X) is not np.ndarray and features.fixed_columns is None and (frame := as_frame(X)):
        features = features.with_columns(distinct_names("X's columns", frame.names, model.sizes[0]))
    inputs, single = read_inputs(features.reader, X, features.columns)
    function, units = _output_stage(model, of)
    gradient = _read_gradient(model, d_outputs, inputs, single, units)
    if inputs.rows == 0:
        raise ValueError("X has no rows")
    check_finite(inputs, model._network.threads)
    targets = Targets(gradient.shape[1], gradient.dtype, "linear", function, gradient)
    model._features = features  # like a fit, the first step on a frame records its names
    problem = problem_of(model, inputs, targets)
    Descent(problem, inputs.rows, optimizer, averaged=False).epoch(1, None, optimizer.learning_rate)


def input_gradients(model: Model, X: Any, d_outputs: Any, of: str) -> NDArray[Any]:
    inputs, single = model._read(X)
    function, units = _output_stage(model, of)
    gradient = _read_gradient(model, d_outputs, inputs, single, units)
    result = predict.input_gradients(model._network, inputs, function, gradient)
    if (scaling := model._features.scaling) is not None:
        result = _in_units(result, 1 / scaling.scale)
    return _shaped_like(X, model, result[0] if single else result)


def jacobian(model: Model, X: Any, of: str) -> NDArray[Any]:
    inputs, single = model._read(X)
    function, units = _output_stage(model, of)
    result = predict.input_gradients(model._network, inputs, function, None)
    if (scaling := model._features.scaling) is not None or units is not None:
        per_output = 1 if units is None else units[..., None]
        result = _in_units(result, per_output / (np.ones(()) if scaling is None else scaling.scale))
    return _shaped_like(X, model, result[0] if single else result)


def _output_stage(model: Model, of: str) -> tuple[str, NDArray[np.float64] | None]:
    """The function after the logits, and the scale that follows it, if any."""
    head = model._head
    if of != "outputs":
        one_of("of", of, ("outputs", "logits"))
        return "identity", None
    return head.output, None if head.scaling is None or head.classifies else head.scaling.scale


def _read_gradient(
    model: Model, d_outputs: Any, inputs: Inputs, single: bool, units: NDArray[np.float64] | None
) -> NDArray[Any]:
    """As a matrix, and with respect to the outputs before their scaling is undone."""
    if type(d_outputs) is not np.ndarray and (frame := as_frame(d_outputs, "d_outputs")):
        d_outputs = frame.numbers(model.target_columns)
    given, shape = numeric_array("d_outputs", d_outputs), (inputs.rows, model._head.width)
    gradient = given
    if given.shape != shape:
        if given.ndim > 1 or given.size != shape[0] * shape[1] or not (single or shape[1] == 1):
            raise ValueError(f"d_outputs must have the outputs' shape {shape}, not {given.shape}")
        gradient = given.reshape(shape)
    dtype = inputs.reader.dtype
    if units is not None or gradient.dtype != dtype:
        with np.errstate(over="ignore"):
            gradient = (gradient if units is None else gradient * units).astype(dtype)
    if not all_finite(gradient):
        complaint = f"holds NaN, infinity or a value too large for {dtype}"
        refuse_rows("d_outputs", np.isfinite(gradient), complaint)
    return gradient


def _in_units(gradients: NDArray[Any], factors: NDArray[np.float64]) -> NDArray[Any]:
    sizes = np.abs(factors)
    if ((sizes > 1e20) | ((sizes > 0) & (sizes < 1e-20))).any():  # beyond float32's range
        return np.asarray(gradients * factors)
    gradients *= factors.astype(gradients.dtype)
    return gradients


def _shaped_like(X: Any, model: Model, gradients: NDArray[Any]) -> NDArray[Any]:
    """Named inputs get their gradients in their own order, and 0 for those that are left out."""
    if type(X) is np.ndarray or model.columns is None:
        return gradients
    frame = as_frame(X)
    names = frame.names if frame else tuple(map(str, X.keys() if hasattr(X, "keys") else ()))
    if not set(names).issuperset(model.columns):
        return gradients
    result = np.zeros((*gradients.shape[:-1], len(names)), gradients.dtype)
    result[..., ColumnFinder(names).find_all(model.columns, "X lacks")] = gradients
    return result
