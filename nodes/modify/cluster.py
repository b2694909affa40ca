"""Segments by k-means."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import model_validator
from threadpoolctl import threadpool_limits

from nodes.base import Derivation, Learning, option
from nodes.context import Context
from nodes.expression import Expression, column, evaluate, total
from nodes.faults import Fault, listed
from nodes.labels import FEWEST_SHOWN
from nodes.modify.per_column import Skipping
from nodes.stats.design import MISSING, Feature, linear_features, matrix
from nodes.stats.draws import subsample
from nodes.table import Table

MOST_CLUSTERS, MOST_TERMS = 50, 2_000
FIT_CELLS, FIT_ROWS, SEARCH_ROWS = 5_000_000, 50_000, 3_000
STARTS = 4
TRAITS = 5  # in a segment's profile


class Cluster(Skipping, Learning):
    """Learns segments of similar rows by k-means, and adds each row's segment as an input. It reads no target.

    The report profiles each segment. A gap counts as the mean, and each level of a category as a 0/1 term.
    """

    clusters: int | None = option(
        None, "How many segments. By default, the number with the best silhouette.", ge=2, le=MOST_CLUSTERS
    )
    most: int = option(10, "The most segments to try, where `clusters` is left out.", ge=2, le=MOST_CLUSTERS)
    scale: bool = option(True, "Standardise the numbers first, so that their units do not matter.")
    columns: list[str] | None = option(None, "The inputs to measure distances on. By default, all.", names="column")
    name: str = option("_SEGMENT_", "The new column. Segment 1 is the largest.", min_length=1)

    @model_validator(mode="after")
    def _has_one_size(self) -> Self:
        if self.clusters and "most" in self.model_fields_set:
            raise ValueError("`most` limits a search that `clusters` makes needless. Keep one of them.")
        return self

    def added_columns(self, columns: list[str]) -> list[str]:
        """The segment."""
        return [self.name]

    def fit(self, train: Table, context: Context) -> Derivation:
        """Learn a column for each segment, which is least for the segment whose centre is nearest."""
        features = self._features(train)
        some = train.take(subsample(np.arange(len(train)), min(FIT_ROWS, FIT_CELLS // len(features))))
        points = np.ascontiguousarray(matrix([feature.standardised for feature in features], some.data))
        centres = self._centres(points, some.weight, context)
        stage = {f"{self.name}{number}": _distance(features, centre) for number, centre in enumerate(centres, 1)}
        made = {name.casefold() for name in (self.name, *stage)}
        if taken := [name for name in train.columns if name.casefold() in made]:
            raise Fault(f"the table already has {listed(taken)}. Choose another `name`.", "name")
        state: Derivation = {"stage": stage, "reject": list(stage)}
        self._show(self.apply(state, train), features, context)
        return state

    def apply(self, state: Derivation, table: Table) -> Table:
        """The table with each row's segment."""
        *others, last = distances = [column(name) for name in state["stage"]]
        width = len(str(len(distances)))
        nearest: Expression = f"{len(distances):0{width}}"
        for number in range(len(others), 0, -1):
            rest = ["least", *distances[number:]] if number < len(others) else last
            nearest = ["if", ["at_most", distances[number - 1], rest], f"{number:0{width}}", nearest]
        return super().apply(state, table).derive({self.name: nearest})

    def _features(self, train: Table) -> list[Feature]:
        names = self.unskipped(
            train, train.inputs if self.columns is None else train.find_inputs(self.columns, "columns")
        )
        chosen = train.derive({}, reject=set(train.inputs).difference(names))
        terms = linear_features(chosen) if names else []
        features = [each for each in terms if train.is_category(each.input) or each.level != MISSING]
        if not 0 < len(features) <= MOST_TERMS:
            raise Fault(
                f"it takes 1 to {MOST_TERMS:,} numbers and levels that vary, not {len(features):,}. Set `columns`."
            )
        return features if self.scale else [replace(feature, scale=1.0) for feature in features]

    def _centres(self, points: np.ndarray, weight: np.ndarray, context: Context) -> np.ndarray:
        """The centres, the largest segment's first. They are sought among a few rows, and then refined on all."""
        from sklearn.cluster import KMeans

        few = subsample(np.arange(len(points)), SEARCH_ROWS)
        distinct = len(np.unique(points[few], axis=0))
        if distinct < (self.clusters or 2):
            raise Fault(f"these inputs have only {distinct} common patterns. Ask for fewer segments.", "clusters")
        counts = [self.clusters] if self.clusters else range(2, min(self.most, distinct) + 1)
        fits = []
        with threadpool_limits(1, "openmp"):  # with more threads, the sums differ from run to run
            for count in counts:
                search = KMeans(count, n_init=STARTS, random_state=context.seed)
                fits.append(search.fit(points[few], sample_weight=weight[few]))
                context.progress(len(fits) / len(counts))
            start = (fits[0] if self.clusters else _best_by_silhouette(fits, points[few], context)).cluster_centers_
            best = KMeans(len(start), init=start, n_init=1).fit(points, sample_weight=weight)
        return best.cluster_centers_[np.argsort(-np.bincount(best.labels_, weight), kind="stable")]

    def _show(self, train: Table, features: list[Feature], context: Context) -> None:
        places, labels = pd.factorize(np.asarray(train[self.name]), sort=True)
        rows, weight = np.bincount(places), np.bincount(places, train.weight)
        sizes = {"segment": labels, "rows": rows, "share": weight / weight.sum()}
        if train.has_target and train.target.kind == "binary":
            rates = np.bincount(places, train.weight * train.y) / weight
            sizes["event_rate"] = np.where(rows >= FEWEST_SHOWN, rates, np.nan)
        context.show("Segment sizes", sizes)
        traits, shown = list(_traits(train, features, places)), []
        for place in np.flatnonzero(rows >= FEWEST_SHOWN):
            own = sorted((each[place] for each in traits), key=lambda trait: -abs(trait["deviations apart"]))
            shown += [{"segment": labels[place]} | trait for trait in own[:TRAITS]]
        context.show("Segment profiles", shown)


def _distance(features: list[Feature], centre: np.ndarray) -> Expression:
    """The squared distance to a centre, less the part that is the same for every centre."""
    terms = [["multiply", each.standardised, -2 * at] for each, at in zip(features, centre.tolist(), strict=True)]
    return total([float(centre @ centre), *terms])


def _best_by_silhouette(fits: list[Any], points: np.ndarray, context: Context) -> Any:
    from sklearn.metrics import pairwise_distances, silhouette_score

    distances = pairwise_distances(points)
    scores = [
        silhouette_score(distances, labels, metric="precomputed") if 1 < len(set(labels)) < len(labels) else 0.0
        for labels in (fit.labels_ for fit in fits)
    ]
    best = fits[np.argmax(scores)]
    rows = zip(fits, scores, strict=True)
    context.show(
        "Number of segments",
        [{"segments": fit.n_clusters, "silhouette": score, "chosen": fit is best} for fit, score in rows],
    )
    return best


def _traits(train: Table, features: list[Feature], places: np.ndarray) -> Iterator[list[dict[str, Any]]]:
    """For each term, how each segment's mean stands against the mean of all rows. A level's mean is its share."""
    for feature in features:
        values = evaluate(feature.expression, train.data) + feature.origin
        overall = np.average(values, weights=train.weight)
        spread = np.sqrt(np.average((values - overall) ** 2, weights=train.weight)) or 1
        means = np.bincount(places, train.weight * values) / np.bincount(places, train.weight)
        label = feature.label if feature.level else feature.input
        yield [
            {"input": label, "mean": mean, "mean of all rows": overall, "deviations apart": (mean - overall) / spread}
            for mean in means
        ]
