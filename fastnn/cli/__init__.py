"""The `fastnn` command."""

import io
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import click

from fastnn.about import __version__
from fastnn.cli import convert, demo, evaluate, predict, show, terminal, train

_INTERRUPTED = 130
_USER_ERRORS = (ValueError, OSError, ArithmeticError, ImportError, MemoryError)


@click.group(
    commands=[
        train.train,
        train.sweep,
        evaluate.test,
        predict.predict,
        convert.freeze,
        convert.export,
        show.show,
        show.info,
        demo.demo,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="fastnn %(version)s")
def commands() -> None:
    """Train and run dense neural networks on a CPU, fast."""


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command. A failure is one line on standard error and an exit code above 0."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: terminal.note(f"warning: {message}")
            sys.exit(commands.main(arguments, "fastnn", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        _fail("interrupted", _INTERRUPTED)
    except _USER_ERRORS as error:
        if isinstance(error, OSError) and error.filename:
            _fail(f"{error.filename}: {error.strerror}", 1)
        _fail(str(error) or "out of memory", 1)


def _fail(message: str, code: int) -> NoReturn:
    terminal.note(f"fastnn: {message}")
    sys.exit(code)
