"""Everything that the commands print. Users' text is never read as markup or control codes."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from fastnn import mnist
from fastnn._utils.text import printable
from fastnn.summaries import Table


def say(text: str) -> None:
    click.echo(printable(text))


def note(text: str) -> None:
    """Print on standard error, which keeps results that are piped elsewhere clean."""
    click.echo(printable(text), err=True)


def print_json(value: Any) -> None:
    """JSON has no word for a loss that overflowed, so that is printed as null."""
    text = json.dumps(value)
    if "NaN" in text or "Infinity" in text:
        text = json.dumps(json.loads(text, parse_constant=lambda _: None))
    click.echo(text)


def print_table(table: Table) -> None:
    import rich.table
    from rich import box
    from rich.console import Console
    from rich.text import Text

    if not table.rows:
        return
    shown = rich.table.Table(
        box=box.SIMPLE_HEAD, show_edge=False, show_header=bool(table.header), padding=(0, 1, 0, 0)
    )
    for column, name in enumerate(table.header or [""] * len(table.rows[0])):
        is_text = column < table.text_columns
        shown.add_column(
            Text(printable(name)), justify="left" if is_text else "right", overflow="fold"
        )
    for row in table.rows:
        shown.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 1000)
    console.print(Text("\n" + printable(table.title), "bold"), shown)


def print_image(pixels: NDArray[Any]) -> None:
    """Draw an image in text, two characters to a pixel so that it keeps its proportions."""
    wide = np.repeat(pixels / (pixels.max() or 1), 2, axis=1)
    click.echo(mnist.image_to_string(mnist.Img(wide.shape[1], len(wide), wide.ravel().tolist())))


@contextmanager
def progress(work: str) -> Iterator[Callable[..., None]]:
    """Yield `update(fraction, remark="")`, which moves a bar if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, remark="": None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    columns = work, TaskProgressColumn(), BarColumn(), TimeRemainingColumn(), "{task.description}"
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1)
        yield lambda done, remark="": bar.update(task, completed=done, description=remark)
