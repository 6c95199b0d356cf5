"""fastnn's `MLP`, through its public calls, with checking and conversion of the input included."""

import copy
import tempfile
from dataclasses import replace

import numpy as np

import fastnn
from benchmarks.libraries import Job, call_job, forward_job, import_job, training_job
from benchmarks.workloads import (
    MOMENTUM,
    Workload,
    accuracy_on_test_set,
    initial_layers,
    load_data,
)


def make_model(workload: Workload) -> fastnn.MLP:
    model = fastnn.MLP(
        workload.sizes, workload.activation, workload.loss, workload.output, workload.dtype
    )
    for layer, (weights, biases) in enumerate(initial_layers(workload)):
        model.weights[layer][...] = weights
        model.biases[layer][...] = biases
    return model


def fit(workload: Workload, model: fastnn.MLP, X, y) -> fastnn.MLP:
    if workload.optimizer == "adam":
        optimizer = fastnn.Adam(workload.learning_rate)
    else:
        momentum = MOMENTUM if workload.optimizer == "momentum" else 0.0
        optimizer = fastnn.SGD(workload.learning_rate, momentum)
    schedule = "cosine" if workload.cosine else "constant"
    model.fit(
        X, y, workload.epochs, workload.batch_size, optimizer, workload.shuffle, schedule=schedule
    )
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


def train(workload: Workload, form: str = "") -> Job:
    X, y = load_data(workload)
    X = stored_as(X, form)
    return training_job(
        workload,
        X,
        y,
        start=lambda: make_model(workload),
        fit=lambda model: fit(workload, model, X, y),
        forward=lambda model, X: model.forward(X),
    )


def last_epoch(workload: Workload) -> Job:
    """Only the workload's last epoch, from the state that the earlier ones left."""
    X, y = load_data(workload)
    trained = fit(replace(workload, epochs=workload.epochs - 1), make_model(workload), X, y)
    one_epoch = replace(workload, epochs=1)
    return Job(lambda model: fit(one_epoch, model, X, y), len(X), lambda: copy.deepcopy(trained))


def train_to_accuracy(workload: Workload) -> Job:
    return replace(
        train(workload), units=1, score=lambda model: accuracy_on_test_set(workload, model.forward)
    )


def forward(workload: Workload, form: str = "") -> Job:
    X, y = load_data(workload)
    return forward_job(workload, make_model(workload).forward, stored_as(X, form), y)


def forward_row(workload: Workload) -> Job:
    return call_job(make_model(workload).forward, list(load_data(workload)[0]))


def start_up(_: Workload) -> Job:
    return import_job("fastnn")
