"""A model's input scaling as a PyTorch module. Importing this file imports PyTorch."""

from typing import Any

import numpy as np
import torch

from fastnn.export.input_scaling import scaling_terms
from fastnn.mlp.scaling import Scaling


class InputScaling(torch.nn.Module):  # type: ignore[misc]
    """Folded into the first layer, a large offset would cancel the digits of the inputs.

    Its numbers are float64 only if they must be, since not every GPU has that type.
    """

    def __init__(self, scaling: Scaling, width: int, dtype: np.dtype[Any]) -> None:
        super().__init__()
        terms = scaling_terms(scaling, np.float64 if scaling.needs_float64 else dtype)
        for name, term in terms._asdict().items():
            self.register_buffer(name, torch.from_numpy(np.full(width, term)))
        # It has the layers' dtype, and follows them through `.double()` and the like.
        self.register_buffer("like", torch.from_numpy(np.zeros(1, dtype)), persistent=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return ((x - self.offset - self.remainder) * self.factor).to(self.like.dtype)
