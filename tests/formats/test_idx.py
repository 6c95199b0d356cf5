import gzip
import tracemalloc

import numpy as np
import pytest

from fastnn.formats.idx import IDXError, read_header, read_idx
from tests.formats.idx_files import TYPE_CODES, idx_bytes, idx_header

VALUES = np.arange(60).reshape(5, 4, 3)
WHOLE = idx_bytes(VALUES)
PACKED = gzip.compress(WHOLE)


def in_two_parts(content):
    return gzip.compress(content[:20]) + gzip.compress(content[20:])


@pytest.fixture
def file_of(tmp_path):
    def write(content, name="images"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return write


@pytest.mark.parametrize("kind", TYPE_CODES)
@pytest.mark.parametrize("pack", [bytes, gzip.compress, in_two_parts])
@pytest.mark.parametrize("name", ["images", "images.gz"])
def test_every_element_type_is_read_whatever_the_name(file_of, kind, pack, name):
    values = VALUES if kind == "u1" else VALUES - 30
    path = file_of(pack(idx_bytes(values, kind)), name)
    array = read_idx(path)
    assert array.dtype == np.dtype(kind)
    assert array.flags.writeable
    np.testing.assert_array_equal(array, values)
    assert read_header(path).shape == (5, 4, 3)


@pytest.mark.parametrize("limit", [0, 2, 5, 9])
def test_limit_keeps_the_first_items(file_of, limit):
    np.testing.assert_array_equal(read_idx(file_of(PACKED), limit), VALUES[:limit])


def test_negative_limit_is_refused(file_of):
    with pytest.raises(ValueError, match="negative"):
        read_idx(file_of(WHOLE), -1)


BAD_FILES = {
    "empty": (b"", "empty"),
    "html": (b"\n<!DOCTYPE html><html>404</html>", "web page"),
    "packed html": (gzip.compress(b"<html>404</html>"), "web page"),
    "zip": (b"PK\x03\x04....", "zip archive"),
    "csv": (b"1,2,3\n", "wrong magic number"),
    "unknown type": (b"\0\0\x07\x01\0\0\0\0", "wrong magic number"),
    "no dimensions": (b"\0\0\x08\0", "0 dimensions"),
    "empty items": (idx_header((2**32 - 1, 0)), "impossible shape"),
    "cut header": (WHOLE[:9], "truncated"),
    "cut": (WHOLE[:-1], "truncated"),
    "cut, then packed": (gzip.compress(WHOLE[:-1]), "truncated"),
    "packed, then cut": (PACKED[:-12], "truncated"),
    "too long": (WHOLE + b"\0", "holds more"),
    "too long, packed": (gzip.compress(WHOLE + b"\0"), "holds more"),
    "packed twice over": (PACKED + PACKED, "holds more"),
    "wrong checksum": (PACKED[:-8] + b"\0\0\0\0" + PACKED[-4:], "damaged"),
    "scrambled": (PACKED[:10] + b"\xff" * 30, "damaged"),
    "huge promise": (idx_header((2**31, 28, 28)), "truncated"),
    "large promise, packed": (gzip.compress(idx_header((10**6, 28, 28))), "truncated"),
    "huge promise, packed": (gzip.compress(idx_header((2**31, 28, 28))), "limit"),
    "bomb": (gzip.compress(WHOLE + bytes(2**24), 1), "holds more"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_bad_files_are_refused_by_name_and_cause_in_little_memory(file_of, case):
    content, cause = BAD_FILES[case]
    path = file_of(content)
    tracemalloc.start()
    try:
        with pytest.raises(IDXError, match=f"images: .*{cause}"):
            read_idx(path)
        assert tracemalloc.get_traced_memory()[1] < 2**21
    finally:
        tracemalloc.stop()


def test_mnist(data_dir):
    path = data_dir / "mnist" / "t10k-images-idx3-ubyte.gz"
    images = read_idx(path)
    assert images.shape == (10000, 28, 28)
    assert images.tobytes() == gzip.decompress(path.read_bytes())[16:]
