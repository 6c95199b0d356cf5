"""All that an MLP consists of, and how it is checked, copied and pickled."""

import copy
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fastnn._utils.checks import one_of, whole_number
from fastnn._utils.locking import exclusive
from fastnn._utils.pickling import own_attributes, unversioned, versioned
from fastnn.core.kernels import ACTIVATIONS, FUNCTIONS
from fastnn.core.network import Network
from fastnn.core.trainer_state import TrainerState
from fastnn.limits import MAX_THREADS, check_sizes
from fastnn.mlp.features import Features, distinct_names
from fastnn.mlp.head import FIXED_OUTPUTS, Head
from fastnn.mlp.losses import Loss, Quantile, name_of
from fastnn.mlp.optimizers import TrainingState
from fastnn.mlp.parameters import biases_of, copy_arrays, weights_of
from fastnn.mlp.predictor import Predictor
from fastnn.mlp.scaling import Scaling


class Model(Predictor):
    """The state of an `MLP`, with all its parameters at zero."""

    def __init__(
        self,
        sizes: Sequence[int],
        activation: str | Sequence[str],
        loss: Loss,
        output: str | None,
        dtype: DTypeLike,
    ) -> None:
        check_sizes(sizes)
        self._activations = _hidden_activations(activation, len(sizes) - 2)
        self._network = Network([int(n) for n in sizes], [*self._activations, "identity"], dtype)
        self._head = _new_head(loss, output, self.sizes[-1])
        self._output_code = FUNCTIONS[self._head.output]
        self._features, self._trainer_state = Features(self.sizes[0], dtype), TrainerState()
        self._initial_checksum: int | None = None
        self.target_name: str | None = None
        self.image_shape: tuple[int, int] | None = None
        self.notes: dict[str, Any] = {}

    @property
    def sizes(self) -> tuple[int, ...]:
        """The width of the input and of each layer."""
        return self._network.sizes

    @property
    def activations(self) -> tuple[str, ...]:
        """One name per hidden layer."""
        return self._activations

    @property
    def activation(self) -> str | tuple[str, ...]:
        """The hidden layers' one activation or, if they differ, each one's."""
        return self._activations[0] if len(set(self._activations)) == 1 else self._activations

    @property
    def loss(self) -> Loss:
        return self._head.loss

    @property
    def output(self) -> str:
        """The function after the last layer: softmax, exp or an activation."""
        return self._head.output

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._network.dtype

    @property
    def weights(self) -> list[NDArray[Any]]:
        """Per layer, a (fan_in, fan_out) view. Writing or assigning to one changes the model."""
        return weights_of(self._network, self._network.parameters)

    @weights.setter
    def weights(self, values: Iterable[ArrayLike]) -> None:
        copy_arrays("weights", values, self.weights)

    @property
    def biases(self) -> list[NDArray[Any]]:
        """Per layer, a (fan_out,) view. Writing or assigning to one changes the model."""
        return biases_of(self._network, self._network.parameters)

    @biases.setter
    def biases(self, values: Iterable[ArrayLike]) -> None:
        copy_arrays("biases", values, self.biases)

    @property
    def n_threads(self) -> int | None:
        """The most threads to use, or None for as many as the machine allows at each call."""
        return self._network.threads.limit

    @n_threads.setter
    def n_threads(self, value: int | None) -> None:
        self._network.threads.limit = (
            None if value is None else whole_number("n_threads", value, most=MAX_THREADS)
        )

    @property
    def labels(self) -> NDArray[Any] | None:
        """One label per output, or two for a single sigmoid. The first fit on labels sets them."""
        return self._head.labels

    @labels.setter
    def labels(self, values: ArrayLike | None) -> None:
        self._head = self._head.with_labels(values)

    @property
    def input_scaling(self) -> Scaling | None:
        """What every call applies to its input."""
        return self._features.scaling

    @input_scaling.setter
    def input_scaling(self, scaling: Scaling | None) -> None:
        self._features = self._features.with_scaling(scaling)

    @property
    def target_scaling(self) -> Scaling | None:
        """What training applies to a regression's targets, and prediction undoes."""
        return self._head.scaling

    @target_scaling.setter
    def target_scaling(self, scaling: Scaling | None) -> None:
        self._head = self._head.with_scaling(scaling)

    @property
    def columns(self) -> tuple[str, ...] | None:
        """The names by which data frames are matched. The first fit on a data frame sets them."""
        return self._features.columns

    @columns.setter
    def columns(self, names: Iterable[str] | None) -> None:
        self._features = self._features.renamed(distinct_names("columns", names, self.sizes[0]))

    @property
    def target_columns(self) -> tuple[str, ...] | None:
        """The same for a data frame of several targets."""
        return self._head.columns

    @target_columns.setter
    def target_columns(self, names: Iterable[str] | None) -> None:
        scaling = self._head.scaling and Scaling(
            self._head.scaling.offset, self._head.scaling.scale
        )
        columns = distinct_names("target_columns", names, self.sizes[-1])
        self._head = replace(self._head, columns=columns, scaling=scaling)

    @property
    def training_state(self) -> TrainingState:
        """A copy of the optimiser's and the random generator's state."""
        live = self._trainer_state
        moments = [[block.copy() for block in self._network.blocks(m)] for m in live.moments]
        return TrainingState(live.optimizer, live.steps, live.random.state, moments)

    @training_state.setter
    def training_state(self, state: TrainingState) -> None:
        network = self._network
        expected = state.optimizer.n_moments if state.optimizer else 0
        if len(state.moments) != expected:
            raise ValueError(f"the optimiser has {expected} moments, not {len(state.moments)}")
        steps = whole_number("steps", state.steps, 0, 2**62)
        random_state = whole_number("random_state", state.random_state, 0, 2**64 - 1)
        moments = [network.zeros(1 + number) for number in range(expected)]
        for blocks, moment in zip(state.moments, moments, strict=True):
            copy_arrays("moments", blocks, network.blocks(moment))
        with exclusive(self):
            live = self._trainer_state
            live.optimizer, live.moments, live.steps = state.optimizer, moments, steps
            live.random.state = random_state

    def astype(self, dtype: DTypeLike) -> Self:
        """A copy in another dtype, with its training state."""
        state, converted = self.__getstate__(), type(self).__new__(type(self))
        state["shape"] = (*state["shape"][:-1], dtype)
        with np.errstate(over="ignore"):
            converted.__setstate__(copy.deepcopy(state))
        if self._network.is_finite() and not converted._network.is_finite():
            raise ValueError(f"a weight is too large for {converted.dtype}")
        return converted

    def _require_finite(self, action: str) -> None:
        if not self._network.is_finite():
            raise ValueError(f"cannot {action} the model: a weight or a bias is NaN or infinite")

    def _is_fresh(self) -> bool:
        """Whether the parameters are still the random ones that the model started with."""
        return self._initial_checksum is not None and self._initial_checksum == self._checksum()

    def _checksum(self) -> int:
        """Of a sample of the parameters, which neither training nor copying in leaves as it is."""
        parameters = self._network.parameters
        return zlib.crc32(parameters[:: 1 + 2 * (len(parameters) // 2048)].tobytes())

    def __repr__(self) -> str:
        activation = self.activation if isinstance(self.activation, str) else list(self.activations)
        return (
            f"{type(self).__name__}({list(self.sizes)}, activation={activation!r}, "
            f"loss={self.loss!r}, output={self.output!r}, dtype={self.dtype.name!r})"
        )

    def __getstate__(self) -> dict[str, Any]:
        """Plain arrays: views of one buffer would unpickle as strangers to it."""
        shape = (self.sizes, self.activations, self.loss, self.output, self.dtype.name)
        attributes = {name: getattr(self, name) for name in _PICKLED_PROPERTIES}
        attributes |= {"columns": self._features.fixed_columns} | own_attributes(self)
        return versioned({"shape": shape, "attributes": attributes, "fresh": self._is_fresh()})

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unversioned(state)
        Model.__init__(self, *state["shape"])
        for name, value in state["attributes"].items():
            setattr(self, name, value)
        self._initial_checksum = self._checksum() if state.get("fresh") else None


_PICKLED_PROPERTIES = (
    "weights",
    "biases",
    "n_threads",
    "columns",
    "target_columns",
    "input_scaling",
    "target_scaling",
    "labels",
    "training_state",
)


def _hidden_activations(activation: str | Sequence[str], layers: int) -> tuple[str, ...]:
    if isinstance(activation, str) or not isinstance(activation, Iterable):
        return (one_of("activation", activation, ACTIVATIONS),) * layers
    if len(activation) != layers:
        raise ValueError(f"activation must be one name, or one for each of {layers} hidden layers")
    return tuple(one_of("activation", name, ACTIVATIONS) for name in activation)


def _new_head(loss: Loss, output: str | None, width: int) -> Head:
    name = name_of(loss)
    if isinstance(loss, Quantile) and len(loss.quantiles) != width:
        raise ValueError(f"{len(loss.quantiles)} quantiles need as many outputs, not {width}")
    if loss == "cross_entropy" and width == 1:
        raise ValueError(
            "cross_entropy needs one output per class; for a single output, choose "
            'loss="binary_cross_entropy" or, for regression, loss="squared_error"'
        )
    choices = [FIXED_OUTPUTS[name]] if name in FIXED_OUTPUTS else list(ACTIVATIONS)
    output = choices[0] if output is None else one_of(f"with {name}, output", output, choices)
    return Head(loss, output, width)
