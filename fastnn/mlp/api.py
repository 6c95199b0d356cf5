"""The class that users call: training and prediction."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fastnn._utils.checks import dropout_rates, non_negative, whole_number
from fastnn._utils.locking import exclusive
from fastnn._utils.pickling import public
from fastnn.core.inputs import Inputs
from fastnn.core.kernels import FUNCTIONS
from fastnn.core.one_row import forward_row
from fastnn.core.predict import hidden_outputs, predict
from fastnn.mlp import storage
from fastnn.mlp.batches import Examples, output_blocks
from fastnn.mlp.head import ClassWeight
from fastnn.mlp.history import History
from fastnn.mlp.inputs import read_inputs
from fastnn.mlp.model import Model
from fastnn.mlp.optimizers import Adam, Optimizer
from fastnn.mlp.parameters import biases_of, initialize, weights_of
from fastnn.mlp.schedules import Schedule, check_schedule, learning_rates
from fastnn.mlp.stopping import EarlyStopping, StoppingMonitor
from fastnn.mlp.training import Descent, Gradient, Observer, progress_bar, run_epochs

_DEFAULT_OPTIMIZER = Adam(learning_rate=0.003)
_DEFAULT_STEPS = 3000
_IDENTITY = FUNCTIONS["identity"]


@public("fastnn")
class MLP(Model):
    """A dense neural network.

    Parameters
    ----------
    sizes : sequence of int
        The width of the input, of each hidden layer if any, and of the output.
    activation : str or sequence of str
        identity, sigmoid, tanh, relu or leaky_relu: one name, or one per hidden layer.
    loss : str
        cross_entropy (softmax output), binary_cross_entropy (sigmoid outputs), squared_error,
        absolute_error or poisson (exp outputs). Summed over outputs and averaged over the batch.
    output : str, optional
        With squared_error or absolute_error, an activation for the outputs.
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
        loss: str = "cross_entropy",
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
        optimizer: Optimizer | None = None,
        shuffle: bool = True,
        validation: tuple[Any, ...] | None = None,
        *,
        schedule: Schedule | None = None,
        sample_weight: ArrayLike | None = None,
        class_weight: ClassWeight = None,
        dropout: float | Sequence[float] = 0.0,
        l2: float = 0.0,
        weight_decay: float = 0.0,
        label_smoothing: float = 0.0,
        early_stopping: EarlyStopping | None = None,
        callback: Callable[[History], object] | None = None,
        progress: bool = False,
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
        optimizer : SGD or Adam, optional
            By default the last one used, or Adam at 0.003. Another kind starts with fresh state.
        shuffle : bool
            Take the rows in a new order in each epoch.
        validation : (X, y) or (X, y, sample_weight), optional
            Evaluated after each epoch.
        schedule : "constant", "step", "cosine" or function, optional
            A factor on the learning rate, given the fraction of this fit's steps already taken.
            Constant by default, but cosine if both `epochs` and `optimizer` are left to fit.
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
        early_stopping : EarlyStopping, optional
        callback : function, optional
            Gets the history after each epoch, and stops training by returning True.
        progress : bool
            Show a bar on standard error.

        Raises
        ------
        DivergenceError
            If the loss or a weight stops being finite. The last finite epoch's weights remain.
        """
        function = check_schedule(
            schedule or ("cosine" if epochs is None and optimizer is None else "constant")
        )
        optimizer = optimizer or self._trainer_state.optimizer or _DEFAULT_OPTIMIZER
        _check_parts(optimizer, validation, early_stopping, callback)
        dropout_per_layer = dropout_rates(dropout, len(self._activations))
        l2, weight_decay = non_negative("l2", l2), non_negative("weight_decay", weight_decay)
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
            )
            held_out = validation and examples.for_validation(*validation)
            batch_size, epochs = batch_and_epochs(examples.rows, batch_size, epochs)
            steps = math.ceil(examples.rows / batch_size)
            rates = learning_rates(optimizer.learning_rate, function, epochs, steps)
            shuffle = shuffle and steps > 1  # the order within a single batch changes nothing
            random = self._trainer_state.random
            plan = ((random.permutation(examples.rows) if shuffle else None, r) for r in rates)
            # All is checked: only from here on does the model change.
            descent = Descent(
                examples,
                min(batch_size, examples.rows),
                optimizer,
                dropout=dropout_per_layer,
                l2=l2,
                weight_decay=weight_decay,
            )
            self._head, self._features = examples.head, examples.features
            self._initial_checksum = None
            with self._observers(epochs, early_stopping, progress, callback) as observers:
                return run_epochs(descent, epochs, plan, held_out or None, observers)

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

    def forward(self, X: Any) -> NDArray[Any]:
        """The outputs: a row for each row of `X`, or a vector for a vector."""
        outputs = forward_row(self._network, self._features.reader, X, self._output_code)
        if outputs is None:
            outputs = self._run(X, self._head.output)
        return outputs if self._head.scaling is None else self._head.unscaled(outputs)

    def logits(self, X: Any) -> NDArray[Any]:
        """The last layer's sums, before the output function."""
        logits = forward_row(self._network, self._features.reader, X, _IDENTITY)
        return self._run(X, "identity") if logits is None else logits

    def hidden(self, X: Any) -> list[NDArray[Any]]:
        """Each hidden layer's outputs."""
        inputs, single = self._read(X)
        return [rows[0] if single else rows for rows in hidden_outputs(self._network, inputs)]

    def predict(self, X: Any) -> NDArray[Any]:
        """The labels that fit saw; 0 or 1 per output for multilabel targets; or values."""
        head, function = self._head, self._head.answer_function
        outputs = forward_row(self._network, self._features.reader, X, FUNCTIONS[function])
        if outputs is not None:
            return head.predictions(head.answers(outputs))
        inputs, single = self._read(X)
        blocks = [head.answers(block) for block in output_blocks(self._network, inputs, function)]
        answers = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
        return head.predictions(answers[0] if single else answers)

    def _read(self, X: Any) -> tuple[Inputs, bool]:
        return read_inputs(self._features.reader, X, self._features.columns)

    def _run(self, X: Any, function: str) -> NDArray[Any]:
        inputs, single = self._read(X)
        result = predict(self._network, inputs, function)
        return result[0] if single else result

    def evaluate(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> tuple[float, float]:
        """The mean loss, and the accuracy or, for regression, R²."""
        return Examples(self, X, y, sample_weight).evaluate()

    def log_likelihood(self, X: Any, y: ArrayLike) -> float:
        """Σ log p(y | x) over the rows. It stays finite where a probability rounds to 0."""
        if not self._head.gives_probabilities:
            raise ValueError(f"a model with the loss {self.loss} gives no probabilities")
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

    def save(self, path: str | os.PathLike[str], training_state: bool = False) -> None:
        """Write a safetensors file, atomically. With `training_state`, training resumes exactly."""
        storage.save(self, path, training_state)


def load(path: str | os.PathLike[str]) -> MLP:
    """Open a model saved by `MLP.save`, or a network in the article's text format.

    The content decides which it is, not the name. Nothing in the file is ever run.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    MLP
        With its labels, scaling and column names, and its training state if that was saved.

    Raises
    ------
    ModelFileError
        A `ValueError`, if the file is truncated, altered, of another kind or from a later release.
    """
    return storage.load(path, MLP)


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


def largest_outputs(model: MLP, X: Any) -> NDArray[np.intp]:
    """The number of each row's largest logit, without holding them all."""
    logits = forward_row(model._network, model._features.reader, X, _IDENTITY)
    if logits is not None:
        return np.asarray(logits.argmax(axis=-1))
    blocks = output_blocks(model._network, model._read(X)[0], "identity")
    return np.concatenate([logits.argmax(axis=1) for logits in blocks])


def _check_parts(
    optimizer: object, validation: object, early_stopping: object, callback: object
) -> None:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"optimizer must be a fastnn.SGD or fastnn.Adam, not {optimizer!r}")
    if validation is not None and not (
        isinstance(validation, tuple | list) and len(validation) in (2, 3)
    ):
        raise TypeError("validation must be (X, y) or (X, y, sample_weight)")
    if not isinstance(early_stopping, EarlyStopping | None):
        raise TypeError(f"early_stopping must be a fastnn.EarlyStopping, not {early_stopping!r}")
    if early_stopping and validation is None:
        raise ValueError("early_stopping needs validation data")
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function, not {callback!r}")


def batch_and_epochs(rows: int, batch_size: int | None, epochs: int | None) -> tuple[int, int]:
    if batch_size is None:
        batch_size = min(max(rows // 50, 16), 200)
    batch_size = whole_number("batch_size", batch_size)
    if epochs is None:
        epochs = min(max(math.ceil(_DEFAULT_STEPS / math.ceil(rows / batch_size)), 10), 1000)
    return batch_size, whole_number("epochs", epochs)
