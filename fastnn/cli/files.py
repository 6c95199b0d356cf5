"""The files that commands read and write, and the options that name them."""

import itertools
import os
from collections import Counter
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click
from numpy.typing import NDArray

import fastnn
from fastnn.cli import terminal
from fastnn.data import Dataset
from fastnn.data.idx_folder import IDX_NAME
from fastnn.data.images import flat_image_shape
from fastnn.data.targets import unknown_labels
from fastnn.formats.detect import model_format
from fastnn.mlp.frozen import PRECISIONS
from fastnn.mlp.predictor import DESCRIPTION
from fastnn.notes import read_notes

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

READING = ("target", "task", "ignore", "keep", "categorical", "header", "day_first", "sheet")

Network = fastnn.MLP | fastnn.FrozenMLP
Model = Network | fastnn.TableModel
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def combine(*options: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


file_options = combine(
    click.option("--header/--no-header", default=None, help="Whether the first row holds names."),
    click.option("--day-first/--month-first", default=None, help="How to read 03/04/2024."),
    click.option("--sheet", metavar="NAME", help="Which of a workbook's sheets to read."),
)
reading_options = combine(
    click.option(
        "--target",
        metavar="COLUMN",
        multiple=True,
        help="What to predict; repeat for several quantities.",
    ),
    click.option("--task", type=click.Choice(["classification", "regression"])),
    click.option("--ignore", metavar="COLUMN", multiple=True, help="Leave out; may be repeated."),
    click.option(
        "--keep", metavar="COLUMN", multiple=True, help="Use a column that seems an identifier."
    ),
    click.option("--categorical", metavar="COLUMN", multiple=True, help="Read as categories."),
    file_options,
)
model_argument = click.argument(
    "model_path", metavar="MODEL", type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
divide_option = click.option(
    "--divide-by",
    type=click.FloatRange(0, min_open=True),
    help="For a model saved without a scaling: what its inputs were divided by, such as 255 or 1.",
)
precision_option = click.option(
    "--precision", type=click.Choice(PRECISIONS), help="Freeze the model in this type for the run."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
OUTPUT = click.Path(dir_okay=False, writable=True, readable=False, path_type=Path)


class Command(click.Command):
    """Refuses a second value for an option that takes one, where click would keep the last."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            takes_one = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
            if takes_one and count > 1:
                raise click.UsageError(f"{option.opts[-1]} takes one value, but got {count}")
        return super().parse_args(ctx, args)


def refuse_options(reason: str, *names: str) -> None:
    """Refuse those of the running command's options that were given but would do nothing."""
    context = click.get_current_context()
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name in names and source is click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{option.opts[-1]} does not apply to {reason}")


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


def image_shape(model: Network) -> tuple[int, int] | None:
    """The shape of a model's images. The article's files do not record theirs."""
    return model.image_shape or (None if model.columns else flat_image_shape(model.sizes[0]))


def is_model(path: Path) -> bool:
    """By its content or, so that a damaged one is still taken for a model, by its suffix."""
    return bool(model_format(path)) or (path.is_file() and path.suffix == MODEL_SUFFIX)


def check_labels(test: Dataset, labels: NDArray[Any]) -> None:
    if unknown := unknown_labels(test.y, labels):
        terminal.note(f"warning: labels the model never saw count as mistakes: {unknown[:10]}")


def note_copies(count: int) -> None:
    if count:
        terminal.note(f"Test rows that are copies of training rows are not scored: {count:,}")


def note_unlabelled(*datasets: Dataset | None) -> None:
    if count := sum(dataset.n_unlabelled for dataset in datasets if dataset):
        terminal.note(f"Rows without a target are left out: {count:,}")


def described(model: Network, **attributes: Any) -> Network:
    """The model with what its file does not say. A frozen one cannot change, so it is copied."""
    if isinstance(model, fastnn.MLP):
        for name, value in attributes.items():
            setattr(model, name, value)
        return model
    description = {name: getattr(model, name) for name in (*DESCRIPTION, "n_threads")} | attributes
    return fastnn.FrozenMLP(model._layers, model.activations, model.loss, model.output, description)


def in_precision(model: Model, precision: str | None, X: Any) -> Model:
    """The model frozen in `precision`, if there is one. `X` calibrates int8."""
    if precision is None or getattr(model, "precision", None) == precision:
        return model
    if isinstance(model, fastnn.FrozenMLP):
        raise click.UsageError(f"the model is frozen in {model.precision}; freeze the original")
    if isinstance(model, fastnn.TableModel):
        return model.freeze(precision)
    return model.freeze(precision, X)


def load_model(path: Path, divide_by: float | None) -> Model:
    model: Model = fastnn.load(path)
    if divide_by is not None:
        if isinstance(model, fastnn.TableModel) or model.input_scaling is not None:
            raise click.UsageError(f"{path} scales its own inputs, so --divide-by does not apply")
        model = described(model, input_scaling=fastnn.Scaling(0, divide_by))
    return model


def expect_bytes(model: Network, path: Path) -> Network:
    """Make sure that the model knows what to do with pixels from 0 to 255."""
    if model.input_scaling is not None:
        return model
    if model_format(path) != "article":
        raise ValueError(
            f"{path} has no input scaling; pass --divide-by 255 if it learnt from pixels "
            "between 0 and 1, or --divide-by 1 if from bytes"
        )
    return described(model, input_scaling=fastnn.Scaling(0, 255))


def match_images(model: Model, path: Path, dataset: Dataset) -> Model:
    """Refuse images of another shape or range than the model's, which it would silently misread."""
    if isinstance(model, fastnn.TableModel):
        return model
    shape = dataset.image_shape or model.image_shape
    if shape is None:
        return model
    if model.image_shape not in (None, shape):
        raise ValueError(f"the images are {dataset.image_shape}, the model's {model.image_shape}")
    if model.image_shape is None:
        model = described(model, image_shape=shape)
    if dataset.X.dtype == "uint8":
        model = expect_bytes(model, path)
    white, brightest = (
        read_notes(model.notes).white_level,
        max(float(dataset.X.max()), -float(dataset.X.min())),
    )
    if white and brightest and not 1 / 8 < brightest / white < 8:
        raise ValueError(
            f"these pixels reach {brightest:g}, but those of training reached {white:g}"
        )
    return model
