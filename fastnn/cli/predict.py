"""`fastnn predict`."""

import sys
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

import fastnn
from fastnn import data
from fastnn._utils.text import decimals_for
from fastnn.cli import csv_output, models, options, outputs, terminal
from fastnn.data import pictures
from fastnn.evaluation.models import class_probabilities, inputs_for, labels_of
from fastnn.evaluation.scores import MOST_CLASSES_SHOWN
from fastnn.mlp.labels import labels_named
from fastnn.notes import read_notes

_MOST_OUTPUTS = 2**22


@click.command(cls=options.Command, short_help="Predict from a table, or from pictures of digits.")
@options.model_argument
@click.argument("sources", metavar="INPUT...", nargs=-1, required=True)
@click.option("-o", "--output", type=options.OUTPUT, help="Write the CSV to a file.")
@options.file_options
@options.precision_option
@options.divide_option
@options.json_option
def predict(
    model_path: Path,
    sources: tuple[str, ...],
    output: Path | None,
    precision: str | None,
    divide_by: float | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Print MODEL's predictions as CSV.

    INPUT is one table, whose columns are matched by name, any other DATA, or pictures.
    """
    if output and as_json:
        raise click.UsageError("--output writes CSV; redirect --json with > instead")
    outputs.check_output(output, "CSV", model_path, *sources)
    model = models.load_model(model_path, divide_by)
    if all(Path(source).suffix.lower() in pictures.SUFFIXES for source in sources):
        options.refuse_options("pictures", *reading)
        if isinstance(model, fastnn.TableModel) or (shape := models.image_shape(model)) is None:
            raise ValueError("this model was trained on a table, so it cannot read pictures")
        X = _read_pictures(model, shape, sources)
        model = models.in_precision(models.expect_bytes(model, model_path), precision, X)
        columns = {"file": list(sources)} | _predictions(model, X, exact=as_json)
    elif len(sources) > 1:
        raise click.UsageError("give one table, or any number of pictures")
    else:
        dataset = data.load_for(model, sources[0], labelled=False, **reading)
        model = models.match_images(model, model_path, dataset)
        model = models.in_precision(model, precision, dataset.X)
        results = _predictions(model, inputs_for(model, dataset), exact=as_json)
        carried = {
            name + "_" * (name in results): cells for name, cells in dataset.identifiers.items()
        }
        columns = {dataset.row_name: dataset.rows.tolist()} | carried | results
    rows = zip(*columns.values(), strict=True)
    if as_json:
        terminal.print_json([dict(zip(columns, row, strict=True)) for row in rows])
    elif output is None:
        csv_output.write_csv(sys.stdout, list(columns), rows)
    else:
        csv_output.save_csv(output, list(columns), rows)


def _read_pictures(
    model: models.Network, shape: tuple[int, int], paths: tuple[str, ...]
) -> NDArray[Any]:
    notes = read_notes(model.notes)
    fill = notes.picture_fill or pictures.MNIST_FILL
    ink = np.array([pictures.read_picture(path, shape, fill).ravel() for path in paths])
    return np.asarray(ink * (notes.white_level or 255))


def _predictions(model: models.Model, X: Any, exact: bool) -> dict[str, list[Any]]:
    """Unless they must be `exact`, estimates lose the decimals that are only rounding."""
    if (labels := labels_of(model)) is not None and class_probabilities(model, X[:1]) is not None:
        return _classes(model, X, labels)
    predicted = model.predict(X).reshape(len(X), -1)
    if isinstance(model, fastnn.TableModel):
        names = model.target_names
    else:
        names = model.target_columns or getattr(model.loss, "quantiles", ())
        if model.target_columns and model.labels is None and predicted.shape[1] < len(names):
            predicted = np.array(labels_named(names))[predicted]  # It learnt a one-hot frame.
    names = names or tuple(str(number + 1) for number in range(predicted.shape[1]))
    keys = ["prediction"] if predicted.shape[1] == 1 else [f"prediction_{name}" for name in names]
    spreads = () if exact else read_notes(model.notes).target_spreads
    columns = list(predicted.T)
    if len(spreads) == len(columns) and predicted.dtype == np.float64:
        columns = list(map(np.round, columns, map(decimals_for, spreads)))
    return dict(zip(keys, map(_plain, columns), strict=True))


def _classes(model: models.Model, X: Any, labels: NDArray[Any]) -> dict[str, list[Any]]:
    """The likeliest label, its probability and, unless there are very many, that of each class."""
    shown = labels.tolist() if len(labels) <= MOST_CLASSES_SHOWN else []
    step = max(1, _MOST_OUTPUTS // len(labels))
    places, blocks = [], []
    for start in range(0, len(X), step):
        chances = class_probabilities(model, X[start : start + step])
        assert chances is not None
        places.append(chances.argmax(axis=1))
        blocks.append(np.c_[chances.max(axis=1), chances[:, : len(shown)]])
    names = ["probability", *(f"probability_{label}" for label in shown)]
    values = np.concatenate(blocks, dtype=np.float64).round(6).T.tolist()
    predicted = labels[np.concatenate(places)].tolist()
    return {"prediction": predicted} | dict(zip(names, values, strict=True))


def _plain(values: NDArray[Any]) -> list[Any]:
    if values.dtype == np.float32:  # Print 21.6, and not 21.600000381469727.
        values = values.astype(str).astype(np.float64)
    return list(values.tolist())
