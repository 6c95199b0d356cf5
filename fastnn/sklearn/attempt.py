"""The guard around a fit: one at a time, and a failure loses nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fastnn.training import DivergenceError

# Word for word what scikit-learn raises, because callers match on it.
_DIVERGED = (
    "Solver produced non-finite parameter weights. The input data may contain large values and "
    "need to be preprocessed."
)

# By the estimator's id: a lock kept on it would have to be hidden from pickle and clone.
_being_fitted: dict[int, object] = {}


@contextmanager
def attempt(estimator: Any, warm: bool) -> Iterator[None]:
    """Unless `warm`, forget the last fit, but bring it back if this one fails.

    Ctrl-C is no failure once there are weights: they stay as far as they got.
    """
    before = vars(estimator).copy()
    if _being_fitted.setdefault(id(estimator), before) is not before:
        raise RuntimeError("this estimator is already being trained by another call")
    try:
        if not warm:
            _forget_fit(estimator)
        yield
    except BaseException as error:
        if not warm and (isinstance(error, Exception) or "coefs_" not in vars(estimator)):
            estimator.__dict__ = before
        if isinstance(error, DivergenceError):
            raise ValueError(f"{_DIVERGED} Here, {error}") from error
        raise
    finally:
        del _being_fitted[id(estimator)]


def _forget_fit(estimator: Any) -> None:
    for name in list(vars(estimator)):
        if name.endswith("_") or name in ("_link", "_progress"):
            delattr(estimator, name)
