"""Conversion to and from PyTorch."""

import copy
from typing import Any

import numpy as np

from fastnn._utils.extras import require
from fastnn.export.checks import checked_networks
from fastnn.export.torch_reading import ACTIVATIONS, Layers, read_layers
from fastnn.mlp import MLP
from fastnn.mlp.frozen import FrozenMLP
from fastnn.mlp.losses import Loss
from fastnn.tables import TableModel

# What a module cannot compute travels with it in this attribute, for the way back.
_DESCRIPTION = "fastnn_description"
_OF_INPUTS = ("columns", "image_shape")
_OF_OUTPUTS = ("target_columns", "target_scaling", "labels", "target_name", "notes")
_LOSS_OF_OUTPUT = {"softmax": "cross_entropy", "sigmoid": "binary_cross_entropy"}


def to_torch(model: MLP | FrozenMLP) -> Any:
    """A `torch.nn.Sequential` from raw inputs to logits, with a copy of the model's weights.

    It computes `model.logits`: it applies the input scaling, but neither the output function nor
    the target scaling. A frozen model's weights become the float32 ones that they stand for.

    Raises
    ------
    ModuleNotFoundError
        If PyTorch is not installed.
    """
    if isinstance(model, TableModel):
        raise TypeError("a TableModel cannot be converted to PyTorch: export it to ONNX or to C")
    checked_networks(model)
    torch, modules = require("torch", "torch", "to_torch"), []
    if model.input_scaling is not None:
        from fastnn.export.torch_scaling import InputScaling

        modules.append(InputScaling(model.input_scaling, model.sizes[0], model.dtype))
    activations = [*model.activations, "identity"]
    for weights, biases, activation in zip(model.weights, model.biases, activations, strict=True):
        # On this device it draws no random weights, which would disturb the user's seed.
        linear = torch.nn.Linear(*weights.shape, device="meta")
        linear.weight = torch.nn.Parameter(torch.from_numpy(weights.T.copy()))
        linear.bias = torch.nn.Parameter(torch.from_numpy(biases.copy()))
        modules.append(linear)
        if activation != "identity":
            modules.append(getattr(torch.nn, ACTIVATIONS[activation])())
    module = torch.nn.Sequential(*modules)
    names = ("sizes", "loss", "output", *_OF_INPUTS, *_OF_OUTPUTS)
    setattr(module, _DESCRIPTION, copy.deepcopy({name: getattr(model, name) for name in names}))
    return module


def from_torch(module: Any, loss: Loss | None = None) -> MLP:
    """An `MLP` that computes what `module` does in evaluation mode, with a copy of its weights.

    Parameters
    ----------
    module : torch.nn.Sequential
        Of linear layers, fastnn's activations, dropout, flattening and batch normalisation, and
        perhaps a softmax at the end. One from `to_torch` gets its model's loss, labels, names and
        target scaling back.
    loss : str, Huber or Quantile, optional
        The loss that the module was trained with: "cross_entropy" for a classifier that gives
        logits. By default, the one with which `forward` gives just what the module does.

    Raises
    ------
    ValueError
        If a layer is anything else. The message names it.
    """
    torch = require("torch", "torch", "from_torch")
    if not isinstance(module, torch.nn.Module):
        raise TypeError(f"from_torch takes a torch.nn.Sequential, not a {type(module).__name__}")
    layers = read_layers(module)
    loss, output, attributes = _meaning(layers, loss, getattr(module, _DESCRIPTION, None))
    is_double = any(parameter.dtype == torch.float64 for parameter in module.parameters())
    dtype = np.float64 if is_double else np.float32
    model = MLP(layers.sizes, layers.activations[:-1], loss, output, dtype)
    with np.errstate(over="ignore"):
        model.weights, model.biases = layers.weights, layers.biases
    model._require_finite("convert")
    model.input_scaling = layers.input_scaling
    for name, value in copy.deepcopy(attributes).items():
        setattr(model, name, value)
    return model


def _meaning(
    layers: Layers, loss: Loss | None, description: dict[str, Any] | None
) -> tuple[Loss, str | None, dict[str, Any]]:
    """The model's loss, its output function, and its other attributes."""
    output = None if layers.activations[-1] == "identity" else layers.activations[-1]
    if output == "log_softmax":
        if loss != "cross_entropy":
            raise ValueError(
                'cannot convert LogSoftmax, unless you pass loss="cross_entropy": the model then '
                "gives the probabilities, not their logarithms"
            )
        output = "softmax"
    attributes: dict[str, Any] = {}
    # The module may have been changed since `to_torch`: keep only what still fits it.
    if description and description["sizes"][0] == layers.sizes[0]:
        attributes |= {name: description[name] for name in _OF_INPUTS}
    if (
        description
        and description["sizes"][-1] == layers.sizes[-1]
        and loss in (None, description["loss"])
        and output in (None, description["output"])
    ):
        attributes |= {name: description[name] for name in _OF_OUTPUTS}
        return description["loss"], description["output"], attributes
    return loss or _LOSS_OF_OUTPUT.get(output or "", "squared_error"), output, attributes
