"""Turns models into the plain records that the file formats hold, and back."""

import dataclasses
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastnn.formats import article_text, model_file
from fastnn.formats.model_file import ModelFileError, ModelRecord
from fastnn.mlp.losses import Huber, Quantile, name_of, settings_of
from fastnn.mlp.model import Model
from fastnn.mlp.optimizers import SGD, Adam, TrainingState
from fastnn.mlp.predictor import Predictor
from fastnn.mlp.quantization import FrozenLayer
from fastnn.mlp.scaling import Scaling

_OPTIMIZERS: dict[str, type[SGD | Adam]] = {"sgd": SGD, "adam": Adam}
_LOSSES: dict[str, type[Huber | Quantile]] = {"huber": Huber, "quantile": Quantile}

_Path = str | os.PathLike[str]


def save(model: Model, path: _Path, training_state: bool) -> None:
    model._require_finite("save")
    state = model.training_state if training_state else None
    description, tensors = _describe(model)
    description["training"] = state and _describe_training(state)
    for layer, (weights, biases) in enumerate(zip(model.weights, model.biases, strict=True)):
        tensors |= {f"weights.{layer}": weights, f"biases.{layer}": biases}
    for order, moments in enumerate(state.moments if state else []):
        tensors |= {f"moments.{order}.{layer}": moment for layer, moment in enumerate(moments)}
    model_file.write(path, ModelRecord(description, tensors))


def save_frozen(
    model: Predictor, precision: str, layers: Sequence[FrozenLayer], path: _Path
) -> None:
    description, tensors = _describe(model)
    for number, layer in enumerate(layers):
        parts = layer._asdict().items()
        tensors |= {f"{name}.{number}": array for name, array in parts if array is not None}
    description |= {"kind": "frozen", "precision": precision, "training": None}
    model_file.write(path, ModelRecord(description, tensors))


def from_record(
    record: ModelRecord, live: type[Model], frozen: Callable[..., Predictor]
) -> Predictor:
    """The model that a file holds, as one of these classes."""
    description, tensors = record
    numbers = range(len(description["sizes"]) - 1)
    loss, settings = description["loss"], description.get("loss_settings")
    loss = loss if settings is None else _LOSSES[loss](settings)
    shape, attributes = (
        (description["activations"], loss, description["output"]),
        _attributes(record),
    )
    if description.get("kind") == "frozen":
        layers = [[tensors.get(f"{name}.{n}") for name in FrozenLayer._fields] for n in numbers]
        return frozen(list(map(FrozenLayer._make, layers)), *shape, attributes)
    model = live(description["sizes"], *shape, description["dtype"])
    model.weights = [tensors[f"weights.{layer}"] for layer in numbers]
    model.biases = [tensors[f"biases.{layer}"] for layer in numbers]
    for name, value in attributes.items():
        setattr(model, name, value)
    if description["training"]:
        model.training_state = _training_state(description["training"], tensors, numbers)
    return model


def _describe(model: Predictor) -> ModelRecord:
    """All but the layers and the training state."""
    labels = model.labels
    tensors: model_file.Tensors = {}
    for name in model_file.SCALINGS:
        if (scaling := getattr(model, name)) is not None:
            tensors |= {f"{name}.offset": scaling.offset, f"{name}.scale": scaling.scale}
    description = {
        "sizes": model.sizes,
        "activations": model.activations,
        "output": model.output,
        "loss": name_of(model.loss),
        "loss_settings": None if isinstance(model.loss, str) else settings_of(model.loss),
        "dtype": model.dtype.name,
        "labels": None if labels is None else {"dtype": labels.dtype.str, "values": labels},
        "columns": model.columns,
        "target_columns": model.target_columns,
        "target_name": model.target_name,
        "image_shape": model.image_shape,
        "notes": model.notes,
    }
    return ModelRecord(description, tensors)


def _attributes(record: ModelRecord) -> dict[str, Any]:
    description, tensors = record
    labels, image_shape = description["labels"], description["image_shape"]
    scalings = {
        name: Scaling(tensors[f"{name}.offset"], tensors[f"{name}.scale"])
        for name in model_file.SCALINGS
        if f"{name}.offset" in tensors
    }
    return scalings | {
        "labels": None if labels is None else np.array(labels["values"], labels["dtype"]),
        "columns": description["columns"],
        "target_columns": description.get("target_columns"),
        "target_name": description["target_name"],
        "image_shape": image_shape and tuple(image_shape),
        "notes": description["notes"] or {},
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


def _training_state(
    stored: dict[str, Any], tensors: model_file.Tensors, layers: range
) -> TrainingState:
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


def from_article(path: _Path, kind: type[Model]) -> Model:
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
