"""Checks a base installation: python installed.py MNIST_FOLDER [--own-openmp]."""

import json
import platform
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import fastnn


def output_of(*arguments):
    return json.loads(subprocess.check_output(["fastnn", *arguments, "--json"]))


def complaint_of(*arguments):
    result = subprocess.run(["fastnn", *arguments], capture_output=True, text=True)
    assert result.returncode == 1, result
    return result.stderr


def best_instruction_set():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    needs = {"avx512": {"avx512vl", "avx512bw"}, "avx2": {"avx2", "fma"}, "neon": {"asimd"}}
    return next((name for name in needs if needs[name] <= flags), "scalar")


assert Path(fastnn.__file__).is_relative_to(sys.prefix)
info = output_of("info")
assert info["instruction_set"] == best_instruction_set(), info
assert info["openmp"], info
if "--own-openmp" in sys.argv:
    assert "/fastnn.libs/libgomp" in Path("/proc/self/maps").read_text()

accuracy = output_of("train", sys.argv[1], "--epochs", "2", "--output", "model")["test"]["accuracy"]
assert accuracy > 0.96, accuracy
subprocess.run([sys.executable, Path(__file__).with_name("learn.py")], check=True)

rows = (f"{('Bath', 'York')[n % 2]},{n * 37 % 101},{('dear', 'cheap')[n % 2]}" for n in range(400))
Path("homes.csv").write_text("town,area,label\n" + "\n".join(rows))
assert output_of("train", "homes.csv", "--output", "homes")["test"]["accuracy"] == 1

assert not any(map(find_spec, ["sklearn", "scipy", "matplotlib", "onnx"]))
assert "pip install scikit-learn" in complaint_of("demo")
assert "pip install onnx" in complaint_of("export", "model")
assert "pip install matplotlib" in complaint_of("show", "model", "--picture", "model.png")

print(f"Python {platform.python_version()}, NumPy {np.__version__}: {accuracy:.2%} on MNIST")
