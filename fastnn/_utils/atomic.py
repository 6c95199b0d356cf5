"""Saving that replaces a file whole or not at all."""

import os
import platform
import stat
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_PREFIX = ".fastnn-saving-"
_LONGEST_SAVE_SECONDS = 24 * 3600


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write to, which then replaces `path` in one step.

    An error, a full disk or a kill leaves the old file whole, and the next save into the folder
    removes what a killed one left. As with `open(path, "w")`, a symbolic link is followed, an
    existing file keeps its permissions, a read-only one is refused, and a device or pipe is
    written to directly. The temporary name has the suffix of `path`, for writers that choose a
    format by it.
    """
    path = Path(path)
    if path.is_file() or path.is_dir():
        path.open("ab").close()  # Raises for a folder or a read-only file.
    elif path.exists():
        yield path
        return
    target = Path(os.path.realpath(path))
    _remove_abandoned(target.parent)
    # A folder, because some writers put a temporary file of their own beside the one they get.
    scratch = target.with_name(_own_prefix() + os.urandom(6).hex())
    temporary = scratch / f"new{path.suffix}"
    try:
        with ExitStack() as stack:
            # On Windows, the file would take a private folder's permissions with it.
            scratch.mkdir(0o777 if sys.platform == "win32" else 0o700)
            stack.callback(_remove, scratch)
            with suppress(OSError):  # Not every file system has locks.
                stack.enter_context(_locked(scratch))
            temporary.touch()
            mode = stat.S_IMODE((target if target.exists() else temporary).stat().st_mode)
            yield temporary
            with temporary.open("ab") as file:
                temporary.chmod(mode)
                os.fsync(file.fileno())
            temporary.replace(target)
    except OSError as error:
        if str(error.filename) in (str(scratch), str(temporary)):
            error.filename = str(path)
        raise


def _own_prefix() -> str:
    """Names the machine, since a lock on a shared drive may not be seen from another."""
    return f"{_PREFIX}{zlib.crc32(os.fsencode(platform.node())):08x}-"


def _remove_abandoned(folder: Path) -> None:
    try:
        names = [name for name in os.listdir(folder) if name.startswith(_PREFIX)]
    except OSError:
        return
    for name in names:
        scratch = folder / name
        with suppress(OSError):
            if time.time() - scratch.stat().st_mtime > _LONGEST_SAVE_SECONDS:
                _remove(scratch)
            # An empty one may be about to be locked.
            elif name.startswith(_own_prefix()) and os.listdir(scratch):
                with _locked(scratch):
                    pass
                _remove(scratch)


def _remove(folder: Path) -> None:
    import shutil  # which loads the compression libraries

    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Hold a lock that ends with the process, or raise `OSError` if it cannot be had at once."""
    if sys.platform == "win32":  # which cannot lock a folder, but will not delete an open file
        (folder / "lock").unlink(missing_ok=True)
        with (folder / "lock").open("xb"):
            yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
