"""The drop-in for scikit-learn's MLPClassifier."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse, special
from sklearn import neural_network
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import type_of_target, unique_labels

from fastnn._utils.pickling import public
from fastnn.mlp import MLP
from fastnn.mlp.head import ClassWeight
from fastnn.mlp.predictor import both_probabilities, largest_outputs
from fastnn.sklearn.arrays import check_inputs, read_targets
from fastnn.sklearn.base import BaseMLP

_BOTH_SIGNS = np.array([-1, 1], np.float32)
# Below this, a float32 probability is near underflow, and its logarithm comes from the logits.
_LEAST_PROBABILITY = 1e-30


@public("fastnn.sklearn")
@dataclass(eq=False, repr=False)
class MLPClassifier(ClassifierMixin, BaseMLP):  # type: ignore[misc]
    """A dense network for binary, multiclass and multilabel targets.

    It takes every parameter of `sklearn.neural_network.MLPClassifier`, with the same meaning and
    default, and has the same methods and attributes. Only the additions are listed here.

    Parameters
    ----------
    activation : str
        Also "leaky_relu", "gelu", "silu" and "softplus".
    dropout : float or sequence of float, default=0.0
        The fraction of each hidden layer's outputs that is zeroed in training.
    weight_decay : float, default=0.0
        Each step takes this times the learning rate off every weight, as in AdamW.
    monitor : {"score", "loss"}, default="score"
        What `early_stopping` watches on the validation data.
    restore_best : bool, default=True
        Whether `early_stopping` ends with the weights of the best epoch.
    dtype : {"float32", "float64"}, optional
        The type of the weights and results. By default it follows the input.
    n_threads : int, optional
        The most threads to use. Results do not depend on it.
    precision : {"float32", "bfloat16"}, default="float32"
        As in `fastnn.MLP.fit`. With bfloat16 the weights are float32, whatever the input.
    class_weight : "balanced" or mapping from label to weight, optional
        Multiplies `sample_weight`.
    label_smoothing : float, default=0.0
        The fraction of each target that is spread evenly over the classes.

    Attributes
    ----------
    validation_loss_curve_ : list of float or None
        The loss on the validation data after each epoch, without the L2 penalty.
    mlp_ : fastnn.MLP
        The underlying model.
    """

    hidden_layer_sizes: int | Sequence[int] = (100,)
    activation: str = "relu"
    _: KW_ONLY
    class_weight: ClassWeight = None
    label_smoothing: float = 0.0

    loss = "log_loss"
    _counterpart = neural_network.MLPClassifier
    _sparse_targets = False

    @available_if(BaseMLP._has_partial_fit)  # type: ignore[untyped-decorator]
    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        classes: ArrayLike | None = None,
    ) -> Self:
        """Train for one epoch on these rows. The first call needs all the `classes` to come."""
        if isinstance(self.class_weight, str):
            raise ValueError(
                "partial_fit needs class_weight as a mapping: one batch cannot show the balance. "
                "sklearn.utils.class_weight.compute_class_weight gives the numbers"
            )
        return self._partial_fit(X, y, sample_weight, classes)

    def predict(self, X: Any) -> Any:
        """One of `classes_` per row or, for multilabel targets, 0 or 1 per row and class."""
        model = self._current().model
        X = check_inputs(self, X)
        if model.sizes[-1] == 1:  # there may be only one class
            return self.classes_.take(model.logits(X)[:, 0] > 0, mode="clip")
        if self.out_activation_ != "logistic":
            return self.classes_[largest_outputs(model, X)]
        present = (model.logits(X) > 0).astype(int)
        return sparse.csr_matrix(present) if self._sparse_targets else present

    def predict_proba(self, X: Any) -> NDArray[Any]:
        """Each class's probability, of shape (n_samples, n_classes)."""
        model = self._current().model
        X = check_inputs(self, X)
        if model.sizes[-1] > 1:
            return self._outputs(model, X)
        if self.out_activation_ == "logistic":
            return both_probabilities(self._logits(model, X))
        outputs = self._outputs(model, X)
        return np.hstack([1 - outputs, outputs])

    def predict_log_proba(self, X: Any) -> NDArray[Any]:
        """The logarithm of `predict_proba`, finite even where that rounds to zero."""
        probabilities = self.predict_proba(X)
        result: NDArray[Any] = np.log(np.maximum(probabilities, _LEAST_PROBABILITY))
        small = probabilities < _LEAST_PROBABILITY
        if small.any():
            logits = self.logits(X)
            if self.out_activation_ != "logistic":
                exact = special.log_softmax(logits, axis=1)
            else:
                exact = special.log_expit(logits * _BOTH_SIGNS if logits.shape[1] == 1 else logits)
            result[small] = exact[small]
        return result

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy of `predict`."""
        return float(super().score(X, read_targets(self, y), sample_weight))

    def _learn_targets(
        self, given: Any, y: NDArray[Any], incremental: bool, classes: Any
    ) -> tuple[int, str]:
        self._sparse_targets = sparse.issparse(given)
        self.classes_: NDArray[Any] = _first_classes(classes) if incremental else unique_labels(y)
        if y.ndim == 1:
            return (len(self.classes_), "softmax") if len(self.classes_) > 2 else (1, "logistic")
        if type_of_target(y) != "multilabel-indicator":
            raise ValueError("Multioutput target data is not supported, except as 0 or 1 per label")
        if y.shape[1] != len(self.classes_):
            raise ValueError(f"y has {y.shape[1]} columns, but classes has {len(self.classes_)}")
        return y.shape[1], "logistic"

    def _check_targets(self, y: NDArray[Any], incremental: bool, classes: Any) -> None:
        if not hasattr(self, "classes_"):  # the weights were assigned by hand
            self.classes_ = _first_classes(classes) if incremental else unique_labels(y)
        elif not incremental and not np.array_equal(shown := unique_labels(y), self.classes_):
            raise ValueError(  # scikit-learn's words, which callers match on
                "warm_start can only be used where `y` has the same classes as in the previous "
                f"call to fit. Previously got {self.classes_}, `y` has {shown}"
            )
        elif classes is not None and not (
            np.array_equal(classes, self.classes_)
            or np.array_equal(np.unique(classes), self.classes_)
        ):
            raise ValueError(f"classes={classes!r} differs from the earlier {self.classes_!r}")

    def _is_multilabel(self) -> bool:
        return self.out_activation_ == "logistic" and np.size(self.intercepts_[-1]) > 1

    def _engine_loss(self) -> str:
        binary = np.size(self.intercepts_[-1]) == 1 or self._is_multilabel()
        return "binary_cross_entropy" if binary else "cross_entropy"

    def _for_engine(self, y: NDArray[Any]) -> NDArray[Any]:
        if (y.ndim == 2) != self._is_multilabel():
            wanted = "one label per row" if y.ndim == 2 else "a column per label"
            raise ValueError(f"y must have {wanted}, as it had when the network was made")
        if len(self.classes_) > 1:
            if y.ndim == 1 and y.dtype.kind == "f" and (y != np.floor(y)).any():
                raise ValueError("Unknown label type: y holds continuous values or NaN")
            return self._storable(y)
        if (y != self.classes_[0]).any():
            raise ValueError(f"y has labels other than the one known, {self.classes_[0]!r}")
        return np.zeros(len(y), int)

    def _target_options(self) -> dict[str, Any]:
        class_weight = self.class_weight if len(self.classes_) > 1 else None
        return {"class_weight": class_weight, "label_smoothing": self.label_smoothing}

    def _label(self, model: MLP) -> None:
        classes = getattr(self, "classes_", ())
        if len(classes) > 1 and not self._is_multilabel():
            labels = self._storable(self.classes_)
            if model.labels is None or model.labels.tolist() != labels.tolist():
                model.labels = labels

    def _storable(self, labels: NDArray[Any]) -> NDArray[Any]:
        """An MLP's labels must fit in a model file, so dates go to it as text."""
        dates = labels.dtype.kind in "mM"
        return labels.astype(self.classes_.dtype).astype(str) if dates else labels

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def _first_classes(classes: Any) -> NDArray[Any]:
    if classes is None:
        raise ValueError("classes must be passed on the first call to partial_fit")
    return np.asarray(unique_labels(classes))
