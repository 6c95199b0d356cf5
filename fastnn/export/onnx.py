"""Export to ONNX."""

import json
import os
from typing import Any

import numpy as np

from fastnn._utils.atomic import atomic_path
from fastnn.export.checks import checked_networks
from fastnn.export.input_scaling import scaling_terms
from fastnn.export.onnx_graph import INPUT, LABELS, OUTPUT, Graph, add_activation, give_labels
from fastnn.export.onnx_table import table_graph
from fastnn.mlp import MLP
from fastnn.mlp.frozen import FrozenMLP
from fastnn.mlp.scaling import Scaling
from fastnn.tables import TableModel

# An ONNX file is one protobuf message, which cannot reach 2 GiB.
MAX_WEIGHT_BYTES = 2 * 10**9


def export_onnx(
    model: MLP | FrozenMLP | TableModel,
    path: str | os.PathLike[str],
    *,
    class_numbers: bool = False,
) -> None:
    """Write `model` as an ONNX file, atomically, with its scaling and its labels.

    The graph takes `inputs`, any number of unscaled rows: in the model's dtype, or in float64 if
    the input scaling needs that. It gives `outputs`, as `model.forward` does, and for a classifier
    also `labels`, as `model.predict` does. A table's model has an input for each column instead.

    Parameters
    ----------
    model : MLP, FrozenMLP or TableModel
        A frozen model is exported in float32, with the weights that its own stand for.
    path : str or path-like
    class_numbers : bool
        Give each label's place in the metadata's `labels` instead of the label itself. Some
        runtimes, such as OpenCV's, cannot load a graph with text.

    Raises
    ------
    ModuleNotFoundError
        If the package `onnx` is not installed.
    ValueError
        If the weights take more than 2 GB, which ONNX cannot hold in one file.
    """
    networks = checked_networks(model)
    if sum(a.nbytes for n in networks for a in [*n.weights, *n.biases]) > MAX_WEIGHT_BYTES:
        raise ValueError("cannot export the model: an ONNX file holds at most 2 GB of weights")
    if isinstance(model, TableModel):
        graph, facts = table_graph(model, class_numbers)
    else:
        graph, facts = _network_graph(model, class_numbers)
    facts["labels"] = None if model.labels is None else model.labels.tolist()
    content = graph.serialize({key: json.dumps(value) for key, value in facts.items() if value})
    with atomic_path(path) as temporary:
        temporary.write_bytes(content)


def _network_graph(model: MLP | FrozenMLP, class_numbers: bool) -> tuple[Graph, dict[str, Any]]:
    """The graph, and the facts for its metadata."""
    graph = Graph(model.dtype)
    logits = _add_layers(graph, model, _add_inputs(graph, model))
    _add_outputs(graph, model, add_activation(graph, logits, model.output))
    _add_labels(graph, model, logits, class_numbers)
    facts = {"columns": model.columns, "target_name": model.target_name}
    facts["target_columns"] = model.target_columns
    return graph, facts


def _unscaled_dtype(graph: Graph, scaling: Scaling | None) -> np.dtype[Any]:
    return np.dtype(np.float64) if scaling and scaling.needs_float64 else graph.dtype


def _add_inputs(graph: Graph, model: MLP | FrozenMLP) -> str:
    """Declare the inputs, and return them scaled."""
    scaling, X = model.input_scaling, INPUT
    dtype = _unscaled_dtype(graph, scaling)
    graph.declare(graph.inputs, INPUT, dtype, model.sizes[0])
    if scaling is None:
        return X
    terms = scaling_terms(scaling, dtype)
    for part in terms.offset, terms.remainder:
        if np.any(part):
            X = graph.add("Sub", X, graph.constant(part, dtype))
    X = graph.add("Mul", X, graph.constant(terms.factor, dtype))
    return graph.cast(X, dtype, graph.dtype)


def _add_outputs(graph: Graph, model: MLP | FrozenMLP, outputs: str) -> None:
    scaling = model.target_scaling if model.labels is None else None
    dtype = _unscaled_dtype(graph, scaling)
    if scaling is not None:
        outputs = graph.cast(outputs, graph.dtype, dtype)
        outputs = graph.add("Mul", outputs, graph.constant(scaling.scale, dtype))
        outputs = graph.add("Add", outputs, graph.constant(scaling.offset, dtype))
    graph.give(OUTPUT, outputs, dtype, model.sizes[-1])


def _add_layers(graph: Graph, model: MLP | FrozenMLP, X: str) -> str:
    """Add every layer, and return the last one's sums."""
    activations = [*model.activations, "identity"]
    for weights, biases, activation in zip(model.weights, model.biases, activations, strict=True):
        sums = graph.add("Gemm", X, graph.constant(weights), graph.constant(biases))
        X = add_activation(graph, sums, activation)
    return X


def _add_labels(graph: Graph, model: MLP | FrozenMLP, logits: str, class_numbers: bool) -> None:
    """Decide from the sums, as `predict` does: outputs that saturate would tie."""
    labels, width = model.labels, model.sizes[-1]
    if model._head.decides_by_sign:
        positive = graph.add("Greater", logits, graph.constant(0))
        numbers = graph.add("Cast", positive, to=graph.onnx.TensorProto.INT64)
        if width > 1:
            graph.give(LABELS, numbers, np.int64, width)
            return
        numbers = graph.add("Squeeze", numbers, graph.constant([1], np.int64))
    elif model._head.classifies:
        numbers = graph.add("ArgMax", logits, axis=1, keepdims=0)
    else:
        return
    give_labels(graph, numbers, None if class_numbers else labels)
