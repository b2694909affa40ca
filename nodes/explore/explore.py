"""Describing the training rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nodes.base import Observing
from nodes.context import Context
from nodes.explore.imbalance import diagnose
from nodes.labels import FEWEST_SHOWN
from nodes.sample.leakage import notice_leaks
from nodes.stats.association import cells, chi_square, outcomes, split_gain
from nodes.stats.binner import Binner
from nodes.stats.distance import MOST_LEVELS
from nodes.stats.draws import subsample
from nodes.stats.patterns import patterns
from nodes.table import Part, Table
from nodes.values import Values, storage, values_of

WORTH_ROWS = 100_000
BARS = 10  # of a distribution


class Explore(Observing):
    """Describes the real training rows, or all rows where no partition has acted, and passes the table on unchanged.

    It shows each column's statistics as read and as they are now, each input's worth and its distribution by class,
    duplicates, inputs that leak the target, and how rare and how distinct the rarest class is.
    """

    def observe(self, table: Table, context: Context) -> None:
        """Show statistics, duplicates, worth, leaks and imbalance."""
        seen = table.real & np.isin(table.part, [Part.TRAIN, Part.HELD_BACK])
        if not seen.any():
            context.notice(t"There are no training rows to describe.")
            return
        table = table if seen.all() else table.take(seen)
        _show_statistics(table, context)
        pattern = pd.factorize(patterns(table))[0]
        first = ~pd.DataFrame({"pattern": pattern, "y": table.y}).duplicated().to_numpy()
        _show_duplicates(table, pattern, first, context)
        if not table.has_target:
            return
        sample = table.take(subsample(np.arange(len(table)), WORTH_ROWS)) if len(table) > WORTH_ROWS else table
        worth = _worth(table, sample)
        context.show("Variable worth", worth)
        notice_leaks(table, context)
        if table.target.kind != "interval":
            context.chart("distribution", list(_by_class(sample, [row["input"] for row in worth])))
            diagnose(table, np.flatnonzero(first), context)


def _show_statistics(table: Table, context: Context) -> None:
    numbers, levels, dates = [], [], []
    names = table.with_role("input", "target")
    for done, name in enumerate(names):
        for stage, values in _stages(table, name).items():
            missing = pd.isna(values)
            known = values[~missing] if missing.any() else values
            row = {"column": name, "stage": stage, "rows": len(known), "missing": len(values) - len(known)}
            # A number that was binned is a category now, but was a number as read.
            retyped = storage(values) != storage(table[name])
            if storage(values) == "date":
                dates.append(row | {"first": str(pd.Series(known).min()), "last": str(pd.Series(known).max())})
            elif storage(values) == "number" and (retyped or table.columns[name].level == "interval"):
                numbers.append(row | _moments(known))
            else:
                levels.append(row | _commonest(known))
        context.progress(0.7 * done / len(names))
    for title, rows in {"Interval columns": numbers, "Class columns": levels, "Date columns": dates}.items():
        context.show(title, rows)


def _stages(table: Table, name: str) -> dict[str, Values]:
    """A column as it was read, and as it is now if that differs."""
    if name not in table.raw:
        return {"now": table[name]}
    read = values_of(table.raw, name).take(table.origin)
    return {"as read": read} | ({} if pd.Series(read).equals(pd.Series(table[name])) else {"now": table[name]})


def _moments(x: np.ndarray) -> dict[str, float]:
    """As SAS gives them: the deviation with n - 1, and bias-corrected skewness and excess kurtosis."""
    n = len(x)
    if not n:
        return {}
    found = {"mean": x.mean(), "std": np.nan, "minimum": x.min(), "median": np.median(x), "maximum": x.max()}
    if found["minimum"] == found["maximum"]:
        return found | {"std": 0.0 if n > 1 else np.nan}
    z = x - found["mean"]
    found["std"] = np.sqrt(z @ z / (n - 1))
    z /= found["std"]
    squares = z * z
    if n > 2:
        found["skewness"] = n / (n - 1) / (n - 2) * (squares @ z)
    if n > 3:
        found["kurtosis"] = (n * (n + 1) / (n - 1) * (squares @ squares) - 3 * (n - 1) ** 2) / (n - 2) / (n - 3)
    return found


def _commonest(known: Values) -> dict[str, Any]:
    counts = pd.Series(known).value_counts()
    found: dict[str, Any] = {"levels": np.count_nonzero(counts)}
    if len(known) and counts.iloc[0] >= FEWEST_SHOWN:
        mode = counts.index[0]
        found |= {"mode": mode if isinstance(mode, str) else f"{mode:.15g}", "mode share": counts.iloc[0] / len(known)}
    return found


def _show_duplicates(table: Table, pattern: np.ndarray, first: np.ndarray, context: Context) -> None:
    sizes = np.bincount(pattern)
    found = {"rows": len(table), "repeats of an earlier row's inputs": len(table) - len(sizes)}
    found["rows of the commonest pattern"] = int(sizes.max())
    if table.has_target:
        found["patterns with more than one target value"] = int(np.sum(np.bincount(pattern[first]) > 1))
    context.show("Duplicates", {"measure": list(found), "count": list(found.values())})


def _worth(table: Table, sample: Table) -> list[dict[str, Any]]:
    outcome, rows = outcomes(sample), []
    for name in table.inputs:
        ordered = not table.is_category(name)
        gain = split_gain(cells(sample, name, 256 if ordered else MOST_LEVELS), outcome, ordered)
        row = {"input": name, "worth": gain}
        if (
            table.target.kind != "interval"
            and table.columns[name].level != "interval"
            and not table.columns[name].supervised
        ):
            row |= chi_square(cells(table, name, 10_000), table.y)
        rows.append(row)
    return sorted(rows, key=lambda row: -row["worth"])


def _by_class(table: Table, names: list[str]) -> Iterator[dict[str, Any]]:
    """For each input, the share of each class in each of its quantiles or commonest levels."""
    binner = Binner(table)
    for name in names:
        if table.is_category(name):
            counts = pd.Series(table[name]).value_counts()
            binning = binner.levels(name, sorted(counts[counts >= FEWEST_SHOWN].index[:BARS].tolist()))
        else:
            binning = binner.quantiles(name, BARS)
        totals = binning.totals
        shares = totals[:, 2:] / totals[:, 2:].sum(axis=0).clip(1e-300)
        for label, rows, by_class in zip(binning.labels, totals[:, 0], shares, strict=True):
            for level, share in zip(table.target.levels, by_class, strict=True) if rows else ():
                yield {"input": name, "bin": label, "class": level, "share": share}
