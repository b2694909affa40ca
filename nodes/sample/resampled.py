"""Files that were resampled before they came here. Copies are undone; what cannot be undone stops the run."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from nodes.context import Context
from nodes.faults import Fault, listed
from nodes.messages import message
from nodes.stats import collinear
from nodes.stats.draws import subsample
from nodes.stats.patterns import FEW_VALUES, first_of, patterns
from nodes.stats.repeats import copied_classes
from nodes.table import Part, Table
from nodes.values import storage

MOST_HIDING, JUDGED_ROWS = 3, 20_000
FEWEST_ROWS, SYNTHETIC_SHARE, OVER_OTHERS = 50, 0.15, 3  # of a class that is judged, and what convicts it
FEWEST_SYNTHETIC = 20
BLUR = 10  # times the last decimal place, by which each value is moved to see what chance gives
EQUAL = 0.005  # classes that differ by less than this share of the rows were made equal, almost surely


def copy_hiding_inputs(table: Table) -> list[str]:
    """Inputs such as a random number or a time stamp, if they alone tell apart the copies in an oversampled file."""
    if table.target.kind == "interval" or table.duplicates != "auto":
        return []
    classes = sorted((np.flatnonzero(table.y == level)[:JUDGED_ROWS] for level in np.unique(table.y)), key=len)

    def never_repeats(name: str) -> bool:
        return all(len(pd.unique(table[name].take(rows))) >= 0.95 * len(rows) for rows in classes)

    names = list(islice(filter(never_repeats, table.compared), MOST_HIDING + 1))
    if not 0 < len(names) <= MOST_HIDING:
        return []
    return names if copied_classes(table, patterns(table, exclude=names), names) else []


def refuse_hidden_copies(table: Table) -> None:
    """Stop where copies could not be kept together."""
    if names := copy_hiding_inputs(table):
        raise Fault(
            f"many rows of one class repeat another in every input but {listed(names)}, as in a file that was "
            "oversampled and then shuffled or stamped. So that copies stay together, put that under `reject:` on "
            "the source. If they are different records, set `duplicates: group` there."
        )


def refuse_synthetic(table: Table, pattern: np.ndarray, context: Context) -> None:
    """Stop where SMOTE has been applied: its rows are near copies of records that may lie on any side."""
    if table.target.kind == "interval" or table.duplicates != "auto":
        return
    some = subsample(np.arange(len(table)), 2000)
    numbers = (name for name in table.compared if storage(table[name]) == "number")
    measured = (name for name in numbers if len(pd.unique(table[name][some])) > FEW_VALUES)
    if len(names := list(islice(measured, collinear.MOST_COLUMNS))) < 2:
        return
    distinct = first_of(pattern) == np.arange(len(table))

    def share(rows: np.ndarray, blur: int = 0) -> float:
        x = np.column_stack([table[name][rows] for name in names])
        steps = np.array([collinear.resolution(values[subsample(np.arange(len(x)), 500)]) for values in x.T])
        x += steps * np.random.default_rng(0).integers(-blur, blur + 1, x.shape)
        return collinear.collinear_share(x, steps, Context(threads=context.threads))

    for place, level in enumerate(table.target.levels):
        own, others = (np.flatnonzero(distinct & side) for side in (table.y == place, table.y != place))
        if min(len(own), len(others)) < FEWEST_ROWS or len(own) > 2 * len(others):
            continue
        if (found := share(own)) < max(SYNTHETIC_SHARE, FEWEST_SYNTHETIC / len(own)):
            continue
        usual = share(subsample(others, len(own)))  # the other rows may be collinear by nature too
        # How many lie so by chance depends on a class's spread, which blurring keeps.
        if found >= OVER_OTHERS * max(usual, share(own, BLUR)):
            raise Fault(
                f'the file seems to have had SMOTE applied: {found:.0%} of the rows of level "{level}" lie on a '
                f"straight line between two others, against {usual:.0%} of the other rows. Such rows are near copies, "
                "so every figure would be too good. Read the file as it was before, and add an `oversample` node. If "
                "the rows are real, set `duplicates: group` on the source."
            )


def without_copies(table: Table, pattern: np.ndarray, context: Context) -> Table:
    """Turn each record's copies into its frequency, as `oversample` would have; a copy's own frequency is then 0.

    Where the partition's column has already given the sides, only training rows are evidence.
    """
    train = table.part == Part.TRAIN
    copied = copied_classes(table if train.all() else table.take(train), pattern[train])
    if not copied:
        _ask_for_prior(table, context)
        return table
    target, frequency = table.target, table.frequency.copy()
    for level, copying in copied.items():
        rows = np.flatnonzero(table.y == level)
        frequency[rows] = copying.frequencies(pattern[rows])
    kept = np.array([copied[level].kept if level in copied else 1 for level in range(len(target.levels))])
    before = np.bincount(table.y, table.weight * (train & (frequency > 0)), len(kept)) / kept
    rate = ""
    if target.prior is None:
        shares = before / before.sum()
        rates = listed(f"{shares[place]:.1%} {level}" for place, level in target.modelled_levels.items())
        rate = message(
            t" The real rate is taken to be {rates}; if rows were also left out, state it as `prior` on the source."
        )
        if kept.min() < 1:
            target = replace(target, prior=tuple(shares.tolist()))
    context.notice(
        t"The file was oversampled before it came here: {np.sum(frequency == 0):,} rows of level "
        t"{listed(target.levels[level] for level in sorted(copied))} repeat another, as evenly as random copying makes "
        t"them. Copies count in training only, and each record is assessed once.{rate} If the repeats are real, set "
        t"`duplicates: group` there.",
        urgent=True,
    )
    return table.replace(frequency=frequency, declared_target=target)


def _ask_for_prior(table: Table, context: Context) -> None:
    target = table.target
    if target.kind != "binary" or target.prior or np.ptp(table.weight):
        return
    others, events = np.bincount(table.y, minlength=2)
    # Nature makes the classes of a small table equal too often to ask.
    if abs(events - others) <= min(EQUAL * len(table), 0.1 * math.sqrt(len(table))) and len(table) >= 2 * FEWEST_ROWS:
        context.notice(
            t"The classes are all but equal ({events:,} events and {others:,} other rows), as in a balanced sample. "
            t"Probabilities and figures are then those of a population with 50% events. State the real event rate on "
            t"the source, as in `prior: 0.05`, or `prior: 0.5` if it is a half.",
            urgent=True,
        )
