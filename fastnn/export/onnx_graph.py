"""Builds an ONNX graph, node by node."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fastnn._utils.extras import require

INPUT, OUTPUT, LABELS = "inputs", "outputs", "labels"
# Starts the name of each value within a graph, so that no input's name is taken.
INNER = "fastnn/"
# Left to itself, onnx stamps its newest versions, which runtimes do not accept yet.
OPSET, IR_VERSION = 17, 8
# The standard operators have none that looks up text.
ML_DOMAIN, ML_OPSET = "ai.onnx.ml", 3

# LeakyRelu's default slope is fastnn's 0.01, and Softmax's default axis is the last.
_OPERATORS = {
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "relu": "Relu",
    "leaky_relu": "LeakyRelu",
    "softmax": "Softmax",
    "exp": "Exp",
}


class Graph:
    """An ONNX graph under construction. Values are passed around by their names."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.onnx = require("onnx", "onnx", "ONNX export")
        self.dtype = dtype
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []

    def constant(self, value: ArrayLike, dtype: DTypeLike | None = None) -> str:
        name = f"{INNER}constant_{len(self.constants)}"
        array = np.asarray(value, self.dtype if dtype is None else dtype)
        self.constants.append(self.onnx.numpy_helper.from_array(array, name))
        return name

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{INNER}{operator.lower()}_{len(self.nodes)}"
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
        opsets = {"": OPSET}
        if any(node.domain == ML_DOMAIN for node in self.nodes):
            opsets[ML_DOMAIN] = ML_OPSET
        model = helper.make_model(
            helper.make_graph(self.nodes, "fastnn", self.inputs, self.outputs, self.constants),
            producer_name="fastnn",
            opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
            ir_version=IR_VERSION,
        )
        helper.set_model_props(model, metadata)
        return bytes(model.SerializeToString())


def add_activation(graph: Graph, sums: str, name: str) -> str:
    if name == "silu":
        return graph.add("Mul", sums, graph.add("Sigmoid", sums))
    if name == "gelu":  # ONNX has the operator only from opset 20
        return graph.add("Mul", sums, _add_normal_probability(graph, sums))
    if name == "softplus":  # runtimes lack the operator for float64
        small = graph.add("Exp", graph.add("Neg", graph.add("Abs", sums)))
        logarithm = graph.add("Log", graph.add("Add", small, graph.constant(1)))
        return graph.add("Add", graph.add("Relu", sums), logarithm)
    return sums if name == "identity" else graph.add(_OPERATORS[name], sums)


def _add_normal_probability(graph: Graph, z: str) -> str:
    single = np.dtype(np.float32)  # runtimes have Erf for no other type
    x = graph.cast(graph.add("Mul", z, graph.constant(0.5**0.5)), graph.dtype, single)
    erf = graph.cast(graph.add("Erf", x), single, graph.dtype)
    return graph.add("Mul", graph.add("Add", erf, graph.constant(1)), graph.constant(0.5))


def give_labels(graph: Graph, numbers: str, labels: NDArray[Any] | None) -> None:
    """Make the labels with these `numbers` an output, or without `labels` the numbers."""
    if labels is None:
        graph.give(LABELS, numbers, np.int64)
    else:
        dtype = object if labels.dtype.kind in "UO" else labels.dtype.name
        graph.give(LABELS, graph.add("Gather", graph.constant(labels, dtype), numbers), dtype)
