"""Copies a fitted estimator between scikit-learn's classes and ours."""

import copy
import math
from typing import Any

import numpy as np
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils.validation import check_is_fitted


def converted(source: Any, kind: type) -> Any:
    """A new `kind` with the parameters that it has in common with `source`, and its attributes."""
    check_is_fitted(source)
    target = kind()
    known = target.get_params()
    shared = {name: value for name, value in source.get_params().items() if name in known}
    fitted = {name: value for name, value in vars(source).items() if name.endswith("_")}
    vars(target).update(copy.deepcopy(shared | fitted))
    return target


def to_sklearn(source: Any, kind: type) -> Any:
    if source.activation not in ("identity", "logistic", "tanh", "relu"):
        raise ValueError(f"scikit-learn has no {source.activation}, so it cannot run this network")
    target = converted(source, kind)
    vars(target).pop("validation_loss_curve_", None)
    if target.loss in ("absolute_error", "huber"):
        target.loss = "squared_error"  # predictions are the same
    # Its predict and partial_fit rely on these, and no public call sets them without training.
    if hasattr(target, "classes_"):
        multilabel = target.out_activation_ == "logistic" and target.n_outputs_ > 1
        examples = np.eye(2, target.n_outputs_, dtype=int) if multilabel else target.classes_
        target._label_binarizer = LabelBinarizer().fit(examples)
    target._no_improvement_count = 0
    target._best_coefs, target._best_intercepts = copy.deepcopy((target.coefs_, target.intercepts_))
    if not hasattr(target, "loss_curve_"):
        target.loss_curve_, target.best_loss_ = [], math.inf
    return target
