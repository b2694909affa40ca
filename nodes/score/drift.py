"""Drift: how far the rows being scored have moved from the training rows, by the population stability index.

A profile describes one column as plain data. Its bins are cut at `edges` (numbers), or are the first `common` of its
`levels` and then all others (labels); missing values have the last bin. `counts` are the training rows in each, and
`typical` is the median or the commonest level, or None where most values are missing.
"""

from typing import Any

import numpy as np
import pandas as pd

from nodes.base import State
from nodes.values import Storage, Values, coded, pick, storage

LARGE, MODERATE = 0.25, 0.1
COMMON = 20  # levels with a bin of their own


def number_profile(x: np.ndarray) -> State:
    ordered = np.sort(x[np.isfinite(x)])
    deciles = ordered[np.arange(1, 10) * len(ordered) // 10].tolist() if len(ordered) else []
    return _counted({"edges": sorted(set(deciles)), "typical": deciles[4] if deciles else None}, x)


def level_profile(sample: Values, every: Values) -> State:
    """Bins come from a sample, but a level counts as seen if any training row has it."""
    codes, distinct = coded(every)
    rows = pd.Series(np.bincount(codes + np.intp(1), minlength=len(distinct) + 1)[1:], distinct)
    levels: list[Any] = rows[rows > 0].sort_index().sort_values(ascending=False, kind="stable").index.tolist()
    return _counted({"levels": levels, "common": min(len(levels), COMMON), "typical": [*levels, None][0]}, sample)


def gap_profile(x: Values) -> State:
    """Only whether the value is there: dates move on by nature, and free text must not be kept."""
    present = np.sort(x[~np.isnat(x)]) if storage(x) == "date" else x[:0]
    return _counted({"typical": str(present[len(present) // 2]) if len(present) else None}, x)


def _counted(profile: State, x: Values) -> State:
    rows = counts(profile, x)
    return profile | {"counts": rows.tolist()} | ({"typical": None} if 2 * rows[-1] > len(x) else {})


def typical(profile: State, kind: Storage, rows: int) -> Values:
    """A column that holds the typical value in every row."""
    if kind == "date":
        return np.full(rows, profile["typical"] or "NaT", "datetime64[us]")
    return pick(np.zeros(rows, np.intp), [profile["typical"]], text=kind == "text")


def positions(profile: State, x: Values) -> np.ndarray:
    """Each row's position among the profile's levels: -1 if unseen in training, -2 if missing."""
    codes, distinct = coded(x)
    return np.append(pd.Index(profile["levels"], distinct.dtype).get_indexer(distinct), -2).take(codes)


def counts(profile: State, x: Values) -> np.ndarray:
    """The rows in each of the profile's bins."""
    missing = np.count_nonzero(pd.isna(x))
    if "levels" in profile:
        present = np.bincount(positions(profile, x) + 2, minlength=len(profile["levels"]) + 2)[2:][: profile["common"]]
    else:
        present = np.diff([0, *(np.count_nonzero(x <= edge) for edge in profile.get("edges", []))])
    return np.array([*present, len(x) - missing - present.sum(), missing], np.int64)


def stability(before: np.ndarray, after: np.ndarray) -> tuple[float, str]:
    """The index between two sets of counts, and a word for it. A shift that chance could give is not named."""
    used = (before > 0) | (after > 0)
    n, m = before.sum(), after.sum()
    p, q = before[used] / n, after[used] / m
    # An empty bin stands for half a row, which keeps the logarithm finite.
    p, q = np.where(p > 0, p, np.minimum(0.5 / n, q)), np.where(q > 0, q, np.minimum(0.5 / m, p))
    index = float(((q - p) * np.log(q / p)).sum())
    # Without drift, index / (1/n + 1/m) is chi-square. This is Wilson and Hilferty's 99.99% point of it.
    k = max(used.sum() - 1, 1)
    chance = k * (1 - 2 / (9 * k) + 3.719 * np.sqrt(2 / (9 * k))) ** 3 * (1 / n + 1 / m)
    if index < MODERATE:
        return index, "none"
    return index, "too few rows" if index < chance else "large" if index >= LARGE else "moderate"
