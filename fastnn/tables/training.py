"""Fits a table: an ensemble whose members train side by side, and stop together."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn._utils.checks import non_negative, thread_limit, whole_number
from fastnn._utils.copies import first_copies
from fastnn._utils.counters import is_sorted_by_target
from fastnn.core.runtime.team import default_threads
from fastnn.mlp.head import ClassWeight
from fastnn.mlp.history import History
from fastnn.mlp.training import DivergenceError
from fastnn.tables.cells import as_table
from fastnn.tables.embedding import EmbeddingPrior
from fastnn.tables.encoding import learn_encoding
from fastnn.tables.member import Member
from fastnn.tables.model import TableModel
from fastnn.tables.pruning import Networks, prune
from fastnn.tables.settings import DEFAULT_EFFORT, Settings, effort_of, settings_for
from fastnn.tables.targets import Target, read_target
from fastnn.tables.threads import side_by_side
from fastnn.tables.validation import Validation

Progress: TypeAlias = Callable[[float], object]
_Rows: TypeAlias = NDArray[np.int64]

# More held-out rows than this, over all members, would cost more than they tell.
_MOST_HELD_OUT = 50_000
_LEAST_FOLDS = 8
# With fewer rows, the members are scored on those that they train on.
FEWEST_TO_HOLD_OUT = 2 * _LEAST_FOLDS
# Of rounds that are nearly as good, the later is kept: its members differ more, which helps.
_AS_GOOD = 1.005
# Training ends early once the held-out loss is this much above its best, and that is this old.
_WORSE, _PATIENCE = 1.01, 6


def fit(
    X: Any,
    y: Any,
    task: str,
    effort: int = DEFAULT_EFFORT,
    *,
    sample_weight: ArrayLike | None = None,
    class_weight: ClassWeight = None,
    keep: Collection[str] = (),
    left_out: Mapping[str, str] | None = None,
    seed: int | None = 0,
    n_threads: int | None = None,
    progress: Progress | None = None,
    hidden: Sequence[int] | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    dropout: float | None = None,
    weight_decay: float | None = None,
) -> TableModel:
    """Train a model on all the rows of a table.

    Parameters
    ----------
    X : data frame, mapping from name to column, list of mappings, or matrix
        The inputs: numbers, booleans, text, dates and times, with any cells missing.
    y : array-like or data frame
        A label or a value for each row or, for several regression targets, a column for each.
    task : {"classification", "regression"}
    effort : int
        From 1, the fastest, to 5, the most accurate.
    sample_weight : array-like, optional
    class_weight : "balanced" or mapping from label to weight, optional
    keep : collection of str
        Columns to use even if they look like identifiers or free text.
    left_out : mapping from name to reason, optional
        Columns that were dropped beforehand, for the model to name with those that it leaves out.
        Sorted ids are then not sought again: in a part of the rows, a grid would look like them.
    seed : int or None
    n_threads : int, optional
        The most threads to use. Results do not depend on it.
    progress : function, optional
        Gets the fraction done after each round, and stops training by returning True.
    hidden : sequence of int, optional
        Train one network with these hidden layers, and no ensemble.
    epochs, batch_size, learning_rate, dropout, weight_decay : optional
        Replace what `effort` and the table's size would choose.
    """
    level, table, n_threads = effort_of(effort), as_table(X), thread_limit(n_threads)
    random = np.random.default_rng(None if seed is None else whole_number("seed", seed, least=0))
    if table.rows < 2:
        raise ValueError(f"training needs at least 2 rows, but the table has {table.rows}")
    target = read_target(y, task, table.rows, sample_weight, class_weight)
    settings = settings_for(level, table.rows, target.head.width, epochs, batch_size)
    if hidden is not None:
        settings = replace(settings, members=1, hidden=tuple(hidden))
    given = {"learning_rate": learning_rate, "dropout": dropout, "weight_decay": weight_decay}
    for name, value in given.items():
        if value is not None:
            below = 1 if name == "dropout" else math.inf
            settings = replace(settings, **{name: non_negative(name, value, below)})  # type: ignore[arg-type]

    keep = [keep] if isinstance(keep, str) else keep
    is_sorted = left_out is None and is_sorted_by_target(target.y, task == "regression")
    sorted_for = task if is_sorted else None
    encoding, positions = learn_encoding(table, level.knots, level.width, keep, sorted_for)
    encoding.left_out = {**encoding.left_out, **(left_out or {})}
    prior = EmbeddingPrior(encoding, positions)
    folds = _folds(positions, target, settings.members, random)
    members = [
        Member(encoding, prior, positions, target, settings, rows, held_out, own_random)
        for (rows, held_out), own_random in zip(folds, random.spawn(len(folds)), strict=True)
    ]
    held_out = [rows for _, rows in folds]
    validation = Validation(target, np.concatenate(held_out))
    history = _train(members, settings, validation, n_threads or default_threads(), progress)
    networks = Networks(encoding, [m.network for m in members], [m.embedding for m in members])
    if level.pruning and hidden is None and table.rows >= FEWEST_TO_HOLD_OUT:
        networks = prune(networks, positions, target, held_out, level.pruning, random)
    model = TableModel(*networks, target.labels, target.scaling)
    model.target_names, model.history, model.n_threads = target.names, history, n_threads
    return model


def _folds(
    positions: NDArray[np.float32], target: Target, members: int, random: "np.random.Generator"
) -> list[tuple[_Rows, _Rows]]:
    """Each member's training rows and held-out rows, with every class spread evenly."""
    rows = np.arange(len(target.y)) if target.weights is None else np.flatnonzero(target.weights)
    if len(rows) < 2:
        raise ValueError("training needs at least 2 rows whose weight is not zero")
    if len(rows) < FEWEST_TO_HOLD_OUT:  # none can be spared, and so few would tell nothing
        return [(rows, rows)] * members
    order = random.permutation(rows)
    if target.labels is not None:
        order = order[np.argsort(target.y[order], kind="stable")]
    cases = _cases(positions, order)
    wanted = max(members, _LEAST_FOLDS, len(order) * members // _MOST_HELD_OUT)
    n_folds = min(wanted, cases.max() + 1)
    is_held = (cases % n_folds == number % n_folds for number in range(members))
    return [(order[~held], order[held]) for held in is_held]


def _cases(positions: NDArray[np.float32], order: _Rows) -> _Rows:
    """Numbers the rows in `order`, with one number for copies, which are held out together."""
    first = first_copies(positions)
    if first is None:
        return np.arange(len(order))
    # A case that would fill half of a fold is too common to leave to one member.
    is_common = np.bincount(first[order])[first[order]] > max(len(order) / _LEAST_FOLDS / 2, 4)
    _, places, case = np.unique(np.where(is_common, ~order, first[order]), True, True)
    return np.argsort(np.argsort(places))[case]


def _train(
    members: list[Member],
    settings: Settings,
    validation: Validation,
    threads: int,
    progress: Progress | None,
) -> History:
    """Train round after round, and leave the members as they were after the best."""
    history, best_loss, sharpness = History(len(settings.round_ends)), math.inf, 1.0
    for number, end in enumerate(settings.round_ends, 1):
        jobs = [partial(member.train_until, end) for member in members]
        losses, logits = zip(*side_by_side(jobs, threads), strict=True)
        held_out_logits = np.concatenate(logits)
        if not (np.isfinite(losses).all() and np.isfinite(held_out_logits).all()):
            raise DivergenceError(
                f"training diverged in round {number}, at a learning rate of "
                f"{settings.learning_rate:g}: lower the rate"
            )
        loss, score = validation.judge(held_out_logits)
        history.loss.append(float(np.mean(losses)))
        history.validation_loss.append(loss)
        history.validation_score.append(score)
        if loss < best_loss * _AS_GOOD:
            best_loss = min(loss, best_loss)
            history.best_epoch, sharpness = number, validation.sharpness
            for member in members:
                member.keep_as_best()
        overfits = number - (history.best_epoch or 0) >= _PATIENCE and loss > _WORSE * best_loss
        done = 1.0 if overfits else end / settings.round_ends[-1]
        if (progress is not None and progress(done) is True) or overfits:
            break
    for member in members:
        member.finish(sharpness)
    return history
