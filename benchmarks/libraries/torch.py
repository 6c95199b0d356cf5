"""PyTorch: fused optimisers, on tensors in memory with no data loader; eager or compiled."""

import functools

import torch
from torch.nn import functional

from benchmarks.libraries import Job, batches_job, training_job
from benchmarks.workloads import LEAK, MOMENTUM, Workload, initial_layers, load_data

FUNCTIONS = {
    "identity": lambda z: z,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "relu": torch.relu_,
    "leaky_relu": functools.partial(functional.leaky_relu_, negative_slope=LEAK),
    "softmax": functools.partial(torch.softmax, dim=1),
}


def logits(activation, layers, X):
    for weights, biases in layers[:-1]:
        X = activation(torch.addmm(biases, X, weights))
    weights, biases = layers[-1]
    return torch.addmm(biases, X, weights)


def make_optimizer(workload: Workload, parameters: list) -> torch.optim.Optimizer:
    if workload.optimizer == "adam":
        return torch.optim.Adam(parameters, workload.learning_rate, fused=True)
    momentum = MOMENTUM if workload.optimizer == "momentum" else 0.0
    return torch.optim.SGD(parameters, workload.learning_rate, momentum, fused=True)


def start(workload: Workload) -> tuple[list, torch.optim.Optimizer]:
    layers = [
        [torch.tensor(array, requires_grad=True) for array in pair]
        for pair in initial_layers(workload)
    ]
    return layers, make_optimizer(workload, [tensor for pair in layers for tensor in pair])


def train(workload: Workload, form: str = "", precision: str = "") -> Job:
    # Adam's moments for pixels that are always blank would otherwise turn subnormal, and slow.
    torch.set_flush_denormal(True)
    X, y = load_data(workload)
    inputs, targets = torch.from_numpy(X), torch.from_numpy(y)
    activation, output = FUNCTIONS[workload.activation], FUNCTIONS[workload.output]
    classifies = workload.output == "softmax"

    def loss(layers, X, y):
        z = logits(activation, layers, X)
        if classifies:
            return functional.cross_entropy(z, y)
        return functional.mse_loss(output(z), y, reduction="sum") / len(X)

    if precision:
        loss = torch.autocast("cpu", getattr(torch, precision))(loss)
    if form == "compiled":
        loss = torch.compile(loss, dynamic=False)

    def batches():
        if not workload.shuffle:
            yield inputs, targets
            return
        for rows in torch.randperm(workload.rows).split(workload.batch_size):
            yield inputs.index_select(0, rows), targets.index_select(0, rows)

    def fit(state):
        layers, optimizer = state
        for _ in range(workload.epochs):
            for batch in batches():
                optimizer.zero_grad()
                loss(layers, *batch).backward()
                optimizer.step()
        return layers

    def predict(layers, X):
        return output(logits(activation, layers, torch.from_numpy(X))).detach().numpy()

    return training_job(workload, X, y, lambda: start(workload), fit, predict)


def step(workload: Workload) -> Job:
    activation, (layers, optimizer) = FUNCTIONS[workload.activation], start(workload)

    def run(X, d_outputs):
        optimizer.zero_grad()
        logits(activation, layers, X).backward(d_outputs)
        optimizer.step()

    return batches_job(workload, run, torch.from_numpy)


def input_gradients(workload: Workload) -> Job:
    activation = FUNCTIONS[workload.activation]
    layers = [list(map(torch.from_numpy, pair)) for pair in initial_layers(workload)]

    def run(X, d_outputs):
        return torch.autograd.grad(logits(activation, layers, X.requires_grad_()), X, d_outputs)

    return batches_job(workload, run, torch.from_numpy)
