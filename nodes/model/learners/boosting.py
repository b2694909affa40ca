"""Gradient boosting, stopped on held-back records, and its two undersampling forms."""

from collections.abc import Callable
from typing import Any

import lightgbm
import numpy as np

from nodes.base import State
from nodes.model.growing import WIDE, settings, tree_inputs, trees_of
from nodes.model.learners.forest import balanced_draw
from nodes.model.training import LARGE, EarlyStopping, LearnerFit, TrainingData
from nodes.stats.design import matrix
from nodes.stats.trees import joined

OBJECTIVES = {"logistic": "binary", "softmax": "multiclass", "identity": "l2"}
MOST_ROUNDS, UNWATCHED_ROUNDS, LOOK_EVERY, PATIENCE = 1000, 100, 5, 20
BAGS, BAG_ROUNDS = 10, 50


def boosting_settings(data: TrainingData, **more: Any) -> dict[str, Any]:
    options = data.options
    metric = "auc" if data.ranked else OBJECTIVES[data.link]
    # A large table is learnt sooner, and no worse, by smaller and more cautious trees.
    inputs = len(data.train.inputs)
    large = len(data.train) * max(inputs / WIDE, 1) >= 0.9 * LARGE
    variance = 1.0 if data.link == "identity" else data.mean @ (1 - data.mean) / len(data.mean)
    curvature = data.weight.sum() * variance / max(data.events, 1)  # one event's worth, however it was weighted
    return settings(
        data,
        bins=255 if large else 127,
        objective=OBJECTIVES[data.link],
        metric=metric,
        num_class=data.answers.shape[1],
        learning_rate=options.learning_rate or (0.15 if large else 0.1),
        num_leaves=options.leaves or (16 if large else 31),
        lambda_l2=curvature * (25 if large else 0.3),
        feature_fraction=1 if inputs < 10 else 0.5 if large else 0.6,
        max_depth=options.depth or -1,
        min_data_in_leaf=options.leaf_size or int(np.clip(len(data.train) // 30, 2, 20)),
        **more,
    )


def rounds_to_keep(data: TrainingData, grow: Callable[[], object], loss: Callable[[], float]) -> int:
    """Grow round by round: as many as were asked for, or until the held rows stop improving."""
    if data.options.trees or data.held is None:
        # A final fit has more rows than the folds had, so it can use more rounds.
        rounds = data.options.trees or (round(1.2 * data.size) if data.size else UNWATCHED_ROUNDS)
        for done in range(rounds):
            grow()
            data.context.progress(done / rounds)
    else:
        stopping = EarlyStopping(PATIENCE)
        for done in range(1, MOST_ROUNDS + 1):
            grow()
            if done % LOOK_EVERY == 0 and not stopping.improved(done, loss()) and stopping.spent(done):
                break
            data.context.progress(done / (done + 100))
        rounds = stopping.best
    data.context.show("Fit", [{"rounds_kept": rounds}])
    return rounds


def learn(data: TrainingData) -> LearnerFit:
    return _boost(data.thinned())


def _boost(data: TrainingData, **more: Any) -> LearnerFit:
    features, x = tree_inputs(data)
    design, params = [feature.expression for feature in features], boosting_settings(data, **more)
    dataset = lightgbm.Dataset(x, data.train.y, weight=data.weight, params=params)
    booster = lightgbm.Booster(params, dataset)
    del x
    if data.held is not None:
        held = matrix(design, data.held.frame, np.float32)
        booster.add_valid(dataset.create_valid(held, data.held.y, data.held_back_weight, params=params), "held")
    rounds = rounds_to_keep(data, booster.update, lambda: booster.eval_valid()[0][2] * (-1 if data.ranked else 1))
    return LearnerFit(design, joined(trees_of(booster, rounds), data.answers.shape[1]), rounds)


def learn_rusboost(data: TrainingData) -> LearnerFit:
    """Each round sees the whole of the rare class, and a fresh draw of as much of the common one."""
    events, others = np.minimum(1, [(1 - data.mean[0]) / data.mean[0], data.mean[0] / (1 - data.mean[0])])
    return _boost(
        data, pos_bagging_fraction=events, neg_bagging_fraction=others, bagging_freq=1, boost_from_average=False
    )


def learn_easy_ensemble(data: TrainingData) -> LearnerFit:
    """The mean of several short boosted models, each on its own balanced draw."""
    features, x = tree_inputs(data)
    params, rng = boosting_settings(data), np.random.default_rng(data.context.seed)
    bags, trees = data.options.trees or BAGS, list[State]()
    for bag in range(bags):
        rows, copies = balanced_draw(data, rng)
        dataset = lightgbm.Dataset(x[rows], data.train.y[rows], weight=copies, params=params)
        trees += trees_of(lightgbm.train(params, dataset, BAG_ROUNDS, keep_training_booster=True))
        data.context.progress(bag / bags)
    return LearnerFit([feature.expression for feature in features], joined(trees, data.answers.shape[1], 1 / bags))
