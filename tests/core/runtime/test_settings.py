import pytest

from fastnn.core.runtime.settings import openmp_stack_bytes
from tests.helpers import run_python


@pytest.mark.parametrize(
    ("text", "size"),
    [("", 0), ("20", 20 << 10), ("3000B", 3000), (" 10 M ", 10 << 20), ("1g", 1 << 30), ("big", 0)],
)
def test_the_stack_size_is_read_as_openmp_reads_it(text, size, monkeypatch):
    monkeypatch.delenv("GOMP_STACKSIZE", raising=False)
    monkeypatch.setenv("OMP_STACKSIZE", text)
    assert openmp_stack_bytes() == size


@pytest.mark.parametrize(("text", "threads"), [("3", 3), (" 5,2", 5), ("0", 99), ("many", 99)])
def test_the_native_limit_is_the_outermost_in_the_environment_or_every_core(text, threads):
    code = """
        import os
        os.cpu_count = lambda: 99
        from fastnn.core.runtime.settings import native_limit
        print(native_limit.threads)
    """
    assert run_python(code, OMP_NUM_THREADS=text) == str(threads)
