"""scikit-learn's checks of X and y, passed by where the input is plainly in order.

Its checks cost far more than predicting a row or learning from a small batch. Bad values
are left to the engine, which looks for them anyway and names the row.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils.validation import column_or_1d, validate_data

from fastnn.mlp.inputs import check_sparse_structure

# The engine reads all these in place; anything else becomes the first.
_READABLE = ["float64", "float32", "int64", "int32", "int16", "int8", "uint16", "uint8", "bool"]
_CHECKS = {"accept_sparse": ["csr", "csc"], "dtype": [np.dtype(name) for name in _READABLE]}


def check_inputs(estimator: Any, X: Any) -> Any:
    """X for a fitted estimator, as a matrix of numbers."""
    plain = _plain_inputs(estimator, X)
    if plain is not None:
        return plain
    if issparse(X) and X.format == "bsr":  # scikit-learn is about to convert it
        check_sparse_structure(X)
    return validate_data(estimator, X, reset=False, ensure_all_finite=False, **_CHECKS)


def check_examples(estimator: Any, X: Any, y: Any, reset: bool) -> tuple[Any, NDArray[Any]]:
    """X, and y as a dense vector or a matrix of several columns. `reset` records X's features."""
    plain = None if reset else _plain_inputs(estimator, X)
    if plain is not None:
        targets = np.asarray(y)
        in_shape = targets.ndim == 1 or (targets.ndim == 2 and targets.shape[1] > 1)
        if in_shape and len(targets) == len(plain):
            return plain, targets
    check_sparse_structure(X)
    X, y = validate_data(
        estimator, X, y, reset=reset, multi_output=True, ensure_all_finite=False, **_CHECKS
    )
    if issparse(y):
        y = y.toarray()
    return X, column_or_1d(y, warn=True) if y.ndim == 2 and y.shape[1] == 1 else y


def _plain_inputs(estimator: Any, X: Any) -> NDArray[Any] | None:
    """X as an array, if scikit-learn would have nothing to say about it."""
    fitted = estimator.__dict__
    if "feature_names_in_" in fitted:
        columns = getattr(X, "columns", None)
        if (
            not hasattr(columns, "tolist")
            or X.columns.tolist() != fitted["feature_names_in_"].tolist()
        ):
            return None
        X = X.to_numpy()
    elif type(X) is list:
        X = np.asarray(X)
    if type(X) is not np.ndarray or X.ndim != 2 or X.dtype.kind not in "fiub":
        return None
    rows, width = X.shape
    return X if rows and width == fitted.get("n_features_in_") else None
