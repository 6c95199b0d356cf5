import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import fastnn
from tests.helpers import run_python

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and terminals")


def start(command, **streams):
    environment = os.environ | {
        "PYTHONPATH": str(Path(fastnn.__file__).parents[1]),
        "TERM": "xterm",
    }
    arguments = [sys.executable, "-m", "fastnn", *command.split()]
    return subprocess.Popen(arguments, env=environment, text=True, **streams)


def test_info(run):
    assert run("info --json").json["instruction_set"] in run("info").out
    assert "dot products" in run("info").out


def test_demo(run):
    result = run("demo --rounds 1500 --json").json
    assert result["reference"]["accuracy"] == result["compiled"]["accuracy"] > 0.3
    assert result["largest_difference"] < 1e-10
    assert "Speed-up" in run("demo --rounds 10").out


def test_export(run, wine):
    import onnxruntime

    run("train wine.csv --hidden 8 --epochs 1")
    run("export wine.safetensors")
    session, X = onnxruntime.InferenceSession("wine.onnx"), np.float32([wine[1][:-1]])
    outputs = session.run(None, {session.get_inputs()[0].name: X})
    np.testing.assert_allclose(outputs[0], fastnn.load("wine.safetensors").forward(X), atol=1e-5)


def test_tables_need_no_extras(wine, tmp_path):
    code = f"""
        import contextlib, sys
        sys.modules.update(dict.fromkeys(["sklearn", "scipy", "matplotlib", "PIL", "pandas"]))
        from fastnn.cli import main

        table, model = {str(tmp_path / "wine.csv")!r}, {str(tmp_path / "model")!r}
        for command in (
            ["train", table, "-o", model, "--restarts", "2", "--epochs", "1"],
            ["test", model, table],
            ["predict", model, table],
            ["test", model, table, "--report", model + ".html"],
        ):
            try:
                with contextlib.redirect_stderr(sys.stdout):
                    main(command)
            except SystemExit as stop:
                print("exit", stop.code)
    """
    lines = run_python(code).splitlines()
    assert [line for line in lines if line.startswith("exit")] == ["exit 0"] * 3 + ["exit 1"]
    assert "pip install matplotlib" in lines[-2]


@posix_only
def test_ctrl_c_keeps_a_sweeps_finished_trials(run, wine):
    command = "sweep wine.csv --epochs 1 --epochs 10000000 --table trials.csv"
    with start(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            deadline = time.monotonic() + 60
            while not Path("trials.csv").exists() and time.monotonic() < deadline:
                time.sleep(0.02)
            process.send_signal(signal.SIGINT)
            out, err = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, err.strip()) == (130, "fastnn: interrupted")
    assert "Saved" in out
    assert fastnn.load("wine.safetensors").notes["recipe"]["epochs"] == 1


@posix_only
def test_progress_bar_only_on_a_terminal(run, wine):
    assert run("train wine.csv --epochs 7").err == ""
    screen, terminal = os.openpty()
    with start("train wine.csv --epochs 7", stdout=subprocess.DEVNULL, stderr=terminal) as process:
        assert process.wait(60) == 0
    shown = b""
    os.set_blocking(screen, False)
    while b"100%" not in shown:
        shown += os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    assert b"training" in shown


def test_version(run):
    assert run("--version").out.split() == ["fastnn", run("info --json").json["version"]]
