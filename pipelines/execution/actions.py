"""What a task does, wherever it runs."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nodes.base import Learning, State
from nodes.context import Context, Notice
from nodes.expression import assign
from nodes.faults import Fault, listed
from nodes.sample.held_back import hold_back
from nodes.table import PARTITIONS, Part, Table
from nodes.values import values_of

SIDES = (*PARTITIONS, "held_back")
SPOT_CHECK = 1000
LONG_SECONDS = 2


@dataclass(frozen=True, eq=False)
class TaskResult:
    value: Any
    notices: list[Notice]
    tables: dict[str, pd.DataFrame]
    files: dict[str, pd.DataFrame]
    counts: pd.DataFrame | None
    seconds: float


def execute(work: Callable[..., Any], node: Any, context: Context, *inputs: Any) -> TaskResult:
    start = time.perf_counter()
    value = work(node, context, *(each.value if isinstance(each, TaskResult) else each for each in inputs))
    counts = _counts(value) if isinstance(value, Table) else None
    if (seconds := time.perf_counter() - start) > LONG_SECONDS:
        pa.system_memory_pool().release_unused()  # each thread's heap would otherwise keep what it once needed
    return TaskResult(value, context.notices, context.tables, context.files, counts, seconds)


def without_table(result: TaskResult) -> TaskResult:
    """Without its table, which is too large to fetch or store, and quick to make again."""
    return replace(result, value=None) if isinstance(result.value, Table) else result


def run(node: Any, context: Context, *inputs: Any) -> Any:
    return node.run(context, *inputs)


def observe(node: Any, context: Context, table: Table) -> None:
    node.observe(table, context)


def fit(node: Learning, context: Context, table: Table) -> State:
    return node.fit(table.take(node.fit_rows(table)), context)


def apply(node: Learning, context: Context, state: State, table: Table) -> Table:
    return node.apply(state, table)


def fold(node: Any, context: Context, table: Table, repeat: int, number: int) -> Table:
    return node.fold(table, context.seed, repeat, number)


def hold_back_fold(node: None, context: Context, table: Table, number: int) -> Table:
    return hold_back(table, number)


def predict_fold(node: Any, context: Context, table: Table) -> Any:
    return node.predict_fold(context, table)


def trial_loss(node: Any, context: Context, table: Table, select: str, *fold_predictions: Any) -> float:
    return node.trial_loss(table, select, *fold_predictions)


def combine(node: Any, context: Context, table: Table, names: tuple[str, ...], *members: Any) -> Any:
    return node.run(context, dict(zip(names, members, strict=True)), table)


def check_recipe(node: None, context: Context, table: Table) -> Table:
    """Check that a user's own node left a recipe that gives its columns, as a saved model needs."""
    some = table.take(np.flatnonzero(table.real)[:SPOT_CHECK])
    frame = some.raw.iloc[some.origin]
    for stage in table.recipe:
        frame = assign(frame, stage)
    made = {name: pd.Series(values_of(frame, name)).astype(object) for name in frame}
    if wrong := [name for name in some.inputs if not pd.Series(some[name]).astype(object).equals(made.get(name))]:
        raise Fault(f"it changed {listed(wrong)} in a way that a saved model cannot repeat. Use `table.derive`.")
    return table


def _counts(table: Table) -> pd.DataFrame:
    levels = (table.target.levels if table.has_target else ()) or ("all",)
    level = table.y if levels[1:] else 0
    size = len(Part) * len(levels)
    rows = np.bincount(table.part.astype(int) * len(levels) + level, table.frequency, size).reshape(len(Part), -1)
    found = [
        (side if table.partitioned else "all", name, int(count))
        for side, counts in zip(SIDES, rows, strict=False)
        if counts.any()
        for name, count in zip(levels, counts, strict=True)
    ]
    return pd.DataFrame(found, columns=["partition", "level", "rows"])
