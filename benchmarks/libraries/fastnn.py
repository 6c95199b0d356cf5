"""fastnn's `MLP`, through its public calls, with checking and conversion of the input included."""

import copy
import tempfile
from dataclasses import replace

import numpy as np

import fastnn
from benchmarks.libraries import Job, batches_job, call_job, forward_job, import_job, training_job
from benchmarks.workloads import (
    MOMENTUM,
    Workload,
    accuracy_on_test_set,
    calibration_rows,
    initial_layers,
    load_data,
    load_images,
)


def make_model(workload: Workload) -> fastnn.MLP:
    model = fastnn.MLP(
        workload.sizes, workload.activation, workload.loss, workload.output, workload.dtype
    )
    for layer, (weights, biases) in enumerate(initial_layers(workload)):
        model.weights[layer][...] = weights
        model.biases[layer][...] = biases
    return model


def make_predictor(workload: Workload, precision: str) -> fastnn.MLP | fastnn.FrozenMLP:
    model = make_model(workload)
    return model.freeze(precision, calibration_rows(workload)) if precision else model


def make_optimizer(workload: Workload) -> fastnn.Adam | fastnn.SGD:
    if workload.optimizer in ("adam", "lazy"):
        lazy = workload.optimizer == "lazy"
        return fastnn.Adam(workload.learning_rate, beta_2=workload.beta_2, lazy=lazy)
    return fastnn.SGD(workload.learning_rate, MOMENTUM if workload.optimizer == "momentum" else 0.0)


def fit(workload: Workload, model: fastnn.MLP, X, y, **options) -> fastnn.MLP:
    optimizer = make_optimizer(workload)
    for name in "schedule", "weight_decay", "label_smoothing", "distortion":
        options[name] = getattr(workload, name)
    model.fit(X, y, workload.epochs, workload.batch_size, optimizer, workload.shuffle, **options)
    return model


def stored_as(X: np.ndarray, form: str) -> np.ndarray:
    """`X` as users may hold it: of another dtype, strided, or mapped from a file."""
    if form == "strided":
        return np.repeat(X, 2, axis=1)[:, ::2]
    if form == "memory map":
        with tempfile.TemporaryFile() as file:
            mapped = np.memmap(file, X.dtype, "w+", shape=X.shape)
        mapped[...] = X
        return mapped
    return (X * 255).astype(form) if form == "uint8" else X.astype(form or X.dtype, copy=False)


def train(workload: Workload, form: str = "", precision: str = "float32") -> Job:
    X, y = load_data(workload)
    X = stored_as(X, form)
    return training_job(
        workload,
        X,
        y,
        start=lambda: make_model(workload),
        fit=lambda model: fit(workload, model, X, y, precision=precision),
        forward=lambda model, X: model.forward(X),
    )


def train_on_images(workload: Workload) -> Job:
    """On MNIST's own bytes, and scored by the accuracy on its test set."""
    X, y = load_images(workload)

    def start() -> fastnn.MLP:
        model = make_model(workload)
        model.input_scaling, model.image_shape = fastnn.Scaling(scale=255), (28, 28)
        return model

    def score(model: fastnn.MLP) -> float:
        return accuracy_on_test_set(model.forward)

    return Job(lambda model: fit(workload, model, X, y), workload.examples, start, score)


def step(workload: Workload) -> Job:
    model, optimizer = make_model(workload), make_optimizer(workload)
    return batches_job(workload, lambda X, d_outputs: model.step(X, d_outputs, optimizer))


def input_gradients(workload: Workload) -> Job:
    return batches_job(workload, make_model(workload).input_gradients)


def last_epoch(workload: Workload) -> Job:
    """Only the workload's last epoch, from the state that the earlier ones left."""
    X, y = load_data(workload)
    trained = fit(replace(workload, epochs=workload.epochs - 1), make_model(workload), X, y)
    one_epoch = replace(workload, epochs=1)
    return Job(lambda model: fit(one_epoch, model, X, y), len(X), lambda: copy.deepcopy(trained))


def forward(workload: Workload, form: str = "", precision: str = "") -> Job:
    X, y = load_data(workload)
    return forward_job(workload, make_predictor(workload, precision).forward, stored_as(X, form), y)


def forward_row(workload: Workload, precision: str = "") -> Job:
    return call_job(make_predictor(workload, precision).forward, list(load_data(workload)[0]))


def start_up(_: Workload) -> Job:
    return import_job("fastnn")
