"""Repeatable draws of rows."""

import numpy as np


def subsample(rows: np.ndarray, most: int) -> np.ndarray:
    """At most so many of these rows, in order and always the same ones."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False, shuffle=False))]
