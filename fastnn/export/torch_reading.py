"""Reads a PyTorch module as dense layers, folding away what prediction does not need."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.mlp.scaling import Scaling

Doubles = NDArray[np.float64]

# The class in `torch.nn` for each of fastnn's names.
ACTIVATIONS = {
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "relu": "ReLU",
    "leaky_relu": "LeakyReLU",
    "gelu": "GELU",
    "silu": "SiLU",
    "softplus": "Softplus",
}
_ONLY_LAST = {"softmax": "Softmax", "log_softmax": "LogSoftmax"}
_FUNCTIONS = {kind: name for name, kind in (ACTIVATIONS | _ONLY_LAST).items()}
_DROPOUTS = (
    "Dropout",
    "Dropout1d",
    "Dropout2d",
    "Dropout3d",
    "AlphaDropout",
    "FeatureAlphaDropout",
)
_NO_EFFECT = ("Identity", "Flatten", *_DROPOUTS)
_KINDS = ("Sequential", "Linear", "BatchNorm1d", *_FUNCTIONS, *_NO_EFFECT)
# The values with which a layer computes what fastnn does, the usual one first.
_SETTINGS: dict[str, dict[str, tuple[Any, ...]]] = {
    "LeakyReLU": {"negative_slope": (0.01,)},
    "GELU": {"approximate": ("none",)},
    "Softplus": {"beta": (1,), "threshold": (20,)},
    "Softmax": {"dim": (1, -1, None)},
    "LogSoftmax": {"dim": (1, -1, None)},
    "Flatten": {"start_dim": (1,), "end_dim": (-1,)},
    "BatchNorm1d": {"track_running_stats": (True,)},
}


class Layers:
    """Dense layers in float64, which grow by one step of a module at a time."""

    def __init__(self, n_inputs: int) -> None:
        self.sizes = [n_inputs]
        self.weights: list[Doubles] = []
        self.biases: list[Doubles] = []
        self.activations: list[str] = []
        self.input_scaling: Scaling | None = None
        # A gain and a shift that follow an activation, and so wait for the next layer.
        self._waiting: tuple[Doubles, Doubles] | None = None

    def add_linear(self, weights: Doubles, biases: Doubles) -> None:
        self._check_width(len(weights))
        if self._waiting is not None:
            (gain, shift), self._waiting = self._waiting, None
            weights, biases = gain[:, None] * weights, shift @ weights + biases
        self.sizes.append(len(biases))
        self.weights.append(weights)
        self.biases.append(biases)
        self.activations.append("identity")

    def add_activation(self, name: str) -> None:
        if not self._ends_in_sums():
            self._add_identity()
        self.activations[-1] = name

    def add_scaling(self, offset: Doubles, factor: Doubles) -> None:
        """``(x - offset) * factor``, which at the very start becomes the model's input scaling."""
        self._check_width(len(factor))
        if self.weights or self._waiting or self.input_scaling:
            self.add_affine(factor, -offset * factor)
        else:
            self.input_scaling = Scaling(offset, 1 / factor)

    def add_affine(self, gain: Doubles, shift: Doubles) -> None:
        """``x * gain + shift``."""
        if self._ends_in_sums():
            self.weights[-1] = self.weights[-1] * gain
            self.biases[-1] = self.biases[-1] * gain + shift
        else:
            earlier_gain, earlier_shift = self._waiting or (1.0, 0.0)
            self._waiting = earlier_gain * gain, earlier_shift * gain + shift

    def finish(self) -> None:
        if self._waiting:
            self._add_identity()

    def _ends_in_sums(self) -> bool:
        return self.activations[-1:] == ["identity"]

    def _add_identity(self) -> None:
        """For a step that has no layer beside it to be part of."""
        self.add_linear(np.eye(self.sizes[-1]), np.zeros(self.sizes[-1]))

    def _check_width(self, width: int) -> None:
        if width != self.sizes[-1]:
            raise ValueError(f"it takes {width} values, but a row has {self.sizes[-1]} there")


def read_layers(module: Any) -> Layers:
    steps = list(_steps(module, ()))
    linears = [step for _, kind, step in steps if kind == "Linear"]
    if not linears:
        raise ValueError("cannot convert a module without a Linear layer")
    layers = Layers(linears[0].weight.shape[1])
    for number, (place, kind, step) in enumerate(steps, 1):
        try:
            if kind in _ONLY_LAST.values() and number < len(steps):
                raise ValueError("it can only come last")
            with np.errstate(all="ignore"):  # weights that are not finite are refused at the end
                _add_step(layers, kind, step)
        except ValueError as error:
            raise _refusal(step, place, str(error)) from None
    layers.finish()
    return layers


def _steps(module: Any, place: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str, Any]]:
    """Each layer that has an effect, in order, with its place and its kind."""
    kind = _kind_of(module)
    if kind is None:
        known = ", ".join(["Linear", "BatchNorm1d", "Dropout", "Flatten", *_FUNCTIONS])
        raise _refusal(module, place, f"fastnn takes a Sequential of {known}")
    if module._forward_hooks or module._forward_pre_hooks:
        raise _refusal(module, place, "it has a hook, which may change what it computes")
    for setting, allowed in _SETTINGS.get(kind, {}).items():
        if (value := getattr(module, setting)) not in allowed:
            raise _refusal(module, place, f"its {setting} must be {allowed[0]!r}, not {value!r}")
    if kind == "Sequential":
        # `named_children` would skip a layer that is used twice.
        for name, child in module._modules.items():
            yield from _steps(child, (*place, name))
    elif kind not in _NO_EFFECT:
        yield place, kind, module


def _kind_of(module: Any) -> str | None:
    """The known class that `module` computes as. A subclass with its own `forward` has none."""
    import torch

    from fastnn.export.torch_scaling import InputScaling

    forward = getattr(getattr(module, "forward", None), "__func__", None)
    for known in InputScaling, *(getattr(torch.nn, kind) for kind in _KINDS):
        if isinstance(module, known) and forward is known.forward:
            return str(known.__name__)
    return None


def _add_step(layers: Layers, kind: str, step: Any) -> None:
    if kind == "Linear":
        weights = _doubles(step.weight).T
        layers.add_linear(weights, _doubles_or(step.bias, np.zeros(weights.shape[1])))
    elif kind == "BatchNorm1d":
        mean, variance = _doubles(step.running_mean), _doubles(step.running_var)
        layers.add_scaling(mean, 1 / np.sqrt(variance + step.eps))
        gain = _doubles_or(step.weight, np.ones_like(mean))
        layers.add_affine(gain, _doubles_or(step.bias, np.zeros_like(mean)))
    elif kind == "InputScaling":
        layers.add_scaling(_doubles(step.offset) + _doubles(step.remainder), _doubles(step.factor))
    else:
        layers.add_activation(_FUNCTIONS[kind])


def _doubles(tensor: Any) -> Doubles:
    if tensor.is_meta or not tensor.is_floating_point():
        raise ValueError("its weights are not real numbers")
    return np.asarray(tensor.detach().cpu().double().numpy())


def _doubles_or(tensor: Any, default: Doubles) -> Doubles:
    return default if tensor is None else _doubles(tensor)


def _refusal(module: Any, place: tuple[str, ...], reason: str) -> ValueError:
    where = f" (layer {'.'.join(place)})" if place else ""
    return ValueError(f"cannot convert {type(module).__name__}{where}: {reason}")
