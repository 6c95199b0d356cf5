"""`fastnn test`."""

from pathlib import Path

import click

import fastnn
from fastnn import data, summaries
from fastnn.cli import files, terminal
from fastnn.data.splitting import is_own_test_set
from fastnn.evaluation import Classification, evaluate

_MOST_MATRIX_COLUMNS = 15


@click.command(short_help="Score a model and study its mistakes.")
@files.model_argument
@click.argument("source", metavar="DATA")
@click.option("--report", type=files.OUTPUT, help="Also write one self-contained HTML page.")
@click.option("--percent", is_flag=True, help="Show confusions in percent of each true class.")
@click.option(
    "--threshold",
    type=click.FloatRange(0, 100),
    default=0.5,
    show_default=True,
    help="List the confusions that hit more than this percentage of a class.",
)
@click.option("--target", metavar="COLUMN", help="The column of true values, if it was renamed.")
@click.option("--all-rows", is_flag=True, help="Include rows that the model was trained on.")
@files.divide_option
@files.json_option
def test(
    model_path: Path,
    source: str,
    report: Path | None,
    percent: bool,
    threshold: float,
    target: str | None,
    all_rows: bool,
    divide_by: float | None,
    as_json: bool,
) -> None:
    """Score MODEL on the test set of DATA.

    If DATA is the file that MODEL was trained on, that is the rows which training held out.
    """
    files.check_output(report, model_path, source)
    model = files.load_model(model_path, divide_by)
    dataset = data.load_for(model, source, target=target)
    files.match_images(model, model_path, dataset)
    held_out = None if all_rows else _held_out(model, dataset, source)
    dataset = held_out or dataset
    result = evaluate(model, dataset)
    _check_labels(model, dataset)
    title = f"{model_path.name} on {'the held-out rows of ' * bool(held_out)}{Path(source).name}"
    if report:
        from fastnn.report import write_report

        write_report(
            report, model, dataset, result, title=title, percent=percent, threshold=threshold
        )
    if as_json:
        mistakes = dataset.rows[result.mistakes] if isinstance(result, Classification) else None
        extra = {} if mistakes is None else {"mistakes": mistakes.tolist()}
        terminal.print_json(result.summary(threshold) | extra | {"held_out": bool(held_out)})
        return
    terminal.say(f"{title}: {result.headline()}")
    for table in summaries.figures(result, threshold):
        terminal.print_table(table)
    if isinstance(result, Classification) and len(result.labels) <= _MOST_MATRIX_COLUMNS:
        terminal.print_table(summaries.confusion(result, percent))
    terminal.print_table(summaries.mistakes(result, dataset, most=10))
    if report:
        terminal.say("")
        terminal.say(f"Saved {report}")


def _held_out(model: fastnn.MLP, dataset: data.Dataset, source: str) -> data.Dataset | None:
    """The test rows if `dataset` is what the model learnt from; a score on the rest flatters it."""
    record = model.notes.get("held_out")
    if not record or is_own_test_set(dataset, record):
        return None
    rows = data.held_out_rows(dataset, record)
    if rows is not None and not len(rows):
        cause = "the model was trained on this data, and no test rows were held out"
    elif rows is None and model.notes.get("source") == Path(source).name:
        cause = "it has the name of the training data but other rows, so its test rows are unknown"
    else:
        return rows
    raise data.DataError(f"{source}: {cause}; pass --all-rows to score every row")


def _check_labels(model: fastnn.MLP, dataset: data.Dataset) -> None:
    if model.labels is None:
        return
    known, found = {str(label) for label in model.labels.tolist()}, set(dataset.y.tolist())
    unknown = sorted(x for x in found - set(model.labels.tolist()) if str(x) not in known)
    if len(unknown) == len(found):
        raise data.DataError(f"the model knows none of the data's labels, such as {unknown[0]!r}")
    if unknown:
        terminal.note(f"warning: labels the model never saw count as mistakes: {unknown[:10]}")
