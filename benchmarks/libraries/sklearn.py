"""scikit-learn's estimators."""

from functools import partial

from sklearn import neural_network

from benchmarks.libraries import estimators

train = partial(estimators.fit, neural_network)
predict_row = partial(estimators.predict_row, neural_network)
partial_fit = partial(estimators.partial_fit, neural_network)
lbfgs = partial(estimators.lbfgs, neural_network)
