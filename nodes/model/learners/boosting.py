"""Gradient boosting by LightGBM."""

from typing import Any

from nodes.base import option
from nodes.model.boosted import BinnedRows, boosting_settings, leaf_size_for
from nodes.model.model import Model
from nodes.model.monotone import Monotone
from nodes.model.training import THIN, LearnerFit, TrainingData


class BoostedTrees(Model):
    """The options and settings of every learner that boosts with LightGBM."""

    trees: int | None = option(None, "Rounds of boosting. By default, it stops early.", ge=1, le=10_000)
    learning_rate: float | None = option(None, "Step size. By default 0.1, or 0.15 on a large table.", gt=0, le=1)
    depth: int | None = option(None, "Greatest depth. By default, none.", ge=1, le=50)
    leaves: int | None = option(None, "Most leaves in a tree. By default 31, or 16 on a large table.", ge=2, le=65536)
    leaf_size: int | None = option(None, "Fewest rows in a leaf. By default 20, or less on a small table.", ge=1)

    @property
    def stops_early(self) -> bool:
        """Unless the rounds are given."""
        return not self.trees

    def settings(self, data: TrainingData) -> dict[str, Any]:
        """LightGBM's parameters for these rows."""
        # A large table is learned sooner, and no worse, by smaller and more cautious trees.
        inputs = len(data.train.inputs)
        large = len(data.train) >= 0.9 * data.large
        return boosting_settings(
            data,
            events_of_ridge=25 if large else 2,
            bins=255 if large else 127,
            learning_rate=self.learning_rate or (0.15 if large else 0.1),
            num_leaves=self.leaves or (16 if large else 31),
            feature_fraction=1 if inputs < 10 else 0.5 if large else 0.6,
            max_depth=self.depth or -1,
            min_data_in_leaf=self.leaf_size or leaf_size_for(data, 20),
        )

    def fit(self, data: TrainingData) -> LearnerFit:
        """Boost on every row."""
        params = self.settings(data)
        return BinnedRows(data, params).boosted(data, params, self.trees)


class Boosting(BoostedTrees, Monotone):
    """Gradient boosting by LightGBM, stopped on held-back records."""

    slow = True

    thin: bool = option(True, THIN)

    def fit(self, data: TrainingData) -> LearnerFit:
        """Boost, on a draw of a large table."""
        return super().fit(data.thinned() if self.thin else data)
