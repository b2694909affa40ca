"""Changing one input's classes by hand. Each change gives what the options of `bin` must then say of the input."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nodes.faults import Fault
from nodes.modify.classes import as_stated
from nodes.stats.binner import Binner
from nodes.stats.binning import Binning
from nodes.stats.merging import rates
from nodes.table import Table

STEPS = 50  # quantiles that an edge moves along

type Stated = dict[str, Any]


@dataclass(frozen=True)
class Regrouping:
    """An input's classes on the training rows. A class is known by its place among the binning's groups."""

    train: Table
    binning: Binning

    @property
    def ordered(self) -> bool:
        """Whether the classes are intervals of a number."""
        return self.binning.operator == "bins"

    def merged(self, first: int, second: int) -> Stated:
        """With two classes made one. A number's must be neighbours, whose edge is then dropped."""
        if self.ordered:
            return self._with_edges(
                [edge for place, edge in enumerate(self.binning.keys) if place != min(first, second)]
            )
        groups = np.where(self.binning.groups == second, first, self.binning.groups)
        return as_stated(replace(self.binning, groups=np.unique(groups, return_inverse=True)[1]))

    def split(self, place: int) -> Stated:
        """With a class cut in two: an interval near its middle row, and levels into those of lower and higher rates."""
        binning = self.binning
        if self.ordered:
            low, high = [-np.inf, *binning.keys, np.inf][place : place + 2]
            x = self.train[binning.name]
            within = self.train.take((x > low) & (x <= high) & ~np.isin(x, binning.special))
            edges = Binner(within).fine(binning.name, STEPS, ()).keys if len(within) else []
            if not (edges := [edge for edge in edges if low < edge < within[binning.name].max()]):
                raise Fault("this class holds one value, so it cannot be split.")
            middle = min(edges, key=lambda edge: abs(np.mean(within[binning.name] <= edge) - 0.5))
            return self._with_edges([*binning.keys, middle])
        cells = np.flatnonzero(binning.groups[: len(binning.keys)] == place)
        if len(cells) < 2:
            raise Fault("this class holds one level, so it cannot be split.")
        riskier = cells[np.argsort(rates(binning.cells[cells, 1:]), kind="stable")][len(cells) // 2 :]
        groups = binning.groups + (binning.groups > place)
        groups[riskier] = place + 1
        return as_stated(replace(binning, groups=groups))

    def moved(self, cell: int, place: int | None) -> Stated:
        """With a level, or the missing values, in another class or in one of their own."""
        fellow = None if place is None else int(np.argmax(self.binning.groups == place))
        return as_stated(self.binning.joined(cell, fellow))

    def with_edge(self, place: int, edge: float | None) -> Stated:
        """With the edge above a class at another value, or under None without it."""
        if edge is None:
            return self.merged(place, place + 1)
        return self._with_edges([edge if at == place else old for at, old in enumerate(self.binning.keys)])

    def nudged(self, place: int, up: bool) -> Stated:
        """With that edge at the next quantile, short of its neighbours."""
        low, edge, high = [-np.inf, *self.binning.keys, np.inf][place : place + 3]
        steps = Binner(self.train).fine(self.binning.name, STEPS, self.binning.special).keys
        if not (free := [step for step in steps if (edge < step < high if up else low < step < edge)]):
            raise Fault("this edge can go no further that way. To drop it, merge its classes.")
        return self.with_edge(place, free[0] if up else free[-1])

    def _with_edges(self, edges: list[float]) -> Stated:
        plain = [int(edge) if edge % 1 == 0 else edge for edge in sorted(set(edges))]
        return as_stated(self.binning) | {"edges": plain}
