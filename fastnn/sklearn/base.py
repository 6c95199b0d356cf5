"""What the two estimators share: the course of a fit, and the way to the engine."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fastnn._utils.checks import dropout_rates
from fastnn._utils.locking import exclusive
from fastnn._utils.pickling import unversioned, versioned
from fastnn.core import kernels
from fastnn.limits import check_sizes
from fastnn.mlp import MLP
from fastnn.mlp.batches import Examples
from fastnn.mlp.training import Descent, in_bfloat16, problem_of
from fastnn.sklearn import conversion
from fastnn.sklearn.arrays import check_examples, check_inputs
from fastnn.sklearn.fit_guard import guarded_fit
from fastnn.sklearn.lbfgs import minimize_loss
from fastnn.sklearn.settings import OUTPUTS, Settings, check_settings, hidden_sizes, optimizer_for
from fastnn.sklearn.stochastic import Progress, StochasticFit, batch_size_for
from fastnn.sklearn.weight_sync import WeightSync, draw_parameters, model_from


class BaseMLP(Settings, BaseEstimator):  # type: ignore[misc]
    """An estimator whose `coefs_` and `intercepts_` are views of an `MLP`."""

    hidden_layer_sizes: int | Sequence[int]
    activation: str
    loss: str
    coefs_: list[NDArray[Any]]
    intercepts_: list[NDArray[Any]]
    out_activation_: str
    _counterpart: ClassVar[type]
    _sync: WeightSync | None = None
    # The names of the data frames of the first fit, which need not have been text.
    _columns: tuple[str, ...] | None = None
    _target_columns: tuple[str, ...] | None = None

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: Any = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Train from fresh weights or, with `warm_start`, from the present ones.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array-like of shape (n_samples,), optional
        X_val, y_val, sample_weight_val : optional
            Validation data, scored after each epoch. `early_stopping` then watches it, and holds
            back none of `X`.
        """
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise ValueError("validation data needs both X_val and y_val")
        warm = bool(self.warm_start) and self.__sklearn_is_fitted__()
        with guarded_fit(self, warm):
            X, targets = self._start(X, y, warm)
            validation = None if X_val is None else (X_val, y_val, sample_weight_val)
            if self.solver == "lbfgs":
                self._fit_lbfgs(X, targets, sample_weight, validation)
            else:
                with self._stochastic(X, targets, sample_weight, validation) as solver:
                    solver.fit(warm)
        return self

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Self:
        if self.early_stopping:
            raise ValueError("partial_fit does not support early_stopping=True")
        warm = self.__sklearn_is_fitted__()
        with guarded_fit(self, warm):
            X, targets = self._start(X, y, warm, incremental=True, classes=classes)
            with self._stochastic(X, targets, sample_weight, None) as solver:
                solver.partial_fit()
        return self

    def _has_partial_fit(self) -> bool:
        if self.solver == "lbfgs":
            raise AttributeError("partial_fit needs the solver sgd or adam, not lbfgs")
        return True

    def _start(
        self, X: Any, y: Any, warm: bool, incremental: bool = False, classes: Any = None
    ) -> tuple[Any, NDArray[Any]]:
        """Check the data and, unless `warm`, draw a network for it."""
        check_settings(self)
        X, targets = check_examples(self, X, y, reset=not warm)
        if "_progress" not in vars(self):
            self._progress, self.t_ = Progress(), getattr(self, "t_", 0)
        if warm:
            self._check_targets(targets, incremental, classes)
            return X, targets
        self.n_outputs_, self.out_activation_ = self._learn_targets(
            y, targets, incremental, classes
        )
        sizes = [X.shape[1], *hidden_sizes(self.hidden_layer_sizes), self.n_outputs_]
        check_sizes(sizes)
        self.n_layers_ = len(sizes)
        # SciPy's optimiser works in float64, and scikit-learn keeps what it returns.
        single = (X.dtype == np.float32 or self.precision == "bfloat16") and self.solver != "lbfgs"
        self.coefs_, self.intercepts_ = draw_parameters(
            sizes,
            self.activation,
            self._progress.generator(self.random_state),
            np.float32 if single and self.dtype is None else np.float64,
        )
        return X, targets

    def _examples(self, model: MLP, X: Any, y: NDArray[Any], sample_weight: Any) -> Examples:
        if np.isscalar(sample_weight):
            sample_weight = np.full(len(y), sample_weight)
        return Examples(
            model,
            X,
            self._for_engine(y),
            sample_weight,
            shuffled=self.shuffle and self.solver != "lbfgs",
            training=True,
            **self._target_options(),
        )

    def _fit_lbfgs(self, X: Any, y: NDArray[Any], sample_weight: Any, validation: Any) -> None:
        if validation or self.weight_decay or np.any(self.dropout) or self.precision != "float32":
            raise ValueError(
                "precision, dropout, weight_decay and X_val need the solver sgd or adam"
            )
        model = self.mlp_
        with exclusive(model):
            examples = self._examples(model, X, y, sample_weight)
            self.loss_, self.n_iter_ = minimize_loss(examples, self, *self._loss_scales())

    @contextmanager
    def _stochastic(
        self, X: Any, y: NDArray[Any], sample_weight: Any, validation: Any
    ) -> Iterator[StochasticFit]:
        model, optimizer = self.mlp_, optimizer_for(self)
        with exclusive(model):
            examples = self._examples(model, X, y, sample_weight)
            rows, held_out = np.arange(examples.rows, dtype=np.int64), None
            if validation:
                X_val, y_val = check_examples(self, validation[0], validation[1], reset=False)
                held_out = examples.for_validation(X_val, self._for_engine(y_val), validation[2])
            elif self.early_stopping:
                fraction = self.validation_fraction
                rows, held = self._progress.split(examples, fraction, self.random_state)
                weights = None if examples.weights is None else examples.weights[held]
                held_out = examples.for_validation(X[held], self._for_engine(y[held]), weights)
            loss_scale, reported_scale = self._loss_scales()
            descent = Descent(
                problem_of(model, examples.inputs, examples.targets),
                batch_size_for(self.batch_size, len(rows)),
                optimizer,
                reported_scale,
                loss_scale=loss_scale,
                l2=self.alpha,
                weight_decay=self.weight_decay,
                dropout=dropout_rates(self.dropout, len(model.activations)),
                per_batch_weights=True,
                bfloat16=in_bfloat16(self.precision, model.dtype),
            )
            yield StochasticFit(self, self._progress, descent, rows, held_out)

    def _current(self) -> WeightSync:
        """The sync whose model computes what the attributes and parameters now describe."""
        try:
            arrays = [*self.coefs_, *self.intercepts_]
        except AttributeError:
            check_is_fitted(self)
            raise
        sync, settings = self._sync, (self.activation, self.loss, self.dtype, self.n_threads)
        if sync and sync.settings == settings and (sync.shares(arrays) or sync.equals(arrays)):
            return sync
        model = model_from(
            self.coefs_,
            self.intercepts_,
            self.activation,
            self._engine_loss(),
            self.dtype,
            sync.model if sync else None,
        )
        model.n_threads = self.n_threads
        names = self._columns or getattr(self, "feature_names_in_", ())
        model.columns = names if len(set(names)) == model.sizes[0] else None
        if len(self._target_columns or ()) == model.sizes[-1]:
            model.target_columns = self._target_columns
        self._sync = WeightSync(model, settings)
        return self._sync

    @property
    def mlp_(self) -> MLP:
        """The underlying `fastnn.MLP`, which shares its weights with `coefs_` and `intercepts_`."""
        sync = self._current()
        if not sync.shares([*self.coefs_, *self.intercepts_]):
            self._show(sync)
        self._label(sync.model)
        return sync.model

    def _show(self, sync: WeightSync) -> None:
        layers = len(sync.views) // 2
        self.coefs_, self.intercepts_ = sync.views[:layers], sync.views[layers:]

    def _outputs(self, model: MLP, X: Any) -> NDArray[Any]:
        function = OUTPUTS[self.out_activation_]
        if function == model.output and X.dtype is model.dtype:
            return model.forward(X)
        return kernels.apply(function, self._logits(model, X))

    def _logits(self, model: MLP, X: Any) -> NDArray[Any]:
        """In the wider of the model's and X's types, as NumPy would give, unless `dtype` is set."""
        logits = model.logits(X)
        if X.dtype is logits.dtype or self.dtype is not None:
            return logits
        return logits.astype(np.promote_types(X.dtype, logits.dtype), copy=False)

    def logits(self, X: Any) -> NDArray[Any]:
        """The last layer's sums before `out_activation_`, of shape (n_samples, n_outputs_)."""
        return self._logits(self._current().model, check_inputs(self, X))

    def hidden(self, X: Any) -> list[NDArray[Any]]:
        """Each hidden layer's activations, of shape (n_samples, its size)."""
        return self._current().model.hidden(check_inputs(self, X))

    @classmethod
    def from_sklearn(cls, estimator: Any) -> Self:
        """Copy a fitted estimator of scikit-learn's class of the same name."""
        if not isinstance(estimator, cls._counterpart):
            raise TypeError(
                f"expected scikit-learn's {cls._counterpart.__name__}, not {estimator!r}"
            )
        result: Self = conversion.converted(estimator, cls)
        result._show(result._current())
        return result

    def to_sklearn(self) -> Any:
        """Copy this fitted estimator into scikit-learn's class, which runs without fastnn."""
        return conversion.to_sklearn(self, self._counterpart)

    def __sklearn_is_fitted__(self) -> bool:
        return "coefs_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Views would come back as copies, so they are left out and taken from the model again."""
        state = dict(super().__getstate__())
        if sync := state.pop("_sync", None):
            state["_model"] = sync.model, sync.settings
            if sync.shares([*state.get("coefs_", ()), *state.get("intercepts_", ())]):
                state.update(coefs_=None, intercepts_=None)
        if "_progress" in state:
            state["_progress"] = vars(state["_progress"]).copy()
        return versioned(state)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unversioned(state)
        if "_model" in state:
            state["_sync"] = WeightSync(*state.pop("_model"))
        elif "_link" in state:  # as in version 1, which also holds a Progress as it is
            state["_sync"] = state.pop("_link")
        if isinstance(state.get("_progress"), dict):
            state["_progress"] = Progress(**state["_progress"])
        super().__setstate__(state)
        if self._sync and state.get("coefs_", ()) is None:
            self._show(self._sync)

    def _learn_targets(
        self, given: Any, y: NDArray[Any], incremental: bool, classes: Any
    ) -> tuple[int, str]:
        """Note a first y, as `given` and as checked; returns the outputs' count and kind."""
        raise NotImplementedError

    def _check_targets(self, y: NDArray[Any], incremental: bool, classes: Any) -> None:
        """Refuse a later y that does not suit the network."""

    def _engine_loss(self) -> str:
        return self.loss

    def _loss_scales(self) -> tuple[float, float]:
        """The factor on the engine's loss, and a further one on its reported value alone."""
        return 1.0, 1.0

    def _for_engine(self, y: NDArray[Any]) -> NDArray[Any]:
        return y

    def _target_options(self) -> dict[str, Any]:
        return {}

    def _label(self, model: MLP) -> None:
        """Give the model the estimator's classes, if there are any."""
