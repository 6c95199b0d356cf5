"""The rule that only one call trains a model at a time."""

import os

# By the model's id: a lock kept on it would have to be hidden from pickle, copy and clone.
_in_training: dict[int, object] = {}

# A forked child has a copy of each model, but not the calls that were training them.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_training.clear)


class exclusive:
    """The right to train `model`. Entering raises `RuntimeError` if another call has it."""

    def __init__(self, model: object) -> None:
        self._key = id(model)

    def __enter__(self) -> None:
        if _in_training.setdefault(self._key, self) is not self:
            raise RuntimeError("this model is already being trained by another call")

    def __exit__(self, *_: object) -> None:
        if _in_training.get(self._key) is self:
            del _in_training[self._key]
