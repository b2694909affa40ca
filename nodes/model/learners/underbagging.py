"""Bagged trees on balanced draws."""

from nodes.model.learners.balanced_forest import BalancedForest
from nodes.model.training import TrainingData


class Underbagging(BalancedForest):
    """Trees on balanced draws, as in `balanced_forest`, whose splits choose among all the inputs."""

    def share_of_inputs(self, data: TrainingData) -> float:
        """All of them."""
        return 1
