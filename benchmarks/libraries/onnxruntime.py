"""ONNX Runtime, in the workload's dtype or quantised by its own tools."""

import logging
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization

from benchmarks.libraries import Job, call_job, forward_job
from benchmarks.libraries.graph import make_graph
from benchmarks.workloads import Workload, calibration_rows, load_data
from fastnn.export.onnx import INPUT, OUTPUT

# The quantiser advises a step that finds nothing to do in these graphs.
logging.disable(logging.WARNING)


def in_int8(workload: Workload, form: str) -> onnx.ModelProto:
    """With the inputs' ranges found in each call or, if `form` is static, calibrated."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "int8.onnx")
        if form == "static":
            batches = iter([{INPUT: calibration_rows(workload)}])
            quantization.quantize_static(
                make_graph(workload),
                path,
                SimpleNamespace(get_next=lambda: next(batches, None)),
                op_types_to_quantize=["Gemm", "Relu"],
                per_channel=True,
                activation_type=quantization.QuantType.QUInt8,
            )
        else:
            quantization.quantize_dynamic(make_graph(workload), path, per_channel=True)
        return onnx.load(path)


def make_forward(workload: Workload, form: str, precision: str, rows: int) -> Callable:
    """A function of `rows` rows. If `form` is bound, it reuses its buffers."""
    graph = in_int8(workload, form) if precision else make_graph(workload)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", 0))
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    if form != "bound":
        return lambda X: session.run([OUTPUT], {INPUT: X})[0]

    inputs, outputs = (np.empty((rows, workload.sizes[end]), workload.dtype) for end in (0, -1))
    binding = session.io_binding()
    binding.bind_ortvalue_input(INPUT, onnxruntime.OrtValue.ortvalue_from_numpy(inputs))
    binding.bind_ortvalue_output(OUTPUT, onnxruntime.OrtValue.ortvalue_from_numpy(outputs))

    def run_bound(X: np.ndarray) -> np.ndarray:
        inputs[...] = X
        session.run_with_iobinding(binding)
        return outputs

    return run_bound


def forward(workload: Workload, form: str = "", precision: str = "") -> Job:
    X, y = load_data(workload)
    return forward_job(workload, make_forward(workload, form, precision, len(X)), X, y)


def forward_row(workload: Workload, form: str = "") -> Job:
    rows = list(load_data(workload)[0][:, np.newaxis])
    return call_job(make_forward(workload, form, "", 1), rows)
