"""Gradient boosting, stopped on held-back records, and its two undersampling forms."""

from collections.abc import Callable
from typing import Any

import lightgbm
import numpy as np

from nodes.base import State
from nodes.model.growing import WIDE, settings, tree_inputs, trees_of
from nodes.model.learners.forest import balanced_draw
from nodes.model.training import LARGE, Learnt, Lesson, Patience
from nodes.stats.design import matrix
from nodes.stats.trees import joined

OBJECTIVES = {"logistic": "binary", "softmax": "multiclass", "identity": "l2"}
MOST_ROUNDS, UNWATCHED_ROUNDS, LOOK_EVERY, PATIENCE = 1000, 100, 5, 20
BAGS, BAG_ROUNDS = 10, 50


def boosting_settings(lesson: Lesson, **more: Any) -> dict[str, Any]:
    options = lesson.options
    metric = "auc" if lesson.ranked else OBJECTIVES[lesson.link]
    # A large table is learnt sooner, and no worse, by smaller and more cautious trees.
    inputs = len(lesson.train.inputs)
    large = len(lesson.train) * max(inputs / WIDE, 1) >= 0.9 * LARGE
    variance = 1.0 if lesson.link == "identity" else lesson.mean @ (1 - lesson.mean) / len(lesson.mean)
    curvature = lesson.weight.sum() * variance / max(lesson.events, 1)  # one event's worth, however it was weighted
    return settings(
        lesson,
        bins=255 if large else 127,
        objective=OBJECTIVES[lesson.link],
        metric=metric,
        num_class=lesson.answers.shape[1],
        learning_rate=options.learning_rate or (0.15 if large else 0.1),
        num_leaves=options.leaves or (16 if large else 31),
        lambda_l2=curvature * (25 if large else 0.3),
        feature_fraction=1 if inputs < 10 else 0.5 if large else 0.6,
        max_depth=options.depth or -1,
        min_data_in_leaf=options.leaf_size or int(np.clip(len(lesson.train) // 30, 2, 20)),
        **more,
    )


def rounds_to_keep(lesson: Lesson, grow: Callable[[], object], loss: Callable[[], float]) -> int:
    """Grow round by round: as many as were asked for, or until the held rows stop improving."""
    if lesson.options.trees or lesson.held is None:
        # A final fit has more rows than the folds had, so it can use more rounds.
        rounds = lesson.options.trees or (round(1.2 * lesson.size) if lesson.size else UNWATCHED_ROUNDS)
        for done in range(rounds):
            grow()
            lesson.context.progress(done / rounds)
    else:
        patience = Patience(PATIENCE)
        for done in range(1, MOST_ROUNDS + 1):
            grow()
            if done % LOOK_EVERY == 0 and not patience.improved(done, loss()) and patience.spent(done):
                break
            lesson.context.progress(done / (done + 100))
        rounds = patience.best
    lesson.context.show("Fit", [{"rounds_kept": rounds}])
    return rounds


def learn(lesson: Lesson) -> Learnt:
    return _boost(lesson.thinned())


def _boost(lesson: Lesson, **more: Any) -> Learnt:
    terms, x = tree_inputs(lesson)
    design, params = [term.expression for term in terms], boosting_settings(lesson, **more)
    data = lightgbm.Dataset(x, lesson.train.y, weight=lesson.weight, params=params)
    booster = lightgbm.Booster(params, data)
    del x
    if lesson.held is not None:
        held = matrix(design, lesson.held.frame, np.float32)
        booster.add_valid(data.create_valid(held, lesson.held.y, lesson.held_weight, params=params), "held")
    rounds = rounds_to_keep(lesson, booster.update, lambda: booster.eval_valid()[0][2] * (-1 if lesson.ranked else 1))
    return Learnt(design, joined(trees_of(booster, rounds), lesson.answers.shape[1]), rounds)


def learn_rusboost(lesson: Lesson) -> Learnt:
    """Each round sees the whole of the rare class, and a fresh draw of as much of the common one."""
    events, others = np.minimum(1, [(1 - lesson.mean[0]) / lesson.mean[0], lesson.mean[0] / (1 - lesson.mean[0])])
    return _boost(
        lesson, pos_bagging_fraction=events, neg_bagging_fraction=others, bagging_freq=1, boost_from_average=False
    )


def learn_easy_ensemble(lesson: Lesson) -> Learnt:
    """The mean of several short boosted models, each on its own balanced draw."""
    terms, x = tree_inputs(lesson)
    params, rng = boosting_settings(lesson), np.random.default_rng(lesson.context.seed)
    bags, trees = lesson.options.trees or BAGS, list[State]()
    for bag in range(bags):
        rows, copies = balanced_draw(lesson, rng)
        data = lightgbm.Dataset(x[rows], lesson.train.y[rows], weight=copies, params=params)
        trees += trees_of(lightgbm.train(params, data, BAG_ROUNDS, keep_training_booster=True))
        lesson.context.progress(bag / bags)
    return Learnt([term.expression for term in terms], joined(trees, lesson.answers.shape[1], 1 / bags))
