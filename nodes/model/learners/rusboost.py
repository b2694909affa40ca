"""Boosting with random undersampling."""

from typing import Any

from nodes.model.learners.boosting import BoostedTrees
from nodes.model.training import TrainingData


class RusBoost(BoostedTrees):
    """Boosting in which each round sees the whole of the rare class, and a fresh draw of as much of the common one."""

    target_kinds = ("binary",)
    true_probabilities = False

    def settings(self, data: TrainingData) -> dict[str, Any]:
        """Boosting's, with a balanced draw for each round."""
        rate = data.mean[0]
        return super().settings(data) | {
            "pos_bagging_fraction": min(1, (1 - rate) / rate),
            "neg_bagging_fraction": min(1, rate / (1 - rate)),
            "bagging_freq": 1,
            "boost_from_average": False,
        }
