"""The guard around a fit: one at a time, and a failure loses nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fastnn._utils.locking import exclusive
from fastnn.mlp.training import DivergenceError

# Word for word what scikit-learn raises, because callers match on it.
_DIVERGED = (
    "Solver produced non-finite parameter weights. The input data may contain large values and "
    "need to be preprocessed."
)

# What a fresh fit must not inherit from the last. A subclass's own attributes are left alone.
_NOT_ALWAYS_REPLACED = (
    *("coefs_", "intercepts_", "t_", "loss_", "loss_curve_", "best_loss_", "_sync", "_progress"),
    *("validation_scores_", "validation_loss_curve_", "best_validation_score_"),
)


@contextmanager
def guarded_fit(estimator: Any, warm: bool) -> Iterator[None]:
    """Unless `warm`, forget the last fit, but bring it back if this one fails.

    Ctrl-C is no failure once there are weights: they stay as far as they got.
    """
    with exclusive(estimator):
        before = vars(estimator).copy()
        try:
            if not warm:
                for name in _NOT_ALWAYS_REPLACED:
                    vars(estimator).pop(name, None)
            yield
        except BaseException as error:
            if not warm and (isinstance(error, Exception) or "coefs_" not in vars(estimator)):
                estimator.__dict__ = before
            if isinstance(error, DivergenceError):
                raise ValueError(f"{_DIVERGED} Here, {error}") from error
            raise
