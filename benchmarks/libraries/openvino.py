"""OpenVINO, compiled for the call's exact shape, and sharing its buffers with NumPy."""

import os

import openvino

from benchmarks.libraries import Job, forward_job
from benchmarks.libraries.graph import make_graph
from benchmarks.workloads import Workload, load_data


def forward(workload: Workload, precision: str = "") -> Job:
    X, y = load_data(workload)
    core = openvino.Core()
    model = core.read_model(make_graph(workload).SerializeToString())
    model.reshape(list(X.shape))
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        # Left to itself, it picks bfloat16 where the processor has it.
        "INFERENCE_PRECISION_HINT": "bf16" if precision else "f32",
        "INFERENCE_NUM_THREADS": int(os.environ.get("OMP_NUM_THREADS", 0)),
        # A virtual machine may show its cores as threads of one.
        "ENABLE_HYPER_THREADING": True,
    }
    infer = core.compile_model(model, "CPU", settings).create_infer_request().infer
    return forward_job(workload, lambda X: infer(X, share_inputs=True, share_outputs=True)[0], X, y)
