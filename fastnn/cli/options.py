"""The options that several commands share, and the refusal of those that would do nothing."""

from collections import Counter
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

from fastnn.mlp.frozen import PRECISIONS

READING = ("target", "task", "ignore", "keep", "categorical", "header", "day_first", "sheet")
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
