"""scikit-learn's checks of X and y, passed by where the input is plainly in order.

Its checks cost far more than predicting a row or learning from a small batch. Bad values
are left to the engine, which looks for them anyway and names the row.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils.validation import check_array, check_X_y, column_or_1d, validate_data

from fastnn._utils.checks import are_missing, refuse_masked, refuse_rows
from fastnn._utils.frames import as_array, as_frame
from fastnn.mlp.inputs import check_sparse_structure

# The engine reads all these in place; anything else becomes the first.
_READABLE = ["float64", "float32", "int64", "int32", "int16", "int8", "uint16", "uint8", "bool"]
_CHECKS = {
    "accept_sparse": ["csr", "csc"],
    "dtype": [np.dtype(name) for name in _READABLE],
    "ensure_all_finite": False,
}


def check_inputs(estimator: Any, X: Any) -> Any:
    """X for a fitted estimator, as a matrix of numbers."""
    names_checked = False
    if type(X) is not np.ndarray:
        X, names_checked = _read_frame(estimator, X, reset=False)
    if _is_plain(estimator, X, names_checked):
        return X
    if issparse(X) and X.format == "bsr":  # scikit-learn is about to convert it
        check_sparse_structure(X)
    if not names_checked:
        return validate_data(estimator, X, reset=False, **_CHECKS)
    return check_array(X, input_name="X", estimator=estimator, **_CHECKS)


def check_examples(estimator: Any, X: Any, y: Any, reset: bool) -> tuple[Any, NDArray[Any]]:
    """X, and y as a dense vector or a matrix of several columns. `reset` records their columns."""
    X, names_checked = _read_frame(estimator, X, reset)
    y = read_targets(estimator, y, reset)
    if not reset and _is_plain(estimator, X, names_checked):
        targets = np.asarray(y)
        in_shape = targets.ndim == 1 or (targets.ndim == 2 and targets.shape[1] > 1)
        if in_shape and len(targets) == len(X):
            return X, targets
    check_sparse_structure(X)
    if names_checked:
        X, y = check_X_y(X, y, multi_output=True, estimator=estimator, **_CHECKS)
    else:
        X, y = validate_data(estimator, X, y, reset=reset, multi_output=True, **_CHECKS)
    if issparse(y):
        y = y.toarray()
    return X, column_or_1d(y, warn=True) if y.ndim == 2 and y.shape[1] == 1 else y


def read_targets(estimator: Any, y: Any, reset: bool = False) -> Any:
    """A data frame of several targets in the order of the first one seen; any other y as it is."""
    refuse_gaps(y)
    if isinstance(y, list | tuple) and any(type(one) is float and one != one for one in y):
        raise ValueError("Input y contains NaN.")  # Among text, NumPy would make it a label.
    frame = None if type(y) is np.ndarray else as_frame(y, "y")
    is_named = frame is not None and len(frame.names) > 1
    if reset:
        estimator._target_columns = frame.names if frame and is_named else None
    if frame and is_named and estimator._target_columns not in (None, frame.names):
        return np.ascontiguousarray(frame.numbers(estimator._target_columns))
    return y


def refuse_gaps(y: Any) -> None:
    """Refuse masked targets, and name the first missing value in a series or a frame of them.

    scikit-learn would take the nulls of an Arrow dictionary column for one of its categories.
    """
    refuse_masked("y", y)
    if hasattr(y, "to_numpy") or hasattr(y, "schema"):
        frame = as_frame(y, "y")
        for column in map(frame.column, range(len(frame.names))) if frame else [as_array(y)]:
            if column.dtype.kind in "Of":
                refuse_rows("y", ~are_missing(column), "is missing or NaN")


def _read_frame(estimator: Any, X: Any, reset: bool) -> tuple[Any, bool]:
    """A data frame as a matrix, or else X as it is; and whether its names and width are checked."""
    frame = None
    if type(X) is not np.ndarray:
        refuse_masked("X", X)
        frame = as_frame(X)
    if reset:
        estimator._columns = frame and frame.names
    if frame is None or hasattr(X, "sparse"):  # scikit-learn makes a sparse matrix of that
        return np.asarray(X) if type(X) is list else X, False
    if reset or frame.names != estimator._columns:
        # Names that are text, scikit-learn records and insists on. It overlooks any others.
        validate_data(estimator, frame.native, reset=reset, skip_check_array=True)
    return frame.numbers(estimator._columns), True


def _is_plain(estimator: Any, X: Any, names_checked: bool) -> bool:
    """Whether scikit-learn would have nothing to say about X."""
    fitted = estimator.__dict__
    if type(X) is not np.ndarray or X.ndim != 2 or X.dtype.kind not in "fiub":
        return False
    rows, width = X.shape
    is_named_alike = names_checked or "feature_names_in_" not in fitted
    return bool(rows) and width == fitted.get("n_features_in_") and is_named_alike
