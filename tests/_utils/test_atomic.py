import os
import re
import stat
from contextlib import suppress

import pytest

from fastnn._utils.atomic import atomic_path
from tests.helpers import needs_posix, run_python


def save(path, text="new"):
    with atomic_path(path) as temporary:
        temporary.write_text(text)


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "model.txt"
    path.write_text("old")
    return path


def test_the_file_changes_only_at_the_end(old):
    with atomic_path(old) as temporary:
        temporary.write_text("new")
        assert temporary.suffix == ".txt"
        assert old.read_text() == "old"
    assert old.read_text() == "new"
    assert list(old.parent.iterdir()) == [old]


@needs_posix
def test_a_write_that_runs_out_of_room_leaves_only_the_old_file(old):
    printed = run_python(f"""
        import resource
        from fastnn._utils.atomic import atomic_path
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        try:
            with atomic_path({str(old)!r}) as temporary:
                temporary.write_text("x" * 1000)
        except OSError as error:
            print(error.strerror)
    """)
    assert printed == "File too large"
    assert old.read_text() == "old"
    assert list(old.parent.iterdir()) == [old]


def test_sudden_death_leaves_the_old_file(old):
    run_python(f"""
        import os
        from fastnn._utils.atomic import atomic_path
        with atomic_path({str(old)!r}) as temporary:
            temporary.write_text("half")
            os._exit(0)
    """)
    assert old.read_text() == "old"
    save(other := old.with_name("other.txt"))
    assert set(old.parent.iterdir()) == {old, other}


def test_a_save_in_progress_is_not_taken_for_a_killed_one(old):
    with atomic_path(old) as temporary:
        temporary.write_text("slow")
        save(old, "quick")
    assert old.read_text() == "slow"


@needs_posix
def test_permissions_are_those_of_an_ordinary_write(old):
    new = old.with_name("new.txt")
    with atomic_path(new) as temporary:
        temporary.chmod(0o600)  # As writers with a temporary file of their own do.
    assert new.stat().st_mode == old.stat().st_mode
    old.chmod(0o640)
    save(old)
    assert stat.S_IMODE(old.stat().st_mode) == 0o640


def test_a_read_only_file_is_kept(old):
    old.chmod(0o444)
    with suppress(PermissionError), old.open("a"):
        pytest.skip("root may write to anything")
    with pytest.raises(PermissionError):
        save(old)
    assert old.read_text() == "old"


@needs_posix
def test_a_link_is_written_through(old):
    link = old.with_name("latest")
    link.symlink_to(old.name)
    save(link)
    assert link.is_symlink()
    assert old.read_text() == "new"


@needs_posix
def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with atomic_path(pipe) as temporary:
        assert temporary == pipe
    assert pipe.is_fifo()


@pytest.mark.skipif(os.name != "nt", reason="only Windows refuses to replace an open file")
def test_a_file_that_another_program_has_open_is_kept(old):
    with old.open(), pytest.raises(PermissionError) as refusal:
        save(old)
    assert refusal.value.filename == str(old)
    assert old.read_text() == "old"
    assert list(old.parent.iterdir()) == [old]


def test_errors_name_the_path_that_was_asked_for(tmp_path):
    path = tmp_path / "missing" / "model.txt"
    with pytest.raises(FileNotFoundError, match=re.escape(repr(str(path)))):
        save(path)
    with pytest.raises(IsADirectoryError if os.name == "posix" else PermissionError):
        save(tmp_path)
