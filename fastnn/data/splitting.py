"""Training, validation and test sets, and a record of which rows were held out."""

import base64
import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.data.dataset import Data, DataError, Dataset

# By default each held-out set takes this share, up to a size that already measures well.
DEFAULT_SHARE = 0.15
MOST_VALIDATION = 5_000
MOST_TEST = 10_000


@dataclass(frozen=True, eq=False)
class Splits:
    """Three sets with no example in common.

    Attributes
    ----------
    train, validation, test : Dataset
        Weights come from the first, choices from the second, the final score from the third.
    held_out : dict or None
        Which examples of the training source went to the test set: JSON for `held_out_rows`.
    """

    train: Dataset
    validation: Dataset
    test: Dataset
    held_out: dict[str, str] | None = None


def split(
    data: Data | Dataset, validation: float | None = None, test: float | None = None, seed: int = 0
) -> Splits:
    """Split examples at random, keeping each class's share in every set.

    Parameters
    ----------
    data : Data or Dataset
        A test set that comes with the data is used as it is.
    validation, test : float, optional
        Shares of the examples. By default 15% each, up to 5,000 and 10,000 examples.
    seed : int
        The same seed gives the same sets.
    """
    pool, own_test = data if isinstance(data, Data) else Data(data)
    if own_test is not None and test is not None:
        raise ValueError("the data has a test set of its own, so no test share can be chosen")
    if validation == 0:
        raise ValueError("the validation share must be above 0: choices are made on that set")
    n_validation = _count(validation, len(pool), MOST_VALIDATION)
    n_test = _count(test, len(pool), MOST_TEST) if own_test is None else 0
    order, n_reserved = _dealing_order(pool, np.random.default_rng(seed))
    if n_test + n_validation > len(pool) - n_reserved:
        classes = "" if pool.is_regression else f" of {n_reserved:,} classes"
        raise DataError(
            f"{len(pool):,} examples{classes} are too few to hold out {n_validation:,} for "
            f"validation and {n_test:,} for testing"
        )
    testing, validating, training = map(np.sort, np.split(order, [n_test, n_test + n_validation]))
    train_set, validation_set = pool.take(training), pool.take(validating)
    record = _record(pool, testing)
    if own_test is not None:
        record["test_sha256"] = _fingerprint(own_test)
        if record["test_sha256"] == record["inputs_sha256"]:
            raise DataError("the test set holds the very examples of the training set")
    return Splits(train_set, validation_set, own_test or pool.take(testing), record)


def held_out_rows(dataset: Dataset, held_out: dict[str, str] | None) -> Dataset | None:
    """Return the test set again if `dataset` is the data that `held_out` was drawn from."""
    if held_out is None or held_out.get("inputs_sha256") != _fingerprint(dataset):
        return None
    bits = np.frombuffer(base64.b64decode(held_out.get("mask", "")), np.uint8)
    return dataset.take(np.flatnonzero(np.unpackbits(bits, count=len(dataset))))


def is_own_test_set(dataset: Dataset, held_out: dict[str, str]) -> bool:
    """Whether `dataset` is the test set that came with the data that `held_out` was drawn from."""
    return held_out.get("test_sha256") == _fingerprint(dataset)


def _count(share: float | None, n_examples: int, most: int) -> int:
    if share is None:
        return min(_count(DEFAULT_SHARE, n_examples, most), most)
    if not 0 <= share < 1:
        raise ValueError(f"a share must be at least 0 and below 1, got {share}")
    return max(round(share * n_examples), int(share > 0))


def _dealing_order(pool: Dataset, random: np.random.Generator) -> tuple[NDArray[np.intp], int]:
    """A random order in which every stretch has the classes in proportion.

    One example of each class comes last, to be kept for training; their count is returned too.
    """
    shuffled = random.permutation(len(pool))
    if pool.is_regression:
        return shuffled, 1
    _, classes, counts = np.unique(pool.y[shuffled], return_inverse=True, return_counts=True)
    ends = np.cumsum(counts)
    rank = np.arange(len(pool)) - np.repeat(ends - counts, counts)
    depth = (rank + 0.5) / np.repeat(counts, counts)
    depth[ends - 1] = np.inf
    by_class = shuffled[np.argsort(classes, kind="stable")]
    return by_class[np.argsort(depth, kind="stable")], len(counts)


def _record(pool: Dataset, testing: NDArray[np.intp]) -> dict[str, str]:
    mask = np.zeros(len(pool), bool)
    mask[testing] = True
    packed = base64.b64encode(np.packbits(mask).tobytes()).decode()
    return {"inputs_sha256": _fingerprint(pool), "mask": packed}


def _fingerprint(dataset: Dataset) -> str:
    values: NDArray[Any] = np.ascontiguousarray(dataset.X)
    return hashlib.sha256(values.data).hexdigest()
