"""Train and run dense neural networks on a CPU, fast."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastnn._utils.pickling import register_former_modules
from fastnn.about import __version__, build_info
from fastnn.mlp import MLP
from fastnn.mlp.history import History
from fastnn.mlp.losses import Huber, Quantile
from fastnn.mlp.optimizers import SGD, Adam, TrainingState
from fastnn.mlp.scaling import Scaling
from fastnn.mlp.schedules import StepDecay
from fastnn.mlp.stopping import EarlyStopping
from fastnn.mlp.training import DivergenceError

if TYPE_CHECKING:
    from fastnn.course.graph import NeuronGraph
    from fastnn.course.perceptron import Perceptron
    from fastnn.loading import load
    from fastnn.mlp.distortion import Distortion
    from fastnn.mlp.frozen import FrozenMLP
    from fastnn.one_call import train
    from fastnn.tables import TableModel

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

# Loaded on first use, so that `import fastnn` costs little more than NumPy's.
_MODULE_OF = {
    "Distortion": "fastnn.mlp.distortion",
    "FrozenMLP": "fastnn.mlp.frozen",
    "NeuronGraph": "fastnn.course.graph",
    "Perceptron": "fastnn.course.perceptron",
    "TableModel": "fastnn.tables",
    "load": "fastnn.loading",
    "train": "fastnn.one_call",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'fastnn' has no attribute {name!r}")
    return getattr(import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULE_OF})


register_former_modules()
