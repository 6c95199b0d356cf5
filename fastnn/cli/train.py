"""`fastnn train` and `fastnn sweep`."""

from pathlib import Path
from typing import Any

import click

from fastnn import TableModel, data, recipe, search
from fastnn.cli import csv_output, options, outputs, remarks, terminal
from fastnn.core.kernels import ACTIVATIONS
from fastnn.data.targets import encode
from fastnn.evaluation import evaluate
from fastnn.recipe import Recipe, Trained
from fastnn.tables.cells import names_by_place
from fastnn.tables.training import FEWEST_TO_HOLD_OUT

_COUNT = click.IntRange(min=1)
_SHARE = click.FloatRange(0, 1, max_open=True)
_TABLE_GRID = {"learning_rate": [0.003, 0.01, 0.03], "dropout": [0.0, 0.1, 0.3]}
_NETWORK_GRID = {"hidden": [(64,), (256,), (128, 64)], "learning_rate": [0.001, 0.003, 0.01]}


def _layers(text: str) -> tuple[int, ...]:
    sizes = [] if text.lower() == "none" else text.split(",")
    if not all(size.strip().isdecimal() and int(size) > 0 for size in sizes):
        raise ValueError(f"expected sizes such as 256 or 128,64, or none, got {text!r}")
    return tuple(map(int, sizes))


_SETTINGS: dict[str, dict[str, Any]] = {
    "effort": {"type": click.IntRange(1, 5), "help": "For tables: 1 is fastest, 5 most accurate."},
    "class-weight": {"type": click.Choice(["balanced"]), "help": "Let rare classes count as much."},
    "hidden": {"type": _layers, "metavar": "SIZES", "help": "Hidden layers: 128,64, or none."},
    "activation": {"type": click.Choice(sorted(ACTIVATIONS), case_sensitive=False)},
    "learning-rate": {"type": click.FloatRange(0, min_open=True), "help": "Falls on a cosine."},
    "batch-size": {"type": _COUNT},
    "epochs": {"type": _COUNT},
    "optimizer": {"type": click.Choice(recipe.OPTIMIZERS, case_sensitive=False)},
    "precision": {"type": click.Choice(["float32", "bfloat16"]), "help": "Of the products."},
    "dropout": {"type": _SHARE},
    "weight-decay": {"type": click.FloatRange(0)},
    "label-smoothing": {"type": _SHARE},
}


def _training_options(*, multiple: bool) -> options.Decorator:
    return options.combine(
        click.argument("source", metavar="DATA"),
        click.option("-o", "--output", type=options.OUTPUT, help="The model file to write."),
        options.reading_options,
        click.option("--test-data", metavar="DATA", help="A separate test set."),
        click.option("--test-share", type=_SHARE, help="The share held out for the test."),
        click.option("--validation-share", type=_SHARE, help="The share held out to choose."),
        *(click.option(f"--{k}", multiple=multiple, **v) for k, v in _SETTINGS.items()),
        click.option("--distort", is_flag=True, help="Warp each image anew whenever it is drawn."),
        click.option(
            "--restarts",
            type=click.IntRange(1, search.MAX_TRIALS),
            default=1,
            help="Train from this many seeds.",
        ),
        click.option("--seed", type=click.IntRange(min=0), default=0),
        click.option("--threads", type=_COUNT, help="The number of cores to use."),
        options.json_option,
    )


@click.command(
    cls=options.Command, short_help="Train a model, score it on the test set and save it."
)
@_training_options(multiple=False)
def train(**given: Any) -> None:
    """Train a model on DATA, score it on the test set and save it.

    DATA is mnist, fashion-mnist, digits, a folder of IDX files, an .npz file, or a table: a
    CSV or Parquet file or a workbook.
    Settings that are not given are chosen from the data.
    """
    job = _Job(given, compares=given["restarts"] > 1)
    choices = {name: [value] for name, value in job.settings.items()}
    recipes = search.grid(job.base, **choices, seed=job.seeds)
    if len(recipes) > 1:
        job.compare(recipes, table_path=None)
        return
    with terminal.progress("training") as update:
        trained = recipe.train(job.splits, recipes[0], n_threads=job.threads, progress=update)
    job.finish(trained, {})


@click.command(cls=options.Command, short_help="Try a grid of settings and keep the best model.")
@_training_options(multiple=True)
@click.option("--table", type=options.OUTPUT, help="A CSV file, which grows as each trial ends.")
def sweep(table: Path | None, **given: Any) -> None:
    """Try every combination of settings on DATA, rank them on validation and save the best model.

    Repeat an option to give it several values:

    fastnn sweep mnist --hidden 100 --hidden 128,64 --learning-rate 0.01 --learning-rate 0.001
    """
    outputs.check_output(table, "CSV", given["source"], given["test_data"], given["output"])
    job = _Job(given, compares=True)
    choices = job.settings
    if len(job.seeds) == 1 and all(len(values) == 1 for values in choices.values()):
        [fixed] = search.grid(Recipe(), **choices)
        is_network = fixed.hidden is not None or fixed.is_one_network(job.splits.train)
        choices = (_NETWORK_GRID if is_network else _TABLE_GRID) | choices
    job.compare(search.grid(job.base, **choices, seed=job.seeds), table)


class _Job:
    """What `train` and `sweep` share: the data before training, the test and the saving after."""

    def __init__(self, given: dict[str, Any], compares: bool) -> None:
        self.source: str = given["source"]
        self.output: Path | None = given["output"]
        self.as_json: bool = given["as_json"]
        self.threads: int | None = given["threads"]
        self.base = Recipe(distort=given["distort"])
        self.seeds = range(given["seed"], given["seed"] + given["restarts"])
        names = [name.replace("-", "_") for name in _SETTINGS]
        # An option that may be repeated is () if absent, which for any other is `--hidden none`.
        absent = () if isinstance(given["epochs"], tuple) else None
        self.settings = {name: given[name] for name in names if given[name] != absent}
        outputs.check_output(self._model_path(), "a model", self.source, given["test_data"])
        reading = {name: given[name] for name in options.READING}
        loaded = data.load(self.source, test=given["test_data"], **reading)
        if loaded.train.image_shape is None:
            options.refuse_options("examples that are not images", "distort")
        validation = given["validation_share"]
        if validation is None and not (
            compares or Recipe(**self.settings).is_one_network(loaded.train)
        ):
            validation = 0  # A table's model holds out folds of its own.
        self.splits = data.split(loaded, validation, given["test_share"], given["seed"])
        if not self.as_json:
            self._introduce()
        remarks.note_unlabelled(*loaded)
        remarks.note_copies(self.splits.n_copies)
        if not self.splits.train.is_regression:
            remarks.check_labels(self.splits.test, encode(self.splits.train.y)[0])

    def compare(self, recipes: list[Recipe], table_path: Path | None) -> None:
        try:
            with terminal.progress("trials") as update:

                def on_trial(ranking: search.Ranking) -> None:
                    best = f"best {ranking.best.score:.4f}" if ranking.best else "all diverged"
                    update(
                        len(ranking.trials) / len(recipes), f"{len(ranking.trials)} done, {best}"
                    )
                    if table_path:
                        _log_trial(table_path, ranking)

                ranking = search.sweep(self.splits, recipes, n_jobs=self.threads, on_trial=on_trial)
        except search.SweepInterrupted as interruption:
            self._conclude(interruption.ranking, table_path)
            raise
        self._conclude(ranking, table_path)
        if ranking.best is None:
            raise click.ClickException("every trial diverged; try a lower --learning-rate")

    def finish(self, trained: Trained, extra: dict[str, Any]) -> None:
        """Save the chosen model, and score the test set for the first and only time."""
        model, path, test = trained.model, self._model_path(), self.splits.test
        model.notes["source"] = Path(self.source).name
        model.save(path)
        result = evaluate(model, test) if len(test) else None
        is_held_out = len(self.splits.validation) or len(self.splits.train) >= FEWEST_TO_HOLD_OUT
        if self.as_json:
            scores = {"score": trained.score, "loss": trained.loss}
            terminal.print_json(
                {
                    "model": str(path),
                    "recipe": trained.recipe.record(),
                    "left_out": getattr(model, "left_out", self.splits.train.left_out),
                    "history": model.notes["history"],
                    "validation": scores if is_held_out else None,
                    **({} if is_held_out else {"training": scores}),
                    "test": result and result.summary(),
                    **extra,
                }
            )
            return
        chosen, score = trained.recipe, trained.score
        figure = f"R² {score:.4f}" if test.is_regression else f"accuracy {score:.2%}"
        if isinstance(model, TableModel):
            train = self.splits.train
            names = names_by_place(train.X.shape[1])
            said = {*train.left_out, *(names[i] for i in train.unused)}
            if left_out := {name: why for name, why in model.left_out.items() if name not in said}:
                terminal.say(f"Left out    {_reasons(left_out)}")
            count, sizes = len(model.members), "-".join(map(str, model.members[0].sizes))
            terminal.say(f"Model       {count} × {sizes}, effort {chosen.effort} of 5")
            if is_held_out:
                terminal.say(f"Validation  {figure}")
            else:
                terminal.say(f"Training    {figure}; too few rows to hold any out for validation")
        else:
            terminal.say(
                f"Network     {'-'.join(map(str, model.sizes))}, {chosen.activation}, "
                f"{chosen.optimizer} from {chosen.learning_rate:g}, batches of {chosen.batch_size}"
            )
            terminal.say(
                f"Validation  {figure} at epoch {trained.history.best_epoch} of {chosen.epochs}"
            )
        if result:
            terminal.say(f"Test        {result.headline()}")
        terminal.say(f"Saved       {path}")

    def _conclude(self, ranking: search.Ranking, table_path: Path | None) -> None:
        if table_path and ranking.trials:
            _write_trials(table_path, ranking.records())
        if not self.as_json:
            terminal.print_table(ranking.table())
            terminal.say("")
        if ranking.best:
            self.finish(ranking.best, {"trials": ranking.records()})
        elif self.as_json:
            terminal.print_json({"model": None, "trials": ranking.records()})

    def _introduce(self) -> None:
        train, validation, test = self.splits.train, self.splits.validation, self.splits.test
        target = f" of {', '.join(map(repr, train.target_names))}" if train.target_names else ""
        ignored = f", ignoring {_reasons(train.left_out)}" if train.left_out else ""
        terminal.say(f"Task        {train.task}{target} from {train.X.shape[1]:,} inputs{ignored}")
        held_back = f"{len(validation):,} validation, " if len(validation) else ""
        terminal.say(f"Examples    {len(train):,} training, {held_back}{len(test):,} test")

    def _model_path(self) -> Path:
        return self.output or outputs.unused_path(self.source, outputs.MODEL_SUFFIX)


def _reasons(left_out: dict[str, str]) -> str:
    return ", ".join(
        repr(name) + f" ({why})" * (why != "ignored") for name, why in left_out.items()
    )


def _cells(record: dict[str, Any]) -> list[Any]:
    hidden = None if record["hidden"] is None else search.spell(record["hidden"])
    return list((record | {"hidden": hidden}).values())


def _write_trials(path: Path, records: list[dict[str, Any]]) -> None:
    csv_output.save_csv(path, list(records[0]), map(_cells, records))


def _log_trial(path: Path, ranking: search.Ranking) -> None:
    """Add the latest trial to the table, still without a rank, so that it survives a kill."""
    assert ranking.latest is not None
    if len(ranking.trials) == 1:
        _write_trials(path, [ranking.latest.record()])
    else:
        csv_output.append_csv(path, _cells(ranking.latest.record()))
