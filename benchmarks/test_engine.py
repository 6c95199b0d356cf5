"""fastnn's own calls and kernels under pytest-benchmark: `pytest benchmarks/test_engine.py`.

Compare two commits with `--benchmark-autosave` and `--benchmark-compare`. A kernel is timed through
a network in which it does nearly all the work. FASTNN_ISA chooses the instruction set.
"""

from dataclasses import replace

import numpy as np
import pytest

import fastnn
from benchmarks import workloads
from benchmarks.libraries import fastnn as ours
from benchmarks.workloads import WORKLOADS, Workload

each_workload = pytest.mark.parametrize("workload", WORKLOADS.values(), ids=WORKLOADS)
each_dtype = pytest.mark.parametrize("dtype", workloads.DTYPES)


@pytest.fixture
def time_job(benchmark, request):
    """Time a job, grouped by test, and return its loss if it has one."""

    def run(make_job, workload, rounds=5, **options):
        if workload.mnist and not workloads.has_mnist():
            pytest.skip(workloads.NO_MNIST)
        job = make_job(workload, **options)
        benchmark.group = request.node.originalname
        benchmark.extra_info["units"] = job.units
        result = benchmark.pedantic(
            job.run, setup=lambda: ((job.start(),), {}), rounds=rounds, warmup_rounds=1
        )
        return job.score and job.score(result)

    return run


def untrained_loss(workload):
    X, y = workloads.load_data(workload)
    return workloads.mean_loss(workload, ours.make_model(workload).forward(X), y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("library", ["fastnn", "sklearn"])
def test_fit_beside_scikit_learn(time_job, library):
    pytest.importorskip(library)
    jobs = pytest.importorskip(f"benchmarks.libraries.{library}")
    assert time_job(jobs.train, replace(WORKLOADS["mnist"], epochs=3), rounds=3) < 0.2


@each_dtype
@each_workload
def test_fit(time_job, workload, dtype):
    workload = replace(workload, dtype=dtype).lasting(0.1)
    assert time_job(ours.train, workload) < untrained_loss(workload)


@each_dtype
@each_workload
def test_forward(time_job, workload, dtype):
    assert np.isfinite(time_job(ours.forward, replace(workload, rows=10_000, dtype=dtype)))


@each_workload
def test_forward_on_1000_single_rows(time_job, workload):
    time_job(ours.forward_row, replace(workload, rows=1000))


@pytest.mark.parametrize("form", ["float32", "float64", "uint8", "strided", "memory map"])
def test_input_conversion(time_job, form):
    assert np.isfinite(time_job(ours.forward, Workload("", (784, 16), 1, 10_000), form=form))


@each_dtype
@pytest.mark.parametrize("width", [15, 16, 17, 64, 65, 256, 1024])
def test_product(time_job, width, dtype):
    workload = Workload("", (256, width), 1, 2000, output="identity", dtype=dtype)
    assert np.isfinite(time_job(ours.forward, workload, rounds=20))


@each_dtype
@pytest.mark.parametrize("activation", workloads.ACTIVATIONS)
def test_activation(time_job, activation, dtype):
    workload = Workload("", (1, 512, 1), 1, 2000, activation, "identity", dtype=dtype)
    assert np.isfinite(time_job(ours.forward, workload, rounds=20))


@each_dtype
@pytest.mark.parametrize("optimizer", workloads.OPTIMIZERS)
def test_update(time_job, optimizer, dtype):
    workload = Workload("", (256, 256), 2, 1000, optimizer=optimizer, epochs=1, dtype=dtype)
    assert time_job(ours.train, workload) < untrained_loss(workload)


@pytest.mark.parametrize("layout", ["dense", "csr"])
@pytest.mark.parametrize("density", [0.01, 0.2, 1.0])
def test_zero_skipping(benchmark, density, layout):
    sparse = pytest.importorskip("scipy.sparse")
    rng = np.random.default_rng(0)
    X = rng.random((2000, 1000), np.float32) * (rng.random((2000, 1000)) < density)
    benchmark.group = "test_zero_skipping"
    X = sparse.csr_array(X) if layout == "csr" else X
    assert benchmark(fastnn.MLP([1000, 100, 10]).forward, X).shape == (2000, 10)


def test_save_and_load(benchmark, tmp_path):
    model, path = ours.make_model(WORKLOADS["wide"]), tmp_path / "wide.safetensors"

    def round_trip():
        model.save(path)
        return fastnn.load(path)

    assert benchmark(round_trip).sizes == model.sizes
