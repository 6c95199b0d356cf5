"""Descriptions of optimisers. Their state lives with the model that they train."""

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from numpy.typing import NDArray

from fastnn._utils.checks import non_negative, one_of
from fastnn._utils.pickling import public


@public("fastnn")
@dataclass(frozen=True)
class SGD:
    """Stochastic gradient descent, with momentum if asked.

    The velocity is ``v = momentum * v - learning_rate * gradient``. A step adds ``v`` to the
    weights or, with `nesterov`, ``momentum * v - learning_rate * gradient``.
    """

    learning_rate: float = 0.01
    momentum: float = 0.0
    nesterov: bool = False

    def __post_init__(self) -> None:
        non_negative("learning_rate", self.learning_rate)
        if self.momentum != 1:
            non_negative("momentum", self.momentum, below=1)

    @property
    def n_moments(self) -> int:
        """How many numbers it remembers per weight."""
        return 1 if self.momentum else 0

    def _trainer_settings(self) -> dict[str, Any]:
        kind = "momentum" if self.momentum else "sgd"
        return {"optimizer": kind, "beta_1": self.momentum, "nesterov": self.nesterov}


@public("fastnn")
@dataclass(frozen=True)
class Adam:
    """Adam (Kingma and Ba, 2015). As in scikit-learn, `epsilon` is added before bias correction.

    If `lazy`, a step leaves the weights and moments of inputs that are zero throughout its batch as
    they are. On sparse input its cost then follows the non-zeros, and not the number of inputs.
    """

    learning_rate: float = 0.001
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    lazy: bool = False

    def __post_init__(self) -> None:
        non_negative("learning_rate", self.learning_rate)
        non_negative("beta_1", self.beta_1, below=1)
        non_negative("beta_2", self.beta_2, below=1)
        if non_negative("epsilon", self.epsilon) == 0:
            raise ValueError("epsilon must be above 0")
        if not isinstance(self.lazy, bool):
            raise ValueError(f"lazy must be True or False, not {self.lazy!r}")

    @property
    def n_moments(self) -> int:
        """How many numbers it remembers per weight."""
        return 2

    def _trainer_settings(self) -> dict[str, Any]:
        epsilon = max(self.epsilon, 1.2e-38)  # flushed to 0 in float32, it would give 0 / 0
        return {
            "optimizer": "adam",
            "beta_1": self.beta_1,
            "beta_2": self.beta_2,
            "epsilon": epsilon,
            "lazy": self.lazy,
        }


Optimizer: TypeAlias = SGD | Adam


@public("fastnn")
@dataclass(frozen=True, eq=False)
class TrainingState:
    """All that training needs, beside the weights, to continue exactly.

    Attributes
    ----------
    optimizer : SGD, Adam or None
        The one last used.
    steps : int
        How many steps its moments have seen.
    random_state : int
        The 64 bits behind shuffling and dropout.
    moments : list of lists of arrays
        Per moment and layer, an array of shape (1 + fan_in, fan_out), the biases' row first.
    """

    optimizer: Optimizer | None
    steps: int
    random_state: int
    moments: list[list[NDArray[Any]]]


_BY_NAME: dict[str, Optimizer] = {"adam": Adam(learning_rate=0.003), "sgd": SGD()}


def choose_optimizer(
    given: Optimizer | str | None, learning_rate: float | None, last: Optimizer | None
) -> Optimizer:
    """What a call asks for. Whatever it leaves open is as it was `last` time, or the default."""
    if isinstance(given, str):
        default = _BY_NAME[one_of("optimizer", given.lower(), _BY_NAME)]
        given = last if type(last) is type(default) else default
    optimizer = (last or _BY_NAME["adam"]) if given is None else given
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"optimizer must be a fastnn.SGD or fastnn.Adam, not {optimizer!r}")
    return optimizer if learning_rate is None else replace(optimizer, learning_rate=learning_rate)
