"""JAX with optax: a whole epoch in one `jit` around `lax.scan`, on data already on the device."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import optax

from benchmarks.libraries import Job, forward_job, training_job
from benchmarks.libraries.jax_distortion import draw_grids, warp
from benchmarks.libraries.numpy import make_forward as numpy_forward
from benchmarks.workloads import (
    LEAK,
    MOMENTUM,
    Workload,
    accuracy_on_test_set,
    initial_layers,
    load_data,
    load_images,
)

FUNCTIONS = {
    "identity": lambda z: z,
    "sigmoid": jax.nn.sigmoid,
    "tanh": jnp.tanh,
    "relu": jax.nn.relu,
    "leaky_relu": functools.partial(jax.nn.leaky_relu, negative_slope=LEAK),
    "silu": jax.nn.silu,
    # jax.nn's exact GELU goes through erfc, which takes twice as long.
    "gelu": lambda z: 0.5 * z * (1 + jax.lax.erf(z * 0.5**0.5)),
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
        if workload.label_smoothing:
            shares = optax.smooth_labels(jax.nn.one_hot(y, z.shape[1]), workload.label_smoothing)
            return optax.softmax_cross_entropy(z, shares).mean()
        return optax.softmax_cross_entropy_with_integer_labels(z, y).mean()
    return jnp.square(outputs(workload, precision, layers, X) - y).sum() / len(X)


def predict(workload: Workload, layers, X) -> np.ndarray:
    """The outputs for scoring, by NumPy, which has nothing to compile."""
    return numpy_forward(workload, jax.device_get(layers))(X)


def make_rate(workload: Workload) -> optax.ScalarOrSchedule:
    rate, steps = workload.learning_rate, workload.epochs * workload.steps_per_epoch
    if callable(workload.schedule):
        rates = jnp.array([rate * workload.schedule(step / steps) for step in range(steps)])
        return lambda step: rates[step]
    return optax.cosine_decay_schedule(rate, steps) if workload.schedule == "cosine" else rate


def make_optimizer(workload: Workload) -> optax.GradientTransformation:
    rate, decay = make_rate(workload), workload.weight_decay
    if workload.optimizer == "adam" and decay:
        weights_only = [(True, False)] * len(workload.shapes)
        return optax.adamw(rate, b2=workload.beta_2, weight_decay=decay, mask=weights_only)
    if workload.optimizer == "adam":
        return optax.adam(rate, b2=workload.beta_2)
    return optax.sgd(rate, MOMENTUM if workload.optimizer == "momentum" else None)


def make_epoch(workload: Workload, precision: str, optimizer: optax.GradientTransformation):
    def epoch(state, X, y, batches):
        def step(state, batch):
            (layers, moments), (rows, grids) = state, batch
            inputs, targets = (X[rows], y[rows]) if workload.shuffle else (X, y)
            if workload.distortion:
                inputs = warp(inputs, grids) / 255
            gradients = jax.grad(loss, 2)(workload, precision, layers, inputs, targets)
            updates, moments = optimizer.update(gradients, moments, layers)
            return (optax.apply_updates(layers, updates), moments), None

        return jax.lax.scan(step, state, batches)[0]

    return epoch


def make_training(workload: Workload, precision: str, X, y) -> tuple[Callable, Callable]:
    """`start` and `fit`, for data on the device. `fit(start())` gives the trained layers."""
    optimizer = make_optimizer(workload)
    epoch = jit(make_epoch(workload, precision, optimizer), donate_argnums=0)
    layers = initial_layers(workload)
    moments = jax.eval_shape(optimizer.init, layers)
    rng = np.random.default_rng(0)

    def fit(state):
        for _ in range(workload.epochs):
            # NumPy shuffles faster than XLA does, and while the previous epoch is still running.
            order = rng.permutation(workload.rows) if workload.shuffle else np.arange(workload.rows)
            rows = order.reshape(-1, workload.batch_size)
            grids = workload.distortion and draw_grids(workload.distortion, rows.shape, rng)
            state = epoch(state, X, y, (rows, grids))
        return jax.block_until_ready(state)[0]

    def start():
        zeros = jax.tree.map(lambda moment: np.zeros(moment.shape, moment.dtype), moments)
        return jax.block_until_ready(jax.device_put((jax.tree.map(np.copy, layers), zeros)))

    return start, fit


def train(workload: Workload, precision: str = "") -> Job:
    jax.config.update("jax_enable_x64", workload.dtype == "float64")
    X, y = load_data(workload)
    X, targets = jax.device_put((X, y))
    start, fit = make_training(workload, precision, X, targets)
    return training_job(
        workload, np.asarray(X), y, start, fit, functools.partial(predict, workload)
    )


def train_on_images(workload: Workload) -> Job:
    """Bytes are quicker to warp. Images that stay as they are come scaled already."""
    jax.config.update("jax_enable_x64", False)
    data = load_images(workload) if workload.distortion else load_data(workload)
    start, fit = make_training(workload, "", *jax.device_put(data))

    def score(layers) -> float:
        return accuracy_on_test_set(lambda images: logits(workload, "", layers, images / 255))

    return Job(fit, workload.examples, start, score)


def forward(workload: Workload, precision: str = "") -> Job:
    jax.config.update("jax_enable_x64", workload.dtype == "float64")
    X, y = load_data(workload)
    layers = jax.device_put(initial_layers(workload))
    layers = [(weights.astype(precision or weights.dtype), biases) for weights, biases in layers]
    compiled = jit(functools.partial(outputs, workload, precision))
    return forward_job(workload, lambda X: np.asarray(compiled(layers, X)), jax.device_put(X), y)
