"""Held-back records: real training rows, in whole groups, that a fit of the branch does not see.

Early stopping, pruning, calibration, cutoffs, tuning and stacking all use the one set of inner folds made here.
"""

import numpy as np
import pandas as pd

from nodes.sample.dealing import deal, lottery, strata
from nodes.table import Part, Table

FOLDS = 3
AMPLE = 200  # event groups from which one fold is enough to stop and calibrate a slow learner
ENOUGH = 2_000  # event groups from which one holdout, of a quarter, is as good as every fold
USABLE, COSTLY = 300, 2_000_000  # event groups that will do for one holdout, where a fit reads this many cells
PLENTY = 4_000  # event groups from which a tenth is enough, and too little to be worth a second fit


def event_groups(y: np.ndarray, group: np.ndarray) -> int:
    """The groups in the rarer class; with several rarer classes, their mean."""
    counts = sorted(len(pd.unique(group[y == level])) for level in np.unique(y))
    return int(np.mean(counts[:-1])) if len(counts) > 1 else 0


def with_inner_folds(table: Table, pinned: np.ndarray, seed: int) -> Table:
    """Choose the inner folds, from training rows alone."""
    rows = np.flatnonzero((table.part == Part.TRAIN) & ~pinned)
    classes, group, tickets = strata(table.target, table.y[rows]), table.group[rows], lottery(table, seed, 1)[rows]
    events, inner = event_groups(classes, group), np.full(len(table), -1, np.int8)
    if events >= ENOUGH or (events >= USABLE and len(rows) * len(table.inputs) >= COSTLY):
        holdout = 0.1 if events >= PLENTY else 0.25
        inner[rows] = deal(group, classes, [1 - holdout, holdout], tickets) - 1
    elif events >= 2:
        folds = min(FOLDS, events)
        inner[rows] = deal(group, classes, [1 / folds] * folds, tickets)
    return table.replace(inner=inner, refit=events < PLENTY)


def inner_folds(table: Table) -> list[int]:
    """The numbers of the table's inner folds."""
    return [int(fold) for fold in np.unique(table.inner) if fold >= 0]


def first_fold_suffices(table: Table) -> bool:
    """Whether the first inner fold alone holds enough events to stop and calibrate on."""
    rows = np.flatnonzero(table.inner == 0)
    return len(rows) > AMPLE and event_groups(strata(table.target, table.y[rows]), table.group[rows]) >= AMPLE


def hold_back(table: Table, fold: int) -> Table:
    """The table with one inner fold's rows kept from every fit."""
    return table.replace(part=np.where(table.inner == fold, np.int8(Part.HELD_BACK), table.part))
