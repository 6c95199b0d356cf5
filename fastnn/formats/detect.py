"""Tells a stored model from any other file, by its content and never by its name."""

import os
from typing import Literal

from fastnn.formats import article_text


def model_format(path: str | os.PathLike[str]) -> Literal["safetensors", "article"] | None:
    """The format in which a file starts. It may still turn out to be damaged further on."""
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        start = file.read(9)
    # A safetensors file starts with its header's length in 64 bits, and then with JSON.
    if start[6:] == b"\0\0{":
        return "safetensors"
    return "article" if article_text.starts_like_one(path) else None
