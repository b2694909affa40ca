"""The random forest."""

from dataclasses import replace
from itertools import cycle

import numpy as np

from nodes.base import option
from nodes.model.bagging import bootstrap
from nodes.model.lightgbm_trees import single_tree_settings, tree_inputs, trees_of
from nodes.model.model import Model
from nodes.model.training import LearnerFit, TrainingData
from nodes.stats.trees import TreeNodes, Trees

# Towards the overall rate. Without it, the log odds of rows that hardly a tree flags would swamp the calibration.
PULL = 0.5


class Forest(Model):
    """A random forest: the mean of deep trees, each grown on its own draw of at most 50,000 rows."""

    overfits = True

    trees: int = option(100, "Trees.", ge=1, le=10_000)
    depth: int | None = option(None, "Greatest depth. By default, none.", ge=1, le=50)
    leaves: int = option(512, "Most leaves in a tree.", ge=2, le=65536)
    leaf_size: int = option(3, "Fewest rows in a leaf.", ge=1)

    def draw(self, data: TrainingData, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """One tree's rows, and how often each was drawn."""
        return bootstrap(data, rng)

    def share_of_inputs(self, data: TrainingData) -> float:
        """The share of the inputs that each split chooses among."""
        share = len(data.train.inputs) ** -0.5
        return max(share, 1 / 3) if data.link == "identity" else share

    def fit(self, data: TrainingData) -> LearnerFit:
        """Grow a tree for each draw and output."""
        import lightgbm

        features, x = tree_inputs(data)
        params = single_tree_settings(
            data, self.depth or -1, self.leaves, self.leaf_size, feature_fraction_bynode=self.share_of_inputs(data)
        )
        dataset = lightgbm.Dataset(x, data.train.y, params=params).construct()
        rng, trees = np.random.default_rng(data.context.seed), list[TreeNodes]()
        for done in range(self.trees):
            rows, copies = self.draw(data, rng)
            bag = dataset.subset(rows.tolist()).construct().set_weight(copies)
            for y in data.y_matrix.T:
                centre = np.average(y[rows], weights=copies)
                booster = lightgbm.Booster(params | {"seed": int(rng.integers(2**31))}, bag.set_label(y[rows] - centre))
                booster.update()
                trees += [replace(tree, value=tree.value + centre) for tree in trees_of(booster)]
            data.context.progress(done / self.trees)
        if data.link != "identity":
            means = cycle(data.mean)
            trees = [replace(tree, value=(1 - PULL) * tree.value + PULL * next(means)) for tree in trees]
        scorer = Trees.of(trees, len(data.mean), 1 / self.trees)
        return LearnerFit([feature.expression for feature in features], scorer, odds=data.link != "identity")
