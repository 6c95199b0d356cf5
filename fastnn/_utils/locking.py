"""The rule that only one call trains a model at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

# By the model's id: a lock kept on it would have to be hidden from pickle, copy and clone.
_in_training: dict[int, object] = {}

# A forked child has a copy of each model, but not the calls that were training them.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_training.clear)


@contextmanager
def exclusive(model: object) -> Iterator[None]:
    """The right to train `model`. Raises `RuntimeError` if another call has it."""
    ticket = object()
    if _in_training.setdefault(id(model), ticket) is not ticket:
        raise RuntimeError("this model is already being trained by another call")
    try:
        yield
    finally:
        if _in_training.get(id(model)) is ticket:
            del _in_training[id(model)]
