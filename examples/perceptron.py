"""One neuron separates what a line can separate, and fails on XOR.

python examples/perceptron.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import fastnn
from fastnn import plots

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "pictures")
folder.mkdir(parents=True, exist_ok=True)

points = np.random.default_rng(0).uniform(-1, 1, (200, 2))
side = points @ [1, 2] - 0.5
clear = np.abs(side) > 0.05
problems = {
    "separable": (points[clear], np.where(side[clear] > 0, 1, -1)),
    "XOR": ([[-1, -1], [-1, 1], [1, -1], [1, 1]], [-1, 1, 1, -1]),
}

figure = Figure((10, 7), layout="constrained")
axes = figure.subplots(2, 2, height_ratios=[2, 1])
for (name, (X, y)), (plane, curve) in zip(problems.items(), axes.T, strict=True):
    neuron = fastnn.Perceptron(2)
    result = neuron.fit(X, y, epochs=30)
    print(f"{name}: {result}; w = {neuron.weights.round(2)}, b = {neuron.bias:g}")

    plots.decision_boundary(neuron, X, y, ax=plane)
    plane.set_title(f"{name}\n{result}")
    plane.legend(loc="lower center")
    curve.plot(range(1, len(result.mistakes) + 1), result.mistakes, marker="o", clip_on=False)
    curve.set(xlabel="epoch", ylabel="mistakes", ylim=(0, 1.2 * max(result.mistakes)))
    curve.locator_params(integer=True)

plots.save(figure, folder / "perceptron.png")
print("saved", folder / "perceptron.png")
