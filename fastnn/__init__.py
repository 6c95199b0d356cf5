"""Train and run dense neural networks on a CPU, fast."""

from typing import TYPE_CHECKING, Any

from fastnn._utils.pickling import register_former_modules
from fastnn.about import __version__, build_info
from fastnn.course.graph import NeuronGraph
from fastnn.course.perceptron import Perceptron
from fastnn.loading import load
from fastnn.mlp import MLP
from fastnn.mlp.distortion import Distortion
from fastnn.mlp.frozen import FrozenMLP
from fastnn.mlp.history import History
from fastnn.mlp.losses import Huber, Quantile
from fastnn.mlp.optimizers import SGD, Adam, TrainingState
from fastnn.mlp.scaling import Scaling
from fastnn.mlp.schedules import StepDecay
from fastnn.mlp.stopping import EarlyStopping
from fastnn.mlp.training import DivergenceError
from fastnn.tables import TableModel

if TYPE_CHECKING:
    from fastnn.one_call import train

__all__ = [
    "MLP",
    "SGD",
    "Adam",
    "Distortion",
    "DivergenceError",
    "EarlyStopping",
    "FrozenMLP",
    "History",
    "Huber",
    "NeuronGraph",
    "Perceptron",
    "Quantile",
    "Scaling",
    "StepDecay",
    "TableModel",
    "TrainingState",
    "__version__",
    "build_info",
    "load",
    "train",
]


def __getattr__(name: str) -> Any:
    # Reading files needs much that `import fastnn` should not load.
    if name != "train":
        raise AttributeError(f"module 'fastnn' has no attribute {name!r}")
    from fastnn.one_call import train

    return train


register_former_modules()
