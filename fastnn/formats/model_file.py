"""Model files: safetensors, with a versioned description in the header.

docs/file-formats.md is the specification. Every later release must open what this one writes.
"""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastnn import limits
from fastnn._utils.atomic import atomic_path
from fastnn.formats import table_file

VERSION = 2
MAX_HEADER_BYTES = 2**26
# An array of text is as wide as its longest entry, so a short header could ask for a huge one.
MAX_LABEL_BYTES = 2**28
SCALINGS = ("input_scaling", "target_scaling")

_KEY = "fastnn"
_CHECKSUM = "checksum"
# NumPy has no bfloat16, so its bits are stored as integers.
_FROZEN_TYPES = {"float32": "F32", "bfloat16": "U16", "int8": "I8"}
_TENSOR_TYPES = {"float32": "F32", "float64": "F64"}
# What a damaged description raises on its way through JSON, NumPy and the model's own checks.
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)

_Path = str | os.PathLike[str]
Tensors = dict[str, NDArray[Any]]


class ModelFileError(ValueError):
    """A file does not hold a model that this release can open."""


class ModelRecord(NamedTuple):
    """What a file holds, apart from its version and its checksum."""

    description: dict[str, Any]
    tensors: Tensors


def write(path: _Path, record: ModelRecord) -> None:
    """Save a record atomically, refusing a description that `read` would refuse."""
    from safetensors import SafetensorError, numpy

    # Version 2 adds kinds of model. An MLP needs none of that, so earlier releases may open it.
    description = {"version": 2 if "kind" in record.description else 1} | record.description
    text = json.dumps(description, separators=(",", ":"), default=_plain)
    _check_description(json.loads(text))
    # safetensors ignores strides. Copies also keep the checksum true while another thread trains.
    tensors = {name: np.array(array, order="C") for name, array in record.tensors.items()}
    tensors[_CHECKSUM] = np.array(_checksum(text, tensors), np.uint32)
    try:
        content = numpy.save(tensors, {_KEY: text})
    except SafetensorError as error:
        raise ValueError(f"cannot save the model: {error}") from None
    _check_header_size(content)
    with atomic_path(path) as temporary:
        temporary.write_bytes(content)


def read(path: _Path) -> ModelRecord:
    """Read a safetensors file whose tensors are those that its description implies."""
    from safetensors import SafetensorError, safe_open

    with explaining(path):
        with open(path, "rb") as raw:
            _check_header_size(raw.read(8))
        try:
            # This checks the header against the file's length, and reads no tensor yet.
            with safe_open(path, "numpy") as file:
                text = (file.metadata() or {}).get(_KEY, "")
                description = _parse_description(text)
                slices = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118
                try:
                    _check_tensors(description, slices)
                    tensors = {name: file.get_tensor(name) for name in slices}
                finally:  # or a traceback keeps the file mapped, and Windows will not replace it
                    slices.clear()
        except SafetensorError as error:
            raise ModelFileError(f"it is truncated or damaged: {str(error)!r:.300}") from None
        if tensors.pop(_CHECKSUM) != _checksum(text, tensors):
            raise ModelFileError("it is damaged or was altered: its checksum does not match")
    return ModelRecord(description, tensors)


@contextmanager
def explaining(path: _Path) -> Iterator[None]:
    """Turn whatever a damaged description raises into a `ModelFileError` that names the file."""
    try:
        yield
    except ModelFileError as error:
        raise ModelFileError(f"cannot load {path}: {error}") from None
    except _MALFORMED as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise ModelFileError(f"cannot load {path}: invalid description: {cause!r:.300}") from None


def _plain(value: object) -> Any:
    if isinstance(value, np.generic | np.ndarray) and value.dtype.char not in "gG":
        return value.tolist()
    raise ValueError(f"cannot save the model: JSON cannot hold a {type(value).__name__}")


def _checksum(text: str, tensors: Tensors) -> int:
    checksum = zlib.crc32(text.encode())
    for _, tensor in sorted(tensors.items()):
        little_endian = tensor.astype(tensor.dtype.newbyteorder("<"), copy=False)
        checksum = zlib.crc32(little_endian.data, checksum)
    return checksum


def _check_header_size(start: bytes) -> None:
    if int.from_bytes(start[:8], "little") > MAX_HEADER_BYTES:
        raise ModelFileError(
            f"the header, with the labels, column names and notes, is longer than the limit of "
            f"{MAX_HEADER_BYTES >> 20} MiB"
        )


def _parse_description(text: str) -> dict[str, Any]:
    if not text:
        raise ModelFileError("it is a safetensors file from another program, not a fastnn model")
    description: dict[str, Any] = json.loads(text)
    if description["version"] not in range(1, VERSION + 1):
        raise ModelFileError(
            f"it has format version {description['version']!r:.20}, and this release reads up to "
            f"{VERSION}: upgrade fastnn"
        )
    _check_description(description)
    return description


def _check_description(description: dict[str, Any]) -> None:
    """Check what the model itself does not, or only after it has been allocated."""
    if description.get("kind") == "table":
        return table_file.check_description(description)
    if description.get("kind") not in (None, "frozen"):
        raise ValueError(f"it is of the unknown kind {description['kind']!r}: upgrade fastnn")
    limits.check_sizes(description["sizes"])
    if (labels := description["labels"]) is not None:
        dtype = np.dtype(labels["dtype"])
        flat = all(isinstance(label, str | int | float) for label in labels["values"])
        if dtype.kind not in "biufU" or not dtype.itemsize or not flat:
            raise ValueError("labels must be a list of numbers, booleans or text")
        if dtype.itemsize * len(labels["values"]) > MAX_LABEL_BYTES:
            raise ValueError(f"the labels take more than the limit of {MAX_LABEL_BYTES >> 20} MiB")
    if (shape := description["image_shape"]) is not None and list(map(type, shape)) != [int, int]:
        raise ValueError("image_shape must be two whole numbers")
    kinds = {"columns": list, "target_columns": list, "target_name": str, "notes": dict}
    for key, kind in kinds.items():
        if description.get(key) is not None and not isinstance(description[key], kind):
            raise ValueError(f"{key} must be a {kind.__name__}")


def _expected_tensors(
    description: dict[str, Any], present: dict[str, Any]
) -> dict[str, tuple[str, list[list[int]]]]:
    """Each tensor's type, and the shapes that it may have."""
    if description.get("kind") == "table":
        return {_CHECKSUM: ("U32", [[]]), **table_file.expected_tensors(description)}
    sizes, real = description["sizes"], _TENSOR_TYPES[description["dtype"]]
    is_frozen = description.get("kind") == "frozen"
    stored = _FROZEN_TYPES[description["precision"]] if is_frozen else real
    n_moments = description["training"]["moments"] if description["training"] else 0
    if n_moments not in (0, 1, 2):
        raise ValueError("an optimiser has at most two moments")
    expected: dict[str, tuple[str, list[list[int]]]] = {_CHECKSUM: ("U32", [[]])}
    for layer, (fan_in, fan_out) in enumerate(pairwise(sizes)):
        expected[f"weights.{layer}"] = stored, [[fan_in, fan_out]]
        if stored == "I8":
            expected[f"scales.{layer}"] = real, [[fan_out]]
            if f"input_factors.{layer}" in present:
                expected[f"input_factors.{layer}"] = real, [[fan_in]]
        expected[f"biases.{layer}"] = real, [[fan_out]]
        for order in range(n_moments):
            expected[f"moments.{order}.{layer}"] = real, [[1 + fan_in, fan_out]]
    for name, width in zip(SCALINGS, (sizes[0], sizes[-1]), strict=True):
        if f"{name}.offset" in present:
            expected[f"{name}.offset"] = expected[f"{name}.scale"] = "F64", [[], [width]]
    return expected


def _check_tensors(description: dict[str, Any], slices: dict[str, Any]) -> None:
    """Require the tensors that the description implies, so that it cannot outgrow the file."""
    expected = _expected_tensors(description, slices)
    if odd := expected.keys() ^ slices.keys():
        state = "missing" if min(odd) in expected else "unexpected"
        raise ModelFileError(f"it is damaged: the tensor {min(odd)!r:.60} is {state}")
    for name, (real, shapes) in expected.items():
        kind, shape = slices[name].get_dtype(), slices[name].get_shape()
        if kind != real or shape not in shapes:
            raise ModelFileError(
                f"it is damaged: {name} should be {real} {shapes[-1]}, not {kind} {shape[:4]}"
            )
