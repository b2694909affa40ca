"""The evidence on leaks, counted afresh from the rows: nothing here is taken on the partition's word."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nodes.model.fitted import Fitted
from nodes.sample.groups import patterns
from nodes.table import PARTITIONS, Table


@dataclass(frozen=True)
class Leaks:
    rows: int
    duplicates: int  # rows whose inputs equal an earlier row's
    groups: int
    crossing: int  # groups with rows on two sides of the partition, or of any fold
    crossing_patterns: int  # the same for sets of rows with equal inputs
    independent: bool  # the flow says that equal inputs are different records, which may then cross
    folds: int
    sides: pd.DataFrame  # empty where there is no partition


def leaks(table: Table, folds: Sequence[Fitted] = ()) -> Leaks:
    pattern, group = pd.factorize(patterns(table))[0], pd.factorize(table.group)[0]
    splits = [table.partition, *(fold.partition for fold in folds)]
    sides = []
    for side in np.unique(table.partition) if table.partitioned else ():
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
        crossing=_crossing(group, splits),
        crossing_patterns=_crossing(pattern, splits),
        independent=table.independent,
        folds=len(folds),
        sides=pd.DataFrame(sides),
    )


def _crossing(key: np.ndarray, splits: list[np.ndarray]) -> int:
    """How many keys have rows on more than one side of any split."""
    crosses, side_of = np.zeros(len(key), bool), np.zeros(len(key), np.int8)
    for sides in splits:
        side_of[key] = sides
        crosses[key[side_of[key] != sides]] = True
    return int(crosses.sum())
