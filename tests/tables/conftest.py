import pytest

from fastnn.tables import fit
from tests.tables.shop import grades, shop


@pytest.fixture(scope="module")
def regression():
    return fit(*shop(), "regression", effort=2)


@pytest.fixture(scope="module")
def classifier():
    X, y = shop()
    return fit(X, grades(y), "classification", effort=2)
