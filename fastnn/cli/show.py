"""`fastnn show` and `fastnn info`: looking at data, models and the installation."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

import fastnn
from fastnn import data, summaries
from fastnn.cli import models, options, outputs, terminal
from fastnn.data import pictures
from fastnn.data.targets import encode
from fastnn.evaluation.scores import MOST_CLASSES_SHOWN
from fastnn.notes import read_notes


@click.command(cls=options.Command, short_help="Describe data or a model.")
@click.argument("source", metavar="DATA|MODEL|PICTURE")
@options.reading_options
@click.option("--index", type=click.IntRange(min=0), default=0, help="The image to draw in text.")
@click.option("--distort", is_flag=True, help="Warp the images as `train --distort` does.")
@click.option("--picture", type=options.OUTPUT, help="Save a sheet of examples, or of weights.")
@options.json_option
def show(
    source: str, index: int, distort: bool, picture: Path | None, as_json: bool, **reading: Any
) -> None:
    """Describe DATA or a MODEL, or draw a PICTURE of a digit as `predict` will see it."""
    if as_json and not picture:
        options.refuse_options("--json without --picture", "distort", "index")
    outputs.check_output(picture, "a picture", source)
    if Path(source).suffix.lower() in pictures.SUFFIXES:
        options.refuse_options("a picture", "index", "distort", *reading)
        ink = data.read_picture(source)
        dataset = replace(data.from_arrays(ink[None]), image_shape=(len(ink), ink.shape[1]))
        _show_data(data.Data(dataset), 0, picture, as_json)
    elif outputs.is_model(Path(source)):
        options.refuse_options("a model", "index", "distort", *reading)
        _show_model(fastnn.load(source), picture, as_json)
    else:
        _show_data(data.load(source, labelled=False, **reading), index, picture, as_json, distort)


@click.command(cls=options.Command)
@options.json_option
def info(as_json: bool) -> None:
    """Print the version, instruction set and threads."""
    if as_json:
        terminal.print_json(fastnn.build_info())
        return
    facts = {
        name: "none" if value in ([], ()) else value for name, value in fastnn.build_info().items()
    }
    for name, value in summaries.properties("", facts).rows:
        terminal.say(f"{name:18}{value}")


def _show_model(model: models.Model, picture: Path | None, as_json: bool) -> None:
    if picture:
        from fastnn import plots

        if isinstance(model, fastnn.TableModel):
            raise click.UsageError(
                "a table's model has no picture; `test --report` draws what it learnt"
            )
        model = models.described(model, image_shape=models.image_shape(model))
        plots.save(plots.weights(model), picture)
    facts, recipe = summaries.facts(model), read_notes(model.notes).recipe or None
    if as_json:
        terminal.print_json(facts | {"recipe": recipe})
        return
    terminal.print_table(summaries.properties("Model", facts))
    terminal.print_table(summaries.properties("Training", recipe or {}))


def _show_data(
    loaded: data.Data, index: int, picture: Path | None, as_json: bool, distort: bool = False
) -> None:
    train = loaded.train
    if train.image_shape is None:
        options.refuse_options("examples that are not images", "index", "distort")
    if index >= len(train):
        raise click.UsageError(f"--index must be below {len(train):,}, the number of examples")
    if picture:
        from fastnn import plots

        plots.save(plots.distortions(train) if distort else plots.examples(train), picture)
    facts = {
        "examples": len(train),
        "test_examples": loaded.test and len(loaded.test),
        "inputs": train.X.shape[1],
        "image_shape": train.image_shape,
        "target": ", ".join(train.target_names) or None,
        "task": train.task if len(train.y) else None,
        "ignored": list(train.left_out),
        "rows_without_target": train.n_unlabelled or None,
    }
    classes, columns = _classes(train), _columns(train)
    if as_json:
        terminal.print_json(facts | {"classes": classes, "columns": columns})
        return
    terminal.print_table(summaries.properties("Data", facts))
    for title, records in ("Classes", classes), ("Columns", columns):
        terminal.print_table(summaries.from_records(title, records, MOST_CLASSES_SHOWN))
    if train.image_shape:
        terminal.say("")
        terminal.say(f"Image {index}" + (f": {train.y[index]}" if len(train.y) else ""))
        image = train.X[index].reshape(train.image_shape)
        terminal.print_image(image)
        for warped in fastnn.Distortion().apply([image] * 2) if distort else ():
            terminal.say("Distorted")
            terminal.print_image(warped)


def _classes(dataset: data.Dataset) -> list[dict[str, Any]]:
    if dataset.is_regression:
        return []
    found, codes = encode(dataset.y)
    labels, counts = (part.tolist() for part in (found, np.bincount(codes)))
    return [{"label": label, "examples": n} for label, n in zip(labels, counts, strict=True)]


def _columns(dataset: data.Dataset) -> list[dict[str, Any]]:
    if dataset.image_shape:
        columns = []
    elif dataset.is_matrix:
        names = dataset.columns or [f"input {i + 1}" for i in range(dataset.X.shape[1])]
        columns = list(map(_describe_numbers, names, dataset.X.T))
    else:
        columns = list(map(_describe, dataset.X.get_columns(), (dataset.kinds or {}).values()))
    if dataset.is_regression and len(dataset.y):
        answers = dataset.y.reshape(len(dataset), -1).T
        columns += map(_describe_numbers, dataset.target_names or ["target"], answers)
    return columns


def _describe_numbers(name: str, values: NDArray[Any]) -> dict[str, Any]:
    figures: dict[str, Any] = {"min": np.min, "mean": np.mean, "max": np.max, "deviation": np.std}
    found = {key: float(figure(values)) if len(values) else None for key, figure in figures.items()}
    return {"name": name, "kind": "number", "missing": 0, "categories": None} | found


def _describe(column: Any, kind: str) -> dict[str, Any]:
    values = column.alias("").drop_nulls()
    numbers = values.to_numpy() if kind in ("number", "boolean") else np.empty(0)
    found = _describe_numbers(column.name, numbers) | {"kind": kind, "missing": column.null_count()}
    if kind == "category":
        found["categories"] = values.n_unique()
    elif column.dtype.is_temporal():
        found |= {"min": str(values.min()), "max": str(values.max())}
    return found
