"""Forests: the mean of deep trees, each grown on its own draw of rows."""

import lightgbm
import numpy as np

from nodes.base import State
from nodes.model.growing import single_tree, tree_inputs, trees_of
from nodes.model.training import LearnerFit, TrainingData
from nodes.stats.trees import joined

MOST_DRAWS = 50_000  # for one tree; the trees together still see a large table whole


def _draw(chances: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Positions drawn with replacement. Weights and copies act through the chances, just as real copies would."""
    reach = np.cumsum(chances)
    return np.searchsorted(reach, np.sort(rng.random(count)) * reach[-1], side="right")


def bootstrap(data: TrainingData, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The rows drawn, and how often each was."""
    return np.unique(_draw(data.weight, min(data.train.frequency.sum(), MOST_DRAWS), rng), return_counts=True)


def balanced_draw(data: TrainingData, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """As many draws from each class as the rarest has rows. Class weights then count on top."""
    y = data.train.y
    sizes = np.bincount(y, data.train.frequency)
    each = min(sizes[sizes > 0].min(), MOST_DRAWS // 2)
    tilt = np.bincount(y, data.weight) / np.maximum(np.bincount(y, data.train.frequency * data.train.weight), 1e-300)
    counts = np.ceil(each * tilt / tilt[sizes > 0].min()).clip(max=MOST_DRAWS).astype(int)
    drawn = [_draw(data.weight * (y == level), counts[level], rng) for level in np.flatnonzero(sizes)]
    return np.unique(np.concatenate(drawn), return_counts=True)


def learn(data: TrainingData) -> LearnerFit:
    options, rng = data.options, np.random.default_rng(data.context.seed)
    features, x = tree_inputs(data)
    inputs = 1 if options.method == "underbagging" else max(len(features) ** -0.5, 1 / 3 * (data.link == "identity"))
    params = single_tree(
        data, options.depth or -1, options.leaves or 512, options.leaf_size or 3, feature_fraction_bynode=inputs
    )
    dataset = lightgbm.Dataset(x, data.train.y, params=params).construct()
    draw = bootstrap if options.method == "forest" else balanced_draw
    count, trees = options.trees or 100, list[State]()
    for done in range(count):
        rows, copies = draw(data, rng)
        bag = dataset.subset(rows.tolist()).construct().set_weight(copies)
        for answer in data.answers.T:
            centre = np.average(answer[rows], weights=copies)
            booster = lightgbm.Booster(
                params | {"seed": int(rng.integers(2**31))}, bag.set_label(answer[rows] - centre)
            )
            booster.update()
            trees += [tree | {"value": tree["value"] + centre} for tree in trees_of(booster)]
        data.context.progress(done / count)
    scorer = joined(trees, len(data.mean), 1 / count)
    return LearnerFit([feature.expression for feature in features], scorer, more={"odds": data.link != "identity"})
