"""`fastnn test`."""

from pathlib import Path
from typing import Any

import click

from fastnn import data, summaries
from fastnn.cli import models, options, outputs, remarks, terminal
from fastnn.data.held_out import is_own_test_set, unseen_rows
from fastnn.evaluation import Classification, evaluate
from fastnn.evaluation.importance import are_informative, importances
from fastnn.notes import Notes, read_notes

_MOST_MATRIX_COLUMNS = 15


@click.command(cls=options.Command, short_help="Score a model and study its mistakes.")
@options.model_argument
@click.argument("source", metavar="DATA")
@click.option("--report", type=options.OUTPUT, help="Also write one self-contained HTML page.")
@click.option("--percent", is_flag=True, help="Show confusions in percent of each true class.")
@click.option(
    "--threshold",
    type=click.FloatRange(0, 100),
    default=0.5,
    show_default=True,
    help="List the confusions that hit more than this percentage of a class.",
)
@click.option(
    "--target",
    metavar="COLUMN",
    multiple=True,
    help="The column of true values, if it was renamed.",
)
@options.file_options
@click.option("--all-rows", is_flag=True, help="Include rows that the model was trained on.")
@options.precision_option
@options.divide_option
@options.json_option
def test(
    model_path: Path,
    source: str,
    report: Path | None,
    percent: bool,
    threshold: float,
    all_rows: bool,
    precision: str | None,
    divide_by: float | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Score MODEL on the test set of DATA.

    If DATA is the file that MODEL was trained on, that is the rows which training held out.
    """
    outputs.check_output(report, "HTML", model_path, source)
    model = models.load_model(model_path, divide_by)
    dataset = data.load_for(model, source, **reading)
    remarks.note_unlabelled(dataset)
    model = models.match_images(model, model_path, dataset)
    held_out = False
    if not all_rows:
        try:
            dataset, held_out = _test_rows(read_notes(model.notes), dataset, Path(source).name)
        except data.DataError as error:
            raise data.DataError(f"{source}: {error}; pass --all-rows to score every row") from None
    if model.labels is not None:
        remarks.check_labels(dataset, model.labels)
    model = models.in_precision(model, precision, dataset.X)
    result = evaluate(model, dataset)
    if not isinstance(result, Classification):
        options.refuse_options("a regression", "percent", "threshold")
    title = f"{model_path.name} on {'the held-out rows of ' * held_out}{Path(source).name}"
    if report:
        from fastnn.report import write_report

        write_report(
            report, model, dataset, result, title=title, percent=percent, threshold=threshold
        )
    found = importances(model, dataset) if are_informative(dataset) else []
    if as_json:
        extra: dict[str, Any] = {"held_out": held_out}
        if isinstance(result, Classification):
            extra["mistakes"] = dataset.rows[result.mistakes].tolist()
        if found:
            extra["importance"] = {column: rise for column, rise, _ in found}
        terminal.print_json(result.summary(threshold) | extra)
        return
    terminal.say(f"{title}: {result.headline()}")
    for suffix, part in summaries.by_target(result):
        tables = summaries.figures(part, threshold)
        if isinstance(part, Classification) and len(part.labels) <= _MOST_MATRIX_COLUMNS:
            tables.append(summaries.confusion(part, percent))
        if isinstance(part, Classification) and part.probabilities:
            tables.append(summaries.calibration(part.probabilities))
        for table in *tables, summaries.mistakes(part, dataset, most=10):
            terminal.print_table(table._replace(title=table.title + suffix))
    if found:
        terminal.print_table(summaries.importance(found))
    if report:
        terminal.say("")
        terminal.say(f"Saved {report}")


def _test_rows(notes: Notes, dataset: data.Dataset, name: str) -> tuple[data.Dataset, bool]:
    """The rows that the model did not learn from, and whether training held them out."""
    record = notes.held_out
    if record is None:
        return dataset, False
    if (rows := data.held_out_rows(dataset, record)) is not None:
        if not len(rows):
            raise data.DataError("the model was trained on it, and no test rows were held out")
        return rows, True
    if notes.source == name and not is_own_test_set(dataset, record):
        raise data.DataError(
            "it has the name of the training data but other rows, so its test rows are unknown"
        )
    rows = unseen_rows(dataset, record)
    remarks.note_copies(len(dataset) - len(rows))
    return rows, False
