"""Turns a table's model into the plain record that files and pickles hold, and back."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastnn.formats.model_file import ModelRecord
from fastnn.mlp import MLP
from fastnn.mlp.api import from_parameters
from fastnn.mlp.frozen import FrozenMLP
from fastnn.mlp.quantization import FrozenLayer
from fastnn.mlp.scaling import Scaling
from fastnn.tables.columns import Column
from fastnn.tables.encoding import Encoding, Feature
from fastnn.tables.targets import label_array

_REGRESSION, _CLASSIFICATION = ("squared_error", "identity"), ("cross_entropy", "softmax")


class Parts(NamedTuple):
    encoding: Encoding
    members: Sequence[MLP | FrozenMLP]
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
        "activations": list(members[0].activations),
        "precision": getattr(members[0], "precision", None),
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
        tensors[f"weights.{layer}"] = np.stack(
            [_stored_weights(member, layer) for member in members]
        )
        tensors[f"biases.{layer}"] = np.stack([member.biases[layer] for member in members])
    if scaling is not None:
        tensors |= {"target_scaling.offset": scaling.offset, "target_scaling.scale": scaling.scale}
    return ModelRecord(description, tensors)


def _stored_weights(member: MLP | FrozenMLP, layer: int) -> NDArray[Any]:
    return member.weights[layer] if isinstance(member, MLP) else member._layers[layer].weights


def check_finite(record: ModelRecord) -> None:
    """Only the scale of a target that never varied may be infinite."""
    for name, tensor in record.tensors.items():
        if name != "target_scaling.scale" and not np.isfinite(tensor).all():
            raise ValueError(f"the model's {name} hold NaN or infinity")


def from_record(record: ModelRecord) -> Parts:
    description, tensors = record
    check_finite(record)
    encoding = _encoding(record)
    labels = scaling = None
    if description["labels"] is None:
        scaling = Scaling(tensors["target_scaling.offset"], tensors["target_scaling.scale"])
    else:
        labels = label_array(description["labels"])
    members = [_member(record, member) for member in range(description["members"])]
    embeddings = []
    for member in range(len(members)):
        embeddings.append(encoding.layout.zeros())
        for number, (feature, rows) in enumerate(encoding.spans()):
            embeddings[-1][rows, : feature.width] = tensors[f"embeddings.{number}"][member]
    return Parts(encoding, members, embeddings, labels, scaling)


def _member(record: ModelRecord, member: int) -> MLP | FrozenMLP:
    description, tensors = record
    activations, layers = description["activations"], range(len(description["sizes"]) - 1)
    weights = [tensors[f"weights.{layer}"][member] for layer in layers]
    biases = [tensors[f"biases.{layer}"][member] for layer in layers]
    loss, output = _REGRESSION if description["labels"] is None else _CLASSIFICATION
    if description["precision"] is None:
        return from_parameters(weights, biases, activations, loss, "float32")
    return FrozenMLP(list(map(FrozenLayer, weights, biases)), activations, loss, output, {})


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
