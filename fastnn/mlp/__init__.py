"""`fastnn.MLP`: checking input, labels and scaling, epochs and history, on top of the core."""

from fastnn.mlp.api import MLP

__all__ = ["MLP"]
