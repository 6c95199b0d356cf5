from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastnn import data


def numbered(y):
    return data.from_arrays(np.arange(len(y)), y)


@given(st.lists(st.integers(4, 300), min_size=1, max_size=6), st.integers(0, 99))
def test_sets_are_disjoint_whole_and_stratified(counts, seed):
    dataset = numbered(np.repeat(np.arange(len(counts)), counts))
    splits = data.split(dataset, validation=0.2, test=0.25, seed=seed)
    sets = splits.train, splits.validation, splits.test
    assert sorted(np.concatenate([part.X[:, 0] for part in sets])) == list(range(len(dataset)))
    for part, share in zip(sets, (0.55, 0.2, 0.25), strict=True):
        assert (dataset.y[part.X[:, 0]] == part.y).all()
        found = np.bincount(part.y, minlength=len(counts))
        assert np.abs(found - share * np.array(counts)).max() <= 2


def test_seed_decides():
    dataset = numbered(np.linspace(0, 1, 100))
    first, again, other = (data.split(dataset, seed=seed).test.rows.tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_rare_class_stays_in_training():
    splits = data.split(numbered(["common"] * 20 + ["rare"]), validation=0.45, test=0.45)
    assert "rare" in splits.train.y


def test_own_test_set_is_untouched_and_default_sizes_are_capped():
    train, test = numbered(np.arange(60_000) % 10), data.from_arrays([-1, -2], [1, 2])
    splits = data.split(data.Data(train, test))
    assert (len(splits.train), len(splits.validation), splits.test) == (55_000, 5_000, test)
    with pytest.raises(ValueError, match="test set of its own"):
        data.split(data.Data(train, test), test=0.1)


def test_too_few_examples():
    with pytest.raises(data.DataError, match="4 examples of 3 classes are too few"):
        data.split(numbered(["a", "b", "c", "a"]))


def test_held_out_rows_are_found_again_in_the_same_data_only():
    dataset = numbered(np.arange(50) % 2)
    splits = data.split(dataset)
    assert data.held_out_rows(dataset, splits.held_out).rows.tolist() == splits.test.rows.tolist()
    assert data.held_out_rows(replace(dataset, X=dataset.X + 1), splits.held_out) is None


def test_a_test_set_of_unknown_labels_is_refused():
    test = data.from_arrays([-1, -2], ["a.", "b."])
    with pytest.raises(data.DataError, match=r"knows none .* 'a\.'; its own are \['a', 'b'\]"):
        data.split(data.Data(numbered(["a", "b"] * 10), test))
