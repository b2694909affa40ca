"""Bags of boosted trees on balanced draws."""

import numpy as np

from nodes.base import option
from nodes.model.bagging import balanced_draw
from nodes.model.learners.boosting import BoostedTrees
from nodes.model.lightgbm_trees import tree_inputs, trees_of
from nodes.model.training import LearnerFit, TrainingData
from nodes.stats.trees import TreeNodes, Trees

ROUNDS = 50  # in each bag


class EasyEnsemble(BoostedTrees):
    """The mean of several short boosted models, each on its own balanced draw."""

    target_kinds = ("binary", "multiclass")
    true_probabilities = False

    trees: int = option(10, f"Bags, each of {ROUNDS} rounds.", ge=1, le=10_000)

    def fit(self, data: TrainingData) -> LearnerFit:
        """Boost each bag."""
        import lightgbm

        features, x = tree_inputs(data)
        params, rng, trees = self.settings(data), np.random.default_rng(data.context.seed), list[TreeNodes]()
        for bag in range(self.trees):
            rows, copies = balanced_draw(data, rng)
            dataset = lightgbm.Dataset(x[rows], data.train.y[rows], weight=copies, params=params)
            trees += trees_of(lightgbm.train(params, dataset, ROUNDS, keep_training_booster=True))
            data.context.progress(bag / self.trees)
        return LearnerFit([feature.expression for feature in features], Trees.of(trees, len(data.mean), 1 / self.trees))
