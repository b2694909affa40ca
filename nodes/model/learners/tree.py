"""One decision tree, pruned by cost and complexity on held-back records."""

import lightgbm
import numpy as np

from nodes.base import State
from nodes.model.growing import single_tree, tree_inputs, trees_of
from nodes.model.predictor import scores_of
from nodes.model.training import LearnerFit, TrainingData
from nodes.model.tree_rules import rules
from nodes.stats.design import matrix
from nodes.stats.links import log_odds
from nodes.stats.trees import PER_NODE, generations, grow_cart, joined, leaves_reached

DEPTH, LEAF_SIZE, MOST_LEAVES = 8, 5, 4096
PRICES = np.linspace(-2, -11, 28)  # logs of the share of the root's impurity that a split must remove to stay
ROOT = np.array([0])


def learn(data: TrainingData) -> LearnerFit:
    options = data.options
    drawn = data.thinned()
    features, x = tree_inputs(drawn)
    design, odds = [feature.expression for feature in features], data.link != "identity"
    tree = _grow(drawn, x, options.depth or DEPTH, options.leaf_size or LEAF_SIZE)
    x = x if drawn is data else matrix(design, data.train.frame, np.float32)
    depths, leaf = generations(tree, ROOT), leaves_reached(tree, ROOT, x)[0]

    sums = np.column_stack(
        [
            np.bincount(leaf, each, len(tree["left"]))
            for each in (data.train.frequency, data.weight, *(data.weight * data.answers.T))
        ]
    )
    for nodes in reversed(depths):
        sums[nodes] = sums[tree["left"][nodes]] + sums[tree["right"][nodes]]
    rows, mass, totals = sums[:, 0], sums[:, 1:2], sums[:, 2:]
    means = totals / np.maximum(mass, 1e-300)
    values = means.copy()
    for nodes in depths:  # one row's worth of the parent's rate keeps a pure leaf from claiming certainty
        for child in (tree["left"][nodes], tree["right"][nodes]):
            values[child] = (totals[child] + values[nodes]) / (mass[child] + 1)

    impurity = (data.weight @ (data.answers - data.mean) ** 2).sum()
    explained = (mass * (means - data.mean) ** 2).sum(axis=1) / max(impurity, 1e-300)
    size = data.size if options.prune else None
    if options.prune and data.held is not None:
        reached = leaves_reached(tree, ROOT, matrix(design, data.held.frame))[0]
        margins = log_odds(values) if odds else values
        size = PRICES[data.simplest(margins[_stops(tree, depths, explained, price)[reached]] for price in PRICES)]
    stops = _stops(tree, depths, explained, -np.inf if size is None else size)
    kept = np.flatnonzero(stops == np.arange(len(stops)))
    tree = {name: tree[name][kept] for name in PER_NODE}
    tree["feature"] = np.where(stops[tree["left"]] == tree["left"], tree["feature"], -1)
    tree |= {side: np.searchsorted(kept, tree[side]) for side in ("left", "right")}

    def describe(predictor: State) -> None:
        scores = scores_of(predictor, log_odds(values[kept]) if odds else values[kept])
        data.context.show("Tree", rules(tree, features, rows[kept], scores, drawn.train))

    scorer = joined([tree | {"value": value} for value in values[kept].T], len(data.mean))
    return LearnerFit(design, scorer, size, {"odds": odds}, describe)


def _grow(data: TrainingData, x: np.ndarray, depth: int, leaf_size: int) -> State:
    leaves = data.options.leaves or min(2**depth, MOST_LEAVES)
    if data.link == "softmax":  # LightGBM would grow a tree for each level
        return grow_cart(
            x, data.answers, data.weight, max_depth=depth, min_samples_leaf=leaf_size, max_leaf_nodes=leaves
        )
    params = single_tree(data, depth, leaves, leaf_size)
    answer = data.answers[:, 0] - data.mean
    booster = lightgbm.Booster(
        params, lightgbm.Dataset(x, answer / (answer.std() or 1), weight=data.weight, params=params)
    )
    booster.update()
    return trees_of(booster)[0]


def _stops(tree: State, depths: list[np.ndarray], explained: np.ndarray, price: float) -> np.ndarray:
    """For each node, where its rows stop in the best subtree at this price per leaf."""
    worth, cut = explained - np.exp(price), np.zeros(len(explained), bool)
    for nodes in reversed(depths):
        split = worth[tree["left"][nodes]] + worth[tree["right"][nodes]]
        cut[nodes] = split <= worth[nodes]
        worth[nodes] = np.maximum(split, worth[nodes])
    stops = np.arange(len(explained))
    for nodes in depths:
        ended = nodes[cut[nodes] | (stops[nodes] != nodes)]
        stops[tree["left"][ended]] = stops[tree["right"][ended]] = stops[ended]
    return stops
