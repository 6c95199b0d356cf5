"""Runs the Python blocks of each page, in order, and each example, all in an empty folder."""

import importlib.util
import re
from pathlib import Path

import numpy as np
import pytest

from tests.formats.idx_files import idx_bytes
from tests.helpers import run_python

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page.relative_to(ROOT).as_posix()
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(page.read_text("utf-8"))
]
# The cheap forms of the examples that train on whole data sets.
ARGUMENTS = {
    "mnist_distortion.py": ["{images}", "--epochs", "1"],
    "mnist_dropout.py": ["{images}", "--epochs", "1"],
    "fashion_mnist_dropout.py": ["{images}", "--epochs", "1"],
}


@pytest.fixture
def run_script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(script, *arguments):
        code = f"""
            import runpy, sys
            sys.argv[1:], sys.path[:0] = {arguments!r}, [{str(script.parent)!r}]
            runpy.run_path({str(script)!r}, run_name="__main__")
        """
        return run_python(code, 600, MPLBACKEND="Agg", FASTNN_CACHE=str(tmp_path))

    return run


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    """A folder laid out like MNIST's."""
    folder, labels = tmp_path_factory.mktemp("images"), np.arange(200) % 10
    pixels = np.random.default_rng(0).integers(0, 256, (10, 28, 28))[labels]
    for part, count in ("train", 200), ("t10k", 50):
        (folder / f"{part}-images-idx3-ubyte").write_bytes(idx_bytes(pixels[:count]))
        (folder / f"{part}-labels-idx1-ubyte").write_bytes(idx_bytes(labels[:count]))
    return folder


@pytest.mark.parametrize("page", PAGES)
def test_page(page, run_script, tmp_path_factory):
    text, code = (ROOT / page).read_text("utf-8"), ""
    for block in BLOCK.finditer(text):  # Each on its own lines, for the sake of tracebacks.
        code += "\n" * (text.count("\n", 0, block.start(1)) - code.count("\n")) + block[1]
    if "import torch" in code and importlib.util.find_spec("torch") is None:
        pytest.skip("needs PyTorch, which is no dependency")
    script = tmp_path_factory.mktemp("page") / Path(page).name
    script.write_text(code + "print('reached the end')", "utf-8")
    assert run_script(script).endswith("reached the end")


@pytest.mark.parametrize("name", sorted(path.name for path in ROOT.glob("examples/*.py")))
def test_example(name, run_script, images):
    arguments = [argument.format(images=images) for argument in ARGUMENTS.get(name, [])]
    assert run_script(ROOT / "examples" / name, *arguments), "it printed nothing"
