"""Opens a model file as the kind of model that it holds."""

import os
from typing import Any

from fastnn import mlp
from fastnn.formats import model_file
from fastnn.formats.detect import model_format
from fastnn.tables import TableModel


def load(path: str | os.PathLike[str]) -> Any:
    """Open a saved model, or a network in the article's text format.

    The content decides which it is, not the name. Nothing in the file is ever run.

    Returns
    -------
    MLP or TableModel

    Raises
    ------
    ModelFileError
        A `ValueError`, if the file is truncated, altered, of another kind or from a later release.
    """
    if model_format(path) != "safetensors" or model_file.kind_of(path) != "table":
        return mlp.load(path)
    model, record = TableModel.__new__(TableModel), model_file.read(path)
    with model_file.explaining(path):
        model._restore(record)
    return model
