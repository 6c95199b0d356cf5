import pytest

from tests.pitfalls.interfaces import INTERFACES


@pytest.fixture(params=INTERFACES)
def interface(request):
    return INTERFACES[request.param]
