import gc
import sys
import tracemalloc

import numpy as np
import pytest

from fastnn import limits
from tests.helpers import assert_close, needs_posix
from tests.pitfalls.interfaces import SMALL, examples, trained
from tests.pitfalls.process import limit_growth, measures_the_process, resident_bytes

pytestmark = pytest.mark.isolated


def peak_bytes(work):
    tracemalloc.start()
    work()
    return tracemalloc.get_traced_memory()[1]


@needs_posix
def test_rows_beyond_32_bits_of_a_memory_map(interface, tmp_path):
    X, y = examples(SMALL)
    shape = (len(X), 2**26)  # Above 2**32 elements, in a file that is nearly all holes.
    mapped = np.memmap(tmp_path / "rows", np.float32, "w+", shape=shape)[:, : SMALL[0]]
    (tmp_path / "rows").unlink()
    mapped[:] = X
    actual, expected = (interface(SMALL).fit(rows, y) for rows in (mapped, X))
    assert_close(actual.outputs(mapped), expected.outputs(X), 1e-5)


@pytest.mark.parametrize(("dtype", "order"), [("u1", "C"), ("f4", "C"), ("f8", "F")])
def test_a_memory_map_is_never_copied_whole(interface, tmp_path, dtype, order):
    shape = (2**16, 512)
    np.lib.format.open_memmap(tmp_path / "X.npy", "w+", dtype, shape, order == "F")
    X, y = np.load(tmp_path / "X.npy", mmap_mode="r"), np.arange(shape[0]) % 3
    interface((shape[1], 4, 3)).fit(X[:99], y[:99])  # so that imports are not counted
    network = interface((shape[1], 4, 3))
    assert peak_bytes(lambda: network.fit(X, y)) < X.size / 4


@pytest.mark.parametrize(
    ("sizes", "complaint"),
    [
        ((13, limits.MAX_WIDTH + 1, 3), f"{limits.MAX_WIDTH:,}"),
        ((13, 2**70, 3), f"{limits.MAX_WIDTH:,}"),
        ((13, *[2] * limits.MAX_LAYERS, 3), f"limit of {limits.MAX_LAYERS}"),
        ((13, 2**20, 2**20, 3), f"limit of {limits.MAX_PARAMETERS:,}"),
    ],
    ids=["wide", "beyond 64 bits", "deep", "large"],
)
def test_sizes_beyond_the_limits_are_refused_before_allocating(interface, sizes, complaint):
    def refuse():
        with pytest.raises(ValueError, match=complaint):
            trained(interface, sizes)

    interface(SMALL)  # so that no import is measured
    assert peak_bytes(refuse) < 2**22


def test_the_deepest_network_trains(interface):
    sizes = (13, *[2] * (limits.MAX_LAYERS - 1), 3)
    assert np.isfinite(trained(interface, sizes).outputs(examples(sizes)[0])).all()


# Or malloc may keep what the first fit freed, and the second would not need to grow.
@pytest.mark.isolated(MALLOC_MMAP_THRESHOLD_="65536")
@measures_the_process
def test_wherever_memory_runs_out_memory_error_is_raised(interface):
    sizes = (13, 40_000, 3)
    X, y = examples(sizes)
    expected = trained(interface, sizes).outputs(X[:9])
    for megabytes in range(1, 1000, 3):
        gc.collect()
        limit_growth(megabytes)
        try:
            outputs = interface(sizes).fit(X, y).outputs(X[:9])
            break
        except MemoryError:
            continue
    assert megabytes > 1
    np.testing.assert_array_equal(outputs, expected)


@measures_the_process
def test_ten_thousand_models_come_and_go_without_a_trace(interface):
    X, y = examples(SMALL, 6)

    def cycle(times):
        for _ in range(times):
            network = interface(SMALL).fit(X, y, batch=3)
            network.outputs(X[:1]), network.outputs(X[:2])
        gc.collect()
        return resident_bytes(), sys.getallocatedblocks()

    (resident, objects), (later_resident, later_objects) = cycle(500), cycle(10_000)
    # One leaked object a cycle, or one allocation of 32 bytes, would break these.
    assert later_objects - objects < 1000
    assert later_resident - resident < 300_000
