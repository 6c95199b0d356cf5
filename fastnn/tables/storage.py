"""Turns a table's model into the plain record that files and pickles hold, and back."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastnn.formats.model_file import ModelRecord
from fastnn.mlp import MLP
from fastnn.mlp.api import from_parameters
from fastnn.mlp.scaling import Scaling
from fastnn.tables.columns import Column
from fastnn.tables.encoding import Encoding, Feature
from fastnn.tables.targets import label_array


class Parts(NamedTuple):
    encoding: Encoding
    members: Sequence[MLP]
    embeddings: Sequence[NDArray[np.float32]]
    labels: NDArray[Any] | None
    target_scaling: Scaling | None


def to_record(parts: Parts, target_names: Sequence[str], notes: dict[str, Any]) -> ModelRecord:
    encoding, members, embeddings, labels, scaling = parts
    description = {
        "kind": "table",
        "names": list(encoding.names),
        "left_out": dict(encoding.left_out),
        "columns": [
            {"name": column.name, "kind": column.kind, "categories": list(column.categories)}
            for column in encoding.columns
        ],
        "features": [
            {"column": f.column, "width": f.width, "rows": f.rows, "cycle": f.cycle}
            for f in encoding.features
        ],
        "members": len(members),
        "sizes": list(members[0].sizes),
        "activation": members[0].activation or "identity",
        "labels": None if labels is None else labels.tolist(),
        "target_names": list(target_names),
        "notes": notes,
    }
    tensors: dict[str, NDArray[Any]] = {}
    for number, (feature, rows) in enumerate(encoding.spans()):
        vectors = [embedding[rows, : feature.width] for embedding in embeddings]
        tensors[f"embeddings.{number}"] = np.stack(vectors)
        if feature.knots is not None:
            tensors[f"knots.{number}"] = feature.knots
    for layer in range(len(members[0].sizes) - 1):
        tensors[f"weights.{layer}"] = np.stack([member.weights[layer] for member in members])
        tensors[f"biases.{layer}"] = np.stack([member.biases[layer] for member in members])
    if scaling is not None:
        tensors |= {"target_scaling.offset": scaling.offset, "target_scaling.scale": scaling.scale}
    return ModelRecord(description, tensors)


def from_record(record: ModelRecord) -> Parts:
    description, tensors = record
    if not all(
        np.isfinite(t).all() for name, t in tensors.items() if name != "target_scaling.scale"
    ):
        raise ValueError("a weight is NaN or infinite")
    encoding = _encoding(record)
    if description["labels"] is None:
        scaling = Scaling(tensors["target_scaling.offset"], tensors["target_scaling.scale"])
        labels, loss = None, "squared_error"
    else:
        labels, loss, scaling = label_array(description["labels"]), "cross_entropy", None
    layers = range(len(description["sizes"]) - 1)
    members, embeddings = [], []
    for member in range(description["members"]):
        weights = [tensors[f"weights.{layer}"][member] for layer in layers]
        biases = [tensors[f"biases.{layer}"][member] for layer in layers]
        members.append(from_parameters(weights, biases, description["activation"], loss, "float32"))
        embeddings.append(encoding.layout.zeros())
        for number, (feature, rows) in enumerate(encoding.spans()):
            embeddings[-1][rows, : feature.width] = tensors[f"embeddings.{number}"][member]
    return Parts(encoding, members, embeddings, labels, scaling)


def _encoding(record: ModelRecord) -> Encoding:
    description, tensors = record
    columns = [
        Column(column["name"], column["kind"], tuple(column["categories"]))
        for column in description["columns"]
    ]
    features = [
        Feature(
            feature["column"],
            feature["width"],
            feature["rows"],
            tensors.get(f"knots.{number}"),
            feature["cycle"] and tuple(feature["cycle"]),
        )
        for number, feature in enumerate(description["features"])
    ]
    return Encoding(description["names"], columns, features, description["left_out"])
