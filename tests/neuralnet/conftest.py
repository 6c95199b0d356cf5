import random

import pytest

from fastnn import neuralnet, reference


@pytest.fixture(params=[reference, neuralnet], ids=["reference", "compiled"])
def module(request):
    """Each of the two implementations of the article's interface."""
    return request.param


@pytest.fixture(autouse=True)
def seeded():
    random.seed(1)
