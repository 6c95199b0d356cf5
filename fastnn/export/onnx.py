"""Export to ONNX."""

import json
import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastnn._utils.atomic import atomic_path
from fastnn._utils.extras import require
from fastnn.mlp import MLP
from fastnn.mlp.scaling import Scaling

INPUT, OUTPUT, LABELS = "inputs", "outputs", "labels"
# Left to itself, onnx stamps its newest versions, which runtimes do not accept yet.
OPSET, IR_VERSION = 17, 8
# An ONNX file is one protobuf message, which cannot reach 2 GiB.
MAX_WEIGHT_BYTES = 2 * 10**9

# LeakyRelu's default slope is fastnn's 0.01, and Softmax's default axis is the last.
_OPERATORS = {
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "relu": "Relu",
    "leaky_relu": "LeakyRelu",
    "softmax": "Softmax",
    "exp": "Exp",
}


def export_onnx(model: MLP, path: str | os.PathLike[str]) -> None:
    """Write `model` as an ONNX file, atomically, with its scaling and its labels.

    The graph takes `inputs`, any number of unscaled rows: in the model's dtype, or in float64 if
    the input scaling needs that. It gives `outputs`, as `model.forward` does, and for a classifier
    also `labels`, as `model.predict` does.

    Parameters
    ----------
    model : MLP
    path : str or path-like

    Raises
    ------
    ModuleNotFoundError
        If the package `onnx` is not installed.
    ValueError
        If the weights take more than 2 GB, which ONNX cannot hold in one file.
    """
    if not isinstance(model, MLP):
        hint = ": pass its `mlp_`" if hasattr(type(model), "mlp_") else ""
        raise TypeError(f"only a fastnn.MLP can be exported, not a {type(model).__name__}{hint}")
    model._require_finite("export")
    if sum(array.nbytes for array in [*model.weights, *model.biases]) > MAX_WEIGHT_BYTES:
        raise ValueError("cannot export the model: an ONNX file holds at most 2 GB of weights")
    graph = _Graph(model.dtype)
    logits = _add_layers(graph, model, _add_inputs(graph, model))
    _add_outputs(graph, model, _add_activation(graph, logits, model.output))
    _add_labels(graph, model, logits)
    facts = {"columns": model.columns, "target_name": model.target_name}
    facts["target_columns"] = model.target_columns
    content = graph.serialize({key: json.dumps(value) for key, value in facts.items() if value})
    with atomic_path(path) as temporary:
        temporary.write_bytes(content)


class _Graph:
    """An ONNX graph under construction. Values are passed around by their names."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.onnx = require("onnx", "onnx", "ONNX export")
        self.dtype = dtype
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []

    def constant(self, value: ArrayLike, dtype: DTypeLike | None = None) -> str:
        name = f"constant_{len(self.constants)}"
        array = np.asarray(value, self.dtype if dtype is None else dtype)
        self.constants.append(self.onnx.numpy_helper.from_array(array, name))
        return name

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def cast(self, value: str, source: np.dtype[Any], dtype: np.dtype[Any]) -> str:
        to = self.onnx.helper.np_dtype_to_tensor_dtype(dtype)
        return value if source == dtype else self.add("Cast", value, to=to)

    def declare(self, values: list[Any], name: str, dtype: DTypeLike, *row_shape: int) -> None:
        element = self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        values.append(self.onnx.helper.make_tensor_value_info(name, element, ["rows", *row_shape]))

    def give(self, name: str, value: str, dtype: DTypeLike, *row_shape: int) -> None:
        """Make `value` an output of the graph, under `name`."""
        self.nodes.append(self.onnx.helper.make_node("Identity", [value], [name]))
        self.declare(self.outputs, name, dtype, *row_shape)

    def serialize(self, metadata: dict[str, str]) -> bytes:
        helper = self.onnx.helper
        model = helper.make_model(
            helper.make_graph(self.nodes, "fastnn", self.inputs, self.outputs, self.constants),
            producer_name="fastnn",
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
        )
        helper.set_model_props(model, metadata)
        return bytes(model.SerializeToString())


def _unscaled_dtype(graph: _Graph, scaling: Scaling | None) -> np.dtype[Any]:
    return np.dtype(np.float64) if scaling and scaling.needs_float64 else graph.dtype


def _add_inputs(graph: _Graph, model: MLP) -> str:
    """Declare the inputs, and return them scaled."""
    scaling, X = model.input_scaling, INPUT
    dtype = _unscaled_dtype(graph, scaling)
    graph.declare(graph.inputs, INPUT, dtype, model.sizes[0])
    if scaling is None:
        return X
    # float32 would round an offset such as a year's, so its remainder is subtracted as well.
    rounded = np.asarray(scaling.offset, dtype)
    for part in rounded, scaling.offset - rounded.astype(np.float64):
        if np.any(part):
            X = graph.add("Sub", X, graph.constant(part, dtype))
    X = graph.add("Mul", X, graph.constant(1 / scaling.scale, dtype))
    return graph.cast(X, dtype, graph.dtype)


def _add_outputs(graph: _Graph, model: MLP, outputs: str) -> None:
    scaling = model.target_scaling if model.labels is None else None
    dtype = _unscaled_dtype(graph, scaling)
    if scaling is not None:
        outputs = graph.cast(outputs, graph.dtype, dtype)
        outputs = graph.add("Mul", outputs, graph.constant(scaling.scale, dtype))
        outputs = graph.add("Add", outputs, graph.constant(scaling.offset, dtype))
    graph.give(OUTPUT, outputs, dtype, model.sizes[-1])


def _add_layers(graph: _Graph, model: MLP, X: str) -> str:
    """Add every layer, and return the last one's sums."""
    activations = [*model.activations, "identity"]
    for weights, biases, activation in zip(model.weights, model.biases, activations, strict=True):
        sums = graph.add("Gemm", X, graph.constant(weights), graph.constant(biases))
        X = _add_activation(graph, sums, activation)
    return X


def _add_activation(graph: _Graph, sums: str, name: str) -> str:
    if name == "silu":
        return graph.add("Mul", sums, graph.add("Sigmoid", sums))
    if name == "gelu":  # ONNX has the operator only from opset 20
        return graph.add("Mul", sums, _add_normal_probability(graph, sums))
    if name == "softplus":  # runtimes lack the operator for float64
        small = graph.add("Exp", graph.add("Neg", graph.add("Abs", sums)))
        logarithm = graph.add("Log", graph.add("Add", small, graph.constant(1)))
        return graph.add("Add", graph.add("Relu", sums), logarithm)
    return sums if name == "identity" else graph.add(_OPERATORS[name], sums)


def _add_normal_probability(graph: _Graph, z: str) -> str:
    single = np.dtype(np.float32)  # runtimes have Erf for no other type
    x = graph.cast(graph.add("Mul", z, graph.constant(0.5**0.5)), graph.dtype, single)
    erf = graph.cast(graph.add("Erf", x), single, graph.dtype)
    return graph.add("Mul", graph.add("Add", erf, graph.constant(1)), graph.constant(0.5))


def _add_labels(graph: _Graph, model: MLP, logits: str) -> None:
    """Decide from the sums, as `predict` does: outputs that saturate would tie."""
    labels, width = model.labels, model.sizes[-1]
    if model.loss == "binary_cross_entropy" and (width == 1 or labels is None):
        positive = graph.add("Greater", logits, graph.constant(0))
        numbers = graph.add("Cast", positive, to=graph.onnx.TensorProto.INT64)
        if width > 1:
            graph.give(LABELS, numbers, np.int64, width)
            return
        numbers = graph.add("Squeeze", numbers, graph.constant([1], np.int64))
    elif model.loss == "cross_entropy" or labels is not None:
        numbers = graph.add("ArgMax", logits, axis=1, keepdims=0)
    else:
        return
    if labels is None:
        graph.give(LABELS, numbers, np.int64)
    else:
        dtype = object if labels.dtype.kind == "U" else labels.dtype.name
        graph.give(LABELS, graph.add("Gather", graph.constant(labels, dtype), numbers), dtype)
