"""fastnn's estimators."""

from functools import partial

import fastnn.sklearn
from benchmarks.libraries import estimators

train = partial(estimators.fit, fastnn.sklearn)
predict_row = partial(estimators.predict_row, fastnn.sklearn)
partial_fit = partial(estimators.partial_fit, fastnn.sklearn)
lbfgs = partial(estimators.lbfgs, fastnn.sklearn)
