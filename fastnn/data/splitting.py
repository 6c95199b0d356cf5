"""Training, validation and test sets, and a record of which rows were held out."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fastnn._utils import copies
from fastnn.data import held_out
from fastnn.data.dataset import Data, DataError, Dataset
from fastnn.data.targets import encode, unknown_labels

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
    n_copies : int
        How many examples of the data's own test set were left out as copies of training examples.
    source : Data or None
        What was split, if it is a table.
    """

    train: Dataset
    validation: Dataset
    test: Dataset
    held_out: dict[str, str] | None = None
    n_copies: int = 0
    source: Data | None = field(default=None, repr=False)

    def held_out_for(self, columns: Sequence[str] | None) -> dict[str, str] | None:
        """`held_out` for a model that reads only these columns of a table."""
        if self.source is None or columns is None or tuple(columns) == self.train.columns:
            return self.held_out
        pool, own_test = (part and part.with_columns(columns) for part in self.source)
        assert pool is not None
        testing = np.flatnonzero(np.isin(pool.rows, [] if own_test else self.test.rows))
        hashes, dtype = copies.hashed(pool.codes)
        return held_out.record(pool, hashes, dtype, testing, own_test, _are_few_cases(pool, hashes))

    def __repr__(self) -> str:
        return (
            f"<Splits: {len(self.train):,} training, {len(self.validation):,} validation and "
            f"{len(self.test):,} test examples>"
        )


def split(
    data: Data | Dataset, validation: float | None = None, test: float | None = None, seed: int = 0
) -> Splits:
    """Split examples at random, keeping each class's share in every set.

    Examples with the same inputs go to the same set, unless the data has only a few possible cases.

    Parameters
    ----------
    data : Data or Dataset
        A test set that comes with the data is used, without its copies of training examples.
    validation, test : float, optional
        Shares of the examples. By default 15% each, up to 5,000 and 10,000 examples.
    seed : int
        The same seed gives the same sets.
    """
    if not isinstance(data, Data | Dataset):
        raise TypeError(
            f"split takes what data.load or data.from_arrays returns, not a {type(data).__name__}"
        )
    pool, own_test = data if isinstance(data, Data) else Data(data)
    if own_test is not None and test is not None:
        raise ValueError("the data has a test set of its own, so no test share can be chosen")
    n_validation = _count(validation, len(pool), MOST_VALIDATION)
    n_test = _count(test, len(pool), MOST_TEST) if own_test is None else 0
    order, n_reserved = _dealing_order(pool, np.random.default_rng(seed))
    if n_test + n_validation > len(pool) - n_reserved:
        classes = "" if pool.is_regression else f" of {n_reserved:,} classes"
        raise DataError(
            f"{len(pool):,} examples{classes} are too few to hold out {n_validation:,} for "
            f"validation and {n_test:,} for testing"
        )
    hashes, dtype = copies.hashed(pool.codes, pool.unused)
    few = _are_few_cases(pool, hashes)
    ends = [n_test, n_test + n_validation]
    if not few and len(copies.distinct(hashes)) < len(pool):
        order, ends = _with_copies_together(order, hashes, n_test, n_validation, n_reserved)
    testing, validating, training = map(np.sort, np.split(order, ends))
    if own_test is None:
        test_set, n_copies = pool.take(testing), 0
    else:
        own_test = own_test.with_columns(pool.columns)
        test_set = _checked_test_set(own_test, pool, hashes, dtype, few)
        n_copies = len(own_test) - len(test_set)
    record = held_out.record(pool, hashes, dtype, testing, own_test, few)
    source = Data(pool, own_test) if pool.columns and not pool.image_shape else None
    return Splits(pool.take(training), pool.take(validating), test_set, record, n_copies, source)


def _are_few_cases(pool: Dataset, hashes: copies.Hashes) -> bool:
    categories = [i for i, kind in enumerate((pool.kinds or {}).values()) if kind == "category"]
    return copies.are_few_cases(pool.codes, hashes, pool.unused, categories)


def _checked_test_set(
    test: Dataset, pool: Dataset, hashes: copies.Hashes, dtype: str, few: bool
) -> Dataset:
    if test.X.shape[1] != pool.X.shape[1]:
        raise DataError(f"the test set has {test.X.shape[1]} inputs, not {pool.X.shape[1]}")
    if not pool.is_regression:
        unknown_labels(test.y, encode(pool.y)[0])
    found = copies.row_hashes(test.codes, dtype, pool.unused)
    is_new = np.ones(len(test), bool) if few else ~np.isin(found, hashes)
    if found.sum() == hashes.sum() or not is_new.any():
        raise DataError("the test set holds the very examples of the training set")
    return test if is_new.all() else test.take(np.flatnonzero(is_new))


def _with_copies_together(
    order: NDArray[np.intp], cases: copies.Hashes, n_test: int, n_validation: int, n_reserved: int
) -> tuple[NDArray[np.intp], list[int]]:
    """Move each copy to its first row, and say where the test and validation rows then end."""
    n = len(order)
    _, first, case, sizes = np.unique(cases, True, True, True)
    place = np.argsort(order)[first]
    # What is reserved for training, or would dominate a held-out set, goes last. The test rows
    # alone never move, so that changing them changes nothing that is learnt.
    is_large = sizes > max(max(n_validation, n_test) / 2, 3 * float(np.median(sizes)))
    others = case[order[n_test:]]
    place[others[is_large[others]]] = n
    place[case[order[n - n_reserved :]]] = n
    order = np.argsort(place[case], kind="stable")
    ends = np.append(0, np.cumsum(sizes[np.argsort(place)][: np.count_nonzero(place < n)]))
    test_end = ends.take(ends.searchsorted(n_test), mode="clip")
    if test_end < n_test or (n_validation and test_end == ends[-1]):
        raise DataError(f"its {len(first):,} different examples are too few to hold any out")
    validation_end = ends.take(ends.searchsorted(test_end + n_validation), mode="clip")
    return order, [int(test_end), int(validation_end)]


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
    classes = encode(pool.y)[1][shuffled]
    counts = np.bincount(classes)
    ends = np.cumsum(counts)
    rank = np.arange(len(pool)) - np.repeat(ends - counts, counts)
    depth = (rank + 0.5) / np.repeat(counts, counts)
    depth[ends - 1] = np.inf
    by_class = shuffled[np.argsort(classes, kind="stable")]
    return by_class[np.argsort(depth, kind="stable")], len(counts)
