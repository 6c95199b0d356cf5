"""One self-contained HTML page about a model's results. Needs matplotlib."""

import base64
import html
import os
from collections.abc import Iterator, Sequence
from string import Template
from typing import TYPE_CHECKING

from fastnn import MLP, FrozenMLP, TableModel, plots, summaries
from fastnn._utils.atomic import atomic_path
from fastnn._utils.text import printable
from fastnn.data import Dataset
from fastnn.evaluation.importance import are_informative, importances
from fastnn.evaluation.scores import MOST_CLASSES_SHOWN, Classification, Regression, Result
from fastnn.notes import read_notes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_IMAGES = 60
_PAGE = Template("""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>$title</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; background: white;
       max-width: 56rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.5rem; margin-bottom: 0; overflow-wrap: anywhere; }
h2 { font-size: 1.1rem; margin: 2.2rem 0 0.6rem; }
.headline { font-size: 1.3rem; color: #08519c; margin-top: 0.3rem; }
section { overflow-x: auto; }
img { max-width: 100%; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.15rem 0.8rem; text-align: right; border-bottom: 1px solid #e1e5ea; }
.text { text-align: left; }
</style>
</head>
<body>
<h1>$title</h1>
<p class="headline">$headline</p>
$sections
</body>
</html>
""")


def write_report(
    path: str | os.PathLike[str],
    model: MLP | FrozenMLP | TableModel,
    dataset: Dataset,
    result: Result,
    *,
    title: str = "Test report",
    percent: bool = False,
    threshold: float = 0.5,
) -> None:
    """Write the figures, mistakes and what the model learnt as a page that needs no other file.

    Parameters
    ----------
    result : Classification or Regression
        What `fastnn.evaluation.evaluate(model, dataset)` returned.
    percent : bool
        Show the confusion matrix in percent of each true class.
    threshold : float
        List the confusions that hit more than this percentage of a class.
    """
    sections = [
        section
        for suffix, part in summaries.by_target(result)
        for section in _results(dataset, part, suffix, percent, threshold)
    ]
    sections += _about(model, dataset)
    page = _PAGE.substitute(
        title=_text(title), headline=_text(result.headline()), sections="\n".join(sections)
    )
    with atomic_path(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _results(
    dataset: Dataset,
    result: Classification | Regression,
    suffix: str,
    percent: bool,
    threshold: float,
) -> Iterator[str]:
    for table in summaries.figures(result, threshold):
        yield _table(table, suffix)
    if isinstance(result, Regression):
        yield _picture(f"Estimates against true values{suffix}", plots.estimates(result))
    elif len(result.labels) <= MOST_CLASSES_SHOWN:
        yield _picture("Confusion matrix", plots.confusion_matrix(result, percent))
        if result.probabilities:
            of = result.labels[1] if len(result.labels) == 2 else "the predicted class"
            yield _picture(
                f"Calibration of the probability of {of}", plots.calibration(result.probabilities)
            )
    if isinstance(result, Classification) and dataset.image_shape and len(result.mistakes):
        title = summaries.mistakes(result, dataset, _MOST_IMAGES).title
        yield _picture(f"{title}: true → predicted", plots.mistakes(result, dataset, _MOST_IMAGES))
    else:
        yield _table(summaries.mistakes(result, dataset), suffix)


def _about(model: MLP | FrozenMLP | TableModel, dataset: Dataset) -> Iterator[str]:
    if are_informative(dataset):
        yield _picture("Importance", plots.importance(importances(model, dataset)))
    notes = read_notes(model.notes)
    if notes.history:
        smoothed = notes.recipe.get("label_smoothing")
        title = "Learning curves" + bool(smoothed) * " (label smoothing adds to the training loss)"
        unit = "round" if isinstance(model, TableModel) else "epoch"
        yield _picture(title, plots.learning_curves(notes.history, unit=unit))
    if not isinstance(model, TableModel) and model.image_shape:
        yield _picture("First-layer weights: red is positive, blue negative", plots.weights(model))
    yield _table(summaries.properties("Model", summaries.facts(model)))


def _table(table: summaries.Table, suffix: str = "") -> str:
    if not table.rows:
        return _section(table.title, "<p>None.</p>")
    lines = [_row("th", table.header, table.text_columns)] if table.header else []
    lines += [_row("td", row, table.text_columns) for row in table.rows]
    return _section(table.title + suffix, "\n".join(["<table>", *lines, "</table>"]))


def _row(tag: str, cells: Sequence[str], text_columns: int) -> str:
    marked = (
        f'<{tag} class="{"text" if column < text_columns else "number"}">{_text(cell)}</{tag}>'
        for column, cell in enumerate(cells)
    )
    return f"<tr>{''.join(marked)}</tr>"


def _picture(title: str, figure: "Figure") -> str:
    svg = base64.b64encode(plots.render(figure, "svg")).decode()
    return _section(title, f'<img alt="{_text(title)}" src="data:image/svg+xml;base64,{svg}">')


def _section(title: str, content: str) -> str:
    return f"<section>\n<h2>{_text(title)}</h2>\n{content}\n</section>"


def _text(text: str) -> str:
    return html.escape(printable(text))
