"""The IDX format of MNIST and its relatives, gzipped or not.

A file holds two zero bytes, an element type, the number of dimensions, each dimension as a 32-bit
integer, and then the elements. All numbers are big-endian.
"""

import math
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from zlib_ng import gzip_ng, zlib_ng  # Unpacks MNIST twice as fast as the standard library.

MAX_DIMENSIONS = 32
# Megabytes of gzip can unpack to gigabytes. A plain file costs only its size, so has no limit.
MAX_UNPACKED_BYTES = 2**31

_ELEMENT_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_GZIP_MAGIC = b"\x1f\x8b"
# gzip unpacks each read into a buffer of its own; one of this size stays in the cache.
_CHUNK_BYTES = 2**19


class IDXError(ValueError):
    """A file is not a whole IDX file. The message names the file and the cause."""


class Header(NamedTuple):
    """The element type, as stored, and the shape of an IDX file's array."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]


def read_header(path: str | os.PathLike[str]) -> Header:
    """Return what an IDX file says it holds, without reading its elements."""
    with _open(path) as stream:
        return _read_header(stream)


def read_idx(path: str | os.PathLike[str], limit: int | None = None) -> NDArray[Any]:
    """Read an IDX file into an array of its own shape and element type.

    Parameters
    ----------
    path : path-like
        The file. Its contents, not its name, decide whether it is gzipped.
    limit : int, optional
        Read at most this many items along the first dimension.

    Raises
    ------
    IDXError
        If the file is foreign or damaged, is not of the size that its header promises, or is
        gzipped and unpacks to more than `MAX_UNPACKED_BYTES`.
    """
    if limit is not None and limit < 0:
        raise ValueError(f"limit must not be negative, got {limit}")
    with _open(path) as stream:
        dtype, shape = header = _read_header(stream)
        _check_size(stream, header, path)
        count = shape[0] if limit is None else min(limit, shape[0])
        array = np.empty((count, *shape[1:]), dtype.newbyteorder("="))
        _fill(stream, array.reshape(-1).view(np.uint8))
        # Reaching the end also makes gzip verify its checksum.
        if count == shape[0] and stream.read(1):
            raise IDXError("it holds more than its header promises")
    return array if dtype.isnative else array.byteswap(inplace=True)


@contextmanager
def _open(path: str | os.PathLike[str]) -> Iterator[BufferedIOBase]:
    """Yield the unpacked bytes, and put the file's name on every complaint about them."""
    try:
        with open(path, "rb") as file:
            if file.peek(2).startswith(_GZIP_MAGIC):
                with gzip_ng.open(file) as unpacked:  # type: ignore[no-untyped-call]
                    yield unpacked
            else:
                yield file
    except IDXError as error:
        raise IDXError(f"cannot read {path}: {error}") from None
    except EOFError:
        raise IDXError(f"cannot read {path}: it is truncated; download or copy it again") from None
    except (gzip_ng.BadGzipFile, zlib_ng.error) as error:  # type: ignore[misc]
        raise IDXError(f"cannot read {path}: its gzip data is damaged ({error})") from None


def _read_header(stream: BufferedIOBase) -> Header:
    magic = stream.read(4)
    if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _ELEMENT_TYPES:
        raise IDXError(_describe_foreign(magic + stream.read(256)))
    ndim = magic[3]
    if not 1 <= ndim <= MAX_DIMENSIONS:
        raise IDXError(f"its header gives {ndim} dimensions, not 1 to {MAX_DIMENSIONS}")
    sizes = stream.read(4 * ndim)
    if len(sizes) < 4 * ndim:
        raise EOFError
    shape = struct.unpack(f">{ndim}I", sizes)
    if not 0 < math.prod(shape[1:]) < 2**31:
        raise IDXError(f"its header gives the impossible shape {shape}")
    return Header(np.dtype(_ELEMENT_TYPES[magic[2]]), shape)


def _describe_foreign(start: bytes) -> str:
    if not start:
        return "it is empty"
    if b"<html" in start.lower() or start.lstrip().startswith(b"<"):
        return "it is a web page, not an IDX file; its download probably failed"
    if start.startswith(b"PK"):
        return "it is a zip archive, not an IDX file; unpack it first"
    return f"it is not an IDX file (wrong magic number 0x{start[:4].hex()})"


def _check_size(stream: BufferedIOBase, header: Header, path: str | os.PathLike[str]) -> None:
    """Compare the header's promise with the file, before any memory is set aside for it."""
    start, promised = stream.tell(), math.prod(header.shape) * header.dtype.itemsize
    if not isinstance(stream, gzip_ng.GzipNGFile):
        end = stream.seek(0, os.SEEK_END)
    elif promised > MAX_UNPACKED_BYTES:
        raise IDXError(
            f"its header promises {promised:,} bytes, and the limit for a gzipped file is "
            f"{MAX_UNPACKED_BYTES:,}; if it really is that large, unpack it first"
        )
    elif _recorded_size(path) == start + promised:
        return
    else:
        # Damaged, or packed in several parts: unpack it, keeping nothing, to find out which.
        end = stream.seek(start + promised + 1)
    if end - start < promised:
        raise IDXError(
            f"it is truncated: its header promises {promised:,} bytes, and it holds {end - start:,}"
        )
    if end - start > promised:
        raise IDXError(f"it holds more than the {promised:,} bytes that its header promises")
    stream.seek(start)


def _recorded_size(path: str | os.PathLike[str]) -> int:
    """The unpacked size of a gzip file's last part, which is usually its only one."""
    with open(path, "rb") as file:
        file.seek(-4, os.SEEK_END)
        return int.from_bytes(file.read(4), "little")


def _fill(stream: BufferedIOBase, buffer: NDArray[np.uint8]) -> None:
    for start in range(0, len(buffer), _CHUNK_BYTES):
        chunk = buffer[start : start + _CHUNK_BYTES]
        if stream.readinto(chunk.data) < len(chunk):
            raise EOFError
