"""SMOTE: a new row lies between a seed row and one of its nearest neighbours in the same class.

The variants differ only in which rows are seeds.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from nodes.base import State
from nodes.context import Context
from nodes.stats.distance import Space
from nodes.stats.draws import spaced
from nodes.stats.neighbours import nearest, stretch
from nodes.table import Table
from nodes.values import Values

# Rows (one that is listed twice is drawn twice as often), their neighbours, and the longest step towards those.
Seeds = tuple[np.ndarray, np.ndarray, np.ndarray]

BORDER = 10  # neighbours that tell whether a row is safe, on the border or noise
OUTWARD = -0.5  # how far, and which way, SVM SMOTE goes from a safe seed


@dataclass(frozen=True, eq=False)
class Crowd:
    """The rows of one class, among all the training rows."""

    train: Table
    space: Space
    rows: np.ndarray
    k: int
    context: Context

    @cached_property
    def everyone(self) -> np.ndarray:
        return self.space.points(self.train)

    def strangers(self, rows: np.ndarray, k: int) -> np.ndarray:
        """For each of these rows, whether each of its k nearest is of another class."""
        y, k = self.train.y, min(k, len(self.train) - 1)
        found, _ = nearest(self.everyone, rows, np.arange(len(y)), k, self.context)
        return y[found] != y[rows, None]

    def seeds(self, rows: np.ndarray, reach: np.ndarray | float = 1.0, among: np.ndarray | None = None) -> Seeds:
        """These rows as seeds, with their neighbours in the class, or among some of it."""
        among = self.rows if among is None else among
        distinct, again = np.unique(np.searchsorted(among, rows), return_inverse=True)
        found, _ = nearest(self.space.points(self.train, among), distinct, np.arange(len(among)), self.k, self.context)
        return rows, among[found[again]], np.broadcast_to(reach, len(rows))


def _every_row(crowd: Crowd) -> Seeds:
    return crowd.seeds(crowd.rows)


def _borderline(crowd: Crowd) -> Seeds:
    foreign = crowd.strangers(crowd.rows, BORDER).mean(axis=1)
    return crowd.seeds(crowd.rows[(foreign >= 0.5) & (foreign < 1)])


def _adasyn(crowd: Crowd) -> Seeds:
    return crowd.seeds(np.repeat(crowd.rows, crowd.strangers(crowd.rows, crowd.k).sum(axis=1)))


def _support_vectors(crowd: Crowd) -> Seeds:
    from sklearn.svm import SVC

    ours = crowd.train.y == crowd.train.y[crowd.rows[0]]
    fitted = np.sort(np.concatenate([spaced(np.flatnonzero(side), 2000) for side in (ours, ~ours)]))
    machine = SVC().fit(crowd.everyone[fitted], ours[fitted])
    support = crowd.rows[machine.decision_function(crowd.everyone[crowd.rows]) <= 1 + machine.tol]
    foreign = crowd.strangers(support, BORDER).mean(axis=1)
    return crowd.seeds(support[foreign < 1], np.where(foreign[foreign < 1] >= 0.5, 1.0, OUTWARD))


def _clusters(crowd: Crowd) -> Seeds:
    from sklearn.cluster import KMeans

    sample = crowd.everyone[spaced(np.arange(len(crowd.train)), 10_000)]
    count = min(int(np.sqrt(len(np.unique(sample, axis=0)) / 2)) + 1, 50)
    cluster = KMeans(count, n_init=1, random_state=crowd.context.seed % 2**32).fit(sample).predict(crowd.everyone)
    ours, sizes = np.bincount(cluster[crowd.rows], minlength=count), np.bincount(cluster, minlength=count)
    # The published rule wants half of a cluster, which a rare class seldom has anywhere.
    enough = min(0.5, 2 * len(crowd.rows) / len(crowd.train))
    chosen = [crowd.rows[cluster[crowd.rows] == each] for each in np.flatnonzero(ours >= enough * sizes)]
    chosen = [rows for rows in chosen if len(rows) > crowd.k]
    sparsity = np.array([np.sqrt(crowd.everyone[rows].var(axis=0).sum()) / len(rows) for rows in chosen])
    if not sparsity.any():
        return crowd.seeds(crowd.rows[:0])
    places = 20 * len(crowd.rows) * sparsity / sparsity.sum()
    parts = [crowd.seeds(np.resize(rows, round(n)), among=rows) for rows, n in zip(chosen, places, strict=True)]
    rows, neighbours, reach = map(np.concatenate, zip(*parts, strict=True))
    return rows, neighbours, reach


VARIANTS: dict[str, Callable[[Crowd], Seeds]] = {
    "borderline_smote": _borderline,
    "svm_smote": _support_vectors,
    "kmeans_smote": _clusters,
    "adasyn": _adasyn,
}


def synthesise(train: Table, space: Space, extra: np.ndarray, method: str, k: int, context: Context) -> State:
    """A sampler's state with `extra[level]` more rows of each class."""
    frequency, drawn, marks = train.frequency.copy(), [], np.append(0, np.cumsum(extra > 0))
    for level in np.flatnonzero(extra):
        rows, name = np.flatnonzero(train.y == level), train.goal.levels[level]
        if len(rows) == 1:
            context.notice(f'Class "{name}" has one training row, and SMOTE needs two, so that row was copied.')
            frequency[rows] += extra[level]
            continue
        if len(rows) <= k:
            context.notice(f'Class "{name}" has {len(rows)} training rows, so k was lowered to {len(rows) - 1}.')
        crowd = Crowd(
            train, space, rows, min(k, len(rows) - 1), stretch(context, *marks[level : level + 2] / marks[-1])
        )
        seeds = VARIANTS.get(method, _every_row)(crowd)
        if not len(seeds[0]):
            context.notice(f'{method} found no seed rows in class "{name}", so plain SMOTE made its new rows.')
            seeds = _every_row(crowd)
        drawn.append(_draw(crowd, seeds, extra[level]))
    if not drawn:
        return {"frequency": frequency}
    like = np.concatenate([like for like, _ in drawn])
    values = {name: _joined([each[name] for _, each in drawn]) for name in drawn[0][1]}
    return {"frequency": frequency, "synthetic": {"like": like, "values": values}}


def _joined(parts: list[Values]) -> Values:
    return parts[0] if len(parts) == 1 else pd.concat(map(pd.Series, parts)).values


def _draw(crowd: Crowd, seeds: Seeds, count: int) -> tuple[np.ndarray, dict[str, Values]]:
    """New rows: the nearer parent of each, which gives it whatever cannot lie in between, and its other values."""
    train, (rows, neighbours, reach) = crowd.train, seeds
    # These two draws, in this order, are imbalanced-learn's, so a seed gives the same rows in both.
    random = np.random.RandomState(crowd.context.seed % 2**32)
    pair = random.randint(neighbours.size, size=count)
    step = random.uniform(size=count) * reach[pair // crowd.k]
    starts, ends = np.repeat(rows, crowd.k), neighbours.ravel()
    like = np.where(step > 0.5, ends[pair], starts[pair])
    sample, values = spaced(np.flatnonzero(train.real), 2000), {}
    for name in train.intervals:
        if name in crowd.space.numbers and not np.isnan((x := _measured(train, name))[crowd.rows]).all():
            new = x[starts].take(pair) + step * (x[ends] - x[starts]).take(pair)
            gaps = np.flatnonzero(np.isnan(new))
            values[name] = _plausible(new, x[sample], x[crowd.rows])
            values[name][gaps] = train[name][like[gaps]]
    if not crowd.space.numbers:  # with levels alone it would be a copy, so each level comes from either parent
        for name in crowd.space.categories:
            values[name] = train[name].take(np.where(step > random.uniform(size=count), ends[pair], starts[pair]))
    return like, values


def _measured(train: Table, name: str) -> np.ndarray:
    """A column with its gaps open again. Nothing lies between a filled value and a real one, and its flag would lie."""
    gaps = ~np.isfinite(train[name])
    if name in train.raw and (blank := train.raw[name].isna().to_numpy()).any():
        gaps |= blank.take(train.origin) & train.real
    return np.where(gaps, np.nan, train[name]) if gaps.any() else train[name]


def _plausible(new: np.ndarray, sample: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The nearest values that real rows could have, since a tree learns any other kind as a mark of the class."""
    sample = sample[~np.isnan(sample)]
    known = np.union1d(sample, own[~np.isnan(own)])
    new.clip(known[0], known[-1], out=new)
    if (known % 1 == 0).all():
        return np.rint(new, out=new)
    if 2 * len(np.unique(sample)) < len(sample):  # it moves in steps, as a count does after a transform
        return known.take(np.searchsorted((known[:-1] + known[1:]) / 2, new))
    return new
