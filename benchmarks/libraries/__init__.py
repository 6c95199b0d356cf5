"""One module for each library. Each function there takes a workload and returns a `Job`.

A module is imported only in its library's own process.
"""

import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.workloads import SCORED_ROWS, Workload, load_data, mean_loss


@dataclass(frozen=True)
class Job:
    """The clock runs around `run(state)` alone, where `state` is a fresh `start()`."""

    run: Callable[[Any], Any]
    units: int
    start: Callable[[], Any] = lambda: None
    # The loss or accuracy of what `run` returned, which shows that the work was done.
    score: Callable[[Any], float] | None = None
    # For a job that keeps its own time: the seconds, from what `run` returned.
    seconds: Callable[[Any], float] | None = None


def training_job(
    workload: Workload, X: Any, y: np.ndarray, start: Callable, fit: Callable, forward: Callable
) -> Job:
    """Time `fit(start())`, and score the trained model by `forward(model, rows)`."""
    return Job(
        fit,
        workload.examples,
        start,
        lambda model: mean_loss(workload, forward(model, X[:SCORED_ROWS]), y),
    )


def forward_job(workload: Workload, forward: Callable, X: Any, y: np.ndarray) -> Job:
    """Time one call on all of `X`."""
    return Job(lambda _: forward(X), len(X), score=lambda outputs: mean_loss(workload, outputs, y))


def call_job(function: Callable, arguments: Sequence) -> Job:
    """Time one call on each of `arguments`, in a loop that adds as little as Python allows."""

    def run(_: None) -> None:
        for argument in arguments:
            function(argument)

    return Job(run, len(arguments))


def batches_job(workload: Workload, function: Callable, convert: Callable = np.asarray) -> Job:
    """Time `function(X, d_outputs)` on each batch. The targets stand in for a loss's gradient."""
    X, y = (map(convert, np.split(a, workload.steps_per_epoch)) for a in load_data(workload))
    return call_job(lambda batch: function(*batch), list(zip(X, y, strict=True)))


def import_job(module: str) -> Job:
    """Time `import module` in a new interpreter, by that interpreter's own clock."""
    code = f"from time import perf_counter as now; t = now(); import {module}; print(now() - t)"
    return Job(lambda _: subprocess.check_output([sys.executable, "-c", code]), 1, seconds=float)
