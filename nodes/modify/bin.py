"""Binning, and weights of evidence."""

from typing import Literal

import numpy as np
import pandas as pd

from nodes.base import Derivation, Learning, option
from nodes.context import Context
from nodes.faults import Fault, listed
from nodes.stats.binning import FINE, GROUPS, Binner, Binning, need_binary
from nodes.table import Level, Table


class Bin(Learning):
    """Learns groups of each input's values, and puts the group, or its weight of evidence, in their place.

    Gaps form a group of their own.
    """

    method: Literal["optimal", "quantile", "width"] = option(
        "optimal", "The groups that best explain the target, class inputs too; or bins of equal rows or equal width."
    )
    bins: int = option(GROUPS, "The most groups for an input, besides its gaps.", ge=2, le=100)
    output: Literal["group", "woe"] = option("group", "The group's label, or its weight of evidence.")
    smallest: float | None = option(
        None, "The least share of rows in a group. By default, enough for 5 events.", ("optimal",), ge=0, le=0.5
    )
    monotone: bool = option(False, "Make the target only rise, or only fall, along a number's groups.", ("optimal",))
    columns: list[str] | None = option(None, "The inputs to bin. By default, all that it can.", names="column")

    @property
    def supervised(self) -> bool:
        """Optimal groups and weights of evidence read the target."""
        return self.method == "optimal" or self.output == "woe"

    def fit(self, train: Table, context: Context) -> Derivation:
        """Bin each input, and reject those that end as one group."""
        if self.output == "woe":
            need_binary(train, "weight of evidence", "output")
        if self.method == "optimal" and train.target.kind == "multiclass" and self.monotone:
            raise Fault("several classes have no one rate to rise or fall. Remove `monotone`.", "monotone")
        usual = train.inputs if self.supervised else train.intervals
        names = usual if self.columns is None else train.find_inputs(self.columns, "columns")
        if not self.supervised and (classes := list(filter(train.is_category, names))):
            raise Fault(f"`{self.method}` bins numbers, not {listed(classes)}. Use `optimal`, or `pool`.", "columns")
        binner, stage, flat = Binner(train), {}, []
        binnings = [self._binning(binner, name) for name in names]
        for each in binnings:
            width = len(str(len(each.labels)))
            numbered = [f"{number:0{width}}: {words}" for number, words in enumerate(each.labels, 1)]
            stage[each.name] = each.expression(each.evidence[0].tolist() if self.output == "woe" else numbered)
            if np.count_nonzero(each.totals[:, 0]) < 2:
                flat.append(each.name)
        if flat:
            context.notice(f"Rejected, since all their rows fall in one group: {listed(flat)}.")
        _show(train, binnings, context)
        level: Level = "interval" if self.output == "woe" else "nominal"
        return {"stage": stage, "levels": dict.fromkeys(stage, level), "reject": flat}

    def _binning(self, binner: Binner, name: str) -> Binning:
        if self.method == "optimal":
            fine = binner.fine(name, min(max(FINE, 2 * self.bins, round(1 / max(self.smallest or 1, 0.01))), 100))
            return fine.merged(self.bins, self.smallest, self.monotone)
        if self.method == "width" and not binner.train.is_category(name):
            return binner.widths(name, self.bins)
        return binner.even_cells(name, self.bins)


def _show(train: Table, binnings: list[Binning], context: Context) -> None:
    binary = train.has_target and train.target.kind == "binary"
    rows = []
    for each in binnings:
        totals = pd.DataFrame(each.totals)
        rates = {"event_rate": totals[3] / totals[1], "woe": each.evidence[0]} if binary else {}
        shown = pd.DataFrame({"input": each.name, "bin": each.labels, "rows": totals[0].astype(int), **rates})
        rows += shown.to_dict("records")
    context.show("Bins", rows)
    values = sorted(((each.evidence[1], each.name) for each in binnings if binary), reverse=True)
    context.show("Information value", [{"input": name, "information_value": value} for value, name in values])
