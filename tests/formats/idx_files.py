"""IDX files made for tests."""

import struct

import numpy as np

TYPE_CODES = {"u1": 0x08, "i1": 0x09, "i2": 0x0B, "i4": 0x0C, "f4": 0x0D, "f8": 0x0E}


def idx_header(shape, kind="u1"):
    return struct.pack(f">HBB{len(shape)}I", 0, TYPE_CODES[kind], len(shape), *shape)


def idx_bytes(values, kind="u1"):
    array = np.asarray(values).astype(f">{kind}")
    return idx_header(array.shape, kind) + array.tobytes()
