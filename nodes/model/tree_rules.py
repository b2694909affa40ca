"""A tree as rules that an analyst can read, in the source's own units."""

from typing import Any

import numpy as np

from nodes.faults import listed
from nodes.stats.design import Feature
from nodes.stats.trees import TreeNodes
from nodes.table import Table

SAMPLE = 20_000


def rules(
    tree: TreeNodes, features: list[Feature], rows: np.ndarray, scores: np.ndarray, train: Table
) -> list[dict[str, Any]]:
    """A row for each node, parents first."""
    found: list[dict[str, Any]] = []
    scales = {index: _Scale(features[index], train) for index in set(tree.feature) - {-1} if not features[index].levels}

    def visit(node: int, parent: int | None, rule: str, ranks: dict[int, range]) -> None:
        index, threshold, score = tree.feature[node], tree.threshold[node], scores[node]
        about = {"rows": int(rows[node]), "score": score.max(), "leaf": index < 0}
        level = {"level": train.target.levels[score.argmax()]} if score.ndim else {}
        found.append({"node": node, "parent": parent, "rule": rule} | about | level)
        if index < 0:
            return
        feature = features[index]
        for left, child in [(True, int(tree.left[node])), (False, int(tree.right[node]))]:
            if feature.levels:
                still, edge = ranks.get(index, range(len(feature.levels))), int(threshold) + 1
                going = range(still.start, edge) if left else range(edge, still.stop)
                rule = f"{feature.label} in {listed(feature.levels[rank] for rank in going)}"
                visit(child, node, rule, ranks | {index: going})
            else:
                visit(child, node, scales[index].rule(threshold, left, tree.missing_left[node]), ranks)

    visit(0, None, "all rows", {})
    return found


class _Scale:
    """The way back from a prepared input to the column as read, where the preparation kept its order."""

    def __init__(self, feature: Feature, train: Table) -> None:
        name, real = feature.input, np.flatnonzero(train.real)
        real = real[:: len(real) // SAMPLE + 1]
        prepared = read = train[name][real]
        self.label, self.origin = feature.label, feature.origin
        if name in train.raw and train.raw[name].dtype == float:
            read = train.raw[name].to_numpy()[train.origin[real]]
        known = np.flatnonzero(~np.isnan(read) & ~np.isnan(prepared))
        known = known[np.argsort(read[known])]
        if (np.diff(prepared[known]) < 0).any():
            read, known, self.label = prepared, known[np.argsort(prepared[known])], f"{name} (prepared)"
        self.prepared, self.read = prepared[known], read[known]
        self.gaps = np.unique(prepared[np.isnan(read)])

    def rule(self, threshold: float, left: bool, missing_left: bool) -> str:
        if threshold >= 1e300:
            return f"{self.label} is not missing" if left else f"{self.label} is missing"
        threshold += self.origin
        place = np.searchsorted(self.prepared, threshold, side="right")
        edge = self.read[max(place - 1, 0) : place + 1].mean() if len(self.read) else threshold
        gaps_left = np.where(np.isnan(self.gaps), missing_left, self.gaps <= threshold)
        missing = " or missing" if len(gaps_left) and (gaps_left == left).all() else ""
        return f"{self.label} {'<=' if left else '>'} {edge:.{15 if self.origin else 6}g}{missing}"
