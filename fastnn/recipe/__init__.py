"""From three sets of examples to a trained model that takes raw data."""

from fastnn.recipe.settings import OPTIMIZERS, Recipe
from fastnn.recipe.training import Trained, train

__all__ = ["OPTIMIZERS", "Recipe", "Trained", "train"]
