"""The balanced random forest."""

import numpy as np

from nodes.model.bagging import balanced_draw
from nodes.model.learners.forest import Forest
from nodes.model.training import TrainingData


class BalancedForest(Forest):
    """A forest in which each tree draws as many rows from each class as the rarest has."""

    target_kinds = ("binary", "multiclass")
    true_probabilities = False

    def draw(self, data: TrainingData, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A balanced draw."""
        return balanced_draw(data, rng)
