"""What an MLP has beyond predicting: live weights and training state, to copy and pickle."""

import copy
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fastnn._utils.checks import whole_number
from fastnn._utils.locking import exclusive
from fastnn._utils.pickling import own_attributes, unversioned, versioned
from fastnn.core.trainer_state import TrainerState
from fastnn.mlp.losses import Loss
from fastnn.mlp.optimizers import TrainingState
from fastnn.mlp.parameters import biases_of, copy_arrays, weights_of
from fastnn.mlp.predictor import DESCRIPTION, Predictor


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
        super().__init__(sizes, activation, loss, output, dtype)
        self._trainer_state = TrainerState()
        self._initial_checksum: int | None = None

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
        """Whether the weights are still the random ones that the model started with."""
        return self._initial_checksum is not None and self._initial_checksum == self._checksum()

    def _checksum(self) -> int:
        """Of a sample of the weights, which neither training nor copying in leaves as it is."""
        blocks = self._network.blocks(self._network.parameters)
        samples = (block[1 :: 1 + len(block) // 16, :16] for block in (blocks[0], blocks[-1]))
        return zlib.crc32(b"".join(sample.tobytes() for sample in samples))

    def __repr__(self) -> str:
        activation = self.activation if isinstance(self.activation, str) else list(self.activations)
        return (
            f"{type(self).__name__}({list(self.sizes)}, activation={activation!r}, "
            f"loss={self.loss!r}, output={self.output!r}, dtype={self.dtype.name!r})"
        )

    def __getstate__(self) -> dict[str, Any]:
        """Plain arrays: views of one buffer would unpickle as strangers to it."""
        shape = (self.sizes, self.activations, self.loss, self.output, self.dtype.name)
        attributes = {name: getattr(self, name) for name in _PICKLED}
        attributes |= {"columns": self._features.fixed_columns} | own_attributes(self)
        return versioned({"shape": shape, "attributes": attributes, "fresh": self._is_fresh()})

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unversioned(state)
        Model.__init__(self, *state["shape"])
        for name, value in state["attributes"].items():
            setattr(self, name, value)
        self._initial_checksum = self._checksum() if state.get("fresh") else None


_PICKLED = ("weights", "biases", "n_threads", *DESCRIPTION, "training_state")
