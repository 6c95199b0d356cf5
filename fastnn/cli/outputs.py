"""Where commands may write: never over their inputs, nor under a misleading name."""

import itertools
import os
from pathlib import Path

import click

from fastnn.data.idx_folder import IDX_NAME
from fastnn.formats.detect import model_format

MODEL_SUFFIX = ".safetensors"
# What a suffix promises. Any that is not listed promises nothing.
_CONTENTS = {
    suffix: content
    for content, suffixes in {
        "a model": MODEL_SUFFIX,
        "C": ".c",
        "CSV": ".csv",
        "HTML": ".html .htm",
        "ONNX": ".onnx",
        "a picture": ".png .jpg .jpeg .svg .pdf",
        "something else": ".json .tsv .xlsx .xls .parquet .npy .npz .gz .zip .pt .pth .h5 .pkl .md",
    }.items()
    for suffix in suffixes.split()
}


def check_output(output: Path | None, content: str, *others: str | Path | None) -> None:
    """Refuse, before any work is done, an output that is unwritable or looks like a slip.

    Its suffix must not promise another `content`, and it must replace none of the `others` nor
    anything in them. A model replaces only a model, and nothing else replaces one.
    """
    if output is None:
        return
    if not output.exists() and not os.access(output.parent, os.W_OK):
        raise click.UsageError(f"cannot write {output}: its folder is missing or read-only")
    target, for_model = Path(os.path.realpath(output)), content == "a model"
    used = [Path(os.path.realpath(other)) for other in others if other]
    holds_data = output.is_file() and not is_model(output)
    homes = {*target.parents, *output.parent.resolve().parents, output.parent.resolve()}
    is_inside = holds_data and not homes.isdisjoint(used)
    # An images file brings its labels along, and a named set reads the cache.
    is_of_a_set = holds_data and any(IDX_NAME.fullmatch(path.name) for path in (output, target))
    if target in used or is_inside or is_of_a_set:
        raise click.UsageError(f"writing {output} would overwrite a file that this command uses")
    if output.is_file() and output.stat().st_size and is_model(output) != for_model:
        kind = "is not a model" if for_model else "is a model"
        raise click.UsageError(f"{output} {kind}; choose another name, or delete it first")
    if _CONTENTS.get(output.suffix.lower(), content) != content:
        raise click.UsageError(f"{output} would hold {content}; choose a name that says so")


def unused_path(like: str | Path, suffix: str) -> Path:
    """A name in the current folder, made from that of `like`, that overwrites nothing."""
    stem = Path(os.path.abspath(like)).name.split(".")[0] or "model"
    numbers = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    paths = (Path(stem + number + suffix) for number in numbers)
    return next(path for path in paths if not os.path.lexists(path))


def is_model(path: Path) -> bool:
    """By its content or, so that a damaged one is still taken for a model, by its suffix."""
    return bool(model_format(path)) or (path.is_file() and path.suffix == MODEL_SUFFIX)
