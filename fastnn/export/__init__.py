"""Taking a trained model out of fastnn, and bringing one in."""

from fastnn.export.c import export_c
from fastnn.export.onnx import export_onnx
from fastnn.export.torch import from_torch, to_torch

__all__ = ["export_c", "export_onnx", "from_torch", "to_torch"]
