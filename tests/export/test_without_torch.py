import sys

import pytest

import fastnn
from fastnn.export import from_torch, to_torch
from tests.helpers import run_python


@pytest.mark.parametrize("convert", [to_torch, from_torch])
def test_the_error_says_what_to_install(convert, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ModuleNotFoundError, match="pip install torch"):
        convert(fastnn.MLP([2, 2]))


def test_the_other_exporters_do_not_load_it():
    assert run_python("import sys, fastnn.export; print('torch' in sys.modules)") == "False"
