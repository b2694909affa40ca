"""Filling gaps."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import pandas as pd

from nodes.base import Derivation, Learning, option
from nodes.context import Context
from nodes.expression import Expression, column, evaluate
from nodes.faults import Fault, listed
from nodes.messages import message
from nodes.modify.per_column import methods_by_column
from nodes.stats.design import Feature, matrix, ranked_features
from nodes.stats.trees import grow_cart
from nodes.table import Table
from nodes.values import Values, coded, storage

Method = Literal["mean", "median", "mode", "constant", "distribution", "tree", "none"]
DRAWS = 100  # points of the training distribution that a draw chooses among
TREE_ROWS = 50_000


class Impute(Learning):
    """Fills the gaps in inputs with values learned from training rows, and flags where they were as `M_<name>`."""

    method: Method = option(
        "mean",
        "How to fill. Under `mean` and `median`, a class input gets its most frequent level. `distribution` draws from "
        "the training values; `tree` predicts from the other inputs.",
    )
    class_method: Method | None = option(None, "How to fill class inputs, in place of `method`.")
    columns: list[str] | dict[str, Method] | None = option(
        None,
        "The inputs to fill (default: all), or a method for each input that differs from `method`.",
        names="column",
    )
    value: float = option(0, "What `constant` puts in a number column.")
    label: str = option("Missing", "What `constant` puts in a text column.")
    flags: bool = option(True, "Add a 0/1 input `M_<name>` for each input that has gaps in training.")

    def added_columns(self, columns: list[str]) -> list[str]:
        """A flag for any of them."""
        return [f"M_{name}" for name in columns] if self.flags else []

    def fit(self, train: Table, context: Context) -> Derivation:
        """Learn each input's filling, and reject those with no value at all."""
        usual = dict.fromkeys(train.inputs, self.class_method or self.method) | dict.fromkeys(
            train.intervals, self.method
        )
        methods = methods_by_column(train, usual, self.method, self.columns)
        for given in {"value", "label"} & self.model_fields_set:
            if "constant" not in (self.class_method, *methods.values()):
                raise Fault(f"`{given}` is used only by `method: constant`. Set that, or remove it.", given)
        rng = np.random.default_rng(context.seed)
        stage, flags, empty, rows = {}, {}, [], []
        for name, method in methods.items():
            gaps = pd.isna(train[name])
            if gaps.all() and method != "constant":
                empty.append(name)
                continue
            if method in ("distribution", "tree") and not gaps.any():
                method = "median"
            if method in ("mean", "median") and train.columns[name].level != "interval":
                method = "mode"
            filling = self._filling(method, train, name, ~gaps, rng)
            stage[name] = ["fill", column(name), filling]
            if gaps.any():
                shown = message(t"varies") if isinstance(filling, list) else filling
                rows.append({"input": name, "missing": int(gaps.sum()), "method": method, "value": shown})
                if self.flags:
                    flags[f"M_{name}"] = ["missing", column(name)]
        if taken := [flag for flag in flags if flag in train.columns]:
            raise Fault(f"the flags would replace the columns {listed(taken)}. Rename those, or set `flags: false`.")
        context.show("Filled values", rows)
        if empty:
            context.notice(t"Rejected, having no value in any training row: {listed(empty)}.")
        return {"stage": stage | flags, "levels": dict.fromkeys(flags, "binary"), "reject": empty}

    def _filling(self, method: str, train: Table, name: str, known: np.ndarray, rng: np.random.Generator) -> Expression:
        values, weight = train[name][known], train.weight[known]
        if method == "constant":
            return self.label if storage(values) == "text" else self.value
        if method == "mean":
            return float(np.average(values, weights=weight))
        if method == "median":
            return float(np.median(values) if np.ptp(weight) == 0 else _spread(values, weight, [0.5])[0])
        if method == "distribution":
            points = _spread(values, weight, (np.arange(DRAWS) + 0.5) / DRAWS)
            return ["bins", _draw(train, name, rng), (np.arange(1, DRAWS) / DRAWS).tolist(), points, points[DRAWS // 2]]
        if method == "tree":
            return _tree(train.take(rng.permutation(np.flatnonzero(known))[:TREE_ROWS]), name)
        codes, distinct = coded(values)
        return distinct.tolist()[np.bincount(codes, weight).argmax()]


def _spread(values: Values, weight: np.ndarray, shares: np.ndarray | list[float]) -> list[Expression]:
    """The values that stand at these shares of the way through the sorted rows."""
    mass = pd.Series(weight).groupby(values, observed=True).sum()
    return mass.index[np.searchsorted(mass.cumsum() / mass.sum(), shares)].tolist()


def _draw(train: Table, name: str, rng: np.random.Generator) -> Expression:
    """A number in [0, 1) scrambled from the row's other inputs, so that it draws alike wherever it is scored."""
    features = [feature for feature in ranked_features(train, train.y * 0.0) if feature.input != name]
    mix = ["add", rng.random(), 0.0]
    for feature in features:
        spread = np.nanstd(evaluate(feature.expression, train.data)) or 1.0
        mix.append(["multiply", ["fill", feature.expression, 0.0], float(rng.uniform(100, 1000) / spread)])
    return ["subtract", mix, ["floor", mix]]


def _tree(known: Table, name: str) -> Expression:
    if known.columns[name].level == "interval":
        answers, y = None, known[name][:, None]
    else:
        codes, distinct = coded(known[name])
        common = np.argsort(-np.bincount(codes), kind="stable")[:20]
        answers, y = distinct[common].tolist(), (codes[:, None] == common).astype(float)
    features = [feature for feature in ranked_features(known, y[:, 0]) if feature.input != name]
    return _tree_expression(features, known, y, lambda value: answers[value.argmax()] if answers else float(value[0]))


def _tree_expression(
    features: list[Feature], rows: Table, answers: np.ndarray, leaf: Callable[[np.ndarray], Expression]
) -> Expression:
    """A shallow tree as an expression, for filling gaps."""
    x = matrix([feature.expression for feature in features] or [0.0], rows.data, np.float32)
    tree = grow_cart(x, answers, rows.weight, max_depth=4, min_samples_leaf=20)

    def written(node: int) -> Expression:
        if tree.feature[node] < 0:
            return leaf(tree.value[node])
        value, threshold = features[tree.feature[node]].expression, float(tree.threshold[node])
        left, right = written(tree.left[node]), written(tree.right[node])
        if tree.missing_left[node]:
            return ["if", ["less", threshold, value], right, left]
        return ["if", ["at_most", value, threshold], left, right]

    return written(0)
