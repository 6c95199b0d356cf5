"""JAX with optax: a whole epoch in one `jit` around `lax.scan`, on data already on the device."""

import functools
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import optax

from benchmarks.libraries import Job, forward_job, training_job
from benchmarks.libraries.numpy import make_forward as numpy_forward
from benchmarks.workloads import (
    LEAK,
    MOMENTUM,
    Workload,
    accuracy_on_test_set,
    initial_layers,
    load_data,
)

FUNCTIONS = {
    "identity": lambda z: z,
    "sigmoid": jax.nn.sigmoid,
    "tanh": jnp.tanh,
    "relu": jax.nn.relu,
    "leaky_relu": functools.partial(jax.nn.leaky_relu, negative_slope=LEAK),
    "softmax": jax.nn.softmax,
}
# By default XLA's own loops stop at 256 bits, which costs up to a tenth where there is AVX-512.
jit = functools.partial(jax.jit, compiler_options={"xla_cpu_prefer_vector_width": 512})


def product(X, weights, precision: str):
    if not precision:
        return X @ weights
    return jnp.dot(X.astype(precision), weights.astype(precision), preferred_element_type="float32")


def logits(workload: Workload, precision: str, layers, X):
    for weights, biases in layers[:-1]:
        X = FUNCTIONS[workload.activation](product(X, weights, precision) + biases)
    weights, biases = layers[-1]
    return product(X, weights, precision) + biases


def outputs(workload: Workload, precision: str, layers, X):
    return FUNCTIONS[workload.output](logits(workload, precision, layers, X))


def loss(workload: Workload, precision: str, layers, X, y):
    if workload.output == "softmax":
        z = logits(workload, precision, layers, X)
        return optax.softmax_cross_entropy_with_integer_labels(z, y).mean()
    return jnp.square(outputs(workload, precision, layers, X) - y).sum() / len(X)


def predict(workload: Workload, layers, X) -> np.ndarray:
    """The outputs for scoring, by NumPy, which has nothing to compile."""
    return numpy_forward(workload, jax.device_get(layers))(X)


def make_optimizer(workload: Workload) -> optax.GradientTransformation:
    rate = workload.learning_rate
    if workload.cosine:
        rate = optax.cosine_decay_schedule(rate, workload.epochs * workload.steps_per_epoch)
    if workload.optimizer == "adam":
        return optax.adam(rate)
    return optax.sgd(rate, MOMENTUM if workload.optimizer == "momentum" else None)


def make_epoch(workload: Workload, precision: str, optimizer: optax.GradientTransformation):
    def epoch(state, X, y, batches):
        def step(state, rows):
            layers, moments = state
            batch = (X[rows], y[rows]) if workload.shuffle else (X, y)
            gradients = jax.grad(functools.partial(loss, workload, precision))(layers, *batch)
            updates, moments = optimizer.update(gradients, moments)
            return (optax.apply_updates(layers, updates), moments), None

        return jax.lax.scan(step, state, batches)[0]

    return epoch


def train(workload: Workload, precision: str = "") -> Job:
    jax.config.update("jax_enable_x64", workload.dtype == "float64")
    X, y = load_data(workload)
    X, targets = jax.device_put((X, y))
    optimizer = make_optimizer(workload)
    epoch = jit(make_epoch(workload, precision, optimizer), donate_argnums=0)
    layers = initial_layers(workload)
    moments = jax.eval_shape(optimizer.init, layers)
    rng = np.random.default_rng(0)

    def fit(state):
        for _ in range(workload.epochs):
            # NumPy shuffles faster than XLA does, and while the previous epoch is still running.
            order = rng.permutation(workload.rows) if workload.shuffle else np.arange(workload.rows)
            state = epoch(state, X, targets, order.reshape(-1, workload.batch_size))
        return jax.block_until_ready(state)[0]

    def start():
        zeros = jax.tree.map(lambda moment: np.zeros(moment.shape, moment.dtype), moments)
        return jax.block_until_ready(jax.device_put((jax.tree.map(np.copy, layers), zeros)))

    return training_job(
        workload, np.asarray(X), y, start, fit, functools.partial(predict, workload)
    )


def train_to_accuracy(workload: Workload) -> Job:
    def score(layers) -> float:
        return accuracy_on_test_set(workload, functools.partial(predict, workload, layers))

    return replace(train(workload), units=1, score=score)


def forward(workload: Workload, precision: str = "") -> Job:
    jax.config.update("jax_enable_x64", workload.dtype == "float64")
    X, y = load_data(workload)
    layers = jax.device_put(initial_layers(workload))
    layers = [(weights.astype(precision or weights.dtype), biases) for weights, biases in layers]
    compiled = jit(functools.partial(outputs, workload, precision))
    return forward_job(workload, lambda X: np.asarray(compiled(layers, X)), jax.device_put(X), y)
