"""Gradient boosting by LightGBM."""

from typing import Any

import numpy as np

from nodes.base import option
from nodes.model.lightgbm_trees import WIDE, lightgbm_settings, tree_inputs, trees_of
from nodes.model.model import Model
from nodes.model.stopping import boost
from nodes.model.training import LARGE, THIN, LearnerFit, TrainingData
from nodes.stats.design import matrix
from nodes.stats.trees import Trees

OBJECTIVES = {"logistic": "binary", "softmax": "multiclass", "identity": "l2"}
LONGEST_STEP = 2.5  # in log odds. A small leaf with a few rare events would otherwise take a huge one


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
        large = len(data.train) * max(inputs / WIDE, 1) >= 0.9 * LARGE
        variance = 1.0 if data.link == "identity" else data.mean @ (1 - data.mean) / len(data.mean)
        curvature = data.weight.sum() * variance / max(data.events, 1)  # one event's worth, however it was weighted
        return lightgbm_settings(
            data,
            bins=255 if large else 127,
            objective=OBJECTIVES[data.link],
            metric="auc" if data.ranked else OBJECTIVES[data.link],
            num_class=len(data.mean),
            learning_rate=self.learning_rate or (0.15 if large else 0.1),
            num_leaves=self.leaves or (16 if large else 31),
            lambda_l2=curvature * (25 if large else 2),
            max_delta_step=0 if data.link == "identity" else LONGEST_STEP,
            feature_fraction=1 if inputs < 10 else 0.5 if large else 0.6,
            max_depth=self.depth or -1,
            min_data_in_leaf=self.leaf_size or int(np.clip(len(data.train) // 30, 2, 20)),
        )

    def fit(self, data: TrainingData) -> LearnerFit:
        """Boost on every row."""
        import lightgbm

        features, x = tree_inputs(data)
        design, params = [feature.expression for feature in features], self.settings(data)
        dataset = lightgbm.Dataset(x, data.train.y, weight=data.weight, params=params)
        booster = lightgbm.Booster(params, dataset)
        del x
        if (held_back := data.held_back) is not None:
            x = matrix(design, held_back.frame, np.float32)
            booster.add_valid(dataset.create_valid(x, held_back.y, data.held_back_weight, params=params), "held")
        sign = -1 if data.ranked else 1
        rounds = boost(data, self.trees, booster.update, lambda: sign * booster.eval_valid()[0][2])
        return LearnerFit(design, Trees.of(trees_of(booster, rounds), len(data.mean)), size=rounds)


class Boosting(BoostedTrees):
    """Gradient boosting by LightGBM, stopped on held-back records."""

    thin: bool = option(True, THIN)

    def fit(self, data: TrainingData) -> LearnerFit:
        """Boost, on a draw of a large table."""
        return super().fit(data.thinned() if self.thin else data)
