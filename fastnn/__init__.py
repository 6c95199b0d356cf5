"""Train and run dense neural networks on a CPU, fast."""

from fastnn.about import __version__, build_info
from fastnn.course.graph import NeuronGraph
from fastnn.course.perceptron import Perceptron
from fastnn.history import History
from fastnn.mlp import MLP, load
from fastnn.optimizers import SGD, Adam
from fastnn.scaling import Scaling
from fastnn.schedules import StepDecay
from fastnn.stopping import EarlyStopping
from fastnn.training import DivergenceError

__all__ = [
    "MLP",
    "SGD",
    "Adam",
    "DivergenceError",
    "EarlyStopping",
    "History",
    "NeuronGraph",
    "Perceptron",
    "Scaling",
    "StepDecay",
    "__version__",
    "build_info",
    "load",
]
