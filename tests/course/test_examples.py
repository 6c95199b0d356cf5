import re
import runpy
from pathlib import Path

import pytest
from PIL import Image

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("name", "claims", "pictures"),
    [
        ("perceptron", ["separable: converged", "XOR: not converged"], []),
        ("logistic_regression", [r"to -99\.2\n", r"accuracy 9[5-9]\."], ["softmax_regression"]),
        ("xor", [r"no hidden neurons: [45]\d\.", r"8 hidden neurons: 9[6-9]\.", "16 of 16"], []),
        ("neuron_graph", [r"before: loss 9\.2665", r"after: loss 0\.00"], []),
    ],
)
def test_an_example_shows_what_it_claims(name, claims, pictures, tmp_path, monkeypatch, capsys):
    script, folder = str(EXAMPLES / f"{name}.py"), tmp_path / "new" / "folder"
    monkeypatch.setattr("sys.argv", [script, str(folder)])
    runpy.run_path(script, run_name="__main__")
    printed = capsys.readouterr().out
    assert all(re.search(claim, printed) for claim in claims), printed
    for picture in name, *pictures:
        with Image.open(folder / f"{picture}.png") as image:
            assert image.convert("L").getextrema() == (0, 255)
