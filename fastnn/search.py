"""Restarts and sweeps: train many networks, and choose one on the validation set."""

import bisect
import itertools
import math
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from fastnn import DivergenceError, build_info
from fastnn.data import Dataset, Splits
from fastnn.recipe import Recipe, Trained, train
from fastnn.summaries import Table

MAX_TRIALS = 100_000


@dataclass(frozen=True)
class Trial:
    """One recipe's loss and score on the validation set, or the `error` if it diverged."""

    number: int
    recipe: Recipe
    score: float | None = None
    loss: float | None = None
    best_epoch: int | None = None
    error: str | None = None
    seconds: float = field(default=0.0, compare=False)

    def rank(self) -> tuple[float, float, int]:
        """Sorts best first: by score, then by loss, then in the order the recipes were given."""
        if self.score is None or self.loss is None:
            return math.inf, math.inf, self.number
        return -self.score, self.loss, self.number

    def record(self, rank: int | None = None) -> dict[str, Any]:
        results = ("score", "loss", "best_epoch", "seconds", "error")
        return {
            "rank": rank,
            **self.recipe.record(),
            **{key: getattr(self, key) for key in results},
        }


@dataclass
class Ranking:
    """The finished trials, best first, and the best one's model unless all diverged.

    `latest` is the trial that ended last.
    """

    trials: list[Trial] = field(default_factory=list)
    best: Trained | None = None
    latest: Trial | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        best = f", best validation score {self.best.score:.4f}" if self.best else ""
        return f"<Ranking: {len(self.trials):,} trials{best}>"

    def records(self) -> list[dict[str, Any]]:
        """One flat dictionary per trial, for JSON, CSV or `pandas.DataFrame`."""
        return [trial.record(rank) for rank, trial in enumerate(self.trials, 1)]

    def table(self) -> Table:
        """The settings that differ between trials, and the results."""
        varied = [
            setting.name
            for setting in fields(Recipe)
            if len({repr(getattr(trial.recipe, setting.name)) for trial in self.trials}) > 1
        ]
        rows = [
            (str(rank), *(spell(getattr(trial.recipe, name)) for name in varied), *_results(trial))
            for rank, trial in enumerate(self.trials, 1)
        ]
        names = [name.replace("_", " ") for name in varied]
        header = ("rank", *names, "score", "loss", "best epoch")
        return Table("Trials, on the validation set", header, rows, 0)

    def _add(self, trial: Trial, trained: Trained | None) -> None:
        bisect.insort(self.trials, trial, key=Trial.rank)
        self.latest = trial
        if self.trials[0] is trial:
            self.best = trained


class SweepInterrupted(KeyboardInterrupt):
    """Ctrl-C during a sweep. `ranking` holds the trials that had finished."""

    def __init__(self, ranking: Ranking) -> None:
        super().__init__(f"interrupted with {len(ranking.trials)} trials finished")
        self.ranking = ranking


def grid(base: Recipe | None = None, **choices: Sequence[Any]) -> list[Recipe]:
    """Every combination of the choices for `Recipe`'s fields.

    >>> len(grid(hidden=[(64,), (64, 64)], learning_rate=[0.01, 0.001], seed=range(3)))
    12
    """
    if (count := math.prod(map(len, choices.values()))) > MAX_TRIALS:
        raise ValueError(f"the grid has {count:,} trials, and the limit is {MAX_TRIALS:,}")
    return [
        replace(base or Recipe(), **dict(zip(choices, values, strict=True)))
        for values in itertools.product(*choices.values())
    ]


def restarts(splits: Splits, count: int, recipe: Recipe | None = None, **options: Any) -> Ranking:
    """Train one recipe from `count` seeds, counting up from its own. `options` go to `sweep`."""
    first = (recipe or Recipe()).seed
    return sweep(splits, grid(recipe, seed=range(first, first + count)), **options)


def sweep(
    splits: Splits,
    recipes: Iterable[Recipe],
    *,
    n_jobs: int | None = None,
    on_trial: Callable[[Ranking], object] | None = None,
) -> Ranking:
    """Train every recipe and rank them on the validation set. The test set is not read.

    Trials run through joblib, one core each: on threads, or inside
    `joblib.parallel_config(backend="dask")` on a cluster. Only the best model is kept.

    Parameters
    ----------
    n_jobs : int, optional
        How many local trials run at once; by default, one per core.
    on_trial : callable, optional
        Called with the ranking so far whenever a trial ends.

    Raises
    ------
    SweepInterrupted
        On Ctrl-C. It is a `KeyboardInterrupt` that holds the finished trials.
    """
    import joblib

    recipes = [recipe.completed(splits.train) for recipe in recipes]
    if not recipes:
        raise ValueError("there are no recipes to try")
    if not len(splits.validation):
        raise ValueError("the validation share must be above 0: trials are ranked on that set")
    ranking, brake = Ranking(), _Brake()
    tasks = (
        joblib.delayed(_run)(number, recipe, splits.train, splits.validation, brake)
        for number, recipe in enumerate(recipes)
    )
    parallel = joblib.Parallel(
        n_jobs or _default_jobs(), prefer="threads", batch_size=1, return_as="generator_unordered"
    )
    outcomes = parallel(tasks)
    try:
        for trial, trained in outcomes:
            ranking._add(trial, trained)
            if trained is not None and ranking.trials[0] is trial:
                trained.model.n_threads = None
                trained.model.notes["held_out"] = splits.held_out_for(trained.model.columns)
            if on_trial:
                on_trial(ranking)
    except KeyboardInterrupt:
        raise SweepInterrupted(ranking) from None
    finally:
        brake.pulled = True
        with warnings.catch_warnings(action="ignore"):  # joblib warns of the cancelled trials.
            outcomes.close()
    return ranking


def spell(setting: object) -> str:
    """A setting as the command line takes it."""
    if isinstance(setting, tuple):
        return ",".join(map(str, setting)) or "none"
    return f"{setting:g}" if isinstance(setting, float) else str(setting)


class _Brake:
    """Ends the trials still running on threads, which joblib cannot kill. Unlike Event, pickles."""

    pulled = False

    def __call__(self, done: float) -> None:
        if self.pulled:
            raise CancelledError


def _default_jobs() -> int:
    import joblib

    backend, _ = joblib.parallel.get_active_backend(prefer="threads")
    return int(build_info()["threads"]) if getattr(backend, "uses_threads", False) else -1


def _run(
    number: int, recipe: Recipe, examples: Dataset, validation: Dataset, brake: _Brake
) -> tuple[Trial, Trained | None]:
    start = time.perf_counter()
    splits = Splits(examples, validation, test=validation.take(np.arange(0)))
    try:
        trained = train(splits, recipe, n_threads=1, progress=brake)
    except DivergenceError as error:
        return Trial(number, recipe, error=str(error), seconds=time.perf_counter() - start), None
    results = trained.score, trained.loss, trained.history.best_epoch
    return Trial(number, recipe, *results, seconds=time.perf_counter() - start), trained


def _results(trial: Trial) -> tuple[str, ...]:
    if trial.error:
        return "diverged", "", ""
    return f"{trial.score:.4f}", f"{trial.loss:.4g}", str(trial.best_epoch)
