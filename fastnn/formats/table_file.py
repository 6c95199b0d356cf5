"""What the description and the tensors of a table's model must be. `model_file` does the rest."""

import math
from itertools import pairwise
from typing import Any

from fastnn import limits

MAX_MEMBERS = 1000
KINDS = ("number", "boolean", "category", "datetime", "time", "duration")
_WEIGHT_TYPES = {None: "F32", "float32": "F32", "bfloat16": "U16"}


def check_description(description: dict[str, Any]) -> None:
    sizes, labels, columns = description["sizes"], description["labels"], description["columns"]
    limits.check_sizes(sizes)
    _require(_is_count(description["members"], MAX_MEMBERS), "the number of members is invalid")
    _require(isinstance(description["notes"], dict), "notes must be a dict")
    _require(_are_texts(description["target_names"]), "target_names must be text")
    _require(_are_texts(description["names"]), "the columns' names must be text")
    _require(_are_texts(list(description["left_out"].values())), "left_out must hold text")
    names = set(description["names"])
    for column in columns:
        _require(column["name"] in names and column["kind"] in KINDS, "a column is unknown")
        _require(_are_texts(column["categories"]), "categories must be text")
    for feature in description["features"]:
        _check_feature(feature, columns)
    read = {feature["column"] for feature in description["features"]}
    _require(len(read) == len(columns), "a column has no feature")
    width = sum(feature["width"] for feature in description["features"])
    _require(width == sizes[0], "the features do not fill the networks' inputs")
    if labels is not None:
        types = set(map(type, labels))
        _require(types in ({str}, {int}, {float}, {bool}), "labels must be of one plain type")
        _require(len(labels) == len(set(labels)) == sizes[-1], "there must be a label per output")


def _check_feature(feature: dict[str, Any], columns: list[dict[str, Any]]) -> None:
    _require(feature["column"] in range(len(columns)), "a feature reads no column")
    _require(_is_count(feature["width"]) and _is_count(feature["rows"]), "a feature has no size")
    column, cycle = columns[feature["column"]], feature["cycle"]
    if column["kind"] == "category":
        fits = feature["rows"] == len(column["categories"]) + 2 and cycle is None
        _require(fits, "a feature does not fit its categories")
    if cycle is not None:
        _require(len(cycle) == 2 and all(0 < x < math.inf for x in cycle), "a cycle is invalid")


def expected_tensors(description: dict[str, Any]) -> dict[str, tuple[str, list[list[int]]]]:
    """Each tensor's type, and the shapes that it may have."""
    members, sizes = description["members"], description["sizes"]
    expected = {}
    for number, feature in enumerate(description["features"]):
        expected[f"embeddings.{number}"] = "F32", [[members, feature["rows"], feature["width"]]]
        if description["columns"][feature["column"]]["kind"] != "category":
            expected[f"knots.{number}"] = "F64", [[feature["rows"] - 1]]
    for layer, (fan_in, fan_out) in enumerate(pairwise(sizes)):
        expected[f"weights.{layer}"] = (
            _WEIGHT_TYPES[description["precision"]],
            [[members, fan_in, fan_out]],
        )
        expected[f"biases.{layer}"] = "F32", [[members, fan_out]]
    if description["labels"] is None:
        expected["target_scaling.offset"] = expected["target_scaling.scale"] = "F64", [[sizes[-1]]]
    return expected


def _require(condition: bool, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def _is_count(value: object, most: float = math.inf) -> bool:
    return type(value) is int and 1 <= value <= most


def _are_texts(values: object) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)
