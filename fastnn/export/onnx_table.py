"""The ONNX graph of a table's model: an input for each column, its encoding, and the ensemble."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.export.onnx_graph import (
    INNER,
    LABELS,
    ML_DOMAIN,
    OUTPUT,
    Graph,
    add_activation,
    give_labels,
)
from fastnn.tables import TableModel
from fastnn.tables.columns import Column
from fastnn.tables.encoding import Feature

_SINGLE, _DOUBLE, _INDEX = np.dtype(np.float32), np.dtype(np.float64), np.dtype(np.int64)


def table_graph(model: TableModel, class_numbers: bool) -> tuple[Graph, dict[str, Any]]:
    """The graph, and the facts for its metadata."""
    graph, encoding = Graph(_SINGLE), model._encoding
    names = _input_names(model.columns)
    for name, column in zip(names, encoding.columns, strict=True):
        graph.declare(graph.inputs, name, object if column.kind == "category" else _DOUBLE)
    vectors = []
    for feature, rows in encoding.spans():
        name, column = names[feature.column], encoding.columns[feature.column]
        # (rows, members, width), so that one lookup serves every member
        table = np.stack([embedding[rows, : feature.width] for embedding in model._embeddings], 1)
        if feature.knots is None:
            vectors.append(graph.add("Gather", graph.constant(table), _codes(graph, name, column)))
        else:
            vectors.append(_interpolate(graph, table, _position(graph, name, feature)))
    logits = _mean_logits(graph, model, graph.add("Concat", *vectors, axis=2))
    _add_outputs(graph, model, logits, class_numbers)
    return graph, {"columns": model.columns, "kinds": model.kinds, "targets": model.target_names}


def _input_names(columns: tuple[str, ...]) -> list[str]:
    """The columns' own names, with underscores before any that the graph needs for itself."""
    taken, names = {"", OUTPUT, LABELS}, []
    for name in columns:
        while name in taken or name.startswith(INNER):
            name = f"_{name}"
        taken.add(name)
        names.append(name)
    return names


def _codes(graph: Graph, text: str, column: Column) -> str:
    unknown = len(column.categories)
    return graph.add(
        "LabelEncoder",
        text,
        domain=ML_DOMAIN,
        keys_strings=[*column.categories, ""],
        values_int64s=[*range(unknown), unknown + 1],
        default_int64=unknown,
    )


def _position(graph: Graph, value: str, feature: Feature) -> str:
    """The sum of how far a value has come through each interval, or the row for a missing one."""

    def double(constant: Any) -> str:
        return graph.constant(constant, _DOUBLE)

    knots, last_axis = feature.knots, graph.constant([1], _INDEX)
    assert knots is not None
    if feature.cycle is not None:
        unit, period = map(double, feature.cycle)
        value = graph.add("Floor", graph.add("Div", value, unit))
        turns = graph.add("Floor", graph.add("Div", value, period))
        value = graph.add("Sub", value, graph.add("Mul", turns, period))
    beyond = graph.add("Sub", graph.add("Unsqueeze", value, last_axis), double(knots[:-1]))
    through = graph.add("Div", beyond, double(np.diff(knots)))
    through = graph.add("Clip", through, double(0), double(1))
    position = graph.add("ReduceSum", through, last_axis, keepdims=0)
    is_finite = graph.add("Less", graph.add("Abs", value), double(np.inf))
    return graph.cast(graph.add("Where", is_finite, position, double(len(knots))), _DOUBLE, _SINGLE)


def _interpolate(graph: Graph, table: NDArray[np.float32], position: str) -> str:
    whole = graph.add("Floor", position)
    row = graph.cast(whole, _SINGLE, _INDEX)
    fraction = graph.add("Sub", position, whole)
    fraction = graph.add("Unsqueeze", fraction, graph.constant([1, 2], _INDEX))
    rise = graph.add("Gather", graph.constant(np.diff(table, axis=0, append=table[-1:])), row)
    below = graph.add("Gather", graph.constant(table), row)
    return graph.add("Add", below, graph.add("Mul", fraction, rise))


def _mean_logits(graph: Graph, model: TableModel, inputs: str) -> str:
    """Each layer is one product for all members, on (members, rows, width)."""
    X, members = graph.add("Transpose", inputs, perm=[1, 0, 2]), model.members
    for layer, activation in enumerate([*members[0].activations, "identity"]):
        weights = np.stack([member.weights[layer] for member in members])
        biases = np.stack([member.biases[layer][None] for member in members])
        sums = graph.add("MatMul", X, graph.constant(weights))
        X = add_activation(graph, graph.add("Add", sums, graph.constant(biases)), activation)
    return graph.add("ReduceMean", X, axes=[0], keepdims=0)


def _add_outputs(graph: Graph, model: TableModel, logits: str, class_numbers: bool) -> None:
    labels, scaling, width = model.labels, model._target_scaling, model.members[0].sizes[-1]
    if scaling is not None:
        values = graph.cast(logits, _SINGLE, _DOUBLE)
        values = graph.add("Mul", values, graph.constant(scaling.spread, _DOUBLE))
        values = graph.add("Add", values, graph.constant(scaling.offset, _DOUBLE))
        graph.give(OUTPUT, values, _DOUBLE, width)
    if labels is not None:
        graph.give(OUTPUT, add_activation(graph, logits, "softmax"), _SINGLE, width)
        numbers = graph.add("ArgMax", logits, axis=1, keepdims=0)
        give_labels(graph, numbers, None if class_numbers else labels)
