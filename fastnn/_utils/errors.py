"""The error of data that cannot be used, which several layers raise."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


class DataError(ValueError):
    """Data cannot be used as it is. The message says where, why and what to do."""


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put the name of `source`, if it is a file, before the message of any `DataError`."""
    try:
        yield
    except DataError as error:
        if not isinstance(source, str | os.PathLike):
            raise
        raise DataError(f"{os.fspath(source)}: {error}") from None
