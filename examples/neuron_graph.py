"""A network that is not made of uniform layers: ReLU beside sigmoid, and a skip connection.

python examples/neuron_graph.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import fastnn
from fastnn import plots

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "pictures")
folder.mkdir(parents=True, exist_ok=True)

graph = fastnn.NeuronGraph(
    inputs=["x"],
    neurons={"bend": "relu", "step": "sigmoid", "y": "identity"},
    edges={("x", "bend"): 1, ("x", "step"): 1, ("bend", "y"): 1, ("step", "y"): 1, ("x", "y"): 1},
)

# A step, a bend and a slope: one for each way from x to y.
x = np.linspace(-3, 3, 121)
y = 3 / (1 + np.exp(-4 * (x + 1))) + 2 * np.maximum(x - 1, 0) - x

loss, d_weights, _ = graph.gradients(x, y)
print(f"before: loss {loss:.4f}")
for (source, target), slope in d_weights.items():
    print(f"  d loss / d weight({source} -> {target}) = {slope:.4f}")

untrained = graph.predict(x)
history = graph.fit(x, y, epochs=200, optimizer=fastnn.SGD(0.02))
print(f"after: loss {history.loss[-1]:.4f}")

figure = Figure((14, 4.4), layout="constrained")
diagram, fitted, curve = figure.subplots(1, 3)

places = {"x": (0, 0), "bend": (1, 1), "step": (1, -1), "y": (2, 0)}
for (source, target), weight in graph.weights.items():
    arrow = {"arrowstyle": "-|>", "color": "black", "shrinkA": 36, "shrinkB": 36}
    diagram.annotate("", places[target], places[source], arrowprops=arrow)
    middle = np.mean([places[source], places[target]], axis=0)
    diagram.text(*middle, f"{weight:.2f}", ha="center", va="center", backgroundcolor="white")
for name, place in places.items():
    text = f"\n{graph.neurons[name]}\nb = {graph.biases[name]:.2f}" if name != "x" else ""
    diagram.scatter(*place, s=4400, color="aliceblue", edgecolor="black")
    diagram.text(*place, name + text, ha="center", va="center", size=9)
diagram.set(xlim=(-0.4, 2.4), ylim=(-1.4, 1.4), title="the trained graph")
diagram.set_axis_off()

fitted.plot(x, y, ".", color="grey", label="targets")
fitted.plot(x, untrained, ":", label="before")
fitted.plot(x, graph.predict(x), label="after")
fitted.set(xlabel="x", ylabel="y")
fitted.legend()
plots.learning_curves(history, ax=curve)

plots.save(figure, folder / "neuron_graph.png")
print("saved", folder / "neuron_graph.png")
