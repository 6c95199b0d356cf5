"""scikit-learn's MLPClassifier and MLPRegressor on the engine, and estimators for tables."""

from fastnn._utils.extras import require

require("sklearn", "scikit-learn", "fastnn.sklearn")

from fastnn.sklearn.classifier import MLPClassifier  # noqa: E402
from fastnn.sklearn.regressor import MLPRegressor  # noqa: E402
from fastnn.sklearn.tables import TableClassifier, TableRegressor  # noqa: E402

__all__ = ["MLPClassifier", "MLPRegressor", "TableClassifier", "TableRegressor"]
