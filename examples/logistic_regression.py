"""Without hidden layers, an MLP is logistic regression or, for many classes, softmax regression.

python examples/logistic_regression.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

import fastnn
from fastnn import plots

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "pictures")
folder.mkdir(parents=True, exist_ok=True)

# Two classes that overlap: no line separates them, so the answer is a probability.
rng = np.random.default_rng(0)
y = rng.integers(2, size=300)
X = rng.normal(size=(300, 2)) + np.outer(y, [2, 1])

model = fastnn.MLP([2, 1], loss="binary_cross_entropy", dtype="float64")
before = model.log_likelihood(X, y)
history = model.fit(X, y, epochs=200, batch_size=len(X), optimizer=fastnn.SGD(1.0))
print(f"two classes: log-likelihood from {before:.1f} to {model.log_likelihood(X, y):.1f}")
print(f"P(class 1) at (2, 1) is {model.forward([2, 1])[0]:.3f}")

figure = Figure((10, 4.4), layout="constrained")
plane, curve = figure.subplots(1, 2)
plots.decision_boundary(model, X, y, ax=plane)
grid = np.meshgrid(np.linspace(*plane.get_xlim()), np.linspace(*plane.get_ylim()))
probability = model.forward(np.stack(grid, axis=-1).reshape(-1, 2)).reshape(grid[0].shape)
plane.contour(*grid, probability, [0.01, 0.1, 0.5, 0.9, 0.99], colors="k", linewidths=0.8).clabel()
plane.set_title("probability of class 1")
plots.learning_curves(history, ax=curve)
curve.set_title("minus the log-likelihood, per example")
plots.save(figure, folder / "logistic_regression.png")

# Ten classes: the 8×8 digits of Ethem Alpaydin and Cenk Kaynak.
X, y = load_digits(return_X_y=True)
train, test = np.split(rng.permutation(len(X)), [1400])

model = fastnn.MLP([64, 10], loss="cross_entropy")
model.input_scaling = fastnn.Scaling(0, 16)
model.fit(X[train], y[train], epochs=100, optimizer=fastnn.SGD(0.3))
loss, accuracy = model.evaluate(X[test], y[test])
print(f"digits: accuracy {accuracy:.1%} and mean log-likelihood {-loss:.3f} on unseen images")

model.image_shape = (8, 8)
figure = plots.weights(model)
figure.suptitle("each digit's weights: red pixels speak for it, blue against")
plots.save(figure, folder / "softmax_regression.png")
print("saved", folder / "logistic_regression.png", "and", folder / "softmax_regression.png")
