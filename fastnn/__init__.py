"""Train and run dense neural networks on a CPU, fast."""

from fastnn._utils.pickling import register_former_modules
from fastnn.about import __version__, build_info
from fastnn.course.graph import NeuronGraph
from fastnn.course.perceptron import Perceptron
from fastnn.mlp import MLP, load
from fastnn.mlp.distortion import Distortion
from fastnn.mlp.frozen import FrozenMLP
from fastnn.mlp.history import History
from fastnn.mlp.losses import Huber, Quantile
from fastnn.mlp.optimizers import SGD, Adam, TrainingState
from fastnn.mlp.scaling import Scaling
from fastnn.mlp.schedules import StepDecay
from fastnn.mlp.stopping import EarlyStopping
from fastnn.mlp.training import DivergenceError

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
    "TrainingState",
    "__version__",
    "build_info",
    "load",
]

register_former_modules()
