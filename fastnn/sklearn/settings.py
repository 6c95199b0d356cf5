"""The constructor parameters that both estimators share: defaults, checks and meaning."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fastnn._utils.checks import non_negative, one_of, whole_number
from fastnn.core import kernels
from fastnn.mlp.optimizers import SGD, Adam, Optimizer

# scikit-learn's names, and the engine's.
ACTIVATIONS = {"logistic" if name == "sigmoid" else name: name for name in kernels.ACTIVATIONS}
OUTPUTS = ACTIVATIONS | {"softmax": "softmax", "exp": "exp"}

_BOOLEANS = (bool, np.bool_)
_SWITCHES = ("shuffle", "warm_start", "nesterovs_momentum", "early_stopping", "restore_best")


@dataclass(eq=False, repr=False, kw_only=True)
class Settings:
    """The keyword-only parameters. Each estimator declares its own positional ones."""

    solver: str = "adam"
    alpha: float = 0.0001
    batch_size: int | str = "auto"
    learning_rate: str = "constant"
    learning_rate_init: float = 0.001
    power_t: float = 0.5
    max_iter: int = 200
    shuffle: bool = True
    random_state: int | np.random.RandomState | None = None
    tol: float = 1e-4
    verbose: bool | int = False
    warm_start: bool = False
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    early_stopping: bool = False
    validation_fraction: float = 0.1
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    n_iter_no_change: float = 10
    max_fun: int = 15000
    # From here on, what scikit-learn lacks.
    dropout: float | Sequence[float] = 0.0
    weight_decay: float = 0.0
    monitor: str = "score"
    restore_best: bool = True
    dtype: DTypeLike | None = None
    n_threads: int | None = None
    precision: str = "float32"


def check_settings(settings: Settings) -> None:
    """Refuse bad values. Those that shape the network or its targets are checked there."""
    one_of("solver", settings.solver, ("lbfgs", "sgd", "adam"))
    one_of("learning_rate", settings.learning_rate, ("constant", "invscaling", "adaptive"))
    one_of("monitor", settings.monitor, ("score", "loss"))
    for name in ("alpha", "power_t", "tol", "weight_decay"):
        non_negative(name, getattr(settings, name))
    non_negative("validation_fraction", settings.validation_fraction, below=1)
    if non_negative("learning_rate_init", settings.learning_rate_init) == 0:
        raise ValueError("learning_rate_init must be above 0")
    SGD(momentum=settings.momentum)
    Adam(beta_1=settings.beta_1, beta_2=settings.beta_2, epsilon=settings.epsilon)
    whole_number("max_iter", settings.max_iter)
    whole_number("max_fun", settings.max_fun)
    if settings.batch_size != "auto":
        whole_number("batch_size", settings.batch_size)
    if settings.n_iter_no_change != math.inf:
        whole_number("n_iter_no_change", settings.n_iter_no_change)
    for name in _SWITCHES:
        if not isinstance(getattr(settings, name), _BOOLEANS):
            raise ValueError(f"{name} must be True or False, not {getattr(settings, name)!r}")


def engine_activation(activation: str) -> str:
    return ACTIVATIONS[one_of("activation", activation, ACTIVATIONS)]


def hidden_sizes(sizes: Any) -> list[int]:
    return [
        whole_number("each of hidden_layer_sizes", size)
        for size in (sizes if isinstance(sizes, Iterable) else [sizes])
    ]


def optimizer_for(settings: Settings) -> Optimizer:
    if settings.solver == "sgd":
        return SGD(settings.learning_rate_init, settings.momentum, settings.nesterovs_momentum)
    return Adam(settings.learning_rate_init, settings.beta_1, settings.beta_2, settings.epsilon)
