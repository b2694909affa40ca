"""Inputs that give the target away, which mostly means that they were recorded after the outcome."""

import numpy as np
import pandas as pd

from nodes.context import Context
from nodes.faults import listed
from nodes.stats.association import cells, outcomes, split_gain
from nodes.stats.draws import subsample
from nodes.table import Table

SAMPLE = 3000
FEWEST = 10  # rows of a class, below which a perfect input may be chance
EXPLAINED = 0.95


def notice_giveaways(train: Table, context: Context) -> None:
    """Name, in an urgent notice, each input that all but settles the target by itself."""
    if not train.has_target:
        return
    rows = np.flatnonzero(train.real)
    if train.target.kind == "interval":
        strata = [subsample(rows, SAMPLE)]
    else:
        y = train.y[rows]
        levels = np.flatnonzero(np.bincount(y) >= FEWEST)
        strata = [subsample(rows[y == level], max(SAMPLE // len(levels), FEWEST)) for level in levels]
    if sum(map(len, strata)) < 3 * FEWEST:
        return
    sample = train.take(np.concatenate(strata))
    if train.target.kind == "interval":  # ranks, so that one huge value cannot pass for the whole target
        sample = sample.replace(y=pd.Series(sample.y).rank().to_numpy())
    outcome = outcomes(sample)
    impurity = outcome.var(axis=1).sum()
    found = [name for name in sample.inputs if impurity and _gives_away(sample, name, outcome, impurity)]
    if found:
        subject = f"{listed(found)} {'gives' if len(found) == 1 else 'each give'}"
        context.notice(
            f'{subject} the target "{train.target.name}" away almost alone. An input that is not known until after the '
            "outcome makes every model look better than it is: name it under `reject:` on the source.",
            urgent=True,
        )


def _gives_away(sample: Table, name: str, outcome: np.ndarray, impurity: float) -> bool:
    cell = cells(sample, name, min(64, len(sample) // 5))
    # Each row is predicted from the others in its cell, so that an input with many levels gains nothing by them.
    others = np.bincount(cell)[cell] - 1
    guesses = np.array([np.bincount(cell, each)[cell] - each for each in outcome]) / others.clip(min=1)
    if ((outcome - guesses) ** 2).sum() / len(cell) <= (1 - EXPLAINED) * impurity:
        return True
    if sample.target.kind != "binary":
        return False
    if not sample.is_category(name):
        cell = cells(sample, name, len(sample))
        if split_gain(cell, outcome, ordered=True) >= EXPLAINED * impurity:
            return True
    # Such as an amount recovered or a reason for leaving: one value for all non-events, and others for most events.
    events, rest = cell[sample.y == 1], np.bincount(cell[sample.y == 0])
    return rest.max() >= max(0.999 * rest.sum(), 10 * FEWEST) and np.mean(events != rest.argmax()) >= 0.5
