"""The record that a model keeps of its examples, so that it is never tested on them unasked."""

import base64
import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn._utils.copies import Hashes, distinct, row_hashes
from fastnn.data.dataset import DataError, Dataset

Record = dict[str, str]

# Past this many rows, the record keeps the smallest hashes, which are a random sample.
_MOST_REMEMBERED = 5_000
_TOLERATED_SHARE = 0.01
_HASH_BYTES = 6


def record(
    pool: Dataset,
    hashes: Hashes,
    dtype: str,
    testing: NDArray[np.intp],
    own_test: Dataset | None,
    few: bool,
) -> Record:
    """Describe `pool`, whose rows `testing` are held out. With `few` cases, copies are fair."""
    mask = np.zeros(len(pool), bool)
    mask[testing] = True
    seen = distinct(_shorten(hashes[:0] if few else hashes[~mask]))[:_MOST_REMEMBERED]
    return {
        "inputs_sha256": _fingerprint(pool),
        "test_sha256": "" if own_test is None else _fingerprint(own_test),
        "mask": _encode(np.packbits(mask)) if len(testing) else "",
        "dtype": dtype,
        "unused": _encode(np.array(pool.unused, "<u4")),
        "sum_of_hashes": str(hashes.sum()),
        "seen": _encode(seen.astype("<u8").view(np.uint8).reshape(-1, 8)[:, :_HASH_BYTES]),
    }


def held_out_rows(dataset: Dataset, held_out: Record | None) -> Dataset | None:
    """Return the test set again if `dataset` is the data that `held_out` was drawn from."""
    if held_out is None or held_out.get("inputs_sha256") != _fingerprint(dataset):
        return None
    bits = _decode(held_out.get("mask", ""))
    return dataset.take(np.flatnonzero(np.unpackbits(bits)[: len(dataset)]))


def is_own_test_set(dataset: Dataset, held_out: Record) -> bool:
    """Whether `dataset` is the test set that came with the data that `held_out` was drawn from."""
    return held_out.get("test_sha256") == _fingerprint(dataset)


def unseen_rows(dataset: Dataset, held_out: Record) -> Dataset:
    """Return `dataset` without its copies of the examples that were learnt from.

    Raises `DataError` if nothing is left, or if there are many copies and not all can be found.
    """
    if not {"seen", "unused", "dtype", "sum_of_hashes"} <= held_out.keys():
        return dataset
    unused = tuple(_decode(held_out["unused"]).view("<u4").tolist())
    hashes = row_hashes(dataset.codes, held_out["dtype"], unused)
    if str(hashes.sum()) == held_out["sum_of_hashes"]:
        raise DataError("it holds the very examples of the training data, in another order")
    stored = _decode(held_out["seen"]).reshape(-1, _HASH_BYTES)
    seen, hashes = np.pad(stored, [(0, 0), (0, 8 - _HASH_BYTES)]).view("<u8"), _shorten(hashes)
    is_copy = np.isin(hashes, seen)
    if not is_copy.any():
        return dataset
    if len(seen) < _MOST_REMEMBERED:
        if is_copy.all():
            raise DataError("the model was trained on every one of its rows")
        return dataset.take(np.flatnonzero(~is_copy))
    share = is_copy[hashes <= seen.max()].mean()
    if share > _TOLERATED_SHARE and not is_own_test_set(dataset, held_out):
        raise DataError(f"the model was trained on about {share:.0%} of its rows")
    return dataset


def _shorten(hashes: Hashes) -> Hashes:
    return hashes >> np.uint64(64 - 8 * _HASH_BYTES)


def _fingerprint(dataset: Dataset) -> str:
    values: NDArray[Any] = np.ascontiguousarray(dataset.codes)
    return hashlib.sha256(values.data).hexdigest()


def _encode(values: NDArray[Any]) -> str:
    return base64.b64encode(values.tobytes()).decode()


def _decode(text: str) -> NDArray[np.uint8]:
    return np.frombuffer(base64.b64decode(text), np.uint8)
