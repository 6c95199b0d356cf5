"""Fits and times one library on one table, with its defaults.

The peers' text columns are prepared for them outside the timings. fastnn gets the frame as it is.
"""

import importlib
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.tables_data import Split, load
from fastnn import train

BATCH_ROWS = 10_000
SINGLE_ROWS = 100
# A call is repeated, up to a number of times, while all its runs have taken less than this.
REPEAT_SECONDS = 0.4


class Library:
    """`fit` sets `model`, whose `predict` or `predict_proba` is then timed."""

    module_name = "fastnn.sheets"  # imported before any clock starts

    def __init__(self, split: Split, threads: int) -> None:
        self.split, self.threads = split, threads
        self.classifies = split.task == "classification"
        self.text = [name for name, dtype in split.X.dtypes.items() if dtype.kind not in "biuf"]
        self.module, self.model = importlib.import_module(self.module_name), None

    def prepare(self, X: Any) -> Any:
        return X

    def predictor(self, threads: int) -> Callable[[Any], np.ndarray]:
        return self.model.predict_proba if self.classifies else self.model.predict

    def single_rows(self, X: Any) -> list[Any]:
        return []


class Fastnn(Library):
    def __init__(self, effort: int, split: Split, threads: int) -> None:
        super().__init__(split, threads)
        self.effort = effort

    def fit(self, X: Any, y: np.ndarray) -> None:
        self.model = train(X, y, task=self.split.task, effort=self.effort)

    def single_rows(self, X: Any) -> list[Any]:
        return X.to_dict("records")


class CatBoost(Library):
    module_name = "catboost"

    def prepare(self, X: Any) -> Any:
        return X.assign(**{name: X[name].fillna("").astype("category") for name in self.text})

    def fit(self, X: Any, y: np.ndarray) -> None:
        catboost = self.module
        kind = catboost.CatBoostClassifier if self.classifies else catboost.CatBoostRegressor
        self.model = kind(thread_count=self.threads, verbose=0, allow_writing_files=False)
        self.model.fit(X, y, cat_features=self.text)

    def predictor(self, threads: int) -> Callable[[Any], np.ndarray]:
        return partial(super().predictor(threads), thread_count=threads)

    def single_rows(self, X: Any) -> list[Any]:
        return [list(row.values()) for row in X.to_dict("records")]  # it takes no dict


class LightGBM(Library):
    module_name = "lightgbm"

    def prepare(self, X: Any) -> Any:
        typed = X.astype(dict.fromkeys(self.text, "category"))
        return typed.set_axis(range(X.shape[1]), axis=1)  # it refuses some characters in names

    def fit(self, X: Any, y: np.ndarray) -> None:
        lightgbm = self.module
        kind = lightgbm.LGBMClassifier if self.classifies else lightgbm.LGBMRegressor
        self.model = kind(n_jobs=self.threads, verbose=-1).fit(X, y)


LIBRARIES: dict[str, Callable[[Split, int], Library]] = {
    "CatBoost": CatBoost,
    "LightGBM": LightGBM,
    **{f"effort {effort}": partial(Fastnn, effort) for effort in range(1, 6)},
}


def measure(library_name: str, table: str, threads: int) -> dict[str, float]:
    """The held-out error, and the seconds of a fit, of a batch's prediction and of one row's."""
    split = load(table)
    library = LIBRARIES[library_name](split, threads)
    X, X_test = library.prepare(split.X), library.prepare(split.X_test)
    # One thread's CPU time hardly depends on what else the machine is doing.
    seconds = partial(_seconds, time.process_time if threads == 1 else time.perf_counter)
    fit_seconds = seconds(lambda: library.fit(X, split.y), most_runs=5)
    predict, predict_row = library.predictor(threads), library.predictor(1)
    batch = X_test.iloc[np.arange(BATCH_ROWS) % len(X_test)]
    rows = library.single_rows(batch.iloc[:SINGLE_ROWS])
    return {
        "rows": len(split.X) + len(X_test),
        "error": error(split, predict(X_test)),
        "fit": fit_seconds,
        "batch": seconds(lambda: predict(batch), most_runs=9),
        "row": seconds(lambda: list(map(predict_row, rows)), most_runs=5) / SINGLE_ROWS,
    }


def error(split: Split, predicted: np.ndarray) -> float:
    """RMSE, or log loss with probabilities held above 1e-7."""
    if split.task == "regression":
        return float(np.sqrt(np.mean((predicted - split.y_test) ** 2)))
    chances = (predicted * (np.unique(split.y) == split.y_test[:, None])).sum(axis=1)
    return float(-np.log(chances.clip(min=1e-7)).mean())


def _seconds(clock: Callable[[], float], call: Callable[[], object], most_runs: int) -> float:
    times: list[float] = []
    while len(times) < most_runs and sum(times) < REPEAT_SECONDS:
        start = clock()
        call()
        times.append(clock() - start)
    return statistics.median_low(times)
