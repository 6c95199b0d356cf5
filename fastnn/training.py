"""Training, an epoch at a time, with a guard against divergence."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn.core.network import Network
from fastnn.core.train import Trainer, shuffled
from fastnn.examples import Examples
from fastnn.history import EarlyStopping, History
from fastnn.optimizers import Optimizer
from fastnn.schedules import factors


class DivergenceError(ArithmeticError):
    """Training gave NaN or infinity. The model keeps the weights of the last finite epoch."""

    @classmethod
    def in_epoch(cls, number: int, rate: float) -> "DivergenceError":
        return cls(
            f"training diverged in epoch {number}, at a learning rate of {rate:g}: "
            "lower the rate, or scale the data. The weights are those from before that epoch"
        )


@contextmanager
def exclusive(network: Network) -> Iterator[None]:
    """The right to train a network, which only one call has at a time."""
    if not network.training_lock.acquire(blocking=False):
        raise RuntimeError("this model is already being trained by another call")
    try:
        yield
    finally:
        network.training_lock.release()


def restart_optimizer(network: Network, n_moments: int) -> None:
    network.moments = [network.zeros(1 + number) for number in range(n_moments)]
    network.steps = 0


class Descent:
    """An optimiser at work on some examples. Use it while holding `exclusive`.

    The network's moments are kept if they are the optimiser's kind. `settings` go to the `Trainer`.
    """

    def __init__(
        self, examples: Examples, batch_size: int, optimizer: Optimizer, **settings: Any
    ) -> None:
        self.network = examples.inputs.network
        self.rows, self.batch_size = examples.rows, min(batch_size, examples.rows)
        self.steps = math.ceil(self.rows / self.batch_size)
        self.optimizer = optimizer
        self._trainer = Trainer(
            examples.inputs, examples.answers, self.batch_size, **optimizer._rule(), **settings
        )
        self._last_finite = np.empty_like(self.network.parameters)
        if len(self.network.moments) != optimizer.n_moments:
            restart_optimizer(self.network, optimizer.n_moments)

    def epoch(
        self, number: int, order: NDArray[np.int64] | None, rates: ArrayLike
    ) -> tuple[float, float]:
        """Run the rows in `order` at one rate or one per step; returns the loss and L2 penalty."""
        np.copyto(self._last_finite, self.network.parameters)
        loss = penalty = 0.0
        try:
            loss, penalty = self._trainer.run(order, rates)
        finally:  # after Ctrl-C too, the model must be usable
            diverged = not (math.isfinite(loss + penalty) and self.network.is_finite())
            if diverged:
                np.copyto(self.network.parameters, self._last_finite)
                restart_optimizer(self.network, self.optimizer.n_moments)
        if diverged:
            raise DivergenceError.in_epoch(number, np.max(rates))
        return loss, penalty


class _BestEpoch:
    """Applies an EarlyStopping to a fit in progress."""

    def __init__(self, rule: EarlyStopping, network: Network) -> None:
        self.rule, self.network = rule, network
        self.merit, self.stale = -math.inf, 0
        self.parameters: NDArray[Any] | None = None

    def is_exhausted_by(self, history: History) -> bool:
        by_score = self.rule.monitor == "score"
        merit = history.validation_score[-1] if by_score else -history.validation_loss[-1]
        self.stale = 0 if merit > self.merit + self.rule.tolerance else self.stale + 1
        if merit > self.merit:
            self.merit, history.best_epoch = merit, len(history.loss)
            if self.rule.restore_best:
                self.parameters = self.network.parameters.copy()
        return self.stale == self.rule.patience

    def restore(self) -> None:
        if self.parameters is not None:
            np.copyto(self.network.parameters, self.parameters)


def run_epochs(
    descent: Descent,
    epochs: int,
    shuffle: bool,
    schedule: Callable[[Any], Any] | None,
    validation: Examples | None,
    early_stopping: EarlyStopping | None,
    callback: Callable[[History], object] | None,
    progress: bool,
) -> History:
    history = History(epochs)
    best = early_stopping and _BestEpoch(early_stopping, descent.network)
    with ExitStack() as stack:
        show = stack.enter_context(_progress_bar(epochs)) if progress else None
        for epoch in range(epochs):
            # The order within a single batch changes nothing.
            order = (
                shuffled(descent.network, descent.rows) if shuffle and descent.steps > 1 else None
            )
            factor = factors(schedule, epoch, epochs, descent.steps) if schedule else 1.0
            losses = descent.epoch(epoch + 1, order, descent.optimizer.learning_rate * factor)
            history.loss.append(sum(losses))
            if validation:
                loss, score = validation.evaluate()
                history.validation_loss.append(loss)
                history.validation_score.append(score)
            exhausted = best and best.is_exhausted_by(history)
            if show:
                show(history)
            if (callback and callback(history)) or exhausted:
                break
    if best:
        best.restore()
    return history


@contextmanager
def _progress_bar(epochs: int) -> Iterator[Callable[[History], None]]:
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
