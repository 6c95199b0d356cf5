import pytest

from fastnn import reference


@pytest.fixture(params=[reference], ids=["reference"])
def module(request):
    """Each of the two implementations of the article's interface."""
    return request.param
