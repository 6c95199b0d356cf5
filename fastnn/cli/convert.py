"""`fastnn freeze` and `fastnn export`: a model in another form."""

from pathlib import Path

import click

import fastnn
from fastnn import data
from fastnn.cli import models, options, outputs, terminal
from fastnn.mlp.frozen import PRECISIONS


@click.command(cls=options.Command, short_help="Save a copy that is smaller and predicts faster.")
@options.model_argument
@click.argument("output", type=options.OUTPUT, required=False)
@click.option("--precision", type=click.Choice(PRECISIONS), default="float32", show_default=True)
@click.option("--calibration", metavar="DATA", help="Typical rows, which int8 needs.")
@options.divide_option
def freeze(
    model_path: Path,
    output: Path | None,
    precision: str,
    calibration: str | None,
    divide_by: float | None,
) -> None:
    """Save MODEL as OUTPUT, frozen: it can only predict, with weights of the given precision."""
    if precision != "int8":
        options.refuse_options(precision, "calibration")
    output = output or outputs.unused_path(model_path, f"-{precision}{outputs.MODEL_SUFFIX}")
    outputs.check_output(output, "a model", model_path, calibration)
    model, X = models.load_model(model_path, divide_by), None
    if precision == "int8" and calibration is None and not isinstance(model, fastnn.TableModel):
        raise click.UsageError("int8 needs typical rows: pass --calibration DATA")
    if calibration is not None:
        dataset = data.load_for(model, calibration, labelled=False, training=True)
        model = models.match_images(model, model_path, dataset)
        X = dataset.X
    models.in_precision(model, precision, X).save(output)
    terminal.say(f"Saved {output}")


@click.command(cls=options.Command, short_help="Export a model to ONNX or C.")
@options.model_argument
@click.argument("output", type=options.OUTPUT, required=False)
@click.option(
    "--class-numbers",
    is_flag=True,
    help="In ONNX, give the labels' numbers and not their text, which OpenCV cannot load.",
)
def export(model_path: Path, output: Path | None, class_numbers: bool) -> None:
    """Write MODEL, with its scaling and labels, as OUTPUT: a .onnx file, or a .c file of C99."""
    from fastnn.export import export_c, export_onnx

    output = output or outputs.unused_path(model_path, ".onnx")
    suffix = output.suffix.lower()
    outputs.check_output(output, "C" if suffix == ".c" else "ONNX", model_path)
    if suffix == ".c":
        options.refuse_options("C", "class_numbers")
        name = export_c(fastnn.load(model_path), output)
        terminal.say(f"Saved {output}, which defines {name}_forward")
        return
    if suffix != ".onnx":
        raise click.UsageError(f"the suffix of {output} names no format to export: .onnx or .c")
    export_onnx(fastnn.load(model_path), output, class_numbers=class_numbers)
    terminal.say(f"Saved {output}")
