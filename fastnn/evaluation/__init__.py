"""How good a model's predictions are, where they go wrong, and what they rely on."""

from fastnn.evaluation.importance import Importance, importances
from fastnn.evaluation.models import evaluate
from fastnn.evaluation.probabilities import Probabilities
from fastnn.evaluation.scores import (
    ClassFigures,
    Classification,
    Confusion,
    Regression,
    Regressions,
    Result,
)

__all__ = [
    "ClassFigures",
    "Classification",
    "Confusion",
    "Importance",
    "Probabilities",
    "Regression",
    "Regressions",
    "Result",
    "evaluate",
    "importances",
]
