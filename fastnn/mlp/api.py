"""The class that users call: training and prediction."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fastnn._utils.checks import dropout_rates, non_negative, whole_number
from fastnn._utils.locking import exclusive
from fastnn._utils.pickling import public
from fastnn.mlp import calibration, derivatives
from fastnn.mlp.batches import Examples
from fastnn.mlp.head import ClassWeight
from fastnn.mlp.history import History
from fastnn.mlp.losses import Loss, Quantile
from fastnn.mlp.model import Model
from fastnn.mlp.optimizers import Optimizer, choose_optimizer
from fastnn.mlp.parameters import biases_of, initialize, weights_of
from fastnn.mlp.schedules import Schedule, check_schedule, learning_rates
from fastnn.mlp.stopping import EarlyStopping, StoppingMonitor
from fastnn.mlp.training import (
    Descent,
    Gradient,
    Observer,
    in_bfloat16,
    problem_of,
    progress_bar,
    run_epochs,
)

if TYPE_CHECKING:  # Loaded on first use, as files are, to keep `import fastnn` quick.
    from fastnn.mlp.distortion import Distortion
    from fastnn.mlp.frozen import FrozenMLP

_DEFAULT_VALIDATION = 0.1


@public("fastnn")
class MLP(Model):
    """A dense neural network.

    Parameters
    ----------
    sizes : sequence of int
        The width of the input, of each hidden layer if any, and of the output.
    activation : str or sequence of str
        identity, sigmoid, tanh, relu, leaky_relu, gelu, silu or softplus: one name, or one per
        hidden layer.
    loss : str, Huber or Quantile
        cross_entropy (softmax output), binary_cross_entropy (sigmoid outputs), squared_error,
        absolute_error, huber or poisson (exp outputs). Summed over outputs, averaged over rows.
    output : str, optional
        With a loss that has no output function of its own, an activation for the outputs.
    dtype : {"float32", "float64"}
    seed : int or None
        Fixes the initial weights, the shuffling and the dropout. None draws a fresh one.
    n_threads : int, optional
        The most threads to use. Results do not depend on it.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activation: str | Sequence[str] = "relu",
        loss: Loss = "cross_entropy",
        output: str | None = None,
        dtype: DTypeLike = "float32",
        seed: int | None = 0,
        n_threads: int | None = None,
    ) -> None:
        super().__init__(sizes, activation, loss, output, dtype)
        self.n_threads = n_threads
        seed = None if seed is None else whole_number("seed", seed, least=0)
        self._trainer_state.random.state = initialize(self._network, self.activations, seed)
        self._initial_checksum = self._checksum()

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        epochs: int | None = None,
        batch_size: int | None = None,
        optimizer: Optimizer | str | None = None,
        shuffle: bool = True,
        validation: tuple[Any, ...] | float | None = None,
        *,
        learning_rate: float | None = None,
        schedule: Schedule | None = None,
        sample_weight: ArrayLike | None = None,
        class_weight: ClassWeight = None,
        dropout: float | Sequence[float] = 0.0,
        l2: float = 0.0,
        weight_decay: float = 0.0,
        label_smoothing: float = 0.0,
        distortion: "Distortion | None" = None,
        early_stopping: EarlyStopping | bool | None = None,
        callback: Callable[[History], object] | None = None,
        progress: bool = False,
        precision: str = "float32",
    ) -> History:
        """Train, continuing from where any earlier fit ended.

        A fresh model without a scaling sets one itself, if the inputs or a regression's targets
        are too far from unit scale to learn from.

        Parameters
        ----------
        X : array-like, data frame or SciPy sparse matrix
        y : array-like
            A vector of labels, a matrix of targets or, for one regression output, its values.
        epochs : int, optional
            By default enough for 3,000 steps, but from 10 to 1,000.
        batch_size : int, optional
            By default a fiftieth of the rows, but from 16 to 200.
        optimizer : SGD, Adam, "sgd" or "adam", optional
            By default the last one used, or Adam at 0.003. Another kind starts with fresh state.
        shuffle : bool
            Take the rows in a new order in each epoch.
        validation : float, (X, y) or (X, y, sample_weight), optional
            Evaluated after each epoch. A number is the fraction of the rows to hold out.
            Quantiles are calibrated on it, so for them it is 0.2 unless `epochs` is under 10.
        learning_rate : float, optional
            In place of the optimiser's own.
        schedule : "constant", "step", "cosine" or function, optional
            A factor on the learning rate, given the fraction of this fit's steps already taken.
            Constant by default, but cosine without `epochs` and without an optimiser object.
        sample_weight : array-like, optional
            Training minimises the weighted mean of the rows' losses.
        class_weight : "balanced" or mapping from label to weight, optional
        dropout : float or sequence of float
            The fraction of each hidden layer's outputs that is zeroed in training.
        l2 : float
            Adds ``l2 / 2 * sum(W**2)`` to a batch's summed loss, like scikit-learn's `alpha`.
        weight_decay : float
            Each step takes ``learning_rate * weight_decay`` of every weight, as in AdamW.
        label_smoothing : float
            The fraction of each target that is spread evenly over the classes.
        distortion : Distortion, optional
            Warps the training images, whose shape must be in `image_shape`.
        early_stopping : EarlyStopping or True, optional
            True holds out a tenth of the rows, unless there is a `validation`.
        callback : function, optional
            Gets the history after each epoch, and stops training by returning True.
        progress : bool
            Show a bar on standard error.
        precision : {"float32", "bfloat16"}
            bfloat16 rounds the operands of large products, on processors that multiply it faster.
            The weights, the sums and the optimiser stay float32.

        Raises
        ------
        DivergenceError
            If the loss or a weight stops being finite. The last finite epoch's weights remain.
        """
        anneals = epochs is None and not isinstance(optimizer, Optimizer)
        function = check_schedule(schedule or ("cosine" if anneals else "constant"))
        optimizer = choose_optimizer(optimizer, learning_rate, self._trainer_state.optimizer)
        if isinstance(early_stopping, bool):
            if early_stopping and validation is None:
                is_quantile = isinstance(self.loss, Quantile)
                validation = calibration.HELD_OUT if is_quantile else _DEFAULT_VALIDATION
            early_stopping = EarlyStopping() if early_stopping else None
        _check_parts(validation, early_stopping, callback, distortion)
        dropout_per_layer = dropout_rates(dropout, len(self._activations))
        l2, weight_decay = non_negative("l2", l2), non_negative("weight_decay", weight_decay)
        bfloat16 = in_bfloat16(precision, self.dtype)
        with exclusive(self):
            examples = Examples(
                self,
                X,
                y,
                sample_weight,
                class_weight=class_weight,
                label_smoothing=label_smoothing,
                shuffled=shuffle,
                training=True,
                auto_scale=self._is_fresh(),
                one_pass=epochs == 1,
            )
            inputs, rows, held_out = examples.inputs, None, None
            if validation is None and calibration.needs_held_out_rows(examples, epochs):
                validation = calibration.HELD_OUT
            if isinstance(validation, tuple | list):
                held_out = examples.for_validation(*validation)
            elif validation:
                rows, held_out = examples.hold_out(validation)
            if distortion is not None:
                inputs = distortion._of(inputs, self.image_shape)
            count = examples.rows if rows is None else len(rows)
            batch_size, epochs = batch_and_epochs(count, batch_size, epochs)
            steps = math.ceil(count / batch_size)
            rates = learning_rates(optimizer.learning_rate, function, epochs, steps)
            shuffle = shuffle and steps > 1  # the order within a single batch changes nothing
            plan = ((self._shuffled(rows, count) if shuffle else rows, rate) for rate in rates)
            # All is checked: only from here on does the model change.
            descent = Descent(
                problem_of(self, inputs, examples.targets),
                min(batch_size, count),
                optimizer,
                dropout=dropout_per_layer,
                l2=l2,
                weight_decay=weight_decay,
                bfloat16=bfloat16,
            )
            self._head, self._features = examples.head, examples.features
            self._initial_checksum = None
            if examples.constant_inputs is not None:  # no influence, until a later fit learns some
                self.weights[0][examples.constant_inputs] = 0
            with self._observers(epochs, early_stopping, progress, callback) as observers:
                history = run_epochs(descent, epochs, plan, held_out, observers)
            if held_out and isinstance(self.loss, Quantile):
                self.biases[-1] += calibration.bias_corrections(self.loss, held_out)
            return history

    def _shuffled(self, rows: NDArray[np.int64] | None, count: int) -> NDArray[np.int64]:
        order = self._trainer_state.random.permutation(count)
        return order if rows is None else rows[order]

    @contextmanager
    def _observers(
        self, epochs: int, rule: EarlyStopping | None, progress: bool, callback: Observer | None
    ) -> Iterator[list[Observer]]:
        kept = self._network.parameters if rule and rule.restore_best else None
        monitor = (
            StoppingMonitor(rule.monitor, rule.patience, rule.tolerance, kept) if rule else None
        )
        with progress_bar(epochs) if progress else nullcontext() as bar:
            yield [observer for observer in (monitor, bar, callback) if observer is not None]
        if monitor:
            monitor.restore()

    def partial_fit(
        self, X: Any, y: ArrayLike, *, classes: ArrayLike | None = None, **options: Any
    ) -> History:
        """Train for one pass over these rows, a chunk of a stream. `options` go to `fit`.

        If the first chunk may lack a label, give them all as `classes`, or set `labels` beforehand.
        """
        if "epochs" in options:
            raise TypeError("partial_fit makes one pass, so it takes no epochs")
        if classes is not None:
            labels = np.unique(classes)
            if self.labels is None:
                self.labels = labels
            elif not np.array_equal(np.sort(self.labels), labels):
                raise ValueError(f"classes differs from the model's labels, {self.labels}")
        return self.fit(X, y, 1, **options)

    def step(
        self,
        X: Any,
        d_outputs: ArrayLike,
        optimizer: Optimizer | str | None = None,
        *,
        of: str = "outputs",
        learning_rate: float | None = None,
    ) -> None:
        """Take one step down a loss of your own.

        Parameters
        ----------
        d_outputs : array-like, shaped like ``forward(X)``
            The gradient of your total loss with respect to ``forward(X)``. Nothing is averaged.
        optimizer, learning_rate
            As in `fit`.
        of : {"outputs", "logits"}
            With "logits", the gradient is with respect to ``logits(X)``.
        """
        optimizer = choose_optimizer(optimizer, learning_rate, self._trainer_state.optimizer)
        with exclusive(self):
            derivatives.step(self, X, d_outputs, optimizer, of)

    def input_gradients(self, X: Any, d_outputs: ArrayLike, *, of: str = "outputs") -> NDArray[Any]:
        """The gradient of your loss with respect to `X`, in its own units. See `step`."""
        return derivatives.input_gradients(self, X, d_outputs, of)

    def jacobian(self, X: Any, *, of: str = "outputs") -> NDArray[Any]:
        """Each output's derivative with respect to each input: (rows, outputs, inputs)."""
        return derivatives.jacobian(self, X, of)

    def evaluate(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> tuple[float, float]:
        """The mean loss, and the accuracy or, for regression, R²."""
        return Examples(self, X, y, sample_weight).evaluate()

    def log_likelihood(self, X: Any, y: ArrayLike) -> float:
        """Σ log p(y | x) over the rows. It stays finite where a probability rounds to 0."""
        self._head.require_probabilities()
        examples = Examples(self, X, y)
        return -examples.rows * examples.evaluate()[0]

    def gradients(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, l2: float = 0.0
    ) -> tuple[float, list[NDArray[Any]], list[NDArray[Any]]]:
        """The mean loss, and its gradients with respect to the weights and to the biases."""
        network, l2 = self._network, non_negative("l2", l2)
        examples = Examples(self, X, y, sample_weight)
        gradient = Gradient(examples, l2=l2)
        loss, buffer = sum(gradient.compute()), gradient.buffer
        return loss, list(weights_of(network, buffer)), list(biases_of(network, buffer))

    def freeze(self, precision: str = "float32", calibration: Any = None) -> "FrozenMLP":
        """A copy that cannot change, and predicts faster.

        Parameters
        ----------
        precision : {"float32", "bfloat16", "int8"}
            The type of its weights. The narrower two take a half and a quarter of the room.
        calibration : like X
            For int8, some typical rows; a few hundred are enough.
        """
        from fastnn.mlp.frozen import freeze

        return freeze(self, precision, calibration)

    def save(self, path: str | os.PathLike[str], training_state: bool = False) -> None:
        """Write a safetensors file, atomically. With `training_state`, training resumes exactly."""
        from fastnn.mlp import storage

        storage.save(self, path, training_state)


def from_parameters(
    weights: Sequence[NDArray[Any]],
    biases: Sequence[NDArray[Any]],
    activation: str,
    loss: str,
    dtype: DTypeLike,
) -> MLP:
    """A model with copies of these parameters, without the cost of drawing random ones first."""
    model = MLP.__new__(MLP)
    sizes = [len(weights[0]), *(matrix.shape[1] for matrix in weights)]
    Model.__init__(model, sizes, activation, loss, None, dtype)
    model.weights, model.biases = weights, biases
    return model


def _check_parts(
    validation: object, early_stopping: object, callback: object, distortion: object
) -> None:
    if isinstance(validation, Real):
        if isinstance(validation, bool) or not 0 <= float(validation) < 1:
            raise ValueError(f"a validation fraction must be between 0 and 1, not {validation!r}")
    elif validation is not None and not (
        isinstance(validation, tuple | list) and len(validation) in (2, 3)
    ):
        raise TypeError("validation must be a fraction, (X, y) or (X, y, sample_weight)")
    if not isinstance(early_stopping, EarlyStopping | None):
        raise TypeError(
            f"early_stopping must be True or a fastnn.EarlyStopping, not {early_stopping!r}"
        )
    if early_stopping and not validation:
        raise ValueError("early_stopping needs validation data")
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function, not {callback!r}")
    if distortion is not None:
        from fastnn.mlp.distortion import Distortion

        if not isinstance(distortion, Distortion):
            raise TypeError(f"distortion must be a fastnn.Distortion, not {distortion!r}")


def batch_and_epochs(
    rows: int,
    batch_size: int | None,
    epochs: int | None,
    *,
    largest_batch: int = 200,
    steps: int = 3000,
    fewest_epochs: int = 10,
) -> tuple[int, int]:
    """Whichever is None is chosen: a fiftieth of the rows, and enough epochs for `steps` steps."""
    if batch_size is None:
        batch_size = min(max(rows // 50, 16), largest_batch)
    batch_size = whole_number("batch_size", batch_size)
    if epochs is None:
        epochs = min(max(math.ceil(steps / math.ceil(rows / batch_size)), fewest_epochs), 1000)
    return batch_size, whole_number("epochs", epochs)
