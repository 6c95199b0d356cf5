"""Turns models into the plain records that the file formats hold, and back."""

import dataclasses
import os
from typing import Any, TypeVar

import numpy as np

from fastnn.formats import article_text, model_file
from fastnn.formats.detect import model_format
from fastnn.formats.model_file import ModelFileError, ModelRecord
from fastnn.mlp.losses import Huber, Quantile, name_of, settings_of
from fastnn.mlp.model import Model
from fastnn.mlp.optimizers import SGD, Adam, TrainingState
from fastnn.mlp.scaling import Scaling

_OPTIMIZERS: dict[str, type[SGD | Adam]] = {"sgd": SGD, "adam": Adam}
_LOSSES: dict[str, type[Huber | Quantile]] = {"huber": Huber, "quantile": Quantile}

_Model = TypeVar("_Model", bound=Model)
_Path = str | os.PathLike[str]


def save(model: Model, path: _Path, training_state: bool) -> None:
    model._require_finite("save")
    state, labels = model.training_state if training_state else None, model.labels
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
        "training": state and _describe_training(state),
    }
    model_file.write(path, ModelRecord(description, _tensors(model, state)))


def load(path: _Path, kind: type[_Model]) -> _Model:
    """Open a model file, or a network in the article's text format, as a model of this kind."""
    if model_format(path) != "safetensors":
        return _from_article(path, kind)
    record = model_file.read(path)
    with model_file.explaining(path):
        return _from_record(record, kind)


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


def _tensors(model: Model, state: TrainingState | None) -> model_file.Tensors:
    tensors: model_file.Tensors = {}
    for layer, (weights, biases) in enumerate(zip(model.weights, model.biases, strict=True)):
        tensors |= {f"weights.{layer}": weights, f"biases.{layer}": biases}
    for name in model_file.SCALINGS:
        if (scaling := getattr(model, name)) is not None:
            tensors |= {f"{name}.offset": scaling.offset, f"{name}.scale": scaling.scale}
    for order, moments in enumerate(state.moments if state else []):
        tensors |= {f"moments.{order}.{layer}": moment for layer, moment in enumerate(moments)}
    return tensors


def _from_record(record: ModelRecord, kind: type[_Model]) -> _Model:
    description, tensors = record
    loss, settings = description["loss"], description.get("loss_settings")
    model = kind(
        description["sizes"],
        description["activations"],
        loss if settings is None else _LOSSES[loss](settings),
        description["output"],
        description["dtype"],
    )
    layers = range(len(model.sizes) - 1)
    model.weights = [tensors[f"weights.{layer}"] for layer in layers]
    model.biases = [tensors[f"biases.{layer}"] for layer in layers]
    for name in model_file.SCALINGS:
        if f"{name}.offset" in tensors:
            setattr(model, name, Scaling(tensors[f"{name}.offset"], tensors[f"{name}.scale"]))
    if (labels := description["labels"]) is not None:
        model.labels = np.array(labels["values"], labels["dtype"])
    model.columns, model.target_name = description["columns"], description["target_name"]
    model.target_columns = description.get("target_columns")
    model.image_shape = description["image_shape"] and tuple(description["image_shape"])
    model.notes = description["notes"] or {}
    if description["training"]:
        model.training_state = _training_state(description["training"], tensors, layers)
    return model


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


def _from_article(path: _Path, kind: type[_Model]) -> _Model:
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
