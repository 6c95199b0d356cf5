"""Saving that replaces a file whole or not at all."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write to, which then replaces `path` in one step.

    An error, a full disk or a kill leaves the old file whole. As with `open(path, "w")`, a
    symbolic link is followed, an existing file keeps its permissions, a read-only one is
    refused, and a device or pipe is written to directly. The temporary name has the suffix of
    `path`, for writers that choose a format by it.
    """
    path = Path(path)
    if path.is_file() or path.is_dir():
        path.open("ab").close()  # Raises for a folder or a read-only file.
    elif path.exists():
        yield path
        return
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".fastnn-{os.urandom(6).hex()}{path.suffix}")
    try:
        mode = _create(temporary, like=target)
        yield temporary
        with temporary.open("ab") as file:
            temporary.chmod(mode)
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        if str(error.filename) == str(temporary):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            temporary.unlink()


def _create(temporary: Path, like: Path) -> int:
    """Create `temporary`, readable by nobody new, and return the permissions it should end with."""
    if like.exists():
        temporary.touch(0o600, exist_ok=False)
        return stat.S_IMODE(like.stat().st_mode)
    temporary.touch(exist_ok=False)
    return stat.S_IMODE(temporary.stat().st_mode)
