"""The values that a synthetic row may have, whichever sampler made it."""

from itertools import chain

import numpy as np
import pandas as pd

from nodes.base import Resampling, Synthetic
from nodes.stats.distance import DistanceSpace
from nodes.stats.draws import subsample
from nodes.table import Table
from nodes.values import Values

SAMPLE = 2000  # real rows that show which values a column takes


def measured(train: Table, name: str) -> np.ndarray:
    """A column with its gaps open again. Nothing lies between a filled value and a real one, and its flag would lie."""
    gaps = ~np.isfinite(train[name])
    if name in train.raw and (blank := train.raw[name].isna().to_numpy()).any():
        gaps |= blank.take(train.origin) & train.real
    return np.where(gaps, np.nan, train[name]) if gaps.any() else train[name]


def plausible(train: Table, name: str, new: np.ndarray, like: np.ndarray, own: np.ndarray) -> np.ndarray:
    """New values for a column, as real rows could have them. A gap among them takes the value of its `like` row.

    `own` are the rows of their class.
    """
    x, gaps = measured(train, name), np.flatnonzero(np.isnan(new))
    values = _nearest_usual(new, x[subsample(np.flatnonzero(train.real), SAMPLE)], x[own])
    values[gaps] = train[name][like[gaps]]
    return values


def _nearest_usual(new: np.ndarray, sample: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The nearest values that real rows could have, since a tree learns any other kind as a mark of the class."""
    sample = sample[~np.isnan(sample)]
    known = np.union1d(sample, own[~np.isnan(own)])
    new.clip(known[0], known[-1], out=new)
    if (known % 1 == 0).all():
        return np.rint(new, out=new)
    if 2 * len(np.unique(sample)) < len(sample):  # it moves in steps, as a count does after a transform
        return known.take(np.searchsorted((known[:-1] + known[1:]) / 2, new))
    return new


def measured_inputs(train: Table, space: DistanceSpace, own: np.ndarray) -> list[str]:
    """The interval inputs that count in distances, and that some of these rows really have."""
    return [
        name for name in train.intervals if name in space.numbers and not np.isnan(measured(train, name)[own]).all()
    ]


def with_synthetic(train: Table, frequency: np.ndarray, by_class: list[Synthetic]) -> Resampling:
    """A sampler's state, with the new rows of every class that has any."""
    if not by_class:
        return {"frequency": frequency}
    if len(by_class) == 1:
        return {"frequency": frequency, "synthetic": by_class[0]}

    def joined(name: str) -> Values:
        parts = (each["values"].get(name, train[name].take(each["like"])) for each in by_class)
        return pd.concat(map(pd.Series, parts)).values

    values = {name: joined(name) for name in dict.fromkeys(chain(*(each["values"] for each in by_class)))}
    synthetic = Synthetic(like=np.concatenate([each["like"] for each in by_class]), values=values)
    if "other" in by_class[0]:
        synthetic["other"] = np.concatenate([each["other"] for each in by_class])
    return {"frequency": frequency, "synthetic": synthetic}
