"""Sorting training rows into cells."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nodes.faults import Fault
from nodes.stats.binning import Binning, has_a_rate
from nodes.stats.edges import quantile_edges, round_edges, special_codes, width_edges
from nodes.table import Table
from nodes.values import coded

FINE = 20  # quantile bins that optimal groups are made from
MOST_LEVELS = 100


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

    def fine(self, name: str, count: int = FINE, special: Sequence[float] | None = None) -> Binning:
        """The cells that optimal groups are merged from: a category's levels, or a number's quantiles and codes."""
        if self.train.is_category(name):
            return self.levels(name)
        ranked, running = self._ranked(name, special or ())
        if special is None and len(ranked) and (special := special_codes(ranked)):
            ranked, running = self._ranked(name, special)
        return self.intervals(name, round_edges(ranked, running, count) if len(ranked) else [], special or ())

    def even_cells(self, name: str, count: int) -> Binning:
        """A category's levels, or so many quantiles of a number."""
        return self.levels(name) if self.train.is_category(name) else self.quantiles(name, count)

    def quantiles(self, name: str, count: int, special: Sequence[float] = ()) -> Binning:
        """Up to so many cells of about equal weight."""
        ranked, running = self._ranked(name, special)
        return self._exact(name, quantile_edges(ranked, running, count) if len(ranked) else [], special)

    def _ranked(self, name: str, special: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
        """A number's values in order, without gaps and codes, and the weight up to each."""
        x = np.where(np.isin(self.train[name], special), np.nan, self.train[name]) if special else self.train[name]
        known = len(x) - np.isnan(x).sum()
        if self.even:
            return np.sort(x)[:known], np.arange(1.0, known + 1)
        order = np.argsort(x)[:known]
        return x[order], np.cumsum(self.weight[order])

    def widths(self, name: str, count: int, special: Sequence[float] = ()) -> Binning:
        """So many cells of equal width."""
        ranked = self._ranked(name, special)[0]
        return self._exact(name, width_edges(ranked, count) if len(ranked) else [], special)

    def _exact(self, name: str, edges: list[float], special: Sequence[float]) -> Binning:
        """Whole numbers fall as they would between these edges, and get whole ones."""
        whole = self._least_if_whole(name, special) is not None
        return self.intervals(name, sorted({*np.floor(edges).tolist()}) if whole else edges, special)

    def _least_if_whole(self, name: str, special: Sequence[float]) -> float | None:
        x = self.train[name]
        if any(np.nan_to_num(some - np.floor(some)).any() for some in (x[:100], x)):
            return None
        return float(np.fmin.reduce(x[~np.isin(x, special)], initial=np.inf))

    def intervals(self, name: str, edges: list[float], special: Sequence[float] = ()) -> Binning:
        """The cells between these edges, each of which closes the cell below it."""
        x, size = self.train[name], len(edges) + len(special) + 2
        cell = np.zeros(len(x), np.min_scalar_type(size))
        for edge in edges:  # several times as fast as a binary search, for so few edges
            cell += x > edge
        for place, code in enumerate(special, len(edges) + 1):
            cell[x == code] = place
        cell[np.isnan(x)] = size - 1
        cells = self.cells(cell.astype(np.intp), size)
        return Binning(name, "bins", edges, np.arange(size), cells, special, self._least_if_whole(name, special))

    def levels(self, name: str, keys: list[Any] | None = None) -> Binning:
        """A cell for each of these levels, or else for each that is common enough to have a rate."""
        codes, distinct = coded(self.train[name])
        if keys is None:
            cells = self.cells(codes + np.intp(1), len(distinct) + 1)[:, 1:]
            common = np.argsort(-cells[1:, 0], kind="stable")[:MOST_LEVELS]
            keys = sorted(distinct[common[has_a_rate(cells[1:], cells.sum(axis=0))[common]]].tolist())
        places = {key: place for place, key in enumerate(keys)}
        cell = np.array([*(places.get(value, len(keys)) for value in distinct.tolist()), len(keys) + 1])[codes]
        return Binning(name, "lookup", keys, np.arange(len(keys) + 2), self.cells(cell, len(keys) + 2))

    def cells(self, cell: np.ndarray, size: int) -> np.ndarray:
        """The sums in so many cells, given each row's."""
        if self.classes:
            sums = np.bincount(cell * self.classes + self.y, self.weight, size * self.classes).reshape(size, -1)
        else:
            sums = np.bincount(cell, self.weight * self.y, size)
        weight = sums.sum(axis=1) if self.classes else np.bincount(cell, self.weight, size)
        return np.column_stack([np.bincount(cell, minlength=size), weight, sums]).astype(float)


def need_binary(train: Table, what: str, option: str) -> None:
    """Refuse any other kind of target."""
    if train.target.kind != "binary":
        raise Fault(f"{what} needs a binary target, not a {train.target.kind} one. Change `{option}`.", option)
