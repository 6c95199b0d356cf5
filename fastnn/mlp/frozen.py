"""A model that only predicts, and can therefore pack and narrow its weights."""

import copy
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn._utils.checks import one_of
from fastnn._utils.pickling import public, unversioned, versioned
from fastnn.core.finite import check_finite
from fastnn.core.frozen import FrozenNetwork
from fastnn.core.predict import hidden_outputs
from fastnn.mlp import quantization, storage
from fastnn.mlp.batches import Examples
from fastnn.mlp.inputs import engine_inputs, read_matrix
from fastnn.mlp.losses import Loss
from fastnn.mlp.model import Model
from fastnn.mlp.predictor import DESCRIPTION, Predictor
from fastnn.mlp.quantization import FrozenLayer
from fastnn.mlp.scaling import Scaling

PRECISIONS = ("float32", "bfloat16", "int8")
# Calibration takes evenly spaced rows, up to these limits.
_CALIBRATION_ROWS, _CALIBRATION_VALUES = 2048, 2**24


@public("fastnn")
class FrozenMLP(Predictor):
    """What `MLP.freeze` returns. It cannot change, so any number of threads may share it.

    It has the model's methods of prediction and its attributes, of which only `n_threads` can be
    set. Its inputs and outputs are float32, whatever its `precision`.
    """

    def __init__(
        self,
        layers: Sequence[FrozenLayer],
        activations: Sequence[str],
        loss: Loss,
        output: str,
        description: dict[str, Any],
    ) -> None:
        sizes = [len(layers[0].weights), *(len(layer.biases) for layer in layers)]
        super().__init__(sizes, activations, loss, output, np.float32, FrozenNetwork)
        assert isinstance(self._network, FrozenNetwork)
        for number, layer in enumerate(layers):
            if layer.scales is not None and layer.input_factors is not None:
                self._network.set_int8_layer(
                    number, layer.weights, layer.biases, layer.scales, layer.input_factors
                )
            else:
                in_bfloat16 = layer.weights.dtype == np.uint16
                self._network.set_layer(number, layer.real_weights(), layer.biases, in_bfloat16)
        for name, value in description.items():
            setattr(self, name, value)
        self._layers = tuple(layers)

    @property
    def precision(self) -> str:
        """float32, bfloat16 or int8: the type in which the weights are stored."""
        name = self._layers[0].weights.dtype.name
        return "bfloat16" if name == "uint16" else name

    @property
    def weights(self) -> list[NDArray[Any]]:
        """Per layer, the (fan_in, fan_out) float32 weights that the stored ones stand for."""
        return [_read_only(layer.real_weights()) for layer in self._layers]

    @property
    def biases(self) -> list[NDArray[Any]]:
        return [_read_only(layer.biases) for layer in self._layers]

    def evaluate(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> tuple[float, float]:
        """The mean loss, and the accuracy or, for regression, R²."""
        return Examples(self, X, y, sample_weight).evaluate()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a safetensors file, atomically. `fastnn.load` opens it on any processor."""
        storage.save_frozen(self, self.precision, self._layers, path)

    def __setattr__(self, name: str, value: object) -> None:
        # Not vars(self), after which Python reads every attribute more slowly.
        if name != "n_threads" and hasattr(self, "_layers"):
            raise AttributeError(f"a frozen model cannot change, so its {name} cannot be set")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {'-'.join(map(str, self.sizes))} in {self.precision}>"

    def __getstate__(self) -> dict[str, Any]:
        layers = [tuple(layer) for layer in self._layers]
        shape = self.activations, self.loss, self.output
        return versioned({"layers": layers, "shape": shape, "description": _description(self)})

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unversioned(state)
        layers, (activations, loss, output) = state["layers"], state["shape"]
        layers = [FrozenLayer(*layer) for layer in layers]
        FrozenMLP.__init__(self, layers, activations, loss, output, state["description"])


def freeze(model: Model, precision: str, calibration: Any) -> FrozenMLP:
    one_of("precision", precision, PRECISIONS)
    if precision == "int8" and calibration is None:
        raise ValueError("int8 needs typical rows of inputs: pass them as calibration=X")
    model._require_finite("freeze")
    if model.dtype != np.float32:
        model = model.astype(np.float32)
    if precision == "int8":
        typical = _typical_inputs(model, calibration)
        layers = list(map(quantization.in_int8, model.weights, model.biases, typical))
    else:
        narrow = quantization.in_float32 if precision == "float32" else quantization.in_bfloat16
        layers = list(map(narrow, model.weights, model.biases))
    description = copy.deepcopy(_description(model))
    return FrozenMLP(layers, model.activations, model.loss, model.output, description)


def redescribed(model: FrozenMLP, attributes: dict[str, Any]) -> FrozenMLP:
    """A copy with these attributes in place of the model's own."""
    description = _description(model) | attributes
    return FrozenMLP(model._layers, model.activations, model.loss, model.output, description)


def _typical_inputs(model: Model, X: Any) -> list[NDArray[np.float32] | None]:
    """Each layer's inputs for a sample of the rows; None for the first layer if X is sparse."""
    matrix = read_matrix(X, model.sizes[0], model.columns)
    rows, is_dense = matrix.values.shape[0], isinstance(matrix.values, np.ndarray)
    if rows == 0:
        raise ValueError("calibration has no rows")
    check_finite(engine_inputs(model._features.reader, matrix), model._network.threads)
    width = sum(model.sizes[0 if is_dense else 1 :])
    count = min(rows, _CALIBRATION_ROWS, max(_CALIBRATION_VALUES // width, 16))
    sample = matrix.values[np.arange(count) * rows // count]
    inputs = engine_inputs(model._features.reader, matrix._replace(values=sample))
    scaled = (
        (model.input_scaling or Scaling()).apply(sample).astype(np.float32) if is_dense else None
    )
    return [scaled, *hidden_outputs(model._network, inputs)]


def _description(model: Predictor) -> dict[str, Any]:
    return {name: getattr(model, name) for name in (*DESCRIPTION, "n_threads")}


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view
