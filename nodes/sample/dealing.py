"""Deal whole groups out to sides, so that each class meets its shares as nearly as the groups allow."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nodes.stats.fingerprints import fingerprints
from nodes.stats.patterns import first_of
from nodes.table import Table, Target

SAS_MULTIPLIER, SAS_MODULUS = 397204094, 2**31 - 1


def strata(target: Target, y: np.ndarray) -> np.ndarray:
    """Each row's class; for an interval target, its fifth of the values."""
    if target.kind == "interval" and len(y):
        return np.searchsorted(np.quantile(y, [0.2, 0.4, 0.6, 0.8]), y)
    return y.astype(int)


def whole_numbers(ideal: np.ndarray, total: int) -> np.ndarray:
    """The counts with this total that lie nearest to the ideal ones."""
    counts = np.floor(np.maximum(ideal, 0) * total / np.maximum(ideal, 0).sum()).astype(int)
    counts[np.argsort(counts - ideal, kind="stable")[: total - counts.sum()]] += 1
    return counts


def lottery(table: Table, *seeds: int) -> np.ndarray:
    """A random number for each row that depends on its place in the source alone, and not on its columns."""
    seed = int(np.random.SeedSequence(seeds).generate_state(1, np.uint64)[0])
    return fingerprints(pd.DataFrame({"row": table.row.astype(float)}), ["row"], seed)


def deal(group: np.ndarray, classes: np.ndarray, shares: Sequence[float], tickets: np.ndarray) -> np.ndarray:
    """Each row's side. Groups stand in the order of their first rows' tickets, and are cut at the shares.

    So a change to a few groups moves few others. Groups of like size and with the same rarest class are cut together,
    so that every sort reaches every side. The small ones come last, and make up for the rounding of the large.
    """
    if not len(group):
        return np.zeros(0, np.int8)
    _, firsts, member = np.unique(group, return_index=True, return_inverse=True)
    totals = np.bincount(classes)
    width, by_rarity = len(totals), np.argsort(totals, kind="stable")
    makeup = np.bincount(member * width + classes, minlength=len(firsts) * width).reshape(-1, width)
    rarest = (makeup[:, by_rarity] > 0).argmax(axis=1)
    band = np.log2(np.maximum(makeup.sum(axis=1), 2)).astype(int)
    lot_of, order = rarest - band * width, np.argsort(tickets[firsts])

    owed, side_of = np.zeros((len(shares), width)), np.zeros(len(firsts), np.int8)
    for number in np.unique(lot_of):
        lot, level = order[lot_of[order] == number], by_rarity[number % width]
        owed += np.outer(shares, makeup[lot].sum(axis=0))
        rows = makeup[lot, level]
        ideal = np.where(np.array(shares) > 0, np.maximum(owed[:, level], 1e-9), -np.inf)
        side_of[lot] = np.searchsorted(np.cumsum(whole_numbers(ideal, rows.sum())), np.cumsum(rows) - rows / 2)
        for side in range(len(shares)):
            owed[side] -= makeup[lot[side_of[lot] == side]].sum(axis=0)
    return side_of[member]


def deal_as_sas(group: np.ndarray, classes: np.ndarray, shares: Sequence[float], seed: int) -> np.ndarray:
    """Enterprise Miner's own stratified draw, after which each group follows its first row."""
    sizes = np.bincount(classes)
    unseen = (sizes + 1).tolist()
    train, validation = (np.floor(sizes * share + 0.5 + 1e-9).astype(int).tolist() for share in shares[:2])
    state, sides = seed or 1, []
    for stratum in classes.tolist():
        state = state * SAS_MULTIPLIER % SAS_MODULUS
        draw = unseen[stratum] * state / SAS_MODULUS
        unseen[stratum] -= 1
        if draw <= train[stratum]:
            train[stratum] -= 1
            sides.append(0)
        elif draw <= train[stratum] + validation[stratum] or not shares[2]:
            validation[stratum] -= 1
            sides.append(1)
        else:
            sides.append(2)
    return np.array(sides, np.int8)[first_of(group)]
