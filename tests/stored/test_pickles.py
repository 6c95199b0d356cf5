"""Pickles of every release open, predict as they did, and carry on training."""

import pickle
from pathlib import Path

import pytest

from tests.helpers import assert_close
from tests.stored.models import MODELS

FIXTURES = sorted(Path(__file__).parent.glob("pickles-*/*.pickle"))


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_pickle_behaves_as_when_it_was_written(path):
    model, (expected_facts, expected_arrays) = pickle.loads(path.read_bytes())
    facts, arrays = MODELS[path.stem][1](model)
    assert facts == expected_facts
    for array, expected in zip(arrays, expected_arrays, strict=True):
        assert_close(array, expected, 1e-6)
