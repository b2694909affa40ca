"""Weighting a sample to its population."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from nodes.base import Trainable, option
from nodes.context import Context
from nodes.faults import Fault, find, listed
from nodes.stats.raking import Margin, rake
from nodes.table import Table
from nodes.values import storage

ROUNDING = 0.011  # published shares seldom add up exactly
HEAVY = 5
Z_95 = 1.959963984540054


@dataclass(frozen=True, eq=False)
class Cells:
    """The combinations of some columns' levels that have a stated share."""

    columns: list[str]
    levels: list[list[Any]]

    def of_rows(self, table: Table) -> np.ndarray:
        """Each row's position among the cells; after the last of them, where it is in none."""
        rows = pd.MultiIndex.from_arrays([table[name] for name in self.columns])
        return pd.MultiIndex.from_tuples(map(tuple, self.levels)).get_indexer(rows) % (len(self.levels) + 1)


type LogFactors = list[tuple[Cells, np.ndarray]]  # for each margin, the logarithm of each cell's factor


class Reweight(Trainable[LogFactors]):
    """Weights a sample that over-represents some groups, so that it has the population's shares of them.

    It learns a factor for each cell from the training rows, and multiplies every row's weight by its cells' factors.
    The weights count in fitting and in assessment. A saved model does not need them.
    """

    method: Literal["rake", "post_stratify"] = option(
        "rake", "`rake` meets each column's shares; `post_stratify` meets the shares of combinations of levels."
    )
    shares: dict[str, dict[str, Annotated[float, Field(gt=0, le=1)]]] = option(
        {}, "For each column, each level's share of the population.", ("rake",), "column"
    )
    by: list[str] = option([], "The columns whose levels make the cells.", ("post_stratify",), "column")
    cells: list[list[str]] = option(
        [], "For each cell, a level of each `by` column and then its share of the population.", ("post_stratify",)
    )
    trim: tuple[Annotated[float, Field(gt=0, le=1)], Annotated[float, Field(ge=1)]] | None = option(
        None, "The least and the greatest factor, such as [0.3, 3]. The shares are still met."
    )

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.method == "rake" and not (self.shares and all(self.shares.values())):
            raise ValueError("raking needs `shares:`, such as {sex: {F: 0.51, M: 0.49}}")
        if self.method == "post_stratify" and not (self.by and self.cells):
            raise ValueError("post-stratifying needs `by:` and `cells:`, such as [sex, age] and [[F, old, 0.3], ...]")
        for cell in self.cells:
            if len(cell) != len(self.by) + 1 or not 0 < _number(cell[-1]) <= 1:
                raise ValueError(f"the cell [{listed(cell)}] must hold {listed(self.by)}, then a share from 0 to 1")
        return self

    def fit(self, train: Table, context: Context) -> LogFactors:
        """Learn the factors that meet the stated shares."""
        if self.method == "rake":
            key, stated = "shares", [([name], [[*each] for each in own.items()]) for name, own in self.shares.items()]
        else:
            key, stated = "cells", [(self.by, [[*cell[:-1], float(cell[-1])] for cell in self.cells])]
        layouts, margins = zip(*(_margin(train, *each, key, context) for each in stated), strict=True)
        logs = rake(margins, train.weight, self.trim)
        state = list(zip(layouts, logs, strict=True))
        _report(train, margins, self._factors(state, train), context)
        return state

    def apply(self, state: LogFactors, table: Table) -> Table:
        """Multiply every row's weight by its factor."""
        return table.replace(weight=table.weight * self._factors(state, table))

    def _factors(self, state: LogFactors, table: Table) -> np.ndarray:
        logs = np.sum([logs[cells.of_rows(table)] for cells, logs in state], axis=0)
        return np.exp(np.clip(logs, *np.log(self.trim)) if self.trim else logs)


def _number(text: str) -> float:
    return float(pd.to_numeric(text, errors="coerce"))


def _margin(train: Table, by: list[str], stated: list[list[Any]], key: str, context: Context) -> tuple[Cells, Margin]:
    """One set of stated shares, checked against the rows: where its cells are, and what they must weigh."""
    columns = [train.find(name, key) for name in by]
    if train.has_target and train.target.name in columns:
        raise Fault(f'"{train.target.name}" is the target. State its population share as `prior:` on the source.', key)

    def label(levels: Any) -> str:
        texts = (f"{level:.15g}" if isinstance(level, float) else level for level in levels)
        return ", ".join(f"{name} = {text}" for name, text in zip(columns, texts, strict=True))

    cells = [[_level(train, *each, key) for each in zip(columns, cell, strict=False)] for cell in stated]
    labels, shares = pd.Index(map(label, cells)), np.array([cell[-1] for cell in stated])
    if labels.has_duplicates:
        raise Fault(f"the cell {labels[labels.duplicated()][0]} is given twice. Give each cell once.", key)
    cell, gaps = Cells(columns, cells).of_rows(train), np.any([pd.isna(train[name]) for name in columns], axis=0)
    if (unlisted := (cell == len(cells)) & ~gaps).any():
        example = label(train[name][unlisted.argmax()] for name in columns)
        raise Fault(f"no share is given for {example}. Give every cell its share, or merge cells with a formula.", key)
    now = np.bincount(cell, train.weight, len(cells) + 1)
    if not now[:-1].all():
        raise Fault(
            f"no training row has {labels[now[:-1].argmin()]}, so no weight can give that cell its share. Merge it "
            "with a neighbouring cell by a formula.",
            key,
        )
    if abs(shares.sum() - 1) > ROUNDING:
        raise Fault(f"the shares of {listed(columns)} add up to {shares.sum():g}. Make them add up to 1.", key)
    if abs(shares.sum() - 1) > 1e-9:
        context.notice(t"The shares of {listed(columns)} add up to {shares.sum():g}, and were scaled to 1.")
    if gaps.any():
        context.notice(
            t"Rows with a gap in {listed(columns)} ({gaps.sum():,}) keep their share of the weight, and the stated "
            t"shares hold among the others."
        )
    totals = np.append(shares / shares.sum() * now[:-1].sum(), now[-1])
    return Cells(columns, cells), Margin([*labels, f"{listed(columns)} missing"], cell, totals)


def _level(train: Table, name: str, text: str, key: str) -> str | float:
    if storage(train[name]) == "text":
        return find(text, train[name].categories, f'level of "{name}"', key)
    if storage(train[name]) == "date" or np.isnan(_number(text)):
        raise Fault(f'"{name}" has no level "{text}": it holds {storage(train[name])}s. Group it with a formula.', key)
    return _number(text)


def _report(train: Table, margins: tuple[Margin, ...], factors: np.ndarray, context: Context) -> None:
    weights = {"before": train.weight, "after": train.weight * factors}
    shown = []
    for margin in margins:
        sums = {when: np.bincount(margin.cell, weight, len(margin.totals)) for when, weight in weights.items()}
        totals = {"before": sums["before"], "population": margin.totals, "after": sums["after"]}
        rows = {"cell": margin.labels, "rows": np.bincount(margin.cell, minlength=len(margin.totals))}
        shown.append(pd.DataFrame(rows | {when: each / each[:-1].sum() for when, each in totals.items()})[:-1])
    context.show("Margins", pd.concat(shown, ignore_index=True))

    effective = {when: weight.sum() ** 2 / (weight @ weight) for when, weight in weights.items()}
    sizes = pd.DataFrame({"weights": list(weights), "rows": len(train), "effective rows": list(effective.values())})
    sizes["design effect"] = len(train) / sizes["effective rows"]
    context.show("Weights", sizes.assign(**{"least factor": [1, factors.min()], "greatest factor": [1, factors.max()]}))
    if factors.max() > HEAVY:
        context.notice(
            t"Some rows now count {factors.max():,.1f} times, and the {len(train):,} rows are worth "
            t"{effective['after']:,.0f}. Merge thin cells, or limit the factors with `trim:`."
        )
    if train.has_target and len(train) > 1:
        target = train.target
        measures = {f"{target.name} = {level}": train.y == at for at, level in target.modelled_levels.items()}
        if target.kind == "interval":
            measures = {f"mean of {target.name}": train.y}
        rates = [
            {"measure": measure, "weights": when, **_estimate(values, weight)}
            for measure, values in measures.items()
            for when, weight in weights.items()
        ]
        context.show("Target rate", rates)


def _estimate(values: np.ndarray, weight: np.ndarray) -> dict[str, float]:
    """A weighted mean and its 95% margin of error, by linearisation, with the weights taken as fixed."""
    mean = np.average(values, weights=weight)
    pulls = weight * (values - mean) / weight.sum()
    return {"estimate": mean, "margin of error": Z_95 * np.sqrt(pulls @ pulls * len(pulls) / (len(pulls) - 1))}
