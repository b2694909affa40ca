"""The evidence on leaks, counted afresh from the rows: nothing here is taken on the partition's word."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nodes.model.fitted import FittedModel
from nodes.sample.groups import key_codes
from nodes.stats.patterns import patterns
from nodes.table import PARTITIONS, Table


@dataclass(frozen=True)
class Leaks:
    """Counts of duplicates and groups, and of those that cross a split."""

    rows: int
    duplicates: int  # rows whose inputs equal an earlier row's
    groups: int
    crossing: int  # groups with rows on two sides of the partition, or of any fold
    crossing_patterns: int  # the same for sets of rows with equal inputs
    common: int  # rows in common patterns, which are different records and may cross
    independent: bool  # the flow says that equal inputs are different records, which may then cross
    folds: int
    sides: pd.DataFrame


def leaks(table: Table, folds: Sequence[FittedModel] = ()) -> Leaks:
    """Count them over the partition and every fold."""
    as_read = Table.of(table.raw, {name: column for name, column in table.columns.items() if name in table.raw})
    pattern, group = pd.factorize(patterns(as_read)[table.origin])[0], pd.factorize(table.group)[0]
    named = [key_codes(as_read, name)[table.origin] for name in table.keys if name in table.raw]
    splits = [table.partition, *(fold.partition for fold in folds)]
    sides = []
    for side in np.unique(table.partition):
        here = table.partition == side
        sizes = np.bincount(group[here])
        sides.append(
            {
                "partition": PARTITIONS[side],
                "rows": sizes.sum(),
                "groups": np.count_nonzero(sizes),
                "largest group": sizes.max(),
                "duplicate rows": sizes.sum() - np.count_nonzero(np.bincount(pattern[here])),
            }
        )
    return Leaks(
        rows=len(table),
        duplicates=len(table) - int(pattern.max(initial=-1) + 1),
        groups=int(group.max(initial=-1) + 1),
        crossing=len(np.unique(group[np.any([_parted(key, splits) for key in [group, *named]], axis=0)])),
        crossing_patterns=len(np.unique(pattern[_parted(np.where(table.common, -1, pattern), splits)])),
        independent=table.duplicates == "independent",
        common=int(table.common.sum()),
        folds=len(folds),
        sides=pd.DataFrame(sides),
    )


def _parted(key: np.ndarray, splits: list[np.ndarray]) -> np.ndarray:
    """The rows whose key is on more than one side of any split. A negative key is a gap, and matches nothing."""
    crosses = np.zeros(key.max(initial=0) + 2, bool)
    side_of = np.zeros(len(crosses), np.int8)
    for sides in splits:
        side_of[key] = sides
        crosses[key[side_of[key] != sides]] = True
    return crosses[key] & (key >= 0)
