"""The drop-in for scikit-learn's MLPRegressor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import neural_network
from sklearn.base import RegressorMixin
from sklearn.utils.metaestimators import available_if

from fastnn._utils.checks import one_of
from fastnn._utils.pickling import public
from fastnn.sklearn.arrays import check_inputs, read_targets
from fastnn.sklearn.base import BaseMLP

_OUTPUT_FOR = {
    "squared_error": "identity",
    "poisson": "exp",
    "absolute_error": "identity",
    "huber": "identity",
}


@public("fastnn.sklearn")
@dataclass(eq=False, repr=False)
class MLPRegressor(RegressorMixin, BaseMLP):  # type: ignore[misc]
    """A dense network that estimates one value per row, or several.

    It takes every parameter of `sklearn.neural_network.MLPRegressor`, with the same meaning and
    default, and has the same methods and attributes. Only the additions are listed here.

    Parameters
    ----------
    loss : str
        Also "absolute_error", which estimates the median, and "huber".
    activation, dropout, weight_decay, monitor, restore_best, dtype, n_threads, precision
        As in `fastnn.sklearn.MLPClassifier`.

    Attributes
    ----------
    validation_loss_curve_, mlp_
        As in `fastnn.sklearn.MLPClassifier`.
    """

    loss: str = "squared_error"
    hidden_layer_sizes: int | Sequence[int] = (100,)
    activation: str = "relu"

    _counterpart = neural_network.MLPRegressor

    @available_if(BaseMLP._has_partial_fit)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train for one epoch on these rows."""
        return self._partial_fit(X, y, sample_weight)

    def predict(self, X: Any) -> NDArray[Any]:
        """The estimates, of shape (n_samples,) or (n_samples, n_outputs)."""
        outputs = self._outputs(self._current().model, check_inputs(self, X))
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The R² of `predict`."""
        return float(super().score(X, read_targets(self, y), sample_weight))

    def _learn_targets(
        self, given: Any, y: NDArray[Any], incremental: bool, classes: Any
    ) -> tuple[int, str]:
        return y.shape[1] if y.ndim == 2 else 1, _OUTPUT_FOR[self._engine_loss()]

    def _check_targets(self, y: NDArray[Any], incremental: bool, classes: Any) -> None:
        if (output := _OUTPUT_FOR[self._engine_loss()]) != self.out_activation_:
            raise ValueError(
                f"the loss {self.loss} trains {output} outputs, but out_activation_ is "
                f"{self.out_activation_}: fit afresh, without warm_start"
            )

    def _engine_loss(self) -> str:
        return one_of("loss", self.loss, _OUTPUT_FOR)

    def _loss_scales(self) -> tuple[float, float]:
        # scikit-learn descends half the sum over the outputs, and reports half their mean.
        squared = self.loss == "squared_error"
        return (0.5, 1 / np.size(self.intercepts_[-1])) if squared else (1.0, 1.0)

    def _for_engine(self, y: NDArray[Any]) -> NDArray[Any]:
        width = np.size(self.intercepts_[-1])
        if y.ndim == 1 and width > 1:  # the engine would take it for labels
            raise ValueError(f"y has 1 column, but the network has {width} outputs")
        return y
