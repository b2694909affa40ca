"""Boosting by XGBoost. Its trees are kept as plain arrays, so scoring does not need it."""

import json

import numpy as np

from nodes.base import State
from nodes.faults import require
from nodes.model.growing import tree_inputs
from nodes.model.learners.boosting import rounds_to_keep
from nodes.model.training import LearnerFit, TrainingData
from nodes.stats.design import matrix
from nodes.stats.links import log_odds
from nodes.stats.trees import joined

OBJECTIVES = {"logistic": "binary:logistic", "softmax": "multi:softprob", "identity": "reg:squarederror"}


def learn(data: TrainingData) -> LearnerFit:
    xgboost, data = require("xgboost", "xgboost"), data.thinned()
    options, outputs = data.options, len(data.mean)
    features, x = tree_inputs(data)
    design = [feature.expression for feature in features]
    start = data.mean if data.link == "identity" else log_odds(data.mean[None])[0]

    def rows(x: np.ndarray, **labels: np.ndarray) -> object:
        return xgboost.DMatrix(x, base_margin=np.tile(start, (len(x), 1)), nthread=1, **labels)

    dataset = rows(x, label=data.train.y, weight=data.weight)
    held = rows(x[:1] if data.held is None else matrix(design, data.held.frame, np.float32))
    params = {
        "objective": OBJECTIVES[data.link],
        "eta": options.learning_rate or 0.1,
        "max_depth": options.depth or 6,
        "seed": data.context.seed,
        "nthread": 1,  # its sums, and so its trees, can differ with the number of threads
    }
    booster = xgboost.Booster(params | ({"num_class": outputs} if outputs > 1 else {}), [dataset, held])
    rounds = rounds_to_keep(
        data,
        lambda: booster.update(dataset, booster.num_boosted_rounds()),
        lambda: data.loss(booster.predict(held, output_margin=True).reshape(-1, outputs)),
    )
    model = json.loads(booster[:rounds].save_raw("json"))["learner"]["gradient_booster"]["model"]
    trees = [_tree(tree) for tree in model["trees"]]
    for tree, margin in zip(trees, start, strict=False):
        tree["value"] = tree["value"] + margin
    return LearnerFit(design, joined(trees, outputs), rounds)


def _tree(tree: State) -> State:
    left, conditions = np.array(tree["left_children"]), np.array(tree["split_conditions"], np.float32)
    # XGBoost goes left when the value in single precision is below the condition.
    threshold = (conditions.astype(float) + np.nextafter(conditions, np.float32(-np.inf))) / 2
    return {
        "feature": np.where(left < 0, -1, tree["split_indices"]),
        "threshold": threshold,
        "missing_left": tree["default_left"],
        "left": left,
        "right": tree["right_children"],
        "value": conditions.astype(float),
    }
