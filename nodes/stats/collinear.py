"""Rows that lie on the straight line between two of their neighbours, as SMOTE's rows do and real ones hardly ever."""

import numpy as np
import pandas as pd

from nodes.context import Context
from nodes.stats.draws import subsample
from nodes.stats.neighbours import nearest

ASKED, NEIGHBOURS, MOST_COLUMNS = 300, 10, 30
SINGLE_PRECISION = 1e-6
UNLIKELY = 0.05  # that a row near two others would lie between them by chance, below which it counts


def resolution(x: np.ndarray) -> float:
    """How far rounding may have moved a value: the last decimal place that the column uses."""
    x = x[~np.isnan(x)]
    floor = SINGLE_PRECISION * np.abs(x).max(initial=1e-300)
    places = (10.0**-digits for digits in range(7) if np.allclose(x, x.round(digits), rtol=1e-12, atol=0))
    return max(next(places, 0), floor)


def collinear_share(x: np.ndarray, steps: np.ndarray, context: Context) -> float:
    """The share of these distinct rows that lie between two others, to within each column's step.

    Neighbours are sought both in the columns' own units and standardised, since SMOTE may have used either.
    """
    asked = subsample(np.arange(len(x)), ASKED)
    centred = np.nan_to_num(x - pd.DataFrame(x).mean().to_numpy())
    between = np.zeros(len(asked), bool)
    for points in (centred, centred / np.maximum(centred.std(axis=0), 1e-300)):
        found, _ = nearest(points, asked, np.arange(len(x)), NEIGHBOURS, context)
        first, second = np.triu_indices(NEIGHBOURS, 1)
        between |= _between(x[asked, None], x[found[:, first]], x[found[:, second]], steps).any(axis=1)
    return float(between.mean())


def _between(row: np.ndarray, start: np.ndarray, end: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Whether one point inside each segment is within a step of the row in every column. Gaps are passed over."""
    span = np.where(end == start, 1e-9 * steps, end - start)
    middle, reach = (row - start) / span, steps / np.abs(span)
    low, high = np.fmax.reduce(middle - reach, axis=-1), np.fmin.reduce(middle + reach, axis=-1)
    # One column fixes the point, and each other must then agree, which is easy where its span is only a few steps.
    chances = np.sort(np.where(np.isnan(middle), 1, np.minimum(2 * reach, 1)), axis=-1)[..., 1:]
    return (low > 0) & (low <= high) & (high < 1) & (chances.prod(axis=-1) < UNLIKELY)
