"""The benchmark's arithmetic, verdicts and processes. No test here depends on a time."""

import os
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import fastnn
from benchmarks import __main__ as command
from benchmarks import arena, peak, report, sections, worker, workloads
from benchmarks.arena import Arena
from benchmarks.recipes import RECIPES
from benchmarks.results import Comparison, Entry, Results
from benchmarks.summary import Summary
from benchmarks.worker import Entrant, WorkerError
from benchmarks.workloads import WORKLOADS

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the benchmark needs SIGSTOP")

OLD = {"machine": "Old", "date": "2020-01-01T09:00:00", "peak": 500e9}
NEW = {"machine": "New", "date": "2021-02-02T09:00:00", "peak": 100e9}


def comparison(ours, theirs, name="case", **options):
    rivals = [Entry("slow", [99.0] * 3), Entry("fast", [theirs] * 3)]
    return Comparison(name, Entry("fastnn", [ours / 2, ours, ours * 4]), rivals, 2, **options)


def test_operations_are_counted_without_the_first_layers_input_gradient():
    assert WORKLOADS["mnist"].forward_operations == 2 * (78_400 + 1000)
    assert WORKLOADS["mnist"].training_operations == 4 * 78_400 + 6 * 1000


@pytest.mark.parametrize("workload", WORKLOADS.values(), ids=WORKLOADS)
@pytest.mark.parametrize("examples", [1, 5000, 50_000, 10**9])
def test_a_shortened_run_keeps_whole_batches(workload, examples):
    short = workload.shortened(examples)
    assert short.rows % workload.batch_size == 0
    assert workload.batch_size <= short.examples <= workload.examples
    assert short.examples <= examples + 4 * workload.batch_size


def test_the_sweep_follows_its_seed_and_covers_every_setting():
    drawn = workloads.draw_shapes(30, seed=1)
    assert drawn == workloads.draw_shapes(30, seed=1) != workloads.draw_shapes(30, seed=2)
    assert len({(w.activation, w.optimizer, w.dtype) for w in drawn}) == 5 * 3 * 2
    assert all(3 <= min(w.sizes) <= max(w.sizes) <= 2000 and w.batch_size <= 1024 for w in drawn)
    rows = [w.predicted_rows for w in drawn]
    assert 1 <= min(rows) < 10 < 1024 < max(rows) <= 10_000


def test_the_ratio_is_of_medians_against_the_fastest_rival():
    line = comparison(1.0, 3.0)
    assert (line.rival.name, line.ratio, line.spread, line.met) == ("fast", 3, (0.75, 6), True)
    assert not comparison(1.0, 1.9).met


def test_being_near_the_peak_meets_a_target_unless_a_rival_is_faster():
    near = {"operations": 90, "peak": 100, "sufficient_share": 0.85}
    assert comparison(1.0, 1.1, **near).met
    assert not comparison(1.0, 0.95, **near).met
    assert not comparison(1.1, 1.2, **near).met


def test_the_sweeps_mean_gives_no_credit_for_being_near_the_peak():
    near = {"operations": 90, "peak": 100, "sufficient_share": 0.85}
    lines = [
        comparison(1.0, 1.125, "large", group="training", **near),
        comparison(1.0, 2.0, "small", group="training"),
        comparison(1.0, 0.5, "narrow", group="prediction"),
    ]
    summary = Summary.of(Results("sweep", 7, lines))
    assert report.summary_table(summary).markdown().splitlines()[2:] == [
        "| training | 2 | 1.50× | 1 | 0 | 1.12×: large | none under 1.25×, mean 2.5× | missed |",
        "| prediction | 1 | 0.500× | 0 | 1 | 0.500×: narrow | none under 1× | missed |",
    ]
    assert report.near_peak_table(summary).markdown().splitlines()[2:] == [
        "| training | large | 90% |",
        "| prediction | none |  |",
    ]


@pytest.mark.parametrize("raw", ["missing", "older"])
def test_the_sweeps_summary_does_not_depend_on_the_raw_sweep(raw, tmp_path, monkeypatch):
    page = tmp_path / "page.md"
    page.write_text("<!-- benchmark: sweep.summary -->\n<!-- end -->\n")
    monkeypatch.delenv("FASTNN_ISA", raising=False)
    monkeypatch.setattr(command, "PAGES", [page])
    line = comparison(1.0, 3.0, group="training")
    monkeypatch.setattr(command.Run, "compare", lambda *_: [line])
    options = ["sweep", "--shapes=1", "--seed=7", "--docs", f"--results={tmp_path}"]
    assert CliRunner().invoke(command.main, options).exit_code == 0
    written = page.read_text("utf-8")
    assert "| training | 2 | 3.00× |" in written
    assert "seed 7" in written

    (tmp_path / "sweep.json").unlink()
    if raw == "older":
        older = comparison(1.0, 9.0, group="training", **OLD)
        Results("sweep", 1, [older]).save(tmp_path / "sweep.json")
    page.write_text(written.replace("3.00×", "stale"), "utf-8")
    result = CliRunner().invoke(command.main, [*options, "--stored"])
    assert (result.exit_code, "3.00×" in result.output) == (0, True)
    assert page.read_text("utf-8") == written


def test_speed_without_learning_misses_the_target():
    line = comparison(1.0, 9.0)
    line.rival.score, line.rival.our_score = 0.1, 0.5
    assert report.verdict(line) == "missed: learned less"
    line.ours.score, line.least_score = 0.979, 0.98
    assert not line.met


def test_a_line_timed_again_replaces_its_old_self_and_the_others_keep_their_run(tmp_path):
    Results("row", None, [comparison(1, 2, name, **OLD) for name in "abc"]).save(tmp_path / "r")
    newer = Results("row", None, [comparison(1, 5, "a", **NEW)])
    Results.load(tmp_path / "r").updated_with(newer).save(tmp_path / "r")
    merged = Results.load(tmp_path / "r")
    assert merged.comparisons == [*newer.comparisons, *(comparison(1, 2, n, **OLD) for n in "bc")]
    assert merged.caption.splitlines() == [
        "For a — New; 2021-02-02; peak 100 GFLOP/s.",
        "For b; c — Old; 2020-01-01; peak 500 GFLOP/s.",
    ]


def test_two_runs_on_one_machine_and_day_keep_their_own_peaks():
    later = OLD | {"date": "2020-01-01T17:00:00", "peak": 400e9}
    results = Results("row", None, [comparison(1, 2, "a", **OLD), comparison(1, 2, "b", **later)])
    filled = report.fill_markers("<!-- benchmark: row -->\n<!-- end -->", {"row": results})
    assert "peak 500 GFLOP/s.<br>For b — Old; 2020-01-01; peak 400 GFLOP/s." in filled


def test_only_marked_places_with_results_change():
    other = "<!-- benchmark: sweep.summary -->\nkept\n<!-- end -->\n"
    page = f"Prose.\n<!-- benchmark: row -->\nstale\n<!-- end -->\n{other}"
    stored = {"row": Results("row", None, [comparison(1e-6, 3e-6, **OLD)])}
    filled = report.fill_markers(page, stored)
    assert filled.startswith("Prose.\n")
    assert filled.endswith(other)
    assert "| case | 1.00 µs | 3.00 µs, fast | 3.00× (0.750–6.00) | 2× | met |" in filled
    assert "<sub>Old; 2020-01-01; peak 500 GFLOP/s.</sub>" in filled
    assert "stale" not in filled
    assert report.fill_markers(filled, stored) == filled


def test_the_pages_show_each_table_once_and_need_no_raw_sweep():
    text = "".join(page.read_text("utf-8") for page in command.PAGES)
    tables = [(match[2], match[3]) for match in report.MARKED.finditer(text)]
    assert len(tables) == len(set(tables)) == text.count("<!-- end -->")
    for name, _ in tables:
        assert name != "sweep"
        assert (command.RESULTS / f"{name}.json").exists()


def test_the_performance_page_stays_short():
    assert len(command.PAGES[0].read_text("utf-8").splitlines()) <= 150


def test_a_brief_table_leaves_out_losses_and_memory():
    line = comparison(1.0, 3.0)
    for entry in line.ours, line.rival:
        entry.score, entry.our_score, entry.peak_memory = 0.1, 0.1, 10**8
    results = Results("training", None, [line])
    full, brief = report.comparisons_table(results), report.brief_table(results)
    assert set(full.columns) - set(brief.columns) == {
        "Loss, ours / theirs",
        "Peak MB, ours / theirs",
    }


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_workers_are_stopped_between_turns_and_end_with_the_arena(monkeypatch):
    monkeypatch.setenv("OPENBLAS_L2_SIZE", "512")
    entrant = Entrant("numpy", "forward", replace(WORKLOADS["tiny"], rows=10), threads=1)
    with Arena([], 1, 1, brief=True, compile=False) as ring:
        with pytest.raises(WorkerError, match="no attribute 'fly'"):
            ring.prepare(replace(entrant, call="fly"))
        assert ring.prepare(entrant).score > 0
        process = ring.workers["numpy", 1].process
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        environment = Path(f"/proc/{process.pid}/environ").read_text()
        assert "OMP_NUM_THREADS=1" in environment
        assert "OPENBLAS_L2_SIZE" not in environment
    assert process.returncode is not None


def test_a_users_network_is_raced_stored_and_written_into_the_docs(tmp_path, monkeypatch):
    page, chart = tmp_path / "page.md", tmp_path / "chart.svg"
    page.write_text("<!-- benchmark: training libraries -->\n<!-- end -->\n")
    monkeypatch.delenv("FASTNN_ISA", raising=False)
    monkeypatch.setattr(command, "PAGES", [page])
    monkeypatch.setattr(command, "CHART", chart)
    monkeypatch.setattr(command, "CUSTOM_SECONDS", 0.002)
    options = ["training", "--sizes=5,8,3", "-p", "sklearn", "-r", "2", "--docs"]
    result = CliRunner().invoke(command.main, [*options, f"--results={tmp_path}"])
    assert result.exit_code == 0, result.output
    (line,) = Results.load(tmp_path / "training.json").comparisons
    assert (line.name, line.rival.name, len(line.ours.samples)) == ("5-8-3", "scikit-learn", 2)
    assert all([line.machine, line.date, line.peak])
    assert "| scikit-learn |" in page.read_text("utf-8")
    assert chart.stat().st_size


def test_mnist_is_skipped_with_a_reason(tmp_path, monkeypatch):
    monkeypatch.delenv("FASTNN_TEST_DATA", raising=False)
    result = CliRunner().invoke(command.main, ["accuracy", f"--results={tmp_path}"])
    assert (result.exit_code, "set FASTNN_TEST_DATA" in result.output) == (0, True)


def test_a_long_recipe_runs_once_and_its_peer_for_one_epoch(monkeypatch):
    timed = []
    monkeypatch.setattr(Arena, "prepare", lambda *_: worker.FirstCall(0.9951, None, None, 1e-5))
    monkeypatch.setattr(Arena, "time", lambda _, entrant: timed.append(entrant) or 3e-5)
    ring = Arena(["jax"], 5, 2, brief=False, compile=False)
    (line,) = sections.accuracy(ring, replace(RECIPES["accurate"], epochs=50))
    assert {(entrant.library, entrant.workload.epochs) for entrant in timed} == {("jax", 1)}
    assert (
        report.comparisons_table(Results("accuracy", None, [line]))
        .markdown()
        .endswith(
            "| 30.0 s | 90.0 s, JAX, from one epoch | 3.00× | 99.51% / not measured | 1× | met |\n"
        )
    )


@pytest.mark.skipif(not find_spec("optax"), reason="needs optax")
@pytest.mark.isolated
def test_jax_follows_a_recipe_as_fastnn_does():
    from benchmarks.libraries import fastnn as ours
    from benchmarks.libraries import jax as theirs

    # One batch an epoch and no distortion, so that nothing is left to chance.
    small = {"sizes": (6, 8, 3), "rows": 20, "batch_size": 20, "epochs": 30, "weight_decay": 1}
    for recipe in RECIPES.values():
        workload = replace(recipe, mnist=False, distortion=None, **small)
        model, layers = (
            job.run(job.start()) for job in (m.train(workload) for m in (ours, theirs))
        )
        for weights, biases, layer in zip(model.weights, model.biases, layers, strict=True):
            np.testing.assert_allclose(np.vstack(layer), np.vstack([weights, biases]), atol=1e-4)


@pytest.mark.skipif(not find_spec("jax"), reason="needs jax")
@pytest.mark.isolated
def test_jax_distorts_as_fastnn_does():
    from benchmarks.libraries.jax_distortion import draw_grids, warp

    # On a ramp, a warped pixel's value tells where it was read.
    ramp = np.tile(9 * np.arange(28, dtype=np.uint8), (4000, 28, 1))
    for images in ramp, ramp.transpose(0, 2, 1):
        grids = draw_grids(fastnn.Distortion(), (len(images),), np.random.default_rng(0))
        theirs = np.reshape(warp(images.reshape(len(images), -1), grids), images.shape)
        ours = fastnn.Distortion().apply(images)
        np.testing.assert_allclose(theirs.mean(0), ours.mean(0), atol=1.5)
        np.testing.assert_allclose(theirs.std(0), ours.std(0), atol=1)


def have_dot_products(monkeypatch, *types):
    info = fastnn.build_info() | {"dot_products": list(types)}
    monkeypatch.setattr(fastnn, "build_info", lambda: info)


def test_bfloat16_is_skipped_with_a_reason(tmp_path, monkeypatch):
    have_dot_products(monkeypatch)
    result = CliRunner().invoke(command.main, ["bfloat16", f"--results={tmp_path}"])
    assert (result.exit_code, "skipped bfloat16: the processor" in result.output) == (0, True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("has_bfloat16", [False, True])
def test_each_model_meets_the_peers_of_its_own_precision_and_above(has_bfloat16, monkeypatch):
    have_dot_products(monkeypatch, *["bfloat16"] * has_bfloat16)
    monkeypatch.setattr(Arena, "prepare", lambda *_: worker.FirstCall(1.0, None, None, 1.0))
    monkeypatch.setattr(Arena, "time", lambda *_: 1.0)
    ring = Arena(arena.PEERS, 1, 1, brief=True, compile=False)

    def rivals(workload):
        lines = sections.forward(ring, workload)
        return {line.precision: {rival.name for rival in line.rivals} for line in lines}

    plain = {"ONNX Runtime", "OpenVINO", "JAX", "NumPy"}
    narrow = plain | {"OpenVINO in bfloat16", "JAX in bfloat16"} if has_bfloat16 else plain
    expected = {"": plain, "float32": plain, "int8": narrow | {"ONNX Runtime in int8"}}
    assert rivals(WORKLOADS["tiny"]) == expected | ({"bfloat16": narrow} if has_bfloat16 else {})
    assert rivals(replace(WORKLOADS["tiny"], dtype="float64")) == {"": plain - {"OpenVINO"}}


@pytest.mark.parametrize("form", ["", "static"])
def test_onnx_runtimes_int8_is_quantised_and_predicts_the_same(form):
    pytest.importorskip("onnxruntime.quantization")
    from benchmarks.libraries import onnxruntime as runtime

    workload = replace(WORKLOADS["tabular"], rows=50)
    exact, rounded = runtime.forward(workload), runtime.forward(workload, form, "int8")
    assert 0 < np.abs(exact.run(None) - rounded.run(None)).mean() < 0.02


def test_peers_are_held_to_avx2_only_when_fastnn_is(monkeypatch):
    monkeypatch.delenv("ONEDNN_MAX_CPU_ISA", raising=False)
    for limit, expected in {"avx2": "AVX2", "avx512": None}.items():
        monkeypatch.setenv("FASTNN_ISA", limit)
        assert worker.environment_of("torch", 1).get("ONEDNN_MAX_CPU_ISA") == expected


@pytest.mark.parametrize("operand", peak.SUMS)
def test_the_peak_of_each_type_counts_a_multiply_and_an_add_for_each_operand(operand):
    instruction_set = fastnn.build_info()["instruction_set"]
    loop, operations = peak.build_loop(instruction_set, operand)
    assert np.isfinite(loop(10, 0.5, 1.0))
    runs_in = peak.choose_step(instruction_set, operand)[0]
    factor = {"float64": 0.5, "float32": 1, "bfloat16": 2, "int8": 4}[runs_in]
    assert operations == factor * peak.build_loop(instruction_set, "float32")[1]


def test_a_caption_gives_the_peak_of_each_type():
    lines = [comparison(1, 2, **OLD), comparison(1, 2, **OLD | {"peak": 2e12}, precision="int8")]
    caption = Results("forward", None, lines).caption
    assert caption == "Old; 2020-01-01; peak 500 GFLOP/s; peak 2000 Gop/s in int8."
