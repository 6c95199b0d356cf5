import warnings

import pytest
from sklearn.exceptions import ConvergenceWarning


@pytest.fixture(autouse=True)
def _short_fits_are_meant():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Stochastic|lbfgs failed", ConvergenceWarning)
        yield
