"""ONNX Runtime, on the graph that fastnn exports, less the part that picks labels."""

import os
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnx.utils
import onnxruntime

from benchmarks.libraries import Job, call_job, forward_job
from benchmarks.libraries.fastnn import make_model
from benchmarks.workloads import Workload, load_data
from fastnn.export.onnx import INPUT, OUTPUT, export_onnx


def make_session(workload: Workload) -> onnxruntime.InferenceSession:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        export_onnx(make_model(workload), path)
        model = onnx.utils.Extractor(onnx.load(path)).extract_model([INPUT], [OUTPUT])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", 0))
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def forward(workload: Workload) -> Job:
    run = make_session(workload).run
    return forward_job(workload, lambda X: run([OUTPUT], {INPUT: X})[0], *load_data(workload))


def forward_row(workload: Workload, form: str = "") -> Job:
    session = make_session(workload)
    rows = list(load_data(workload)[0][:, np.newaxis])
    if form != "bound":
        return call_job(lambda row: session.run([OUTPUT], {INPUT: row}), rows)

    inputs, outputs = np.empty_like(rows[0]), np.empty((1, workload.sizes[-1]), workload.dtype)
    binding = session.io_binding()
    binding.bind_ortvalue_input(INPUT, onnxruntime.OrtValue.ortvalue_from_numpy(inputs))
    binding.bind_ortvalue_output(OUTPUT, onnxruntime.OrtValue.ortvalue_from_numpy(outputs))

    def run_bound(row: np.ndarray) -> np.ndarray:
        inputs[...] = row
        session.run_with_iobinding(binding)
        return outputs

    return call_job(run_bound, rows)
