"""What the runtimes are given: the graph that fastnn exports, less the part that picks labels."""

import tempfile
from pathlib import Path

import onnx
import onnx.utils

from benchmarks.libraries.fastnn import make_model
from benchmarks.workloads import Workload
from fastnn.export.onnx import INPUT, OUTPUT, export_onnx


def make_graph(workload: Workload) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        export_onnx(make_model(workload), path)
        return onnx.utils.Extractor(onnx.load(path)).extract_model([INPUT], [OUTPUT])
