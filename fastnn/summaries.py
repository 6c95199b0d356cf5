"""Results as tables of text, laid out once for the terminal and the report."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from fastnn import MLP, FrozenMLP, TableModel
from fastnn._utils.text import amount, decimals_for
from fastnn.data import Dataset
from fastnn.evaluation.importance import Importance
from fastnn.evaluation.probabilities import Probabilities
from fastnn.evaluation.scores import (
    MOST_CLASSES_SHOWN,
    Classification,
    Regression,
    Regressions,
    Result,
)

_MOST_ROWS = 20
_SCORES: dict[str, tuple[str, Callable[[float], str]]] = {
    "accuracy": ("accuracy", "{:.2%}".format),
    "log_loss": ("log loss", "{:.4f}".format),
    "roc_auc": ("ROC AUC", "{:.4f}".format),
    "calibration_error": ("calibration error", "{:.2%}".format),
    "r2": ("R²", "{:z.4f}".format),
    "rmse": ("root mean square error", amount),
    "mae": ("mean absolute error", amount),
    "max_error": ("largest error", amount),
}


class Table(NamedTuple):
    """The first `text_columns` columns hold words, and the others numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1


def scores(result: Classification | Regression) -> Table:
    """The model's figures beside those of a model that ignores the inputs."""
    found, baseline = result.summary(100), result.baseline()
    rows = [
        (name, spell(found[key]), spell(baseline[key]) if key in baseline else "")
        for key, (name, spell) in _SCORES.items()
        if found.get(key) is not None
    ]
    trivial = "always the mean" if isinstance(result, Regression) else "class shares alone"
    return Table("Scores", ("", "model", trivial), rows)


def by_target(result: Result) -> list[tuple[str, Classification | Regression]]:
    """Each target's result, with what to add to the titles of its tables."""
    if isinstance(result, Regressions):
        return [(f": {name}", part) for name, part in result.targets.items()]
    return [("", result)]


def calibration(probabilities: Probabilities) -> Table:
    rows = [(f"{n:,}", f"{said:.1%}", f"{seen:.1%}") for n, said, seen in probabilities.calibration]
    return Table("Calibration", ("examples", "probability", "came true"), rows, 0)


def importance(found: Sequence[Importance]) -> Table:
    decimals = max(0, decimals_for(found[0].rise) - 3) if found[0].rise > 0 else 4
    decimals = 0 if found[0].rise >= 1000 else min(decimals, 8)
    rows = [(column, f"{rise:z,.{decimals}f}") for column, rise, _ in found]
    header = ("column", f"rise in {found[0].measure} when shuffled")
    return _first_rows(Table("Importance", header, rows))


def figures(result: Classification | Regression, threshold: float) -> list[Table]:
    """The scores and, for classes, each one's figures and the most frequent confusions."""
    if isinstance(result, Regression):
        return [scores(result)]
    classes = [
        (str(label), f"{examples:,}", *(f"{ratio:.1%}" for ratio in ratios))
        for label, examples, *ratios in result.per_class()
    ]
    confusions = [
        (str(true), str(predicted), f"{examples:,}", f"{percent:.1f}%")
        for true, predicted, examples, percent in result.confusions(threshold)
    ]
    return [
        scores(result),
        _first_rows(
            Table("Classes", ("class", "examples", "precision", "recall", "F1"), classes),
            MOST_CLASSES_SHOWN,
        ),
        _first_rows(
            Table(
                f"Most frequent confusions, above {threshold:g}% of a class",
                ("true", "predicted", "examples", "of the class"),
                confusions,
                text_columns=2,
            )
        ),
    ]


def confusion(result: Classification, percent: bool = False) -> Table:
    labels = [str(label) for label in result.labels.tolist()]
    matrix, form = (result.percentages, ".1f") if percent else (result.confusion, "d")
    rows = [
        (label, *(format(value, form) for value in row))
        for label, row in zip(labels, matrix.tolist(), strict=True)
    ]
    title = "Confusion matrix" + (", in percent of the true class" if percent else "")
    return Table(title, ("predicted \\ true", *labels), rows)


def mistakes(
    result: Classification | Regression, dataset: Dataset, most: int = _MOST_ROWS
) -> Table:
    """The misclassified examples, or a regression's largest errors, by their place in the file."""
    is_regression = isinstance(result, Regression)
    spell: Callable[[Any], str] = amount if is_regression else str
    rows = [
        (str(dataset.rows[i]), spell(result.true[i]), spell(result.predicted[i]))
        for i in result.mistakes[:most]
    ]
    header = (dataset.row_name, "true", "predicted")
    if is_regression:
        return Table("Largest errors", header, rows, 0)
    return Table(_counted("Mistakes", len(rows), len(result.mistakes)), header, rows, 3)


def facts(model: MLP | FrozenMLP | TableModel) -> dict[str, Any]:
    """What a model is, as plain values for JSON."""
    labels = None if model.labels is None else model.labels.tolist()
    if isinstance(model, TableModel):
        return {
            "task": model.task,
            "networks": len(model.members),
            "sizes": model.members[0].sizes,
            "columns": model.columns,
            "kinds": dict(model.kinds),
            "left_out": dict(model.left_out),
            "target": ", ".join(model.target_names) or None,
            "labels": labels,
        }
    return {
        "sizes": model.sizes,
        "activations": model.activations,
        "output": model.output,
        "loss": str(model.loss),
        "parameters": sum(array.size for array in (*model.weights, *model.biases)),
        "dtype": model.dtype.name,
        "frozen_in": model.precision if isinstance(model, FrozenMLP) else None,
        "scales_inputs": model.input_scaling is not None,
        "image_shape": model.image_shape,
        "columns": model.columns,
        "target": model.target_name,
        "labels": labels,
    }


def properties(title: str, values: dict[str, Any]) -> Table:
    """A table of names and values, without those that are unknown."""
    if "kinds" in values:  # They name the columns too.
        values = {name: value for name, value in values.items() if name != "columns"}
    rows = [(name.replace("_", " "), _brief(value)) for name, value in values.items()]
    return Table(title, (), [row for row in rows if row[1]], 2)


def from_records(title: str, records: list[dict[str, Any]], most: int) -> Table:
    rows = [[_brief(value) for value in record.values()] for record in records[:most]]
    return Table(_counted(title, most, len(records)), list(records[0]) if records else (), rows)


def _brief(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{key} ({entry})" for key, entry in value.items()]
    if isinstance(value, list | tuple):
        more = f", ... ({len(value):,} in all)" if len(value) > _MOST_ROWS else ""
        return ", ".join(map(str, value[:_MOST_ROWS])) + more
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else amount(value) if isinstance(value, float) else str(value)


def _first_rows(table: Table, most: int = _MOST_ROWS) -> Table:
    return table._replace(
        title=_counted(table.title, most, len(table.rows)), rows=table.rows[:most]
    )


def _counted(title: str, shown: int, total: int) -> str:
    return title if shown >= total else f"{title} (first {shown} of {total:,})"
