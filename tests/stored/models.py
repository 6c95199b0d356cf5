"""Models in mid-training, and what each must do once it is unpickled.

`python -m tests.stored.models FOLDER` pickles them with the installed release, each beside what it
then does. Keep one such folder for every version of the pickles.
"""

import pickle
import random
import sys
import warnings
from pathlib import Path

import numpy as np

import fastnn
from fastnn import mnist, neuralnet
from fastnn.sklearn import MLPClassifier, MLPRegressor, TableClassifier
from tests.tables.shop import grades, shop

X = np.sin(np.arange(120.0) ** 2).reshape(40, 3)
LABELS = np.array(["east", "north", "west"])[X.argmax(axis=1)]
VALUES = 100 + X @ [3, -2, 1]


def classifier():
    model = fastnn.MLP([3, 5, 3], "tanh", n_threads=2)
    model.input_scaling = fastnn.Scaling([0.1, 0.2, 0.3], 2)
    model.columns, model.target_name, model.notes = ["a", "b", "c"], "side", {"by": "test"}
    model.own_attribute = 7
    model.fit(X, LABELS, 2, 8, fastnn.Adam(0.01))
    return model


def use_classifier(model):
    facts = [model.columns, model.target_name, model.notes, model.n_threads, model.own_attribute]
    before, labels = model.forward(X), model.predict(X)
    model.fit(X, LABELS, 2, 8, dropout=0.2)
    return [*facts, labels.tolist()], [before, model.forward(X)]


def regressor():
    model = fastnn.MLP([3, 4, 4, 1], ["relu", "sigmoid"], "absolute_error", dtype="float64")
    model.target_scaling = fastnn.Scaling(100, 3)
    stopping, schedule = fastnn.EarlyStopping(patience=3), fastnn.StepDecay(0.5, 2)
    optimizer = fastnn.SGD(0.01, 0.9, True)
    history = model.fit(X, VALUES, 2, 8, optimizer, validation=(X, VALUES), early_stopping=stopping)
    return model, history, stopping, schedule


def use_regressor(parts):
    model, history, stopping, schedule = parts
    before = model.predict(X)
    model.fit(X, VALUES, 2, 8, validation=(X, VALUES), early_stopping=stopping, schedule=schedule)
    return [repr(model), history.epochs], [history.loss, before, model.predict(X)]


def fitted(kind, y, **parameters):
    settings = {"hidden_layer_sizes": (4,), "max_iter": 3, "batch_size": 8, "warm_start": True}
    with warnings.catch_warnings(action="ignore"):
        return kind(random_state=0, **settings, **parameters).fit(X, y)


def sklearn_classifier():
    return fitted(MLPClassifier, LABELS, dropout=0.1)


def use_sklearn_classifier(model):
    before, labels = model.predict_proba(X), model.predict(X)
    after = model.partial_fit(X, LABELS).predict_proba(X)
    return [labels.tolist(), model.t_], [before, after, model.loss_curve_]


def sklearn_regressor():
    return fitted(MLPRegressor, VALUES, early_stopping=True)


def use_sklearn_regressor(model):
    before = model.predict(X)
    model.intercepts_[-1] += 1
    with warnings.catch_warnings(action="ignore"):
        after = model.fit(X, VALUES).predict(X)
    return [model.t_], [before, after, model.validation_scores_]


def neural_net():
    random.seed(0)
    net = neuralnet.NeuralNet(3, [4, 2], neuralnet.Sigmoid(), average_gradient=True)
    net.evaluate(X[0], for_training=True)
    net.per_eval_backprop([0.5, -0.5], 0.3)
    net.evaluate(X[1], for_training=True)
    image = mnist.Img(3, 1, [0.0, 0.5, 1.0])
    return net, net.layers[1][0], neuralnet.Neuron(3, neuralnet.TanH()), image


def use_neural_net(parts):
    net, live_neuron, lone_neuron, image = parts
    net.per_eval_backprop([0.1, 0.2])
    net.per_round_backprop()
    live_neuron.bias += 1
    return [str(net)], [net.evaluate(image), [lone_neuron.output(X[3])]]


def perceptron():
    model = fastnn.Perceptron(3)
    return model, model.fit(X, np.where(LABELS == "east", 1, -1), 2)


def use_perceptron(parts):
    model, convergence = parts
    before = model.logits(X)
    model.fit(X, np.where(LABELS == "east", 1, -1), 1)
    return [str(convergence)], [before, model.logits(X)]


def graph():
    edges = [("a", "h"), ("b", "h"), ("c", "y"), ("h", "y")]
    model = fastnn.NeuronGraph(["a", "b", "c"], {"h": "tanh", "y": "identity"}, edges)
    model.fit(X, VALUES - 100, 2, 4, fastnn.SGD(0.01, 0.5))
    return model


def use_graph(model):
    before = model.predict(X)
    model.fit(X, VALUES - 100, 2, 4)
    return [repr(model)], [before, model.predict(X)]


def frozen():
    model = fastnn.MLP([3, 48, 32, 2], ["gelu", "softplus"], fastnn.Quantile([0.2, 0.8]))
    model.fit(X, VALUES, 2, 8, fastnn.Adam(lazy=True))
    return model.freeze("int8", X), model.freeze("bfloat16")


def use_frozen(models):
    return [repr(model) + repr(model.loss) for model in models], [m.predict(X) for m in models]


def table():
    columns, values = shop(60)
    model = fastnn.tables.fit(columns, np.c_[values, -values], "regression", hidden=[6, 5])
    model.target_names, model.notes = ("up", "down"), {"shop": 1}
    return model, fastnn.tables.fit(columns, grades(values), "classification", 1).freeze("bfloat16")


def use_table(models):
    regression, classifier = models
    columns, _ = shop(70)
    facts = [[m.kinds, m.left_out, m.target_names, m.notes, repr(m)] for m in models]
    return [*facts, classifier.labels.tolist()], [
        regression.predict(columns),
        classifier.predict_proba(columns),
    ]


def sklearn_table():
    return TableClassifier(effort=1).fit(X[:12], LABELS[:12])


def use_sklearn_table(model):
    return [repr(model), model.classes_.tolist()], [model.predict_proba(X)]


# How to make each, and how to use it. A use gives facts, and arrays that may differ by rounding.
MODELS = {
    "classifier": (classifier, use_classifier),
    "regressor": (regressor, use_regressor),
    "sklearn-classifier": (sklearn_classifier, use_sklearn_classifier),
    "sklearn-regressor": (sklearn_regressor, use_sklearn_regressor),
    "neural-net": (neural_net, use_neural_net),
    "perceptron": (perceptron, use_perceptron),
    "graph": (graph, use_graph),
    "frozen": (frozen, use_frozen),
    "table": (table, use_table),
    "sklearn-table": (sklearn_table, use_sklearn_table),
}
# The first version of the pickles, for those that came later.
SINCE = {"frozen": 2, "table": 2, "sklearn-table": 2}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    for name, (make, use) in MODELS.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps((make(), use(make())), protocol=4))
