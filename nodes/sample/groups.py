"""Which rows are copies of one record."""

from collections.abc import Collection
from itertools import islice

import numpy as np
import pandas as pd

from nodes.stats.fingerprints import fingerprints
from nodes.table import Table
from nodes.values import coded

COMMON = 0.05  # a pattern with more of the rows than this is not one record, and would swamp any partition but training
MOST_MASKS, JUDGED_ROWS = 3, 20_000


def patterns(table: Table, exclude: Collection[str] = ()) -> np.ndarray:
    """An integer for each row, equal for rows that are equal in every source input."""
    names = [name for name in table.compared if name not in exclude]
    return pd.factorize(fingerprints(table.frame, names))[0] if names else np.arange(len(table))


def first_of(codes: np.ndarray) -> np.ndarray:
    """For each row, the position of the first row with its code. A negative code matches nothing."""
    positions = np.arange(len(codes))
    first = np.full(codes.max(initial=0) + 2, len(codes))
    np.minimum.at(first, codes, positions)
    return np.where(codes < 0, positions, first[codes])


def groups(table: Table, pattern: np.ndarray) -> np.ndarray:
    """For each row, the first row that it is linked to, by any chain of ids, group values and equal inputs."""
    positions = np.arange(len(table))
    keys = [table.row, *(coded(table[name])[0] for name in table.with_role("id", "group"))]
    links = [first_of(key) for key in (keys if table.independent else [*keys, pattern])]
    links = [link for link in links if (link != positions).any()]
    if len(links) < 2:
        return links[0] if links else positions

    from scipy.sparse import coo_array, csgraph

    ends = np.tile(positions, len(links)), np.concatenate(links)
    graph = coo_array((np.ones(len(ends[0]), bool), ends), shape=(len(table), len(table)))
    return first_of(csgraph.connected_components(graph, directed=False)[1])


def in_common_pattern(table: Table) -> np.ndarray:
    """The rows whose group holds a very common pattern. They are always training rows, and never held back."""
    limit = max(COMMON * len(table), 1)
    if table.independent or np.bincount(table.group).max() <= limit:
        return np.zeros(len(table), bool)
    pattern = patterns(table)
    return np.isin(table.group, table.group[np.bincount(pattern)[pattern] > limit])


def seeks_copies(table: Table) -> bool:
    """Whether to look for signs that the file was oversampled elsewhere."""
    return table.target.kind != "interval" and table.find_copies and not table.independent


def oversampled_classes(record: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The classes that were oversampled before the file was saved: much of them is repeats, unlike the largest."""
    rows = np.bincount(y)
    distinct = np.bincount(y[first_of(record) == np.arange(len(y))], minlength=len(rows))
    copies = rows / np.maximum(distinct, 1)
    natural = copies[distinct.argmax()]
    return np.flatnonzero((copies >= 1.25 * natural) & (rows - distinct >= 10) & (natural <= 1.5))


def copy_hiding_inputs(table: Table) -> list[str]:
    """Inputs such as a random number or a time stamp, if they alone tell apart the copies in an oversampled file."""
    if not seeks_copies(table):
        return []
    classes = sorted((np.flatnonzero(table.y == level)[:JUDGED_ROWS] for level in np.unique(table.y)), key=len)

    def never_repeats(name: str) -> bool:
        return all(len(pd.unique(table[name].take(rows))) >= 0.95 * len(rows) for rows in classes)

    names = list(islice(filter(never_repeats, table.compared), MOST_MASKS + 1))
    if not 0 < len(names) <= MOST_MASKS:
        return []
    record = patterns(table, exclude=names) * len(table.target.levels) + table.y
    return names if len(oversampled_classes(record, table.y)) else []
