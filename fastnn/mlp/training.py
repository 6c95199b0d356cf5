"""Training, an epoch at a time, with a guard against divergence."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn._utils.checks import one_of
from fastnn._utils.pickling import public
from fastnn.core.inputs import Inputs
from fastnn.core.network import Network
from fastnn.core.targets import Targets
from fastnn.core.train import Trainer
from fastnn.core.trainer_state import TrainerState
from fastnn.mlp.batches import Examples
from fastnn.mlp.history import History
from fastnn.mlp.model import Model
from fastnn.mlp.optimizers import Optimizer

# The rows of an epoch in their order (None for all in turn), and its rate or one rate per step.
Epoch: TypeAlias = tuple[NDArray[np.int64] | None, ArrayLike]
# Called after each epoch. True ends training, but not a chance result such as that of `write`.
Observer: TypeAlias = Callable[[History], object]


@public("fastnn")
class DivergenceError(ArithmeticError):
    """Training gave NaN or infinity. The model keeps the weights of the last finite epoch."""


class Problem(NamedTuple):
    """All that the engine needs to train."""

    network: Network
    trainer_state: TrainerState
    inputs: Inputs
    targets: Targets


def problem_of(model: Model, inputs: Inputs, targets: Targets) -> Problem:
    return Problem(model._network, model._trainer_state, inputs, targets)


def in_bfloat16(precision: str, dtype: np.dtype[Any]) -> bool:
    """Whether `precision` asks a model of this dtype to train in bfloat16."""
    narrow = one_of("precision", precision, ("float32", "bfloat16")) == "bfloat16"
    if narrow and dtype != np.float32:
        raise ValueError(f"training in bfloat16 needs dtype float32, not {dtype}")
    return narrow


class Gradient:
    """The gradient of the loss over all the examples. `settings` go to the `Trainer`."""

    def __init__(self, examples: Examples, **settings: Any) -> None:
        network, inputs, targets = examples.network, examples.inputs, examples.targets
        self.buffer = network.zeros(1)
        self._trainer = Trainer(
            network, inputs, targets, inputs.rows, "store", destination=self.buffer, **settings
        )

    def compute(self) -> tuple[float, float]:
        """Fill `buffer` for the network's present parameters; returns the loss and L2 penalty."""
        return self._trainer.run(None, 0.0)


class Guard:
    """Runs epochs that change `state`, and undoes one that leaves it or its result not finite."""

    def __init__(self, state: NDArray[Any]) -> None:
        self._state, self._last_finite = state, np.empty_like(state)

    def run(self, epoch: Callable[[], float], number: int, rates: ArrayLike) -> float:
        self._last_finite[...] = self._state
        result = 0.0
        try:
            result = epoch()
        finally:  # after Ctrl-C too, the model must be usable
            diverged = not (math.isfinite(result) and self._is_finite())
            if diverged:
                self._undo()
        if diverged:
            raise DivergenceError(
                f"training diverged in epoch {number}, at a learning rate of {np.max(rates):g}: "
                "lower the rate, or scale the data"
            )
        return result

    def _is_finite(self) -> bool:
        return bool(np.isfinite(self._state).all())

    def _undo(self) -> None:
        np.copyto(self._state, self._last_finite)


class Descent(Guard):
    """An optimiser at work on a problem. Use it while holding `exclusive`.

    The model's moments are kept if they are the optimiser's kind. `reported_scale` multiplies
    the loss as it is reported, but not its gradient. `settings` go to the `Trainer`.
    """

    def __init__(
        self,
        problem: Problem,
        batch_size: int,
        optimizer: Optimizer,
        reported_scale: float = 1.0,
        **settings: Any,
    ) -> None:
        self.network, self._trainer_state, inputs, targets = problem
        self.optimizer, self.reported_scale = optimizer, reported_scale
        settings |= optimizer._trainer_settings()
        self._trainer = Trainer(
            self.network, inputs, targets, batch_size, state=self._trainer_state, **settings
        )
        super().__init__(self.network.parameters)
        if len(self._trainer_state.moments) != optimizer.n_moments:
            self._trainer_state.restart(self.network, optimizer.n_moments)
        self._trainer_state.optimizer = optimizer

    def epoch(self, number: int, order: NDArray[np.int64] | None, rates: ArrayLike) -> float:
        """Run the rows in `order`; returns the mean loss, with its L2 penalty."""
        return self.run(partial(self._descend, order, rates), number, rates)

    def _descend(self, order: NDArray[np.int64] | None, rates: ArrayLike) -> float:
        loss, penalty = self._trainer.run(order, rates)
        return loss * self.reported_scale + penalty

    def _is_finite(self) -> bool:
        return self.network.is_finite()  # without NumPy's temporary

    def _undo(self) -> None:
        super()._undo()
        self._trainer_state.restart(self.network, self.optimizer.n_moments)


def run_epochs(
    descent: Descent,
    epochs: int,
    plan: Iterator[Epoch],
    validation: Examples | None,
    observers: Sequence[Observer],
) -> History:
    """The epoch loop. `plan` is asked for an epoch once the observers have seen the last."""
    history = History(epochs)
    for number, (order, rates) in enumerate(islice(plan, epochs), 1):
        history.loss.append(descent.epoch(number, order, rates))
        if validation:
            loss, score = validation.validate()
            history.validation_loss.append(loss)
            history.validation_score.append(score)
        verdicts = [observer(history) for observer in observers]
        if any(verdict is True or verdict is np.True_ for verdict in verdicts):
            break
    return history


@contextmanager
def progress_bar(epochs: int) -> Iterator[Observer]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True)) as bar:
        task = bar.add_task("training", total=epochs)

        def show(history: History) -> None:
            text = f"loss {history.loss[-1]:.4g}"
            if history.validation_score:
                text += f", validation score {history.validation_score[-1]:.4f}"
            bar.update(task, advance=1, description=text)

        yield show
