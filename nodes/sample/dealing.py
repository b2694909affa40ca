"""Deal whole groups out to sides, so that each class meets its shares as nearly as the groups allow."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nodes.sample.groups import first_of
from nodes.table import Target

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


def deal(
    group: np.ndarray, classes: np.ndarray, shares: Sequence[float], pinned: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Each row's side. Pinned rows go to side 0 and count towards its share.

    Groups of one make-up are dealt together, each lot making up for the rounding of those before it. So groups of
    every size reach every side, and the single rows, which come last, settle the counts.
    """
    sides, free = np.zeros(len(group), np.int8), ~pinned
    if not free.any():
        return sides
    totals = np.bincount(classes)
    width = len(totals)
    room = np.outer(shares, totals).astype(float)
    room[0] = np.maximum(room[0] - np.bincount(classes[pinned], minlength=width), 0)
    room /= np.maximum(room.sum(axis=0), 1e-12)

    member = pd.factorize(group[free])[0]
    makeup = np.bincount(member * width + classes[free], minlength=(member.max() + 1) * width).reshape(-1, width)
    lots = list(pd.DataFrame(makeup).groupby(list(range(width))).indices.values())
    sizes = np.array([makeup[lot[0]].sum() for lot in lots])
    order = np.argsort(-(sizes - 1) * rng.lognormal(0, 0.5, len(lots)), kind="stable")

    owed, side_of = np.zeros_like(room), np.zeros(len(makeup), np.int8)
    for lot in (lots[index] for index in order):
        each = makeup[lot[0]]
        owed += room * each * len(lot)
        worth = each / np.maximum(totals, 1) ** 2
        ideal = owed @ worth / (each @ worth) + rng.random(len(shares)) * 1e-9
        counts = whole_numbers(np.where(np.array(shares) > 0, ideal, -np.inf), len(lot))
        owed -= np.outer(counts, each)
        side_of[rng.permutation(lot)] = np.repeat(np.arange(len(shares)), counts)
    sides[free] = side_of[member]
    return sides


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
