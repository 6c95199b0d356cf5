"""One hidden layer learns what no single neuron can: sign(x1 * x2), and the parity of four bits.

python examples/xor.py [FOLDER]
"""

import itertools
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import fastnn
from fastnn import plots

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "pictures")
folder.mkdir(parents=True, exist_ok=True)
figure = Figure((14, 4.4), layout="constrained")
*planes, curve = figure.subplots(1, 3)

points = np.random.default_rng(0).uniform(-1, 1, (1400, 2))
signs = np.where(points[:, 0] * points[:, 1] > 0, 1, -1)
X, y, unseen = points[:400], signs[:400], (points[400:], signs[400:])

for (name, hidden), plane in zip([("no", []), ("8", [8])], planes, strict=True):
    model = fastnn.MLP([2, *hidden, 1], activation="tanh", loss="binary_cross_entropy")
    model.fit(X, y, epochs=500, optimizer=fastnn.Adam(0.02), schedule="cosine")
    _, accuracy = model.evaluate(*unseen)
    title = f"sign(x1 * x2), {name} hidden neurons: {accuracy:.1%} of unseen points"
    print(title)
    plots.decision_boundary(model, X, y, ax=plane)
    plane.set_title(title, size=10)

bits = np.array(list(itertools.product([0, 1], repeat=4)))
parity = bits.sum(axis=1) % 2

model = fastnn.MLP([4, 16, 1], activation="tanh", loss="binary_cross_entropy")
model.input_scaling = fastnn.Scaling(0.5, 0.5)  # to -1 and 1, around the steep part of tanh
history = model.fit(bits, parity, epochs=300, optimizer=fastnn.Adam(0.02))
title = f"4-bit parity, 16 hidden neurons: {(model.predict(bits) == parity).sum()} of 16 right"
print(title)
plots.learning_curves(history, ax=curve)
curve.set_title(title, size=10)

plots.save(figure, folder / "xor.png")
print("saved", folder / "xor.png")
