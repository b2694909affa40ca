"""Forests: the mean of deep trees, each grown on its own draw of rows."""

import lightgbm
import numpy as np

from nodes.base import State
from nodes.model.growing import single_tree, tree_inputs, trees_of
from nodes.model.training import Learnt, Lesson
from nodes.stats.trees import joined

MOST_DRAWS = 50_000  # for one tree; the trees together still see a large table whole


def _draw(chances: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Positions drawn with replacement. Weights and copies act through the chances, just as real copies would."""
    reach = np.cumsum(chances)
    return np.searchsorted(reach, np.sort(rng.random(count)) * reach[-1], side="right")


def bootstrap(lesson: Lesson, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The rows drawn, and how often each was."""
    return np.unique(_draw(lesson.weight, min(lesson.train.frequency.sum(), MOST_DRAWS), rng), return_counts=True)


def balanced_draw(lesson: Lesson, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """As many draws from each class as the rarest has rows. Class weights then count on top."""
    y = lesson.train.y
    sizes = np.bincount(y, lesson.train.frequency)
    each = min(sizes[sizes > 0].min(), MOST_DRAWS // 2)
    tilt = np.bincount(y, lesson.weight) / np.maximum(
        np.bincount(y, lesson.train.frequency * lesson.train.weight), 1e-300
    )
    counts = np.ceil(each * tilt / tilt[sizes > 0].min()).clip(max=MOST_DRAWS).astype(int)
    drawn = [_draw(lesson.weight * (y == level), counts[level], rng) for level in np.flatnonzero(sizes)]
    return np.unique(np.concatenate(drawn), return_counts=True)


def learn(lesson: Lesson) -> Learnt:
    options, rng = lesson.options, np.random.default_rng(lesson.context.seed)
    terms, x = tree_inputs(lesson)
    inputs = 1 if options.method == "underbagging" else max(len(terms) ** -0.5, 1 / 3 * (lesson.link == "identity"))
    params = single_tree(
        lesson, options.depth or -1, options.leaves or 512, options.leaf_size or 3, feature_fraction_bynode=inputs
    )
    data = lightgbm.Dataset(x, lesson.train.y, params=params).construct()
    draw = bootstrap if options.method == "forest" else balanced_draw
    count, trees = options.trees or 100, list[State]()
    for done in range(count):
        rows, copies = draw(lesson, rng)
        bag = data.subset(rows.tolist()).construct().set_weight(copies)
        for answer in lesson.answers.T:
            centre = np.average(answer[rows], weights=copies)
            booster = lightgbm.Booster(
                params | {"seed": int(rng.integers(2**31))}, bag.set_label(answer[rows] - centre)
            )
            booster.update()
            trees += [tree | {"value": tree["value"] + centre} for tree in trees_of(booster)]
        lesson.context.progress(done / count)
    scorer = joined(trees, len(lesson.mean), 1 / count)
    return Learnt([term.expression for term in terms], scorer, more={"odds": lesson.link != "identity"})
