import itertools

import numpy as np
import pytest

from fastnn import data
from fastnn._utils.copies import row_hashes
from fastnn.data.held_out import unseen_rows


def noise(rows, seed=0):
    random = np.random.default_rng(seed)
    return data.from_arrays(random.normal(size=(rows, 5)), random.integers(0, 2, rows))


def cases(dataset):
    return set(map(tuple, dataset.X.tolist()))


def test_hashes_are_those_that_model_files_hold():
    X = np.array([[0.0, 2, 3], [-0.0, 2, 3], [0, 2.5, 3], [2, 0, 3]])
    assert row_hashes(X, "float64")[0] == 17504224125636688127
    for dtype in "float64", "uint8":
        first, same, *others = row_hashes(X, dtype)
        assert first == same == row_hashes(X[:1].astype("uint8"), dtype)
        assert first not in others


@pytest.mark.parametrize(
    "rows",
    [np.tile(np.arange(300), 3), np.tile(np.arange(300), 20), np.r_[:300, np.repeat([0, 1], 60)]],
)
def test_copies_stay_in_one_set(rows):
    splits = data.split(noise(300).take(rows))
    sets = splits.train, splits.validation, splits.test
    assert sum(map(len, sets)) == len(rows)
    assert sum(len(cases(part)) for part in sets) == 300
    assert 0.15 <= len(splits.test) / len(rows) + 0.002 < 0.2


@pytest.mark.parametrize(
    ("table", "times"),
    [
        (list(itertools.product([0, 1], repeat=2)), 25),
        (list(itertools.product([0, 1], repeat=8)), 12),
        (noise(12).X, 30),
        (np.eye(100), 12),
        (np.c_[np.eye(50), np.arange(50) % 7], 20),
        (np.arange(80)[:, None], 12),
        ([[*day, *hour] for day in np.eye(7) for hour in np.eye(24)], 12),
    ],
)
def test_a_few_cases_are_all_trained_on(table, times):
    X = np.tile(table, (times, 1))
    dataset = data.from_arrays(X, X[:, 0] > 0)
    splits = data.split(dataset)
    assert cases(splits.train) == cases(dataset)
    assert len(unseen_rows(splits.test, splits.held_out)) == len(splits.test) > 0


@pytest.mark.parametrize("rows", [np.arange(100)[::-1], np.arange(30)])
def test_a_test_set_of_training_rows_is_refused(rows):
    with pytest.raises(data.DataError, match="very examples"):
        data.split(data.Data(noise(100), noise(100).take(rows)))


@pytest.mark.parametrize(
    ("table", "times"),
    [
        (noise(60).X, 10),
        (noise(60).X, 30),
        (noise(100).X.round(1), 20),
        (np.random.default_rng(0).integers(0, 100, (100, 8)), 20),
    ],
)
def test_copies_of_a_small_table_of_measurements_stay_together(table, times):
    X = np.tile(table, (times, 1))
    splits = data.split(data.from_arrays(X, X[:, 0] > 0))
    assert not cases(splits.train) & cases(splits.test)


def test_a_copy_in_single_precision_is_a_copy_and_close_timestamps_are_not():
    dataset = noise(100)
    copy = data.from_arrays(dataset.X[::-1].astype("float32"), dataset.y)
    with pytest.raises(data.DataError, match="very examples"):
        data.split(data.Data(dataset, copy))
    with pytest.raises(data.DataError, match="very examples"):
        unseen_rows(copy, data.split(dataset).held_out)
    early, late = (
        data.from_arrays(1.7e9 + np.arange(50) + gap, dataset.y[:50]) for gap in (0, 0.5)
    )
    assert len(data.split(data.Data(early, late)).test) == 50


def test_a_few_copies_among_many_discrete_rows_stay_together():
    X = np.random.default_rng(0).integers(0, 10, (1000, 12))[np.r_[:1000, :200]]
    splits = data.split(data.from_arrays(X, X[:, 0] > 4))
    assert not cases(splits.train) & cases(splits.test)


def test_copies_are_left_out_of_a_test_set():
    splits = data.split(data.Data(noise(100).take(np.arange(80)), noise(100).take(np.r_[70:100])))
    assert (splits.test.rows.tolist(), splits.n_copies) == (list(range(80, 100)), 10)


def test_a_large_training_set_is_recognised_from_a_sample():
    dataset = noise(30_000)
    record = data.split(dataset, test=0).held_out
    assert len(str(record)) < 50_000
    assert len(unseen_rows(noise(1000, seed=1), record)) == 1000
    with pytest.raises(data.DataError, match="about 100% of its rows"):
        unseen_rows(dataset.take(np.arange(500)), record)
