"""Running a trained model without fastnn."""

from fastnn.export.onnx import export_onnx

__all__ = ["export_onnx"]
