"""Binning, and weights of evidence."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
import pandas as pd

from nodes.base import Derivation, Learning, Reference, option
from nodes.context import Context, frame_of
from nodes.faults import Fault, listed
from nodes.modify.classes import StatedClasses, grouped, placed, write_classes
from nodes.modify.per_column import Skipping
from nodes.stats.binner import FINE, Binner, need_binary
from nodes.stats.binning import GROUPS, Binning
from nodes.stats.merging import Trend, follows
from nodes.table import Level, Table


class Bin(Skipping, StatedClasses, Learning):
    """Learns groups of each input's values, and puts the group, or its weight of evidence, in their place.

    What is set by hand is never merged. Each run writes its classes as classes.yaml, to paste, adjust and freeze.
    """

    method: Literal["optimal", "quantile", "width"] = option(
        "optimal", "The groups that best explain the target, class inputs too; or bins of equal rows or equal width."
    )
    bins: int = option(GROUPS, "The most groups for an input, besides its gaps.", ge=2, le=100)
    output: Literal["group", "woe"] = option("group", "The group's label, or its weight of evidence.")
    smallest: float | None = option(
        None, "The least share of rows in a group. By default, enough for 5 events.", ("optimal",), ge=0, le=0.5
    )
    monotone: Trend | bool | dict[str, Trend | bool] | None = option(
        None,
        "How the target may go along each number's groups, or along some. `auto` (or true) is up or down, `turn` is a "
        "peak or a valley, and `none` (or false) is free. By default `auto`, unless a turn is clearly real.",
        ("optimal",),
    )
    columns: list[str] | None = option(None, "The inputs to bin. By default, all that it can.", names="column")

    @property
    def supervised(self) -> bool:
        """Optimal groups, weights of evidence and the worst bin read the target."""
        places = map(str.casefold, [*self.missing.values(), *self.unseen.values()])
        return self.method == "optimal" or self.output == "woe" or "worst" in places

    def references(self, what: Reference) -> Iterator[tuple[str, str]]:
        """Also the columns that have a trend of their own."""
        yield from super().references(what)
        if what == "column" and isinstance(self.monotone, dict):
            yield from (("monotone", name) for name in self.monotone)

    def fit(self, train: Table, context: Context) -> Derivation:
        """Bin each input, and reject those that end as one group."""
        if self.output == "woe":
            need_binary(train, "weight of evidence", "output")
        binnings, stage, classes = self.binnings(train, context), {}, {}
        for each in binnings:
            width = len(str(len(each.labels)))
            numbered = [f"{number:0{width}}: {words}" for number, words in enumerate(each.labels, 1)]
            values = each.evidence[0].tolist() if self.output == "woe" else numbered
            stage[each.name], classes[each.name] = each.expression(values), tuple(zip(values, each.labels, strict=True))
        if flat := [each.name for each in binnings if np.count_nonzero(each.totals[:, 0]) < 2]:
            context.notice(t"Rejected, since all their rows fall in one group: {listed(flat)}.")
        _show(train, binnings, context)
        write_classes(binnings, self.output, context)
        level: Level = "interval" if self.output == "woe" else "nominal"
        return {"stage": stage, "levels": dict.fromkeys(stage, level), "reject": flat, "classes": classes}

    def binnings(self, train: Table, context: Context, only: str | None = None) -> list[Binning]:
        """The classes of each input that it bins, or of one."""
        stated, trends, binner = self.stated_for(train), self._trends(train), Binner(train)
        has_worst = self.supervised and train.target.kind == "binary"
        binnings = []
        for name in [only] if only else self._names(train, stated):
            own = stated.get(name, {})
            binning = self._binning(binner, name, own, trends.get(name), context)
            binnings.append(placed(binning, own, train, has_worst))
        return binnings

    def _names(self, train: Table, stated: dict[str, dict[str, Any]]) -> list[str]:
        takes_levels = self.method == "optimal" or self.output == "woe"
        usual = train.inputs if takes_levels else train.intervals
        asked = usual if self.columns is None else train.find_inputs(self.columns, "columns")
        names = [*self.unskipped(train, asked), *stated]
        ungrouped = [name for name in names if train.is_category(name) and "groups" not in stated.get(name, {})]
        if ungrouped and not takes_levels:
            raise Fault(
                f"`{self.method}` bins numbers, not {listed(ungrouped)}. Use `optimal`, or `groups`.", "columns"
            )
        return list(dict.fromkeys(names))

    def _trends(self, train: Table) -> dict[str, Trend]:
        if self.monotone is None:
            return {}
        given = self.monotone if isinstance(self.monotone, dict) else dict.fromkeys(train.intervals, self.monotone)
        names = train.find_inputs(given, "monotone")
        if unordered := list(filter(train.is_category, names)):
            raise Fault(f"a category's levels have no order to rise or fall along: {listed(unordered)}.", "monotone")
        trends: list[Trend] = ["auto" if each is True else each or "none" for each in given.values()]
        if train.target.kind == "multiclass" and set(trends) - {"none"}:
            raise Fault("several classes have no one rate to rise or fall. Remove `monotone`.", "monotone")
        return dict(zip(names, trends, strict=True))

    def _binning(
        self, binner: Binner, name: str, stated: dict[str, Any], trend: Trend | None, context: Context
    ) -> Binning:
        special = stated.get("special")
        if "groups" in stated:
            return grouped(binner, name, stated["groups"], context)
        if "edges" in stated:
            binning = binner.intervals(name, stated["edges"], special or ())
            if trend and not follows(binning.cells[: binning.ordinary, 1:], trend):
                context.notice(t'The bins of "{name}" are set by hand, and stay though they are not `{trend}`.', True)
            return binning
        if self.method == "optimal":
            count = min(max(FINE, 2 * self.bins, round(1 / max(self.smallest or 1, 0.01))), 100)
            return binner.fine(name, count, special).merged(self.bins, self.smallest, trend)
        if binner.train.is_category(name):
            return binner.levels(name)
        return (binner.widths if self.method == "width" else binner.quantiles)(name, self.bins, special or ())


def _show(train: Table, binnings: list[Binning], context: Context) -> None:
    binary = train.has_target and train.target.kind == "binary"
    rows = []
    for each in binnings:
        totals = pd.DataFrame(each.totals)
        rates = {"event_rate": totals[3] / totals[1], "woe": each.evidence[0]} if binary else {}
        shown = frame_of({"input": each.name, "bin": each.labels, "rows": totals[0].astype(int), **rates})
        rows += shown.to_dict("records")
    context.show("Bins", rows)
    values = sorted(((each.evidence[1], each.name) for each in binnings if binary), reverse=True)
    context.show("Information value", [{"input": name, "information_value": value} for value, name in values])
