"""Files of version 2 open in every release. tests/formats has the fixture of an MLP's."""

import pickle
from pathlib import Path

import fastnn
from tests.helpers import assert_close
from tests.stored.models import use_frozen, use_table

FOLDER = Path(__file__).parent


def test_frozen_models_of_version_2():
    _, expected = pickle.loads((FOLDER / "pickles-2/frozen.pickle").read_bytes())
    paths = [
        FOLDER / f"files-2/frozen-{precision}.safetensors" for precision in ("int8", "bfloat16")
    ]
    facts, predictions = use_frozen([fastnn.load(path) for path in paths])
    assert facts == expected[0]
    assert_close(predictions, expected[1], 1e-6)


def test_models_of_tables_of_version_2():
    _, expected = pickle.loads((FOLDER / "pickles-2/table.pickle").read_bytes())
    paths = [FOLDER / f"files-2/table-{name}.safetensors" for name in ("regression", "frozen")]
    facts, predictions = use_table([fastnn.load(path) for path in paths])
    assert facts == expected[0]
    for found, wanted in zip(predictions, expected[1], strict=True):
        assert_close(found, wanted, 1e-6)
