"""Opens a model file as the kind of model that it holds."""

import os
from typing import Any

from fastnn.formats import model_file
from fastnn.formats.detect import model_format
from fastnn.mlp import MLP, storage
from fastnn.mlp.frozen import FrozenMLP


def load(path: str | os.PathLike[str]) -> Any:
    """Open a saved model, or a network in the article's text format.

    The content decides which it is, not the name. Nothing in the file is ever run.

    Returns
    -------
    MLP, FrozenMLP or TableModel
        With all that it had when it was saved.

    Raises
    ------
    ModelFileError
        A `ValueError`, if the file is truncated, altered, of another kind or from a later release.
    """
    if model_format(path) != "safetensors":
        return storage.from_article(path, MLP)
    record = model_file.read(path)
    with model_file.explaining(path):
        if record.description.get("kind") != "table":
            return storage.from_record(record, MLP, FrozenMLP)
        from fastnn.tables import TableModel

        model = TableModel.__new__(TableModel)
        model._restore(record)
        return model
