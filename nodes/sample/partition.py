"""Splitting rows into train, validation and test."""

from dataclasses import replace
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from nodes.base import Fixed, option
from nodes.context import Context
from nodes.faults import Fault, listed
from nodes.sample.dealing import deal, deal_as_sas, strata
from nodes.sample.groups import (
    copy_hiding_inputs,
    first_of,
    groups,
    in_common_pattern,
    oversampled_classes,
    patterns,
    seeks_copies,
)
from nodes.sample.held_back import with_inner_folds
from nodes.sample.leakage import notice_giveaways
from nodes.table import PARTITIONS, Part, Table
from nodes.values import coded, storage

BY_SHARE = ("stratified", "sas", "time")
SPELLINGS = {"train": 0, "training": 0, "validation": 1, "validate": 1, "valid": 1, "test": 2}
INDEPENDENT = "If rows with equal inputs are different records, set `duplicates: independent` on the source."


class Partition(Fixed):
    """Splits the rows into train, validation and test, keeping the copies of each record on one side.

    Wherever it is drawn, it acts before the first node on its branch that learns or samples.
    """

    method: Literal["stratified", "sas", "time", "column"] = option(
        "stratified", "At random within each class; as Enterprise Miner draws; oldest rows first; or as a column says."
    )
    train: float | None = option(None, "Share of rows. With no share given: 0.6, 0.2 and 0.2.", BY_SHARE, gt=0, lt=1)
    validation: float | None = option(None, "Share of rows; 0 if left out.", BY_SHARE, ge=0, lt=1)
    test: float | None = option(None, "Share of rows; 0 if left out. It may go with `folds`.", BY_SHARE, ge=0, lt=1)
    column: str | None = option(
        None,
        "The date or number to order by, or the column holding train, validation or test.",
        ("time", "column"),
        "column",
    )
    folds: int | None = option(None, "Cross-validate with this many folds.", ("stratified",), ge=2, le=100)
    repeats: int = option(1, "Times to repeat the cross-validation, with other folds.", ("stratified",), ge=1, le=100)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.method in ("time", "column") and self.column is None:
            raise ValueError(f"`method: {self.method}` needs `column:`.")
        if self.folds and (self.train, self.validation) != (None, None):
            raise ValueError("give `folds` or the shares `train` and `validation`, not both.")
        if self.repeats > 1 and not self.folds:
            raise ValueError("`repeats` needs `folds`.")
        if abs(sum(self.shares) - 1) > 1e-6:
            raise ValueError(f"the shares add up to {sum(self.shares):g}. Make them add up to 1, as 0.7 and 0.3 do.")
        if not self.folds and not self.shares[1]:
            raise ValueError("validation rows pick the champion. Give `validation` a share, or use `folds`.")
        return self

    @property
    def shares(self) -> tuple[float, float, float]:
        """Of train, validation and test."""
        if self.folds:
            return 1 - (self.test or 0), 0, self.test or 0
        if (self.train, self.validation, self.test) == (None, None, None):
            return 0.6, 0.2, 0.2
        return self.train or 0, self.validation or 0, self.test or 0

    def run(self, context: Context, *tables: Table) -> Table:
        """Group the copies, give each group a side, and choose the inner folds."""
        [table] = tables
        target, by = table.target, table.find(self.column, "column") if self.column else None
        if by:
            table = self._setting_aside(table, by)
        if names := copy_hiding_inputs(table):
            raise Fault(
                f"many rows of one class repeat another in every input but {listed(names)}, as in a file that was "
                "oversampled and then shuffled or stamped. So that copies stay together, put that under `reject:` on "
                "the source. If they are different records, set `duplicates: group` there."
            )
        pattern = patterns(table)
        every = table.replace(group=groups(table, pattern))
        if by:
            every = every.replace(part=self._by_time(every, by) if self.method == "time" else _as_stated(every, by))
            _refuse_crossing(every, by)
        table = _without_copies(every, pattern, context)

        pinned, classes = in_common_pattern(table), strata(target, table.y)
        if self.method == "stratified":
            rng = np.random.default_rng(context.seed)
            table = table.replace(part=deal(table.group, classes, self.shares, pinned, rng))
        elif self.method == "sas":
            stratum = np.zeros_like(classes) if target.kind == "interval" else classes
            sides = deal_as_sas(table.group, stratum, self.shares, context.seed)
            table = table.replace(part=np.where(pinned, np.int8(Part.TRAIN), sides))
        _check(table, np.bincount(table.part, minlength=3) / len(table) if by else self.shares)
        table = _settled(table, pinned, context.seed, table[by] if by and self.method == "time" else None)

        _describe(table, pinned, context)
        context.write("partition.csv", self._listing(every, table, context.seed))
        notice_giveaways(table.take(np.flatnonzero(table.part == Part.TRAIN)), context)
        return table

    def fold(self, table: Table, seed: int, repeat: int, fold: int) -> Table:
        """The partitioned table with one fold of its training rows made validation rows."""
        part = np.where(self._folds(table, seed, repeat) == fold, np.int8(Part.VALIDATION), table.part)
        table = table.replace(part=part)
        _check(table, [0, 1e-9, 0], "Use fewer `folds`.")
        return _settled(table, in_common_pattern(table), seed)

    def _folds(self, table: Table, seed: int, repeat: int) -> np.ndarray:
        rows, count = (table.part == Part.TRAIN) & ~in_common_pattern(table), self.folds or 1
        rng, folds = np.random.default_rng([seed, 2, repeat]), np.full(len(table), -1)
        classes = strata(table.target, table.y[rows])
        folds[rows] = deal(table.group[rows], classes, [1 / count] * count, np.zeros(len(classes), bool), rng)
        return folds

    def _listing(self, every: Table, kept: Table, seed: int) -> pd.DataFrame:
        """Where each source row went, copies included."""
        at = np.zeros(len(every), int)
        at[kept.group] = np.arange(len(kept))
        at = at[every.group]
        columns = {"row": every.row, "partition": pd.Categorical.from_codes(kept.part[at], PARTITIONS)}
        for repeat in range(self.repeats if self.folds else 0):
            folds = pd.Series(self._folds(kept, seed, repeat)[at] + 1, dtype="Int64")
            columns[f"fold_{repeat + 1}" if repeat else "fold"] = folds.where(folds > 0)
        return pd.DataFrame(columns).drop_duplicates("row")

    def _setting_aside(self, table: Table, by: str) -> Table:
        """The partition column tells no records apart, and one that names the sides is no input."""
        column = replace(table.columns[by], compared=False)
        if self.method == "column" and column.role == "input":
            column = replace(column, role="rejected")
        return table.replace(columns={**table.columns, by: column})

    def _by_time(self, table: Table, by: str) -> np.ndarray:
        if storage(table[by]) == "text":
            raise Fault(f'"{by}" holds text, which has no order in time. Name a date or a number.', "column")
        if (gaps := pd.isna(table[by])).any():
            raise Fault(
                f'"{by}" is missing in rows {listed(table.row[gaps])}. Drop them with a `where` node.', "column"
            )
        earlier = (pd.Series(table[by]).rank(method="min").to_numpy() - 0.5) / len(table)
        return np.searchsorted(np.cumsum(self.shares)[:2], earlier).astype(np.int8)


def _as_stated(table: Table, by: str) -> np.ndarray:
    codes, values = coded(table[by])
    sides = np.array([*(SPELLINGS.get(str(value).casefold(), -1) for value in values), -1], np.int8)[codes]
    if (sides < 0).any():
        wrong = np.flatnonzero(sides < 0)[0]
        raise Fault(
            f'"{by}" holds "{table[by][wrong]}" in row {table.row[wrong]}. It must hold train, validation or test.',
            "column",
        )
    return sides


def _refuse_crossing(table: Table, by: str) -> None:
    for side in (Part.TRAIN, Part.VALIDATION):
        if not (table.part == side).any():
            raise Fault(
                f'"{by}" gives no {PARTITIONS[side]} rows. Name another column, or change its values.', "column"
            )
    crossing = np.flatnonzero(table.part != table.part[table.group])
    if len(crossing):
        late, first = crossing[0], table.group[crossing[0]]
        raise Fault(
            f'"{by}" puts {len(np.unique(table.group[crossing])):,} record(s) on two sides: row {table.row[first]} '
            f"({PARTITIONS[table.part[first]]}) and row {table.row[late]} ({PARTITIONS[table.part[late]]}) share an "
            f"id, a group value or every input. Remove the repeats, or use `method: stratified`. {INDEPENDENT}",
            "column",
        )


def _without_copies(table: Table, pattern: np.ndarray, context: Context) -> Table:
    """In a file that was oversampled elsewhere, turn each record's copies into a frequency, as `oversample` would."""
    if not seeks_copies(table):
        return table
    record, train = pattern * len(table.target.levels) + table.y, table.part == Part.TRAIN
    classes = oversampled_classes(record[train], table.y[train])
    if not len(classes):
        return table
    first = first_of(np.where(np.isin(table.y, classes), record, -1))
    frequency = np.bincount(first, minlength=len(table)).astype(np.int32)
    context.notice(
        f"The file was oversampled before it came here: {np.sum(frequency == 0):,} rows of level "
        f"{listed(table.target.levels[level] for level in classes)} repeat another. Copies count in training only; "
        "each record is assessed once, and probabilities are corrected. If the repeats are real, set "
        "`duplicates: group` on the source.",
        urgent=True,
    )
    return table.replace(frequency=frequency).take(frequency > 0)


def _check(table: Table, shares: np.ndarray | tuple[float, ...] | list[float], way_out: str = "") -> None:
    target, sides = table.target, np.flatnonzero(shares)
    for code, level in enumerate(target.levels):
        rows = table.y == code
        for side in {0, *sides} if target.kind == "binary" else [0]:
            if not (table.part[rows] == side).any():
                count, records = rows.sum(), len(np.unique(table.group[rows]))
                raise Fault(
                    f'level "{level}" has {count:,} row(s) in {records:,} group(s), and none in {PARTITIONS[side]}. '
                    + (way_out or "Change the shares, or bring more rows of that level.")
                    + (f" {INDEPENDENT}" if records < count else "")
                )
    for side in sides:
        if (got := np.mean(table.part == side)) < shares[side] / 2:
            raise Fault(
                f"the shares cannot be met: the {len(table):,} rows form {len(np.unique(table.group)):,} group(s) that "
                f"must stay whole, which leaves {PARTITIONS[side]} {got:.0%} of them. {INDEPENDENT}"
            )


def _settled(table: Table, pinned: np.ndarray, seed: int, time: np.ndarray | None = None) -> Table:
    frequency = np.where(table.part == Part.TRAIN, table.frequency, np.int32(1))
    return with_inner_folds(table.replace(frequency=frequency, partitioned=True), pinned, seed, time)


def _describe(table: Table, pinned: np.ndarray, context: Context) -> None:
    size = np.bincount(table.group)
    rows = [
        {
            "partition": PARTITIONS[side],
            "rows": len(group),
            "groups": len(pd.unique(group)),
            "largest_group": size[group].max(),
        }
        for side in range(3)
        if len(group := table.group[table.part == side])
    ]
    context.show("Groups", rows)
    shared = np.mean(size[table.group] > 1)
    if pinned.any():
        context.notice(
            f"{pinned.mean():.0%} of the rows share a few very common patterns of inputs, and all go to training. "
            + INDEPENDENT,
            urgent=True,
        )
    elif shared > 0.5 and not table.independent and pd.Series(patterns(table)).duplicated(keep=False).mean() > 0.5:
        context.notice(
            f"Most rows have the same inputs as some other row, and each such group stays on one side. {INDEPENDENT}"
        )
    elif shared:
        context.notice(
            f"{np.sum(size[table.group] > 1):,} rows form {np.sum(size > 1):,} group(s) by id, group value or equal "
            "inputs. Each stays on one side."
        )
    if not (table.inner >= 0).any():
        context.notice(
            "Training has too few events to hold any back: models are not pruned or stopped early, and are corrected "
            "on their own rows.",
            urgent=True,
        )
