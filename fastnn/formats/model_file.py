"""Model files: safetensors, with a versioned description in the header.

docs/file-formats.md is the specification. Every later release must open what this one writes.
"""

import dataclasses
import json
import os
import zlib
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastnn import limits
from fastnn.formats import article_text
from fastnn.formats.atomic import atomic_path
from fastnn.model import Model
from fastnn.optimizers import SGD, Adam, TrainingState
from fastnn.scaling import Scaling

VERSION = 1
MAX_HEADER_BYTES = 2**26
# An array of text is as wide as its longest entry, so a short header could ask for a huge one.
MAX_LABEL_BYTES = 2**28

_KEY = "fastnn"
_CHECKSUM = "checksum"
_TENSOR_TYPES = {"float32": "F32", "float64": "F64"}
_OPTIMIZERS: dict[str, type[SGD | Adam]] = {"sgd": SGD, "adam": Adam}
_SCALINGS = ("input_scaling", "target_scaling")
# What a damaged description raises on its way through JSON, NumPy and the model's own checks.
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)

_Model = TypeVar("_Model", bound=Model)
_Path = str | os.PathLike[str]
_Tensors = dict[str, NDArray[Any]]


class ModelFileError(ValueError):
    """A file does not hold a model that this release can open."""


def write(model: Model, path: _Path, training_state: bool = False) -> None:
    """Save `model` atomically; with `training_state`, also what resuming exactly needs."""
    from safetensors import SafetensorError, numpy

    state = model.training_state if training_state else None
    text = json.dumps(_describe(model, state), separators=(",", ":"), default=_plain)
    _check_description(json.loads(text))
    tensors = _collect_tensors(model, state)
    tensors[_CHECKSUM] = np.array(_checksum(text, tensors), np.uint32)
    try:
        content = numpy.save(tensors, {_KEY: text})
    except SafetensorError as error:
        raise ValueError(f"cannot save the model: {error}") from None
    _check_header_size(content)
    with atomic_path(path) as temporary:
        temporary.write_bytes(content)


def read(path: _Path, kind: type[_Model]) -> _Model:
    """Open a model file, or a network in the article's text format, as a model of this kind."""
    with open(path, "rb") as file:
        start = file.read(9)
    # A model file starts with its header's length in eight bytes, of which the highest are zero.
    if b"\0" not in start:
        return _load_article(path, kind)
    try:
        return _load_safetensors(path, start, kind)
    except ModelFileError as error:
        raise ModelFileError(f"cannot load {path}: {error}") from None
    except _MALFORMED as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise ModelFileError(f"cannot load {path}: invalid description: {cause!r:.300}") from None


def _describe(model: Model, state: TrainingState | None) -> dict[str, Any]:
    labels = model.labels
    return {
        "version": VERSION,
        "sizes": model.sizes,
        "activations": model.activations,
        "output": model.output,
        "loss": model.loss,
        "dtype": model.dtype.name,
        "labels": None if labels is None else {"dtype": labels.dtype.str, "values": labels},
        "columns": model.columns,
        "target_name": model.target_name,
        "image_shape": model.image_shape,
        "notes": model.notes,
        "training": state and _describe_training(state),
    }


def _describe_training(state: TrainingState) -> dict[str, Any]:
    names = {kind: name for name, kind in _OPTIMIZERS.items()}
    optimizer = state.optimizer
    return {
        "optimizer": optimizer
        and {"name": names[type(optimizer)], **dataclasses.asdict(optimizer)},
        "steps": state.steps,
        # As text, because many JSON readers keep only 53 bits of a number.
        "random_state": str(state.random_state),
        "moments": len(state.moments),
    }


def _plain(value: object) -> Any:
    if isinstance(value, np.generic | np.ndarray) and value.dtype.char not in "gG":
        return value.tolist()
    raise ValueError(f"cannot save the model: JSON cannot hold a {type(value).__name__}")


def _collect_tensors(model: Model, state: TrainingState | None) -> _Tensors:
    arrays: dict[str, Any] = {}
    for layer, (weights, biases) in enumerate(zip(model.weights, model.biases, strict=True)):
        arrays |= {f"weights.{layer}": weights, f"biases.{layer}": biases}
    for name in _SCALINGS:
        if (scaling := getattr(model, name)) is not None:
            arrays |= {f"{name}.offset": scaling.offset, f"{name}.scale": scaling.scale}
    for order, moments in enumerate(state.moments if state else []):
        arrays |= {f"moments.{order}.{layer}": moment for layer, moment in enumerate(moments)}
    # safetensors ignores strides. Copies also keep the checksum true while another thread trains.
    return {name: np.array(array, order="C") for name, array in arrays.items()}


def _checksum(text: str, tensors: _Tensors) -> int:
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


def _load_safetensors(path: _Path, start: bytes, kind: type[_Model]) -> _Model:
    from safetensors import SafetensorError, safe_open

    if start[8:] != b"{":
        raise ModelFileError("it is truncated" if len(start) < 9 else "it is not a fastnn model")
    _check_header_size(start)
    try:
        # This checks the header against the file's length, and reads no tensor yet.
        with safe_open(path, "numpy") as file:
            text = (file.metadata() or {}).get(_KEY, "")
            description = _parse_description(text)
            slices = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118
            _check_tensors(description, slices)
            tensors = {name: file.get_tensor(name) for name in slices}
    except SafetensorError as error:
        raise ModelFileError(f"it is truncated or damaged: {str(error)!r:.300}") from None
    if tensors.pop(_CHECKSUM) != _checksum(text, tensors):
        raise ModelFileError("it is damaged or was altered: its checksum does not match")
    return _build(description, tensors, kind)


def _parse_description(text: str) -> dict[str, Any]:
    if not text:
        raise ModelFileError("it is a safetensors file from another program, not a fastnn model")
    description: dict[str, Any] = json.loads(text)
    if description["version"] != VERSION:
        raise ModelFileError(
            f"it has format version {description['version']!r:.20}, and this release reads up to "
            f"{VERSION}: upgrade fastnn"
        )
    _check_description(description)
    return description


def _check_description(description: dict[str, Any]) -> None:
    """Check what the model itself does not, or only after it has been allocated."""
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
    for key, kind in ("columns", list), ("target_name", str), ("notes", dict):
        if description[key] is not None and not isinstance(description[key], kind):
            raise ValueError(f"{key} must be a {kind.__name__}")


def _expected_tensors(
    description: dict[str, Any], present: dict[str, Any]
) -> dict[str, tuple[str, list[list[int]]]]:
    """Each tensor's type, and the shapes that it may have."""
    sizes, real = description["sizes"], _TENSOR_TYPES[description["dtype"]]
    n_moments = description["training"]["moments"] if description["training"] else 0
    if n_moments not in (0, 1, 2):
        raise ValueError("an optimiser has at most two moments")
    expected: dict[str, tuple[str, list[list[int]]]] = {_CHECKSUM: ("U32", [[]])}
    for layer, (fan_in, fan_out) in enumerate(pairwise(sizes)):
        expected[f"weights.{layer}"] = real, [[fan_in, fan_out]]
        expected[f"biases.{layer}"] = real, [[fan_out]]
        for order in range(n_moments):
            expected[f"moments.{order}.{layer}"] = real, [[1 + fan_in, fan_out]]
    for name, width in zip(_SCALINGS, (sizes[0], sizes[-1]), strict=True):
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


def _build(description: dict[str, Any], tensors: _Tensors, kind: type[_Model]) -> _Model:
    shape = (description[key] for key in ("sizes", "activations", "loss", "output", "dtype"))
    model = kind(*shape)
    layers = range(len(model.sizes) - 1)
    model.weights = [tensors[f"weights.{layer}"] for layer in layers]
    model.biases = [tensors[f"biases.{layer}"] for layer in layers]
    for name in _SCALINGS:
        if f"{name}.offset" in tensors:
            setattr(model, name, Scaling(tensors[f"{name}.offset"], tensors[f"{name}.scale"]))
    if (labels := description["labels"]) is not None:
        model.labels = np.array(labels["values"], labels["dtype"])
    model.columns, model.target_name = description["columns"], description["target_name"]
    model.image_shape = description["image_shape"] and tuple(description["image_shape"])
    model.notes = description["notes"] or {}
    if description["training"]:
        model.training_state = _training_state(description["training"], tensors, layers)
    return model


def _training_state(stored: dict[str, Any], tensors: _Tensors, layers: range) -> TrainingState:
    settings = stored["optimizer"]
    return TrainingState(
        optimizer=settings and _OPTIMIZERS[settings.pop("name")](**settings),
        steps=stored["steps"],
        random_state=int(stored["random_state"]),
        moments=[
            [tensors[f"moments.{order}.{layer}"] for layer in layers]
            for order in range(stored["moments"])
        ],
    )


def _load_article(path: _Path, kind: type[_Model]) -> _Model:
    try:
        network = article_text.read(path)
    except article_text.FormatError as error:
        raise ModelFileError(
            f"not a fastnn model, nor a network in the article's text format: {error}"
        ) from None
    layers = [np.array(layer).T for layer in network.layers]
    sizes = [len(layers[0]) - 1, *(layer.shape[1] for layer in layers)]
    activation = article_text.ENGINE_ACTIVATIONS[network.activation]
    model = kind(sizes, activation, "squared_error", activation, "float64")
    model.weights, model.biases = [layer[:-1] for layer in layers], [layer[-1] for layer in layers]
    if sizes[-1] > 1:
        model.labels = np.arange(sizes[-1])
    return model
