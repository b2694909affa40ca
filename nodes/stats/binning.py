"""An input's values sorted into groups, with each group's weight of evidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from nodes.expression import Expression, column
from nodes.faults import Fault
from nodes.labels import label
from nodes.stats.design import MISSING, OTHER
from nodes.stats.merging import best_runs, gain, rates
from nodes.table import Table
from nodes.values import coded

FINE = 20  # quantile bins that optimal groups are made from
GROUPS = 5
TAILS = (0.01, 0.025, 0.975, 0.99)  # further quantiles, since a rare event's risk often lies at the ends
FEWEST_ROWS = 20  # in a group
SHARE_OF_ANY = 0.05  # a group or level with this much of the rows is large enough, however few events that makes
MOST_LEVELS = 100
NOISE = 1e-13  # values closer than this share of their size differ by rounding alone
FEWEST_EVENTS = 5  # a group or level has a rate of its own once it holds this many, or would at the overall rate


@dataclass(frozen=True)
class Binning:
    """Cells are the intervals between edges, or the listed levels and then all others. The last cell is for gaps."""

    name: str
    operator: str  # `bins` or `lookup`
    keys: list[Any]  # the edges or the levels
    groups: np.ndarray  # of each cell
    cells: np.ndarray  # for each: rows, weight, then the weight of each class or the sum of a standardised target

    @property
    def totals(self) -> np.ndarray:
        """`cells`, summed by group."""
        return np.eye(self.groups.max() + 1)[self.groups].T @ self.cells

    def expression(self, values: Sequence[Any]) -> Expression:
        """What gives each group's rows its value."""
        *listed, missing = (values[group] for group in self.groups)
        middle = [listed] if self.operator == "bins" else [listed[:-1], listed[-1]]
        return [self.operator, column(self.name), self.keys, *middle, missing]

    @property
    def labels(self) -> list[str]:
        """Each group in words."""
        groups = range(len(self.totals))
        named = described(self.expression(groups))
        return [named[group] for group in groups]

    @property
    def evidence(self) -> tuple[np.ndarray, float]:
        """Each group's weight of evidence, ln(share of non-events / share of events), and the information value."""
        counts = self.totals[:, 2:]
        seen = counts.any(axis=1)
        shares = (counts + 0.5 * ~counts.all(axis=1, keepdims=True)) / np.maximum(counts.sum(axis=0), 1e-300)
        woe = np.where(seen, np.log(shares[:, 0] / shares[:, 1]), 0.0)
        return woe, float((shares[:, 0] - shares[:, 1]) @ woe)

    def merged(self, most: int = GROUPS, smallest: float | None = None, monotone: bool = False) -> Self:
        """The cells joined into the groups that best explain the target. Gaps stay apart.

        A group has at least the share `smallest` of the weight, or by default enough rows to have a rate.
        """
        cells, ordered = self.cells[:-1, 1:], self.operator == "bins"
        used = np.flatnonzero(cells[:, 0])
        groups = np.zeros(len(cells), int)
        if len(used) > 1:
            order = used if ordered else used[np.argsort(rates(cells[used]), kind="stable")]
            whole = self.cells[:, 1:].sum(axis=0)

            def allowed(runs: np.ndarray) -> np.ndarray:
                if smallest is None:
                    return has_a_rate(runs, whole)
                return runs[..., 0] >= smallest * whole[0] * (1 - 1e-9)

            runs = best_runs(cells[order], most, allowed, monotone and ordered)
            # Sorting levels by their rate finds a pattern even in noise, so they must first differ beyond chance.
            freedom = (len(used) - 1) * max(cells.shape[1] - 2, 1)
            if ordered or 2 * gain(cells[used]) > freedom + 2 * math.sqrt(2 * freedom):
                groups[order] = runs
        if ordered:
            groups = np.maximum.accumulate(groups)
            starts = np.flatnonzero(np.diff(groups)) + 1
            totals = np.add.reduceat(self.cells, [0, *starts, len(groups)])
            return replace(self, keys=[self.keys[at - 1] for at in starts], groups=np.arange(len(totals)), cells=totals)
        if len(used) and not cells[-1, 0]:  # nothing is known of unseen levels, so they weigh neither way
            groups[-1] = groups.max() + 1
        return replace(self, groups=np.append(groups, groups.max() + 1))


def has_a_rate(cells: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Whether each cell, as merging.py has them, holds enough of the whole for its own rate or mean to be trusted."""
    share = cells[..., 0] / max(whole[0], 1e-300)
    if len(whole) == 3:
        rare = 1 + whole[1:].argmin()
        events = np.maximum(cells[..., rare], share * whole[rare])
    else:
        events = cells[..., 0] / 4
    return (share >= SHARE_OF_ANY) | ((events >= FEWEST_EVENTS) & (cells[..., 0] >= FEWEST_ROWS))


def described(expression: Expression) -> dict[Any, str]:
    """For each value that a `bins` or `lookup` expression can give, the rows that get it, in words."""
    operator, _, keys, values, *rest = expression
    words = [label(key) for key in keys]
    if operator == "bins":
        between = [f"> {low} and <= {high}" for low, high in pairwise(words)]
        words = [f"<= {words[0]}", *between, f"> {words[-1]}"] if keys else ["any value"]
    else:
        words.append(OTHER)
    cells: dict[Any, list[str]] = {}
    for value, word in zip([*values, *rest], [*words, MISSING], strict=True):
        cells.setdefault(value, []).append(word)
    return {value: ", ".join(each) for value, each in cells.items()}


def need_binary(train: Table, what: str, option: str) -> None:
    """Refuse any other kind of target."""
    if train.target.kind != "binary":
        raise Fault(f"{what} needs a binary target, not a {train.target.kind} one. Change `{option}`.", option)


class Binner:
    """Sorts the inputs of some training rows into cells, and sums the target in each."""

    def __init__(self, train: Table) -> None:
        self.train = train
        # Scaled to the effective number of rows, so that tests of chance hold whatever the weights' unit.
        self.weight = train.weight * (train.weight.sum() / max(train.weight @ train.weight, 1e-300))
        self.even = not len(train) or not np.ptp(train.weight)
        self.classes = len(train.target.levels) if train.has_target else 0
        self.y = train.y
        if train.has_target and not self.classes and len(train):
            centred = train.y - np.average(train.y, weights=self.weight)
            self.y = centred / (np.sqrt(np.average(centred**2, weights=self.weight)) or 1)

    def fine(self, name: str, count: int = FINE) -> Binning:
        """The cells that optimal groups are merged from: a category's levels, or a number's quantiles and spikes."""
        if self.train.is_category(name):
            return self.levels(name)
        ranked, running = self._ranked(name)
        if not len(ranked):
            return self.intervals(name, [])
        shares = np.union1d(np.arange(1, count) / count, TAILS)
        starts = np.flatnonzero(np.append(True, ranked[1:] != ranked[:-1]))
        sizes = np.diff(starts, append=len(ranked))
        # A code such as -9, or a flag, is a value with far more rows than most values have.
        spiked = (sizes >= FEWEST_ROWS) & ((sizes >= 3 * np.median(sizes)) | (len(sizes) <= count))
        spikes = np.flatnonzero(spiked)[np.argsort(-sizes[spiked], kind="stable")[:count]]
        around = ranked[starts[np.append(spikes, np.maximum(spikes - 1, 0))]]
        return self.intervals(name, _cuts_above(np.append(_lows(ranked, running, shares), around), ranked))

    def even_cells(self, name: str, count: int) -> Binning:
        """A category's levels, or so many quantiles of a number."""
        return self.levels(name) if self.train.is_category(name) else self.quantiles(name, count)

    def quantiles(self, name: str, count: int) -> Binning:
        """Up to so many cells of about equal weight."""
        ranked, running = self._ranked(name)
        if not len(ranked):
            return self.intervals(name, [])
        return self.intervals(name, _cuts_above(_lows(ranked, running, np.arange(1, count) / count), ranked))

    def _ranked(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A number's values in order, without gaps, and the weight up to each."""
        x = self.train[name]
        known = len(x) - np.isnan(x).sum()
        if self.even:
            return np.sort(x)[:known], np.arange(1.0, known + 1)
        order = np.argsort(x)[:known]
        return x[order], np.cumsum(self.weight[order])

    def widths(self, name: str, count: int) -> Binning:
        """So many cells of equal width."""
        ranked = np.sort(self.train[name][~np.isnan(self.train[name])])
        if not len(ranked) or ranked[0] == ranked[-1]:
            return self.intervals(name, [])
        edges = np.array([float(f"{edge:.12g}") for edge in np.linspace(ranked[0], ranked[-1], count + 1)[1:-1]])
        slack = NOISE * np.abs(edges)
        taken = np.searchsorted(ranked, edges - slack) < np.searchsorted(ranked, edges + slack, side="right")
        return self.intervals(name, sorted({*edges[~taken].tolist(), *_cuts_above(edges[taken], ranked)}))

    def intervals(self, name: str, edges: list[float]) -> Binning:
        """The cells between these edges."""
        x = self.train[name]
        cell = np.zeros(len(x), np.uint8)
        for edge in edges:  # several times as fast as a binary search, for so few edges
            cell += x > edge
        cell[np.isnan(x)] = len(edges) + 1
        return self._counted(name, "bins", edges, cell)

    def levels(self, name: str, keys: list[Any] | None = None) -> Binning:
        """A cell for each of these levels, or else for each that is common enough to have a rate."""
        codes, distinct = coded(self.train[name])
        if keys is None:
            cells = self._cells(codes + np.intp(1), len(distinct) + 1)[:, 1:]
            common = np.argsort(-cells[1:, 0], kind="stable")[:MOST_LEVELS]
            keys = sorted(distinct[common[has_a_rate(cells[1:], cells.sum(axis=0))[common]]].tolist())
        places = {key: place for place, key in enumerate(keys)}
        cell = np.array([*(places.get(value, len(keys)) for value in distinct.tolist()), len(keys) + 1])[codes]
        return self._counted(name, "lookup", keys, cell)

    def _counted(self, name: str, operator: str, keys: list[Any], cell: np.ndarray) -> Binning:
        size = len(keys) + 2
        return Binning(name, operator, keys, np.arange(size), self._cells(cell.astype(np.intp), size))

    def _cells(self, cell: np.ndarray, size: int) -> np.ndarray:
        if self.classes:
            sums = np.bincount(cell * self.classes + self.y, self.weight, size * self.classes).reshape(size, -1)
        else:
            sums = np.bincount(cell, self.weight * self.y, size)
        weight = sums.sum(axis=1) if self.classes else np.bincount(cell, self.weight, size)
        return np.column_stack([np.bincount(cell, minlength=size), weight, sums]).astype(float)


def _lows(ranked: np.ndarray, running: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The value at each share of the weight. One that fills the top by itself still gets a cell, by a cut below it."""
    below_top = ranked[max(np.searchsorted(ranked, ranked[-1]) - 1, 0)]
    return np.minimum(ranked[np.searchsorted(running, running[-1] * shares * (1 - 1e-12))], below_top)


def _cuts_above(lows: np.ndarray, ranked: np.ndarray) -> list[float]:
    """An edge between each of these values and the next: exported SQL could round a value across one that it is on."""
    after = np.unique(np.searchsorted(ranked, lows + NOISE * np.abs(lows), side="right"))
    return [_between(float(ranked[at - 1]), float(ranked[at])) for at in after[after < len(ranked)]]


def _between(low: float, high: float) -> float:
    """A short number near the middle."""
    middle = low / 2 + high / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 17))
    return next((edge for edge in rounded if abs(edge - middle) < (high - low) / 4), low)
