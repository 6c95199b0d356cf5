"""The jobs of anything with scikit-learn's interface, so both sides get the same parameters."""

import warnings
from types import ModuleType

import numpy as np
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning

from benchmarks.libraries import Job, call_job, training_job
from benchmarks.workloads import MOMENTUM, Workload, load_data, mean_loss

warnings.simplefilter("ignore", ConvergenceWarning)

# scikit-learn has no leaky ReLU; the plain one can only cost it less.
ACTIVATIONS = {"sigmoid": "logistic", "leaky_relu": "relu"}
PARTIAL_FIT_ROWS = 32


def make_estimator(module: ModuleType, workload: Workload, **overrides):
    # Sigmoid outputs exist only in the multilabel classifier, which pairs them with log loss.
    regresses = workload.output == "identity"
    # The regressor's gradient is half of the other libraries', which Adam alone does not notice.
    factor = 2 if regresses and workload.optimizer != "adam" else 1
    parameters = {
        "hidden_layer_sizes": workload.sizes[1:-1],
        "activation": ACTIVATIONS.get(workload.activation, workload.activation),
        "solver": "adam" if workload.optimizer == "adam" else "sgd",
        "learning_rate_init": factor * workload.learning_rate,
        "momentum": MOMENTUM if workload.optimizer == "momentum" else 0.0,
        "nesterovs_momentum": False,
        "alpha": 0.0,
        "batch_size": workload.batch_size,
        "shuffle": workload.shuffle,
        "max_iter": workload.epochs,
        "n_iter_no_change": workload.epochs,
        "random_state": 0,
    }
    return (module.MLPRegressor if regresses else module.MLPClassifier)(**parameters | overrides)


def fit(module: ModuleType, workload: Workload) -> Job:
    X, y = load_data(workload)
    classes = np.arange(workload.sizes[-1])
    # `fit` would size the output layer by the labels it sees; `partial_fit` can be told.
    lacks_classes = workload.output == "softmax" and len(np.unique(y)) < len(classes)

    def run(estimator):
        if not lacks_classes:
            return estimator.fit(X, y)
        for _ in range(workload.epochs):
            estimator.partial_fit(X, y, classes=classes)
        return estimator

    def predict(estimator, X):
        return getattr(estimator, "predict_proba", estimator.predict)(X)

    return training_job(workload, X, y, lambda: make_estimator(module, workload), run, predict)


def lbfgs(module: ModuleType, workload: Workload) -> Job:
    """A whole fit on Fisher's irises, with the estimator's defaults."""
    X, y = load_iris(return_X_y=True)
    return Job(
        lambda estimator: estimator.fit(X, y),
        1,
        lambda: module.MLPClassifier(
            workload.sizes[1:-1], solver="lbfgs", max_iter=workload.epochs, random_state=0
        ),
        lambda estimator: mean_loss(workload, estimator.predict_proba(X), y),
    )


def predict_row(module: ModuleType, workload: Workload) -> Job:
    X, y = load_data(workload)
    estimator = make_estimator(module, workload).fit(X, y)
    return call_job(estimator.predict_proba, list(X[:, np.newaxis]))


def partial_fit(module: ModuleType, workload: Workload) -> Job:
    X, y = load_data(workload)
    estimator = make_estimator(module, workload, batch_size=PARTIAL_FIT_ROWS)
    estimator.partial_fit(X, y, classes=np.arange(workload.sizes[-1]))
    ends = range(PARTIAL_FIT_ROWS, len(X) + 1, PARTIAL_FIT_ROWS)
    batches = [(X[end - PARTIAL_FIT_ROWS : end], y[end - PARTIAL_FIT_ROWS : end]) for end in ends]
    return call_job(lambda batch: estimator.partial_fit(*batch), batches)
