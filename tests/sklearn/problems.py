"""One small problem for each kind of target."""

import numpy as np
from sklearn import neural_network

import fastnn.sklearn

_generator = np.random.default_rng(0)
X = _generator.normal(size=(150, 6))
_signal = X @ _generator.normal(size=(6, 3)) + 0.3 * _generator.normal(size=(150, 3))
WEIGHTS = _generator.uniform(0.1, 3, 150)

TARGETS = {
    "binary": (_signal[:, 0] > 0).astype(int),
    "multiclass": _signal.argmax(axis=1),
    "strings": np.array(["pear", "apple", "fig"], object)[_signal.argmax(axis=1)],
    "multilabel": (_signal > 0).astype(int),
    "regression": _signal[:, 0],
    "multioutput": _signal,
    "poisson": _generator.poisson(np.exp(_signal[:, 0] / 3)),
}


def make(kind, module=fastnn.sklearn, **parameters):
    defaults = {"hidden_layer_sizes": (9, 5), "max_iter": 10, "batch_size": 32, "random_state": 3}
    if kind == "poisson":
        defaults["loss"] = "poisson"
    regresses = kind in ("regression", "multioutput", "poisson")
    return (module.MLPRegressor if regresses else module.MLPClassifier)(**defaults | parameters)


def fitted(kind, **parameters):
    return make(kind, **parameters).fit(X, TARGETS[kind])


def fit_both(kind, inputs=X, sample_weight=None, **parameters):
    """Ours, then scikit-learn's."""
    return [
        make(kind, module, **parameters).fit(inputs, TARGETS[kind], sample_weight)
        for module in (fastnn.sklearn, neural_network)
    ]


def flat(estimator):
    return np.concatenate([array.ravel() for array in estimator.coefs_ + estimator.intercepts_])


def outputs(estimator, inputs=X):
    return getattr(estimator, "predict_proba", estimator.predict)(inputs)
