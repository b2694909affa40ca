"""Where an input's ordinary values end and its outliers begin."""

from collections.abc import Iterable
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from nodes.base import Options, option
from nodes.context import Context
from nodes.faults import Fault, listed
from nodes.modify.per_column import Skipping
from nodes.table import Table
from nodes.values import storage

LEARNED = ("std", "mad", "percentile")
Range = tuple[float, float]  # an open end is infinite


class Bounds(Options):
    """One input's stated limits."""

    min: float | None = option(None, "The least ordinary value.")
    max: float | None = option(None, "The greatest ordinary value.")

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.range[0] > self.range[1] or self.min is self.max is None:
            raise ValueError("limits need a `min`, a `max` or both, in that order of size, as in {min: 0, max: 120}.")
        return self

    @property
    def range(self) -> Range:
        """Both limits, with an infinite one for an open end."""
        return -np.inf if self.min is None else self.min, np.inf if self.max is None else self.max


class Limits(Skipping):
    """The options that `replace` and `filter` share."""

    method: Literal["std", "mad", "percentile", "none"] = option(
        "std",
        "How limits are learned: from the mean, from the median, or as percentiles. The default is `none` "
        "where the node states rules of its own.",
    )
    columns: list[str] | None = option(
        None, "The inputs to learn limits for. By default, all interval ones.", LEARNED, "column"
    )
    deviations: float = option(3, "Standard deviations either side of the mean.", ("std",), gt=0)
    mads: float = option(9, "Median absolute deviations either side of the median.", ("mad",), gt=0)
    percent: float = option(0.5, "The percentage of rows beyond each limit.", ("percentile",), gt=0, lt=50)
    skip: list[str] = option([], "Columns to learn no limits for.", LEARNED, "column")
    limits: dict[str, Bounds] = option({}, "Stated limits, as in `AGE: {min: 18, max: 100}`.", names="column")

    @model_validator(mode="before")
    @classmethod
    def _stated_rules_stand_alone(cls, given: object) -> object:
        """Someone who recodes one column does not expect every other one to be capped."""
        if isinstance(given, dict) and given.keys() & {"limits", "missing", "recode", "rare"}:
            return {"method": "std" if given.keys() & {"columns", "deviations", "skip"} else "none"} | given
        return given

    def ranges(self, train: Table, context: Context) -> dict[str, Range]:
        """The limits of each input that has some."""
        stated = dict(zip(numbers(train, self.limits, "limits"), self.limits.values(), strict=True))
        names = train.intervals if self.columns is None else numbers(train, self.columns, "columns")
        names = [] if self.method == "none" else self.unskipped(train, names)
        learned = {name: self._learn(train, name) for name in names if name not in stated}
        if flat := [name for name, (low, high) in learned.items() if not low < high]:
            context.notice(t"No limits for {listed(flat)}: too many of the values are equal, or missing.")
        ranges = {name: limits for name, limits in learned.items() if name not in flat}
        return ranges | {name: bounds.range for name, bounds in stated.items()}

    def _learn(self, train: Table, name: str) -> Range:
        known = ~np.isnan(train[name]) & train.real & (train.weight > 0)
        x, weight = train[name][known], train.weight[known]
        if len(x) < 2:
            return 0, 0
        if self.method == "percentile":
            low, high = quantiles(x, weight, [self.percent / 100, 1 - self.percent / 100])
            return low, high
        if self.method == "mad":
            (centre,) = quantiles(x, weight, [0.5])
            width = self.mads * quantiles(np.abs(x - centre), weight, [0.5])[0]
        else:
            centre = float(np.average(x, weights=weight))
            width = (
                self.deviations * float(np.average((x - centre) ** 2, weights=weight) * len(x) / (len(x) - 1)) ** 0.5
            )
        return centre - width, centre + width


def numbers(table: Table, names: Iterable[str], option: str) -> list[str]:
    """The named inputs, which must hold numbers."""
    found = table.find_inputs(names, option)
    if text := [name for name in found if storage(table[name]) != "number"]:
        raise Fault(f"`{option}` is for numbers, and these hold text: {listed(text)}. Take them out.", option)
    return found


def quantiles(x: np.ndarray, weight: np.ndarray, shares: list[float]) -> list[float]:
    """For each share, the least value with that much of the weight at or below it."""
    uneven = weight if np.ptp(weight) else None  # weights make it several times as slow
    return np.quantile(x, shares, method="inverted_cdf", weights=uneven).tolist()


def beyond(x: np.ndarray, name: str, limits: Range) -> dict[str, object]:
    """A row of the table of limits."""
    low, high = (limit if np.isfinite(limit) else np.nan for limit in limits)
    return {"input": name, "min": low, "max": high, "rows_below": (x < low).sum(), "rows_above": (x > high).sum()}
