"""The sgd and adam solvers: scikit-learn's shuffles, schedules and records on our epoch loop."""

import copy
import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.utils import check_random_state

from fastnn.mlp.batches import Examples
from fastnn.mlp.history import History
from fastnn.mlp.stopping import StoppingMonitor
from fastnn.mlp.training import Descent, DivergenceError, Epoch, run_epochs

_AUTOMATIC_BATCH = 200
# The adaptive schedule divides the rate on each plateau, until it is no more than the least.
_SLOWDOWN, _LEAST_RATE = 5, 1e-6


@dataclass
class Progress:
    """What one call of fit or partial_fit leaves to the next, beside the public attributes."""

    seed: int | None = None
    seeded: np.random.RandomState | None = None
    splitter: np.random.RandomState | None = None
    order: NDArray[np.int64] | None = None
    stale: int = 0
    slowdowns: int = 0

    def generator(self, random_state: Any) -> np.random.RandomState:
        """A whole number seeds one stream, which later calls continue."""
        if not isinstance(random_state, int | Integral):
            generator: np.random.RandomState = check_random_state(random_state)
            return generator
        if self.seeded is None or self.seed != random_state:
            self.seed = int(random_state)
            self.seeded = np.random.RandomState(self.seed)
        return self.seeded

    def starting_order(self, rows: int, keep: bool) -> NDArray[np.int64]:
        """Each epoch shuffles the last one's order, so an exact continuation has to `keep` it."""
        resumes = self.order is not None and len(self.order) == rows
        order = np.array(self.order if resumes else np.arange(rows), np.int64)
        self.order = order if keep and self.seeded is not None else None
        return order

    def split(
        self, examples: Examples, fraction: float, random_state: Any
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The rows to train on and to validate on.

        Warm starts repeat the first split, so that they never validate on rows already learnt.
        """
        if self.splitter is None:
            generator = self.generator(random_state)
            self.splitter = copy.deepcopy(generator)
        else:
            generator = copy.deepcopy(self.splitter)
        binary = examples.head.classifies and examples.head.width == 1
        strata = np.where(examples.y[:, 0], "True", "False") if binary else None
        rows = np.arange(examples.rows, dtype=np.int64)
        train, held = train_test_split(
            rows, test_size=fraction, random_state=generator, stratify=strata
        )
        if len(held) < 2:
            raise ValueError(
                f"The validation set is too small: early_stopping needs 2 rows, not {len(held)}. "
                "Raise validation_fraction, or pass X_val and y_val"
            )
        return train, held


def batch_size_for(batch_size: int | str, rows: int) -> int:
    if isinstance(batch_size, str):
        return min(_AUTOMATIC_BATCH, rows)
    if batch_size > rows:
        warnings.warn(f"batch_size is clipped to the {rows} training rows", stacklevel=5)
    return min(int(batch_size), rows)


class StochasticFit:
    """One call of fit or partial_fit. It updates the estimator's records after every epoch."""

    def __init__(
        self,
        estimator: Any,
        progress: Progress,
        descent: Descent,
        rows: NDArray[np.int64],
        validation: Examples | None,
    ) -> None:
        self.estimator, self.progress, self.descent = estimator, progress, descent
        self.rows, self.validation = rows, validation
        self.generator = progress.generator(estimator.random_state)
        self.schedule = estimator.learning_rate if estimator.solver == "sgd" else "constant"
        self.converged = False
        stops_early = estimator.early_stopping
        self.monitor = StoppingMonitor(
            estimator.monitor if stops_early else "training_loss",
            estimator.n_iter_no_change + 1,
            estimator.tol,
            descent.network.parameters if stops_early and estimator.restore_best else None,
            ties_improve=True,
        )

    def fit(self, warm: bool) -> None:
        """Train until a plateau, or for max_iter epochs. Plateaus of earlier calls do not count."""
        estimator = self.estimator
        self.progress.slowdowns = 0
        self._open_records()
        if warm and estimator.early_stopping and self.validation:
            loss, score = self.validation.validate()  # the weights it starts from are to be beaten
            self.monitor(History(0, [], [loss], [score]))
            estimator.best_validation_score_ = score
        try:
            self._run(estimator.max_iter, continued=estimator.warm_start)
        except DivergenceError as error:
            if not estimator.early_stopping:
                raise
            self._record(History(0, [math.nan], [math.nan], [math.nan]))
            warnings.warn(f"Stopped early: {error}", ConvergenceWarning, stacklevel=3)
            return
        finally:
            self.monitor.restore()
        if not self.converged:
            warnings.warn(
                f"Stochastic Optimizer: Maximum iterations ({estimator.max_iter}) reached while "
                "training was still improving. Raise max_iter to let it finish",
                ConvergenceWarning,
                stacklevel=3,
            )

    def partial_fit(self) -> None:
        """Train for one epoch, watching for a plateau across calls."""
        best_loss = getattr(self.estimator, "best_loss_", None)
        if best_loss is not None:
            self.monitor.best, self.monitor.stale = -best_loss, self.progress.stale
        self._open_records()
        self._run(1, continued=True)

    def _run(self, epochs: int, continued: bool) -> None:
        plan = self._plan(self.progress.starting_order(len(self.rows), keep=continued))
        run_epochs(self.descent, epochs, plan, self.validation, [self._after_epoch])

    def _plan(self, order: NDArray[np.int64]) -> Iterator[Epoch]:
        while True:
            if self.estimator.shuffle:
                self.generator.shuffle(order)
            yield self.rows[order], self._rate()

    def _rate(self) -> float:
        rate = self.descent.optimizer.learning_rate
        if self.schedule == "invscaling":
            return float(rate / (self.estimator.t_ + 1) ** self.estimator.power_t)
        return (
            float(rate / _SLOWDOWN**self.progress.slowdowns)
            if self.schedule == "adaptive"
            else rate
        )

    def _after_epoch(self, history: History) -> bool:
        on_plateau = self.monitor(history)
        self._record(history)
        if on_plateau and self.schedule == "adaptive" and self._rate() > _LEAST_RATE:
            self.progress.slowdowns += 1
            self.monitor.stale = 0
            self._say(f"No longer improving: the learning rate falls to {self._rate():g}")
        elif on_plateau:
            self.converged = True
            self._say(
                f"No gain of tol={self.estimator.tol:g} in {self.monitor.stale} epochs: stopping"
            )
        self.progress.stale = self.monitor.stale
        return self.converged

    def _open_records(self) -> None:
        records = vars(self.estimator)
        records.update(n_iter_=0, best_validation_score_=None)
        records["best_loss_"] = None if self.estimator.early_stopping else -self.monitor.best
        records.setdefault("loss_curve_", [])
        for name in ("validation_scores_", "validation_loss_curve_"):
            if records.get(name) is None:
                records[name] = [] if self.validation else None
        if self.validation:
            records["best_validation_score_"] = -math.inf

    def _record(self, history: History) -> None:
        estimator = self.estimator
        estimator.n_iter_ += 1
        estimator.t_ += len(self.rows)
        estimator.loss_ = history.loss[-1]
        estimator.loss_curve_.append(estimator.loss_)
        if not estimator.early_stopping:
            estimator.best_loss_ = -self.monitor.best
        self._say(f"Iteration {estimator.n_iter_}, loss = {estimator.loss_:.8f}")
        if self.validation:
            score = history.validation_score[-1]
            estimator.validation_scores_.append(score)
            estimator.best_validation_score_ = max(estimator.best_validation_score_, score)
            scale = math.prod(estimator._loss_scales())
            estimator.validation_loss_curve_.append(history.validation_loss[-1] * scale)
            self._say(f"Validation score: {score:f}")

    def _say(self, message: str) -> None:
        if self.estimator.verbose:
            print(message)
